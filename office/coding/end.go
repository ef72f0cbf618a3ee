package coding

import (
	"fmt"
	"slices"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

const (
	// causeKind is the kind of the wakes that begin and end a turn.
	causeKind = runs.CastKind
	// MaxReplyBytes bounds what an agent is shown of a session's reply.
	MaxReplyBytes = 24 << 10
)

// runEnded ends a session with its run, unless more is to come in its thread.
func (d *Desk) runEnded(tx *session.Tx, run *runs.Run) error {
	if run.Thread.Kind != runs.CastKind {
		return nil
	}
	s, ok := GetSession(tx, SessionID(run.Thread.ID))
	if !ok {
		return nil
	}
	s.Run, s.Cost = run.ID, s.Cost+run.Cost
	store(tx, s)
	if !s.Live() {
		return nil
	}
	s.Origin = run.Origin
	switch {
	case run.Status == runs.Killed && tx.IsHuman():
		return d.end(tx, s, Cancelled, run.Reason)
	case expectsMore(tx.View, s):
		return nil
	case run.Status == runs.Succeeded:
		return d.end(tx, s, Succeeded, "")
	}
	return d.end(tx, s, Failed, run.Reason)
}

// expectsMore reports whether a message or a decision will wake a session again.
func expectsMore(v *session.View, s *Session) bool {
	return runs.Waiting(v, s.Agent, s.thread()) || slices.ContainsFunc(requestsOf(v, s), func(a *approvals.Approval) bool {
		// An approved call is carried out, and only then reported.
		return a.Status == approvals.Pending || a.Status == approvals.Approved && a.Kind == approvals.ToolCall && a.Outcome == ""
	})
}

func requestsOf(v *session.View, s *Session) []*approvals.Approval {
	return table.All(approvals.InThread(v, s.thread(), []people.ID{s.Agent}, ""))
}

// Cancel ends a live session, with its run and the requests that it waits for.
func (d *Desk) Cancel(tx *session.Tx, s *Session) error {
	switch {
	case s.Kind == Routine:
		return fault.New(fault.Conflict, "a routine cannot be stopped from here").Advise("A person stops it on its session's page.")
	case !s.Live():
		return fault.New(fault.Conflict, "the session has already ended")
	}
	return d.end(tx, s, Cancelled, "Cancelled by "+tx.Actor+".")
}

func (d *Desk) cancelAll(tx *session.Tx, reason string, chosen func(*Session) bool) (cancelled int, err error) {
	for _, s := range LiveSessions(tx) {
		if chosen(s) {
			if err := d.end(tx, s, Cancelled, reason); err != nil {
				return cancelled, err
			}
			cancelled++
		}
	}
	return cancelled, nil
}

// end closes a session's thread and all in it, and tells the thread that started it.
func (d *Desk) end(tx *session.Tx, s *Session, outcome Status, reason string) error {
	s.Outcome, s.Reason, s.Ended = outcome, reason, tx.Now()
	store(tx, s)
	runs.Uncast(tx, s.Agent, s.thread())
	for _, a := range requestsOf(tx.View, s) {
		if a.Status == approvals.Pending && tx.Now().Before(a.Expires) {
			if err := d.with.Approvals.Cancel(tx, a); err != nil {
				return err
			}
		}
	}
	if run, ok := runs.Get(tx, runs.LiveIn(tx, s.Agent, s.thread())); ok && run.Status.Live() {
		if err := d.with.Runs.Kill(tx, run); err != nil {
			return err
		}
		s.Run, s.Cost = run.ID, s.Cost+run.Cost
	}
	save(tx, s, string(outcome))
	return d.tell(tx, s)
}

// tell wakes the agent that started a session, unless it has ended it itself.
func (d *Desk) tell(tx *session.Tx, s *Session) error {
	agent, present := tx.AgentByID(s.Agent)
	if !present {
		return nil
	}
	office := session.System("coding")
	office.Origin = s.Origin
	cause := runs.Cause{Kind: causeKind, Ref: string(s.ID), By: tx.MyID()}
	tx = tx.As(office)
	told := runs.Header(tx.View) + fmt.Sprintf("\nYour coding session %s on %s has ended: %s.", s.ID, s.Repo, s.Outcome)
	switch s.Outcome {
	case Succeeded:
		told += " It reports:\n" + runs.Quote(text.Cut(runs.Reply(tx, s.Run), MaxReplyBytes))
	case Cancelled:
		told += " Do not start it again unless you are asked to.\n" + runs.Quote(s.Reason)
	default:
		told += "\n" + runs.Quote(s.Reason)
	}
	_, err := d.with.Runs.Wake(tx, runs.Wake{Agent: agent, Thread: s.From, Cause: cause, Text: told, Owed: true})
	return err
}

// Retire cancels the sessions of an account that was just removed: an agent's
// own, or those that a person alone set off. Call it before the runs' and the
// approvals' own, which then end what it woke.
func (d *Desk) Retire(tx *session.Tx, gone *people.Account) error {
	enablements.Delete(tx.Store, gone.ID)
	_, err := d.cancelAll(tx, gone.Handle+" was removed from the office.", func(s *Session) bool {
		return s.Agent == gone.ID || slices.Equal(s.Origin.People, []people.ID{gone.ID})
	})
	return err
}

// Restored cancels the sessions that were live in a backup. What has since been
// revoked or disabled stays so, and turns that were taken since still count.
func (d *Desk) Restored(tx *session.Tx, r session.Restore) error {
	if _, err := d.cancelAll(tx, "The office was restored from a backup.", func(*Session) bool { return true }); err != nil || r.Later == nil {
		return err
	}
	for _, c := range activeConnections(tx) {
		if later, ok := connected.Get(r.Later, c.ID); ok && !later.Active() {
			if err := d.Revoke(tx, c); err != nil {
				return err
			}
		}
	}
	for _, e := range table.All(enablements.Scan(tx, table.Under(""))) {
		e.Providers = slices.DeleteFunc(e.Providers, func(p Provider) bool { return !slices.Contains(Enabled(r.Later, e.Agent), p) })
		enablements.Put(tx.Store, e)
	}
	for _, t := range recentTurns(r.Later) {
		turns.Put(tx.Store, t)
	}
	return nil
}
