package files

import (
	"cmp"
	"time"
	"unicode/utf8"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// Revision is one version of a file. It never changes.
type Revision struct {
	// Version counts a file's revisions from 1.
	Version     int       `json:"version"`
	Content     UploadID  `json:"content"`
	Size        int64     `json:"size"`
	ContentType string    `json:"type"`
	Author      people.ID `json:"author,omitzero"`
	Written     time.Time `json:"written"`
	// RestoredFrom is the version whose content this one brought back.
	RestoredFrom int `json:"restored_from,omitzero"`
}

type storedRevision struct {
	File     ID `json:"file"`
	Revision `json:",embed"`
}

var revisions = table.New("files.revisions", func(r *storedRevision) string { return revisionKey(r.File, r.Version) })

func revisionKey(file ID, version int) string {
	return table.Key(string(file), table.Number(uint64(version)))
}

// Destination says where content goes: to a new file with a Name at a Place,
// or to the next revision of a File that is at ExpectedVersion.
type Destination struct {
	Name  string
	Place Place

	File            ID
	ExpectedVersion int

	// ContentType may be empty: a file then keeps its type, and a new one gets
	// text/plain for text and application/octet-stream for a stream.
	ContentType string
}

// prepare checks that the actor may write to d. It returns the file as it is,
// or as it would be made, and its next revision, still without content.
func (d Destination) prepare(tx *session.Tx, usualType string) (it *Item, next Revision, err error) {
	if it, err = d.file(tx); err != nil {
		return nil, next, err
	}
	next = it.nextRevision(tx.View)
	next.ContentType, err = cleanType(cmp.Or(d.ContentType, it.Current.ContentType, usualType))
	return it, next, err
}

func (d Destination) file(tx *session.Tx) (*Item, error) {
	switch {
	case d.File == "" && d.ExpectedVersion == 0:
		it := newItem(tx.View, File)
		_, err := put(tx, it, d.Name, d.Place)
		return it, err
	case d.File == "" || d.ExpectedVersion == 0 || d.Name != "" || d.Place != Place{}:
		return nil, fault.New(fault.Invalid, "give a name and a place for a new file, or else just a file's id and its expected version")
	}
	it, err := getFile(tx.View, d.File)
	if err != nil {
		return nil, err
	}
	if err := it.changeable(tx); err != nil {
		return nil, err
	}
	return it, it.expect(d.ExpectedVersion)
}

func (it *Item) expect(version int) error {
	switch {
	case it.Kind != File:
		return fault.New(fault.Invalid, "a folder has no version")
	case it.Current.Version != version:
		return fault.New(fault.Conflict, "the file is at version %d, not %d", it.Current.Version, version).
			Advise("Read the file, redo your change on what it holds now, and send that as a new operation with its version.")
	}
	return nil
}

func (it *Item) nextRevision(v *session.View) Revision {
	return Revision{Version: it.Current.Version + 1, Author: v.MyID(), Written: v.Now()}
}

// advance makes r a file's current revision. It holds one reference to its content.
func advance(tx *session.Tx, it *Item, r Revision) {
	it.Current = r
	it.written(tx.View, r.Version == 1)
	items.Put(tx.Store, it)
	revisions.Put(tx.Store, &storedRevision{it.ID, r})
	if r.Version == 1 {
		record(tx, it, "created", 0)
	} else {
		record(tx, it, "updated", 0)
	}
}

// WriteText stores text as a new file or revision. It touches nothing but the
// transaction, so the write happens wholly or not at all.
func WriteText(tx *session.Tx, d Destination, text string) (*Item, error) {
	switch {
	case len(text) > MaxText:
		return nil, fault.New(fault.Limit, "text: it has %d bytes, and at most %d are allowed", len(text), MaxText).
			Advise("Upload it as a stream, with the API or the command line.")
	case !utf8.ValidString(text):
		return nil, fault.New(fault.Invalid, "text: must be valid UTF-8")
	}
	it, next, err := d.prepare(tx, "text/plain")
	if err != nil {
		return nil, err
	}
	next.Size = int64(len(text))
	if next.Content, err = keepText(tx, it.ID, next.Version, text); err != nil {
		return nil, err
	}
	advance(tx, it, next)
	return it, nil
}

// Revert makes the content of an earlier version a file's next revision.
func Revert(tx *session.Tx, id ID, version, expectedVersion int) (*Item, error) {
	it, err := Destination{File: id, ExpectedVersion: expectedVersion}.file(tx)
	if err != nil {
		return nil, err
	}
	old, err := it.revision(tx.View, version)
	if err != nil {
		return nil, err
	}
	next := it.nextRevision(tx.View)
	next.Content, next.Size, next.ContentType, next.RestoredFrom = old.Content, old.Size, old.ContentType, old.Version
	if err := retain(tx, next.Content); err != nil {
		return nil, err
	}
	advance(tx, it, next)
	return it, nil
}

// GetVersion returns a file and one of its revisions: with 0, the current one.
func GetVersion(v *session.View, id ID, version int) (*Item, Revision, error) {
	it, err := getFile(v, id)
	if err != nil {
		return nil, Revision{}, err
	}
	r, err := it.revision(v, version)
	return it, r, err
}

func (it *Item) revision(v *session.View, version int) (Revision, error) {
	if version == 0 {
		return it.Current, nil
	}
	r, ok := revisions.Get(v, revisionKey(it.ID, version))
	if !ok {
		return Revision{}, fault.New(fault.NotFound, "the file has no version %d; its newest is %d", version, it.Current.Version)
	}
	return r.Revision, nil
}

// Uploaded returns the file and the revision that an upload became.
func Uploaded(v *session.View, id UploadID) (*Item, Revision, error) {
	c, ok := contents.Get(v, id)
	if !ok {
		return nil, Revision{}, missing("upload").Because("absent")
	}
	it, err := find(v, c.File, "upload")
	if err != nil {
		return nil, Revision{}, err
	}
	r, err := it.revision(v, c.Version)
	return it, r, err
}
