package approvals

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/internal/timers"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// CauseKind is the kind of the cause with which an outcome wakes an agent.
const CauseKind = "approval"

// Decision is a person's answer to a request.
type Decision struct {
	Approve bool
	Note    string
	// Answer answers a [Question]. The note stands in for it if it is empty.
	Answer string
}

// MayDecide returns why the actor may not decide a request, or nil.
func MayDecide(v *session.View, a *Approval) error {
	target := v.TargetOf(a.Agent)
	if err := v.Permit(policy.ApprovalDecide, target); err != nil {
		return err
	}
	const other = "Ask another approver to decide it."
	switch {
	case !v.IsHuman():
		return fault.New(fault.Forbidden, "only a person decides a request")
	case a.FiledBy == v.Me.ID:
		return fault.New(fault.Forbidden, "you cannot decide a request that you filed").Advise(other).Because("own_request")
	case a.Kind != Question && slices.Contains(a.Origin.People, v.Me.ID) && !v.MayJudgeOwn(target):
		return fault.New(fault.Forbidden, "you set off the run that asked, so deciding takes another person, or the admin role in an office without two_person").
			Advise(other).Because("own_run")
	}
	return a.stillPending(v)
}

func (a *Approval) stillPending(v *session.View) error {
	status := a.Status
	if status == Pending && !v.Now().Before(a.Expires) {
		status = Expired
	}
	if status != Pending {
		return fault.New(fault.Conflict, "the request is already %s", status).Advise("Nothing is left to decide.")
	}
	return nil
}

// Decide approves or denies a request, carries it out, and wakes its agent.
func (q *Queue) Decide(tx *session.Tx, a *Approval, d Decision) error {
	if err := MayDecide(tx.View, a); err != nil {
		return err
	}
	d.Note, d.Answer = tx.RedactTyped(d.Note), tx.RedactTyped(d.Answer)
	a.DecidedBy, a.Note = tx.Me.ID, d.Note
	if !d.Approve {
		closeAs(tx, a, Denied, "approval.decided")
		return q.Report(tx, a, "")
	}
	if err := a.answer(d); err != nil {
		return err
	}
	closeAs(tx, a, Approved, "approval.decided")
	handle, ok := q.handlers[a.Kind]
	if !ok {
		return q.Report(tx, a, "")
	}
	outcome, later, err := handle(tx, a)
	if err != nil || later {
		return err
	}
	return q.Report(tx, a, outcome)
}

func (a *Approval) answer(d Decision) error {
	if a.Kind != Question {
		if d.Answer != "" {
			return fault.New(fault.Invalid, "answer: only a question takes an answer")
		}
		return nil
	}
	a.Answer = cmp.Or(d.Answer, d.Note)
	if d.Answer == "" {
		a.Note = ""
	}
	switch {
	case len(a.Choices) > 0 && !slices.Contains(a.Choices, a.Answer):
		return fault.New(fault.Invalid, "answer: must be one of the question's choices")
	case a.Answer == "":
		return fault.New(fault.Invalid, "answer: a question needs one")
	}
	return nil
}

// Cancel withdraws a pending request. Its agent is woken, unless it is the one
// who withdraws.
func (q *Queue) Cancel(tx *session.Tx, a *Approval) error {
	if err := a.stillPending(tx.View); err != nil {
		return err
	}
	closeAs(tx, a, Cancelled, "approval.cancelled")
	return q.Report(tx, a, "")
}

// Retire cancels the pending requests and closes the windows of an account
// that was just removed. A person's are those that they filed or alone set off.
func (q *Queue) Retire(tx *session.Tx, gone *people.Account) error {
	owner := gone.ID
	if gone.Kind == people.Human {
		owner = session.Everyone
	}
	for _, a := range table.All(List(tx, []people.ID{owner}, Pending, "")) {
		if a.Agent == gone.ID || a.FiledBy == gone.ID || slices.Equal(a.Origin.People, []people.ID{gone.ID}) {
			closeAs(tx, a, Cancelled, "approval.cancelled")
		}
	}
	for _, w := range table.All(Windows(tx, []people.ID{gone.ID}, "")) {
		CloseWindow(tx, w)
	}
	return nil
}

// runEnded cancels what a run asked for when a person kills that run, or
// stops its agent: a later approval must not bring the work back.
func (q *Queue) runEnded(tx *session.Tx, run *runs.Run) error {
	if run.Status != runs.Killed || !tx.IsHuman() {
		return nil
	}
	for _, a := range table.All(List(tx, []people.ID{run.Agent}, Pending, "")) {
		if a.Run == run.ID {
			closeAs(tx, a, Cancelled, "approval.cancelled")
		}
	}
	return nil
}

func (q *Queue) expire(tx *session.Tx, id string) error {
	a, ok := Get(tx, ID(id))
	if !ok || a.Status != Pending {
		return nil
	}
	closeAs(tx, a, Expired, "approval.expired")
	return q.Report(tx, a, "")
}

func closeAs(tx *session.Tx, a *Approval, status Status, action string) {
	a.Status, a.Closed = status, tx.Now()
	if status != Approved && a.Upload != "" {
		files.Unpark(tx, a.Upload)
	}
	save(tx, a)
	timers.Clear(tx, expiryTimer, string(a.ID))
	tx.Record(action, a.Target(), a.facts(tx))
}

// Report wakes the agent of a closed request with its outcome. The run still
// belongs to the people who set the request off. A decision starts a new chain
// of wakes, since a person has looked; an expiry does not.
func (q *Queue) Report(tx *session.Tx, a *Approval, outcome string) error {
	agent, ok := tx.AgentByID(a.Agent)
	if !ok {
		return nil
	}
	a.Outcome = outcome
	teller := tx.Identity
	if teller.Origin = a.Origin; a.DecidedBy != "" {
		teller.Origin = session.Origin{People: a.Origin.People}
	}
	run, err := q.runs.Wake(tx.As(teller), runs.Wake{
		Agent: agent, Thread: a.Thread, Text: a.telling(tx.View), Owed: true,
		Cause: runs.Cause{Kind: CauseKind, Ref: string(a.ID), By: cmp.Or(a.DecidedBy, tx.MyID())},
	})
	if run != nil {
		a.Woke = run.ID
	}
	save(tx, a)
	return err
}

// telling is what the agent reads of an outcome.
func (a *Approval) telling(v *session.View) string {
	var text strings.Builder
	fmt.Fprintf(&text, "[from: the office]\nYour request %s (%s) is %s", a.ID, a.Kind, a.Status)
	if a.DecidedBy != "" {
		text.WriteString(", by " + people.Handle(v, a.DecidedBy))
	}
	text.WriteString(". It was:\n" + runs.Quote(a.Title))
	for _, part := range [][2]string{{"The answer", a.Answer}, {"Their note", a.Note}, {"What the office did", a.Outcome}} {
		if part[1] != "" {
			text.WriteString("\n" + part[0] + ":\n" + runs.Quote(part[1]))
		}
	}
	if a.Status != Approved {
		text.WriteString("\nNothing was carried out.")
	}
	return text.String()
}
