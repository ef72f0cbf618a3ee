package backup

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"filippo.io/age"
	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"

	"github.com/officed/officed/internal/durable"
	"github.com/officed/officed/ledger"
)

// maxSmall bounds the format and the manifest.
const maxSmall = 64 << 10

var (
	// ErrWrongKey means that a backup is encrypted for someone else.
	ErrWrongKey = errors.New("the passphrase or identity does not open this backup")
	// ErrBroken means that a backup is not as it was written.
	ErrBroken = errors.New("the backup is cut short, altered or damaged")
	// errNotBackup means that a file never was a backup.
	errNotBackup = errors.New("this is not a backup of an office")
)

// Extract unpacks a backup into the empty folder and store of a ledger that is
// not open. It checks the archive; the caller verifies what it held.
func Extract(ctx context.Context, r io.Reader, with []age.Identity, into ledger.Config) (Manifest, error) {
	plain, err := decrypt(r, with)
	if err != nil {
		return Manifest{}, err
	}
	unpacked, err := zstd.NewReader(plain, zstd.WithDecoderMaxWindow(window), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return Manifest{}, err
	}
	defer unpacked.Close()
	x := &extraction{ctx: ctx, archive: tar.NewReader(unpacked), into: into, blobs: into.Blobs()}
	if err := x.all(); err != nil {
		return Manifest{}, err
	}
	// The cipher vouches for the end only once that is read.
	if _, err := io.CopyN(io.Discard, unpacked, maxSmall); !errors.Is(err, io.EOF) {
		return Manifest{}, ErrBroken
	}
	return x.manifest, filepath.WalkDir(into.Dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			return durable.SyncDir(path)
		}
		return err
	})
}

func decrypt(r io.Reader, with []age.Identity) (io.Reader, error) {
	const intro = "age-encryption.org/"
	buffered := bufio.NewReader(r)
	if start, err := buffered.Peek(len(intro)); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if string(start) != intro {
		return nil, errNotBackup
	}
	plain, err := age.Decrypt(buffered, with...)
	if _, unmatched := errors.AsType[*age.NoIdentityMatchError](err); unmatched {
		return nil, ErrWrongKey
	} else if _, ours := errors.AsType[identityError](err); err != nil && !ours {
		return nil, fmt.Errorf("%w: %w", ErrBroken, err)
	}
	return plain, err
}

// Passphrase is an identity that calls ask only for a backup that has a passphrase.
func Passphrase(ask func() (string, error)) age.Identity { return passphrase(ask) }

type passphrase func() (string, error)

// identityError is a failure to get an identity, for which the backup is not to blame.
type identityError struct{ error }

func (e identityError) Unwrap() error { return e.error }

func (ask passphrase) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	if !slices.ContainsFunc(stanzas, func(s *age.Stanza) bool { return s.Type == "scrypt" }) {
		return nil, age.ErrIncorrectIdentity
	}
	text, err := ask()
	if err != nil {
		return nil, identityError{err}
	}
	id, err := age.NewScryptIdentity(text)
	if err != nil {
		return nil, identityError{err}
	}
	id.SetMaxWorkFactor(20) // 1 GiB, and four times what a backup is written with
	return id.Unwrap(stanzas)
}

type extraction struct {
	ctx      context.Context
	archive  *tar.Reader
	into     ledger.Config
	blobs    *ledger.Blobs
	manifest Manifest
}

// Read reads the current member, and tells the archive's failures from the disk's.
func (x *extraction) Read(p []byte) (int, error) {
	n, err := x.archive.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: %w", ErrBroken, err)
	}
	return n, cmp.Or(x.ctx.Err(), err)
}

func (x *extraction) all() error {
	if err := x.checkFormat(); err != nil {
		return err
	}
	for {
		h, err := x.archive.Next()
		if err != nil {
			return fmt.Errorf("%w: %w", ErrBroken, err)
		}
		if err := x.member(h); err != nil || h.Name == manifestName {
			return err
		}
	}
}

func (x *extraction) checkFormat() error {
	h, err := x.archive.Next()
	if errors.Is(err, zstd.ErrMagicMismatch) || errors.Is(err, tar.ErrHeader) || err == nil && h.Name != formatName {
		return errNotBackup
	} else if err != nil {
		return fmt.Errorf("%w: %w", ErrBroken, err)
	}
	text, err := x.whole(h, maxSmall)
	if err != nil {
		return err
	}
	switch n, _ := strconv.Atoi(string(text)); {
	case n < 1:
		return errNotBackup
	case n > format:
		return fmt.Errorf("the backup has format %d, and this release reads format %d; upgrade to restore it", n, format)
	}
	return nil
}

func (x *extraction) whole(h *tar.Header, limit int64) ([]byte, error) {
	if h.Size > limit {
		return nil, fmt.Errorf("%w: %.200q is too large", ErrBroken, h.Name)
	}
	data := make([]byte, h.Size)
	_, err := io.ReadFull(x, data)
	return data, err
}

func (x *extraction) member(h *tar.Header) error {
	name := strings.TrimSuffix(h.Name, "/")
	top, _, _ := strings.Cut(name, "/")
	switch {
	case h.Typeflag != tar.TypeReg && h.Typeflag != tar.TypeDir:
		return fmt.Errorf("%w: %.200q is neither a file nor a folder", ErrBroken, name)
	case h.Name == manifestName:
		data, err := x.whole(h, maxSmall)
		if err == nil && json.Unmarshal(data, &x.manifest) != nil {
			return fmt.Errorf("%w: its manifest is unreadable", ErrBroken)
		}
		return err
	case filepath.ToSlash(filepath.Clean(name)) != name || !filepath.IsLocal(name):
	case strings.HasPrefix(name, storePrefix):
		chunk, err := x.whole(h, ledger.MaxChunkSize)
		if err != nil {
			return err
		}
		return ledger.Load(x.ctx, x.into.Store, chunk)
	case strings.HasPrefix(name, blobPrefix):
		blob, err := x.blobs.Put(x.ctx, x)
		if err == nil && name != blobPrefix+string(blob.ID) {
			return fmt.Errorf("%w: %.200q does not match its hash", ErrBroken, name)
		}
		return err
	case slices.Contains(folders, top):
		return x.file(filepath.Join(x.into.Dir, name), h)
	}
	return fmt.Errorf("%w: the path %.200q lies outside what a backup holds", ErrBroken, name)
}

// file can follow no link, as none is ever extracted.
func (x *extraction) file(path string, h *tar.Header) error {
	if h.Typeflag == tar.TypeDir {
		return os.MkdirAll(path, 0o700)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|h.FileInfo().Mode()&0o100)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, x)
	return errors.Join(err, f.Sync(), f.Close())
}
