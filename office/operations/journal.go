package operations

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/clock"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/internal/timers"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
)

const (
	// patience is how long an effect of a living process counts as in flight.
	patience = 15 * time.Minute
	// maxYear is the last year in which a request can expire, so that the hour
	// after it can be stored.
	maxYear = 9998
)

var (
	errReused = fault.New(fault.Conflict, "this operation id was used for another request").
			Advise("To learn the first request's outcome, send it again unchanged. A new write takes a new id.").Because("operation_reused")
	errInFlight = fault.New(fault.Unavailable, "this operation is still in progress").MaybeApplied().
			Advise("Wait, and send the same request again.").Because("operation_running")
	errCutOff = fault.New(fault.Unavailable, "this operation began, and its outcome was never recorded").MaybeApplied().
			Advise("It may have been applied, and is not repeated. Check its effect; doing it again takes a new operation id.").Because("operation_cut_off")
	errOvertaken = fault.New(fault.Conflict, "a later copy of this request took the operation over").Because("operation_overtaken")
)

// Journal keeps the operations of one office.
type Journal struct {
	box *secrets.Box
}

// New returns the journal of an office.
func New(box *secrets.Box, clock *timers.Clock) *Journal {
	clock.Handle(sweepTimer, sweep)
	return &Journal{box}
}

// Result returns the result of an operation that is [Done].
func (j *Journal) Result(op *Operation) (jsontext.Value, error) {
	return j.box.Open("result/"+op.progressKey(), op.Sealed)
}

// Request is a write as its caller sent it.
type Request struct {
	Account people.ID
	// ID is empty for a write that is not to be remembered.
	ID          ID
	Table, Tool string
	// Arguments are canonical, so that equal requests have equal bytes.
	Arguments jsontext.Value
	// Expires is when it may no longer be applied. The zero time is never.
	Expires time.Time
}

func (r Request) digest() []byte {
	h := sha256.New()
	h.Write([]byte(table.Key(r.Table, r.Tool, r.Expires.UTC().Format(time.RFC3339Nano))))
	h.Write(r.Arguments)
	return h.Sum(nil)
}

// Attempt is one try at a write.
type Attempt struct {
	// Replay is the result of an earlier try that succeeded. If it is set, the
	// write must not be applied.
	Replay jsontext.Value

	journal *Journal
	op      *Operation // nil for a write that is not to be remembered
	until   time.Time
	// replayed is the operation whose result Replay is, or that waits for approval.
	replayed *Operation
	stream   *stream
}

// Begin returns an attempt at a request, or what stands in its way: that it has
// expired, that its id was used for another, or how an earlier try went.
func (j *Journal) Begin(tx *session.Tx, req Request) (*Attempt, error) {
	a := &Attempt{journal: j, until: req.Expires}
	if req.ID != "" {
		digest, name := req.digest(), "request/"+key(req.Account, req.ID)
		if op, known := Get(tx, req.Account, req.ID); known {
			if first, err := j.box.Open(name, op.Digest); err != nil {
				return nil, err
			} else if !bytes.Equal(first, digest) {
				return nil, errReused
			}
			if err := a.recall(tx, op); err != nil || a.Replay != nil {
				return a, err
			}
		}
		a.op = &Operation{Account: req.Account, ID: req.ID, Tool: req.Tool, Created: tx.Now(), Digest: j.box.Seal(name, digest)}
	}
	if err := CheckExpiry(tx, req.Expires); err != nil {
		return nil, err
	}
	return a, nil
}

// CheckExpiry refuses a request whose time is up. The zero time is never.
func CheckExpiry(tx *session.Tx, expires time.Time) error {
	if !expires.IsZero() && (!expires.After(tx.Now()) || expires.UTC().Year() > maxYear) {
		return fault.New(fault.Invalid, "expiresAt: must be in the future, and no later than the year %d; the request has expired or is misdated", maxYear).
			Advise("Send a new request, with a new operation id and a later expiry.").Because("expired")
	}
	return nil
}

// Resume returns an attempt at a stored call that was approved.
func (j *Journal) Resume(tx *session.Tx, id approvals.ID) (*Attempt, error) {
	op, ok := operations.Get(tx, key(storedCalls, ID(id)))
	if !ok {
		return nil, errCutOff
	}
	a := &Attempt{journal: j, op: op}
	if op.Status == Waiting {
		return a, nil
	}
	return a, a.recall(tx, op)
}

