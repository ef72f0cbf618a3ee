package memory

import (
	"github.com/officed/officed/office/erasure"
	"github.com/officed/officed/office/session"
)

// Erasure blanks each version of a note that a person wrote, or a run that answers
// them. Others' versions stay, and the note goes back to the newest of those.
var Erasure = erasure.Step{Mark: markErased, Remove: removeErased}

func (n *Note) toErase(j *erasure.Job) bool {
	return n.Bytes > 0 && (j.Theirs(n.Author) || j.Answers(n.Run))
}

func (n *Note) blank() { n.Title, n.Source, n.Bytes = erasure.Placeholder, "", 0 }

// revert gives a note the newest text that stays, which is in force only if it was then.
// A note that has none is archived.
func (n *Note) revert(j *erasure.Job, v *session.View) {
	for r := range History(v, n.ID, n.Version) {
		if old := r.Note; old.Bytes > 0 && !old.toErase(j) {
			n.Title, n.Source, n.Written, n.Bytes, n.Author, n.Run = old.Title, old.Source, old.Written, old.Bytes, old.Author, old.Run
			if n.Status == Active && old.Status != Active {
				n.Status = Draft
			}
			return
		}
	}
	n.blank()
	n.Status = Archived
}

func markErased(j *erasure.Job) error {
	return erasure.Each(j, revisions, func(_ *session.View, r *Revision) {
		if r.Note.toErase(j) {
			j.Mark(string(r.Note.ID))
		}
	})
}

func removeErased(j *erasure.Job) error {
	if err := erasure.Remove(j, notes, new(int), func(_ *session.View, n *Note) bool { return n.toErase(j) }, func(tx *session.Tx, n *Note) error {
		n.revert(j, tx.View)
		n.Version, n.Updated = n.Version+1, tx.Now()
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
