package files

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// UploadID identifies one write's content, which revisions and attachments share.
type UploadID string

// content is the record of some bytes.
//
// Text commits with its record, in the store. If it is over maxInline the
// keeper then moves it to a blob. A stream goes straight to a blob.
//
// A blob holds the content's id and then its bytes, so no two contents share
// one, and a content that has lost its last reference never gains another. So
// deleting a blob cannot race with an upload of the same bytes. A record names
// its blob before the blob exists and outlives it, so none is left unnamed.
type content struct {
	ID UploadID `json:"id"`
	// Size is what counts against the allowance: for an upload that is under
	// way, what it has reserved.
	Size int64 `json:"size"`
	// Refs counts revisions and attachments, and the upload that is under way or parked.
	Refs int `json:"refs"`
	// Inline is set while the bytes are in the store.
	Inline bool          `json:"inline,omitzero"`
	Blob   ledger.BlobID `json:"blob,omitzero"`
	// Author wrote the bytes. It outlasts the revisions, as an attachment may.
	Author people.ID `json:"author,omitzero"`
	// File and Version are the revision that it became. They are empty while
	// an upload is under way.
	File    ID  `json:"file,omitzero"`
	Version int `json:"version,omitzero"`
}

const (
	// maxInline is the most bytes that stay in the store, where a blob would
	// take as much room and two more syncs.
	maxInline   = 4096
	inlineSpace = "files.inline"
	usedKey     = "bytes"
)

var (
	contents = table.New("files.contents", func(c *content) UploadID { return c.ID })
	// unsettled lists the contents whose blob is to be written or deleted.
	unsettled = contents.Index("unsettled", func(c *content) []string {
		if c.Blob != "" && (c.Refs == 0 || c.Inline) {
			return table.One()
		}
		return nil
	})
	used = table.NewCounter("files.used")
)

// blobHash returns the hash that names a content's blob, once it is given the bytes.
func blobHash(id UploadID) hash.Hash {
	h := sha256.New()
	h.Write([]byte(id))
	return h
}

func blobName(h hash.Hash) ledger.BlobID { return ledger.BlobID(hex.EncodeToString(h.Sum(nil))) }

func blobBytes(id UploadID, r io.Reader) io.Reader {
	return io.MultiReader(strings.NewReader(string(id)), r)
}

// Usage is the state of the office's storage allowance, in bytes. Used counts
// each revision, the trash, attachments and uploads under way, and counts once
// what several of them share.
type Usage struct{ Used, Limit int64 }

// Storage returns the use and the limit of the office's storage.
func Storage(v *session.View) Usage {
	return Usage{used.Get(v, usedKey), v.Policy.Office.Files.Storage}
}

// free returns how many more bytes fit.
func (u Usage) free() int64 { return max(u.Limit-u.Used, 0) }

func charge(tx *session.Tx, n int64) error {
	if u := Storage(tx.View); n > u.free() {
		return fault.New(fault.Limit, "this does not fit in the office's storage allowance of %s, which has %s bytes left",
			humanize.Bytes(uint64(u.Limit)), humanize.Comma(u.free())).Because("storage").
			Advise("Delete from the trash for good, or ask an admin to raise files.storage in office.yaml.")
	}
	used.Add(tx.Store, usedKey, n)
	return nil
}

func keepText(tx *session.Tx, file ID, version int, text string) (UploadID, error) {
	c := &content{ID: table.NewID[UploadID](), Size: int64(len(text)), Refs: 1, Inline: true, Author: tx.MyID(), File: file, Version: version}
	if err := charge(tx, c.Size); err != nil {
		return "", err
	}
	data := []byte(text)
	if len(data) > maxInline {
		h := blobHash(c.ID)
		h.Write(data)
		c.Blob = blobName(h)
		tx.Store.Notify(keeperTopic)
	}
	tx.Store.Put(inlineSpace, string(c.ID), data)
	keepWords(tx, c.ID, textWords(text))
	contents.Put(tx.Store, c)
	return c.ID, nil
}

var errGone = fault.New(fault.NotFound, "the content has been deleted")

// held returns a content that still has a reference.
func held(r ledger.Reader, id UploadID) (*content, bool) {
	c, ok := contents.Get(r, id)
	return c, ok && c.Refs > 0
}

func retain(tx *session.Tx, id UploadID) error {
	c, ok := held(tx, id)
	if !ok {
		return errGone
	}
	c.Refs++
	contents.Put(tx.Store, c)
	return nil
}

// release drops a reference. The last one frees the allowance at once, and
// leaves the blob to the keeper.
func release(tx *session.Tx, id UploadID) {
	c, ok := held(tx, id)
	if !ok {
		return
	}
	if c.Refs--; c.Refs == 0 {
		used.Add(tx.Store, usedKey, -c.Size)
		tx.Store.Delete(inlineSpace, string(id))
		tx.Store.Delete(wordsSpace, string(id))
		if c.Blob == "" {
			contents.Delete(tx.Store, id)
			return
		}
		tx.Store.Notify(keeperTopic)
	}
	contents.Put(tx.Store, c)
}
