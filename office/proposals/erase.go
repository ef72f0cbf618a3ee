package proposals

import (
	"github.com/officed/officed/office/erasure"
	"github.com/officed/officed/office/session"
)

// Erase removes the reasons for a person's proposals, and the notes with which they
// closed any. All else of a proposal is also in the policy's repository, and stays.
func Erase(j *erasure.Job) error {
	if err := erasure.Remove(j, proposals, &j.Counts.Other, func(_ *session.View, p *Proposal) bool {
		return p.Reason != "" && j.Theirs(p.People...)
	}, func(tx *session.Tx, p *Proposal) error {
		p.Reason = ""
		proposals.Put(tx.Store, p)
		return nil
	}); err != nil {
		return err
	}
	return erasure.Remove(j, proposals, &j.Counts.Other, func(_ *session.View, p *Proposal) bool {
		return p.Status == Closed && p.Note != "" && j.Theirs(p.DecidedBy)
	}, func(tx *session.Tx, p *Proposal) error {
		p.Note = ""
		proposals.Put(tx.Store, p)
		return nil
	})
}
