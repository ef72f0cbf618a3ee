// Package operations remembers what became of the writes that carried an
// operation id, so that a request which is sent again applies once.
//
// An operation is stored in the transaction of its change. Its result, and the
// digest of its request, are sealed with the office's key for secrets.
package operations

import (
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/internal/timers"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/replicas"
	"github.com/officed/officed/office/session"
)

// Retention is how long an operation is remembered after its last change, at
// least. One whose request expires later is remembered until then.
const Retention = 7 * 24 * time.Hour

// ID is an operation's id. The caller chooses it, and it is unique within the
// caller's account.
type ID string

// Status is how far an operation has come. A call that failed at once and
// changed nothing leaves no operation.
type Status string

// The statuses of an operation.
const (
	// Waiting means that a person must approve the call.
	Waiting Status = "awaiting_approval"
	// Running means that the call has begun, and its outcome is not recorded.
	Running Status = "running"
	// Done means that the call was applied.
	Done Status = "done"
	// Failed means that the call waited for approval, and was never applied.
	Failed Status = "failed"
	// Uncertain means that an effect failed, and may have been applied.
	Uncertain Status = "uncertain"
)

// Operation is one write, and what became of it. [Journal.Result] gives the
// result of one that is [Done].
type Operation struct {
	Account people.ID `json:"account"`
	ID      ID        `json:"id"`
	// Tool is the tool's name, such as "files_trash".
	Tool    string    `json:"tool"`
	Created time.Time `json:"created"`
	// Keep is the full hour at which it is forgotten.
	Keep time.Time `json:"keep"`
	// Digest is the sealed digest of the request.
	Digest []byte `json:"digest,omitzero"`
	// Approval is the stored call that stands for it, and has its Progress.
	Approval approvals.ID `json:"approval,omitzero"`
	// Via is the interface through which a stored call came.
	Via      string `json:"via,omitzero"`
	Progress `json:",embed"`
}

// Progress is the part of an operation that changes.
type Progress struct {
	Status Status `json:"status"`
	// Failure is the error of a call that is [Failed] or [Uncertain].
	Failure *fault.Error `json:"failure,omitzero"`
	// Sealed is the result, and Secret is set if that holds a secret.
	Sealed []byte `json:"sealed,omitzero"`
	Secret bool   `json:"secret,omitzero"`
	// Stream is set if an upload is [Done], or is stored for approval.
	Stream *fingerprint `json:"stream,omitzero"`
	// Claim is set while an effect runs.
	Claim claim `json:"claim,omitzero"`
}

// claim names the attempt that may finish an effect.
type claim struct {
	Process  replicas.ID `json:"process"`
	Attempt  string      `json:"attempt"`
	Since    time.Time   `json:"since"`
	Redoable bool        `json:"redoable,omitzero"`
}

// storedCalls stands for an account. Under it each stored call is an operation
// with the id of its approval.
const storedCalls people.ID = "approval"

func key(account people.ID, id ID) string { return table.Key(string(account), string(id)) }

func (o *Operation) key() string { return key(o.Account, o.ID) }

// progressKey is the key of the operation that holds this one's Progress.
func (o *Operation) progressKey() string {
	if o.Approval != "" {
		return key(storedCalls, ID(o.Approval))
	}
	return o.key()
}

func (o *Operation) hour() string { return o.Keep.Format(time.RFC3339) }

var (
	operations = table.New("operations", (*Operation).key)
	byHour     = operations.Index("keep", func(o *Operation) []string { return table.One(o.hour()) })
)

// Get returns an account's operation, while it is remembered.
func Get(r ledger.Reader, account people.ID, id ID) (*Operation, bool) {
	op, ok := operations.Get(r, key(account, id))
	if !ok || op.Approval == "" {
		return op, ok
	}
	stored, ok := OfApproval(r, op.Approval)
	if ok {
		op.Progress = stored.Progress
	}
	return op, ok
}

// OfApproval returns what became of a stored call, while it is remembered.
func OfApproval(r ledger.Reader, id approvals.ID) (*Operation, bool) {
	op, ok := operations.Get(r, key(storedCalls, ID(id)))
	if !ok || op.Status != Waiting {
		return op, ok
	}
	switch a, ok := approvals.Get(r, id); {
	case !ok || a.Status == approvals.Pending:
	case a.Status == approvals.Approved:
		op.Status = Running
	default:
		op.Status, op.Failure = Failed, fault.New(fault.Conflict, "the call waited for approval as %s, which is %s", id, a.Status).
			Advise("Nothing was applied. Asking again takes a new operation id.")
	}
	return op, true
}

const (
	sweepTimer timers.Kind = "operations.expiry"
	sweepBatch             = 2000
	sweepPause             = 100 * time.Millisecond
)

// save stores an operation until a time, or for the [Retention] if that is
// longer. All that end in one hour share a timer.
func save(tx *session.Tx, op *Operation, until time.Time) {
	for _, t := range []time.Time{tx.Now().Add(Retention), until} {
		if t.After(op.Keep) {
			op.Keep = t.Truncate(time.Hour).Add(time.Hour).UTC()
		}
	}
	if _, timed := table.First(byHour.Keys(tx, table.Under(table.Key(op.hour())))); !timed {
		timers.Set(tx, sweepTimer, op.hour(), op.Keep)
	}
	operations.Put(tx.Store, op)
}

func sweep(tx *session.Tx, hour string) error {
	due := table.Take(byHour.Keys(tx, table.Under(table.Key(hour))), sweepBatch)
	for _, key := range due {
		operations.Delete(tx.Store, key)
	}
	if len(due) == sweepBatch {
		timers.Set(tx, sweepTimer, hour, tx.Now().Add(sweepPause))
	}
	return nil
}
