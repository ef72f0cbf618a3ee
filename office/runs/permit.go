package runs

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/office/session"
)

// Action is a write that a run's program makes itself, and not through the
// office's tools. Two with the same content are the same action.
type Action struct {
	// Tool is the program's name for it. All who list approvals read that, so it
	// is never a model's text.
	Tool string `json:"tool"`
	// Input is a JSON object.
	Input jsontext.Value `json:"input"`
	// Outside says that it can reach beyond the sandbox and the office.
	Outside bool `json:"outside,omitzero"`
}

// permitter returns the id of the approval that an action waits for, or "".
type permitter = func(*session.Tx, Action) (string, error)

// UsePermits says who answers [Job.Permit]. Call it before [Runs.Dispatch].
func (r *Runs) UsePermits(permit func(*session.Tx, Action) (awaited string, err error)) {
	r.processes.permit = permit
}

// Permit holds an action to the agent's autonomy mode. It returns "" if the
// program may take it now, and else the id of the approval that it waits for.
// The decision wakes the agent, and an approved action is then permitted once.
func (j *Job) Permit(ctx context.Context, action Action) (awaited string, err error) {
	err = j.store.Update(ctx, part, func(tx *session.Tx) (err error) {
		run, ok := Get(tx, j.ID)
		agent, present := tx.AgentByID(j.Agent.Account.ID)
		if !ok || !present || !run.Leased(tx.Now()) {
			return errEnded
		}
		awaited, err = j.processes.permit(tx.As(identityOf(agent, run)), action)
		return err
	})
	return awaited, err
}

// Recap tells what the run has done so far, for a program that has to start
// over. It is empty if no tool was called.
func (j *Job) Recap(ctx context.Context) (done string, err error) {
	err = j.store.View(ctx, func(v *session.View) error {
		done = recap(v, &Run{ID: j.ID, Status: Failed})
		return nil
	})
	return done, err
}
