package runs

import (
	"slices"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// Kill ends a queued or running run. Its token is dead once this commits.
func (r *Runs) Kill(tx *session.Tx, run *Run) error {
	if !run.Status.Live() {
		return errEnded
	}
	return r.end(tx, run, Killed, "Killed by "+tx.Actor+".", "")
}

// Pause kills an agent's running runs, and starts none until [Runs.Resume].
// What is queued, and what comes meanwhile, waits.
func (r *Runs) Pause(tx *session.Tx, agent session.Agent) error {
	if agent.Account.Stopped {
		return fault.New(fault.Conflict, "%s is already paused", agent.Slug)
	}
	people.SetStopped(tx.Store, agent.Account, true)
	tx.Record("agent.paused", agent.Account.Actor(), nil)
	return r.endAll(tx, agent.Account.ID, Running, Stopped(Killed, "The agent was paused. Resume it, and ask again."))
}

// Resume lets a paused agent work again, on all that has waited.
func (r *Runs) Resume(tx *session.Tx, agent session.Agent) error {
	if !agent.Account.Stopped {
		return fault.New(fault.Conflict, "%s is not paused", agent.Slug)
	}
	people.SetStopped(tx.Store, agent.Account, false)
	tx.Record("agent.resumed", agent.Account.Actor(), nil)
	for _, in := range table.All(held.Scan(tx, table.Under(table.Key(string(agent.Account.ID))))) {
		r.drain(tx, in)
	}
	Nudge(tx)
	return nil
}

// Retire ends the runs of an account that was just removed: an agent's own, or
// those that a person alone set off.
func (r *Runs) Retire(tx *session.Tx, gone *people.Account) error {
	owner := gone.ID
	if gone.Kind == people.Human {
		owner = session.Everyone
	}
	theirs := func(run *Run) bool {
		return run.Agent == gone.ID || slices.Equal(run.Origin.People, []people.ID{gone.ID})
	}
	// Ending a run may queue the next one from its inbox.
	for ended := true; ended; {
		ended = false
		live := table.Under(slices.Concat(session.StatusKeys(Running, owner), session.StatusKeys(Queued, owner))...)
		for _, run := range table.All(byStatus.Scan(tx, live)) {
			if !theirs(run) {
				continue
			}
			if err := r.end(tx, run, Killed, gone.Handle+" was removed from the office.", ""); err != nil {
				return err
			}
			ended = true
		}
	}
	dropWaiting(tx, gone.ID)
	return nil
}

func (r *Runs) endAll(tx *session.Tx, agent people.ID, status Status, stop *Stop) error {
	for _, run := range table.All(byStatus.Scan(tx, statusQuery(status, agent))) {
		if err := r.end(tx, run, stop.Status, stop.Reason, ""); err != nil {
			return err
		}
	}
	return nil
}

// switches holds 1 under officePause while the whole office is paused.
var switches = table.NewCounter("runs.switches")

const officePause = "office.paused"

// OfficePaused reports whether the whole office is paused.
func OfficePaused(r ledger.Reader) bool { return switches.Get(r, officePause) != 0 }

// PauseOffice kills every running run, and starts none until [Runs.ResumeOffice].
func (r *Runs) PauseOffice(tx *session.Tx) error {
	if OfficePaused(tx) {
		return fault.New(fault.Conflict, "the office is already paused")
	}
	switches.Add(tx.Store, officePause, 1)
	tx.Record("office.paused", "office:"+tx.WorkplaceID(), nil)
	return r.endAll(tx, session.Everyone, Running, Stopped(Killed, "The office was paused. Resume it, and ask again."))
}

// ResumeOffice lets queued runs start again.
func (r *Runs) ResumeOffice(tx *session.Tx) error {
	if !OfficePaused(tx) {
		return fault.New(fault.Conflict, "the office is not paused")
	}
	switches.Add(tx.Store, officePause, -1)
	tx.Record("office.resumed", "office:"+tx.WorkplaceID(), nil)
	Nudge(tx)
	return nil
}

// MayWork returns why an agent may change nothing now, or nil.
func MayWork(v *session.View, agent *people.Account) error {
	switch {
	case agent.Stopped:
		return fault.New(fault.Conflict, "%s is paused", agent.Handle).Advise("Ask a lead to resume the agent.")
	case OfficePaused(v):
		return fault.New(fault.Conflict, "the office is paused").Advise("Ask an admin to resume it.")
	}
	return nil
}
