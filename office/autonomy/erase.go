package autonomy

import (
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/erasure"
	"github.com/officed/officed/office/operations"
	"github.com/officed/officed/office/session"
)

// Erase gives up the approved effects whose requests are erased. One that has
// begun goes on, and its agent is not told.
func Erase(j *erasure.Job) error {
	return erasure.Remove(j, owed, &j.Counts.Other, func(_ *session.View, id *approvals.ID) bool {
		return approvals.RequestMarked(j, *id)
	}, func(tx *session.Tx, id *approvals.ID) error {
		forget(tx, *id)
		operations.Conclude(tx, *id, nil)
		return nil
	})
}
