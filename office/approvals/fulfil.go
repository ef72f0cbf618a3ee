package approvals

import "github.com/officed/officed/office/session"

// Fulfil closes a pending request as approved because the actor has done what
// it asks by other means, and wakes its agent. It calls no [Handler].
func (q *Queue) Fulfil(tx *session.Tx, a *Approval, outcome string) error {
	a.DecidedBy = tx.MyID()
	closeAs(tx, a, Approved, "approval.decided")
	return q.Report(tx, a, outcome)
}