// recall sets Replay or returns an error, unless the operation may be begun again.
func (a *Attempt) recall(tx *session.Tx, op *Operation) (err error) {
	switch c := op.Claim; {
	case op.Status == Done:
		a.replayed = op
		a.Replay, err = a.journal.Result(op)
		return err
	case op.Status == Waiting:
		a.replayed = op
		return Awaits(op.Approval)
	case op.Failure != nil:
		return op.Failure
	case op.Approval != "", tx.Replicas().Present(tx, c.Process) && tx.Now().Sub(c.Since) < patience:
		return errInFlight
	case !c.Redoable:
		return errCutOff
	}
	return nil
}

// Awaits is the answer to a call that is stored for approval.
func Awaits(id approvals.ID) error {
	f := fault.New(fault.ApprovalRequired, "a person must approve this call, which is stored as request %s", id).
		Advise("Do not send it again or wait for it. The office carries it out if a person approves, and tells you the outcome.")
	f.ApprovalID = string(id)
	return f
}

// Await notes that a stored call, which came through an interface, stands for the write.
func (a *Attempt) Await(tx *session.Tx, id approvals.ID, tool, via string) error {
	if err := a.stillClaimed(tx); err != nil {
		return err
	}
	stored, ok := operations.Get(tx, key(storedCalls, ID(id)))
	if !ok {
		stored = &Operation{Account: storedCalls, ID: ID(id), Tool: tool, Via: via, Created: tx.Now(), Progress: Progress{Status: Waiting}}
	}
	stored.Stream = cmp.Or(stored.Stream, a.fingerprint(stored))
	if a.op != nil {
		a.op.Approval, a.op.Progress = id, Progress{}
		// Its stored call changes for as long as the approval may wait.
		save(tx, a.op, clock.Later(a.until, tx.Now().Add(approvals.DefaultLifetime+Retention)))
		a.until = a.op.Keep
	}
	save(tx, stored, a.until)
	return nil
}

// Claim notes that an effect has begun. Only the latest attempt can end it.
func (a *Attempt) Claim(tx *session.Tx, redoable bool) {
	if a.op != nil {
		a.op.Progress = Progress{Status: Running, Stream: a.op.Stream, Claim: claim{tx.Replicas().Self(), rand.Text(), tx.Now(), redoable}}
		save(tx, a.op, a.until)
	}
}

// stillClaimed returns an error if a later attempt has taken the operation over.
func (a *Attempt) stillClaimed(tx *session.Tx) error {
	op := a.op
	if op == nil || op.Claim.Attempt == "" {
		return nil
	}
	now, ok := operations.Get(tx, op.key())
	if !ok || now.Claim.Attempt != op.Claim.Attempt {
		return errOvertaken
	}
	op.Digest, op.Stream = now.Digest, now.Stream // which a rotation of the key may have sealed anew
	return nil
}

// End notes the result or the failure of the write, in the transaction that
// holds its outcome. If End fails, that transaction must be undone.
func (a *Attempt) End(tx *session.Tx, result jsontext.Value, secret bool, failure error) error {
	op := a.op
	if op == nil {
		return nil
	}
	if err := a.stillClaimed(tx); err != nil {
		return err
	}
	if failure == nil {
		op.Progress = Progress{Status: Done, Sealed: a.journal.box.Seal("result/"+op.key(), result), Secret: secret, Stream: cmp.Or(op.Stream, a.fingerprint(op))}
		save(tx, op, a.until)
	} else {
		op.fail(tx, failure, a.until)
	}
	return nil
}

// fail forgets an operation that changed nothing, so that it can be sent again.
// A stored call has only the one try.
func (o *Operation) fail(tx *session.Tx, failure error, until time.Time) {
	f, meant := errors.AsType[*fault.Error](failure)
	if !meant {
		f = errCutOff
	}
	switch {
	case f.Outcome == fault.Uncertain && !o.Claim.Redoable:
		o.Progress = Progress{Status: Uncertain, Failure: f}
	case o.Account == storedCalls:
		o.Progress = Progress{Status: Failed, Failure: fault.New(f.Code, "%s", f.Message).Advise("Nothing was applied. Asking again takes a new operation id.")}
	default:
		operations.Delete(tx.Store, o.key())
		return
	}
	save(tx, o, until)
}

// Conclude returns a stored call once it has been tried. failure is the error of
// that try, and becomes its outcome if it has none yet.
func Conclude(tx *session.Tx, id approvals.ID, failure error) *Operation {
	op, ok := operations.Get(tx, key(storedCalls, ID(id)))
	if !ok {
		op = &Operation{Account: storedCalls, ID: ID(id), Created: tx.Now()}
	}
	if op.Status != Done && op.Failure == nil {
		op.fail(tx, failure, time.Time{})
	}
	return op
}
