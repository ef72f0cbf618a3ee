package files

import (
	"github.com/officed/officed/office/session"
)

// Attachment is one revision of a file, as another record holds it. Its
// content stays, whatever becomes of the file, until each [Attach] and [Pin]
// has had its [Release]. Whoever stores it decides who may read it.
type Attachment struct {
	File        ID       `json:"file"`
	Version     int      `json:"version"`
	Name        string   `json:"name"`
	ContentType string   `json:"type"`
	Size        int64    `json:"size"`
	Content     UploadID `json:"content"`
}

// Attach pins the current revision of a file that the actor may read. A
// call that then waits for approval goes ahead only at that revision.
func Attach(tx *session.Tx, id ID) (Attachment, error) {
	it, err := getFile(tx.View, id)
	if err != nil {
		return Attachment{}, err
	}
	if err := it.live(); err != nil {
		return Attachment{}, err
	}
	it.pin(tx)
	r := it.Current
	return Attachment{it.ID, r.Version, it.Name, r.ContentType, r.Size, r.Content}, retain(tx, r.Content)
}

// Pin adds a holder to an attachment that still has one, as forwarding does.
func Pin(tx *session.Tx, a Attachment) error { return retain(tx, a.Content) }

// Release undoes one [Attach] or [Pin].
func Release(tx *session.Tx, a Attachment) { release(tx, a.Content) }
