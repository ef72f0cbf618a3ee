package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"iter"
	"strings"
	"time"
)

// BlobID is the SHA-256 of a blob's content, in lower-case hex. It is an
// unsalted digest, so keep it in state, and out of entries.
type BlobID string

func (id BlobID) valid() bool {
	return len(id) == hexLen && strings.Trim(string(id), "0123456789abcdef") == ""
}

// Blob describes stored content.
type Blob struct {
	ID     BlobID
	Size   int64
	Stored time.Time // when it was last Put
}

// BlobStore keeps content for [Blobs], which passes it only valid ids.
type BlobStore interface {
	// Put streams r into the store, and returns once it is durable.
	Put(ctx context.Context, r io.Reader) (Blob, error)
	// Open fails with [fs.ErrNotExist] if there is no such blob.
	Open(ctx context.Context, id BlobID) (_ io.ReadSeekCloser, size int64, _ error)
	// Delete removes the blob, if it is there and was last Put before the
	// given time, in one step. The zero time sets no condition.
	Delete(ctx context.Context, id BlobID, storedBefore time.Time) (deleted bool, _ error)
	List(ctx context.Context) iter.Seq2[Blob, error]
}

// Blobs holds large content by its hash, outside transactions. Put the content
// first, then name its id in an Update. Equal content is stored once.
type Blobs struct{ store BlobStore }

// Blobs returns the ledger's blobs.
func (l *Ledger) Blobs() *Blobs { return &l.blobs }

// Put streams r to storage in constant memory, and returns once it is durable.
// If r fails, nothing is kept and its error is returned. The caller limits the size.
func (b *Blobs) Put(ctx context.Context, r io.Reader) (Blob, error) { return b.store.Put(ctx, r) }

// Open reads a blob, or fails with [fs.ErrNotExist]. Reading it from start to
// end checks its hash: if that is wrong, the last Read fails with [ErrDamaged].
func (b *Blobs) Open(ctx context.Context, id BlobID) (io.ReadSeekCloser, error) {
	if !id.valid() {
		return nil, fmt.Errorf("ledger: blob %.80q: %w", id, fs.ErrNotExist)
	}
	r, size, err := b.store.Open(ctx, id)
	if err != nil {
		return nil, err
	}
	return &checkedBlob{ReadSeekCloser: r, id: id, size: size, hash: sha256.New()}, nil
}

// Delete removes a blob at once, if it is there. Another upload of the same
// content may be about to name it; where that can happen, use Sweep.
func (b *Blobs) Delete(ctx context.Context, id BlobID) error {
	if !id.valid() {
		return nil
	}
	_, err := b.store.Delete(ctx, id, time.Time{})
	return err
}

// List yields every blob, in no set order.
func (b *Blobs) List(ctx context.Context) iter.Seq2[Blob, error] { return b.store.List(ctx) }

// Sweep deletes the blobs that are not in use and were last Put longer ago than
// grace, and counts them. Grace must exceed the time from a Put to the Update that names it.
func (b *Blobs) Sweep(ctx context.Context, grace time.Duration, inUse func(BlobID) (bool, error)) (deleted int, _ error) {
	cutoff := time.Now().Add(-grace)
	for blob, err := range b.List(ctx) {
		if err != nil {
			return deleted, err
		}
		if !blob.Stored.Before(cutoff) {
			continue
		}
		if used, err := inUse(blob.ID); err != nil {
			return deleted, err
		} else if used {
			continue
		}
		if gone, err := b.store.Delete(ctx, blob.ID, cutoff); err != nil {
			return deleted, err
		} else if gone {
			deleted++
		}
	}
	return deleted, nil
}

type checkedBlob struct {
	io.ReadSeekCloser
	id     BlobID
	hash   hash.Hash
	size   int64
	at     int64 // the offset of the next Read
	hashed int64 // how many bytes from the start are in hash
}

func (c *checkedBlob) Read(p []byte) (int, error) {
	n, err := c.ReadSeekCloser.Read(p)
	if c.at <= c.hashed && c.hashed < c.at+int64(n) {
		c.hash.Write(p[c.hashed-c.at : n])
		c.hashed = c.at + int64(n)
	}
	c.at += int64(n)
	if c.hashed == c.size && hex.EncodeToString(c.hash.Sum(nil)) != string(c.id) {
		return 0, fmt.Errorf("%w: blob %s does not match its hash", ErrDamaged, c.id)
	}
	return n, err
}

func (c *checkedBlob) Seek(offset int64, whence int) (int64, error) {
	at, err := c.ReadSeekCloser.Seek(offset, whence)
	if err == nil {
		c.at = at
	}
	return at, err
}
