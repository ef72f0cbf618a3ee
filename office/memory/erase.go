package memory

import (
	"github.com/officed/officed/office/erasure"
	"github.com/officed/officed/office/session"
)

// Erasure blanks each version of a note that a person wrote, or a run that answers
// them. If that is the present text, the note is archived. Others' versions stay.
var Erasure = erasure.Step{Mark: markErased, Remove: removeErased}

func (n *Note) toErase(j *erasure.Job) bool {
	return n.Bytes > 0 && (j.Theirs(n.Author) || j.Answers(n.Run))
}

func (n *Note) blank() { n.Title, n.Source, n.Bytes = erasure.Placeholder, "", 0 }

func markErased(j *erasure.Job) error {
	return erasure.Each(j, revisions, func(_ *session.View, r *Revision) {
		if r.Note.toErase(j) {
			j.Mark(string(r.Note.ID))
		}
	})
}

func removeErased(j *erasure.Job) error {
	if err := erasure.Remove(j, notes, new(int), func(_ *session.View, n *Note) bool { return n.toErase(j) }, func(tx *session.Tx, n *Note) error {
		n.blank()
		n.Status, n.Version, n.Updated = Archived, n.Version+1, tx.Now()
		notes.Put(tx.Store, n)
		revisions.Put(tx.Store, &Revision{Note: *n})
		return nil
	}); err != nil {
		return err
	}
	return erasure.Remove(j, revisions, &j.Counts.Memory, func(_ *session.View, r *Revision) bool { return r.Note.toErase(j) }, func(tx *session.Tx, r *Revision) error {
		r.Note.blank()
		revisions.Put(tx.Store, r)
		contents.Put(tx.Store, &content{versionKey(r.Note.ID, r.Note.Written), erasure.Placeholder})
		return nil
	})
}
