package autonomy

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/officed/officed/internal/clock"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/operations"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

const (
	topic = "autonomy"
	// maxToldBytes bounds the result that a wake quotes.
	maxToldBytes = 8000
	retryDelay   = time.Second
)

// Approved is a stored call that is ready to be made.
type Approved struct {
	Call
	Approval *approvals.Approval
	Agent    *people.Account
	// Via is the interface through which it came.
	Via string
	// Content and Length are the stream of a call that has an Upload.
	Content io.Reader
	Length  int64
}

// Gate makes approved calls as their agents. It keeps each one's outcome with
// [operations.Journal.Resume], so that making a call again applies nothing.
type Gate interface {
	// Atomic reports whether a tool does all of its work in one transaction.
	Atomic(tool string) bool
	// CallWithin makes an atomic call in an open transaction.
	CallWithin(*session.Tx, Approved) error
	// Call makes any call.
	Call(context.Context, Approved) error
}

// Calls holds the stored calls of one office.
type Calls struct {
	store   *session.Store
	queue   *approvals.Queue
	journal *operations.Journal
	files   *files.Keeper
	gate    Gate
	// busy holds the ids of the approvals that a goroutine is carrying out.
	busy sync.Map
}

// owed lists the approved effects whose agents have not been told the outcome.
var owed = table.New("autonomy.owed", func(id *approvals.ID) approvals.ID { return *id })

// New returns the stored calls of an office.
func New(store *session.Store, queue *approvals.Queue, journal *operations.Journal, keeper *files.Keeper) *Calls {
	s := &Calls{store: store, queue: queue, journal: journal, files: keeper}
	queue.Handle(approvals.ToolCall, s.approved)
	queue.Handle(PermissionKind, permitted)
	return s
}

// Use names the gate. Call it before the office serves.
func (s *Calls) Use(gate Gate) { s.gate = gate }

// approved carries a write out in the transaction of the decision, and leaves an
// effect to [Calls.Run].
func (s *Calls) approved(tx *session.Tx, a *approvals.Approval) (outcome string, later bool, err error) {
	call, err := load(tx.View, a)
	if err != nil {
		return "", false, err
	}
	if !s.gate.Atomic(call.Tool) {
		owed.Put(tx.Store, &a.ID)
		tx.Store.Notify(topic)
		return "", true, nil
	}
	outcome, err = s.conclude(tx, a, s.gate.CallWithin(tx, call))
	return outcome, false, err
}

func load(v *session.View, a *approvals.Approval) (call Approved, err error) {
	call.Approval = a
	call.Agent, _ = people.Get(v, a.Agent)
	if op, ok := operations.OfApproval(v, a.ID); ok {
		call.Via = op.Via
	}
	call.Call, err = CallOf(a)
	return call, err
}

// conclude records what came of a try, and returns what the agent is told.
func (s *Calls) conclude(tx *session.Tx, a *approvals.Approval, failure error) (string, error) {
	op := operations.Conclude(tx, a.ID, failure)
	tx.Record("approval.concluded", a.Target(), struct {
		Status operations.Status `json:"status"`
	}{op.Status})
	switch {
	case op.Status == operations.Uncertain:
		return fmt.Sprintf("It began the call, which may or may not have taken effect: %s. Check before you call again.", op.Failure.Message), nil
	case op.Status == operations.Failed:
		return fmt.Sprintf("It could not carry the call out, and nothing changed: %s (%s).", op.Failure.Message, op.Failure.Code), nil
	case op.Secret:
		return "It carried the call out. The result holds a secret: read it with approval_status.", nil
	}
	result, err := s.journal.Result(op)
	return "It carried the call out, so do not send it again. The result: " + text.Cut(string(result), maxToldBytes), err
}

// Run carries out approved effects until ctx ends, those that a crash left behind
// too. It does not wait for one that is under way: the gate does.
func (s *Calls) Run(ctx context.Context) {
	s.store.Work(ctx, topic, func(ctx context.Context) (time.Time, error) {
		return time.Time{}, s.store.View(ctx, func(v *session.View) error {
			for _, id := range owed.Scan(v, table.Under("")) {
				if _, busy := s.busy.LoadOrStore(*id, true); !busy {
					go s.pursue(ctx, *id)
				}
			}
			return nil
		})
	})
}

// pursue ends once the agent is told, or the office stops. Only a failure of the
// store makes it go round again.
func (s *Calls) pursue(ctx context.Context, id approvals.ID) {
	defer s.busy.Delete(id)
	for s.carryOut(ctx, id) != nil {
		if !clock.Sleep(ctx, retryDelay) {
			return
		}
	}
}

func (s *Calls) carryOut(ctx context.Context, id approvals.ID) error {
	var call Approved
	var source files.Source
	err := s.store.View(ctx, func(v *session.View) (err error) {
		if a, ok := approvals.Get(v, id); ok && owed.Has(v, id) {
			call, err = load(v, a)
			source = s.files.Source(v, a.Upload)
		}
		return err
	})
	if err != nil || call.Approval == nil {
		return err
	}
	failure := s.call(ctx, call, source)
	if err := ctx.Err(); err != nil {
		return err // The next start finds the outcome, or makes the call.
	}
	return s.store.Update(ctx, topic, func(tx *session.Tx) error { return s.settle(tx, call.Approval, failure) })
}

// settle tells an agent the outcome that it is owed.
func (s *Calls) settle(tx *session.Tx, a *approvals.Approval, failure error) error {
	if !owed.Has(tx, a.ID) {
		return nil
	}
	forget(tx, a.ID)
	outcome, err := s.conclude(tx, a, failure)
	if err != nil {
		return err
	}
	return s.queue.Report(tx, a, outcome)
}

// forget takes an effect off the list of those owed, and lets go of its upload.
func forget(tx *session.Tx, id approvals.ID) {
	owed.Delete(tx.Store, id)
	if a, ok := approvals.Get(tx, id); ok && a.Upload != "" {
		files.Unpark(tx, a.Upload)
	}
}
