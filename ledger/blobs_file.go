package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/officed/officed/internal/durable"
)

// fileBlobs keeps each blob as <dir>/<two hex digits>/<id>, and uploads under way in <dir>/incoming.
type fileBlobs struct {
	dir string
	mu  sync.Mutex // orders a Put against a Delete of the same content
}

func (b *fileBlobs) path(id BlobID) string { return filepath.Join(b.dir, string(id[:2]), string(id)) }

func (b *fileBlobs) incoming() string { return filepath.Join(b.dir, "incoming") }

// dropIncoming removes the uploads that a crash interrupted.
func (b *fileBlobs) dropIncoming() error { return os.RemoveAll(b.incoming()) }

func (b *fileBlobs) Put(ctx context.Context, r io.Reader) (Blob, error) {
	if err := durable.MkdirAll(b.incoming()); err != nil {
		return Blob{}, unavailable(err)
	}
	f, err := os.CreateTemp(b.incoming(), "")
	if err != nil {
		return Blob{}, unavailable(err)
	}
	defer os.Remove(f.Name())
	defer f.Close()
	sum, source := sha256.New(), &upload{ctx: ctx, r: r}
	size, err := io.Copy(io.MultiWriter(f, sum), source)
	if err != nil {
		return Blob{}, cmp.Or(source.err, unavailable(err))
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return Blob{}, unavailable(err)
	}
	blob, err := b.place(f.Name(), Blob{ID: BlobID(hex.EncodeToString(sum.Sum(nil))), Size: size})
	return blob, unavailable(err)
}

// place replaces any copy that is there, which also mends a damaged one.
func (b *fileBlobs) place(from string, blob Blob) (Blob, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	blob.Stored = time.Now()
	to := b.path(blob.ID)
	if err := errors.Join(os.Chtimes(from, blob.Stored, blob.Stored), durable.MkdirAll(filepath.Dir(to))); err != nil {
		return Blob{}, err
	}
	return blob, durable.Rename(from, to)
}

// upload stops with its context, and tells the sender's failures from the disk's.
type upload struct {
	ctx context.Context
	r   io.Reader
	err error
}

func (u *upload) Read(p []byte) (n int, err error) {
	if err = u.ctx.Err(); err == nil {
		n, err = u.r.Read(p)
	}
	if !errors.Is(err, io.EOF) {
		u.err = err
	}
	return n, err
}

func (b *fileBlobs) Open(_ context.Context, id BlobID) (io.ReadSeekCloser, int64, error) {
	f, err := os.Open(b.path(id))
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, f.Close())
	}
	return f, info.Size(), nil
}

func (b *fileBlobs) Delete(_ context.Context, id BlobID, storedBefore time.Time) (bool, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	path := b.path(id)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !storedBefore.IsZero() && !info.ModTime().Before(storedBefore) {
		return false, nil
	}
	if err := os.Remove(path); err != nil {
		return false, err
	}
	return true, durable.SyncDir(filepath.Dir(path))
}

func (b *fileBlobs) List(ctx context.Context) iter.Seq2[Blob, error] {
	return func(yield func(Blob, error) bool) {
		err := filepath.WalkDir(b.dir+string(filepath.Separator), func(_ string, d fs.DirEntry, err error) error {
			if err == nil && BlobID(d.Name()).valid() {
				var info fs.FileInfo
				if info, err = d.Info(); err == nil && !yield(Blob{BlobID(d.Name()), info.Size(), info.ModTime()}, nil) {
					return fs.SkipAll
				}
			}
			if errors.Is(err, fs.ErrNotExist) {
				err = nil // no blobs yet, or one was just deleted
			}
			return cmp.Or(err, ctx.Err())
		})
		if err != nil {
			yield(Blob{}, err)
		}
	}
}
