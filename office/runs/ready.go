package runs

import (
	"errors"
	"maps"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/session"
)

var errOnlyAsking = errors.New("only asking")

// Ready returns why a run of an agent could not start, or nil. A run that would
// only have to wait its turn can start.
func (r *Runs) Ready(tx *session.Tx, agent session.Agent) error {
	if err := MayWork(tx.View, agent.Account); err != nil {
		return err
	}
	if r.runners[agent.Runtime] == nil {
		return fault.New(fault.Conflict, "the office does not run %s, whose runtime is %s", agent.Slug, agent.Runtime).
			Advise("Choose an agent that the office runs.")
	}
	if stop := r.refusal(tx, agent); stop != nil {
		return cannotRun(agent, stop.Reason).Advise("Mend that, and try again.")
	}
	return nil
}

func cannotRun(agent session.Agent, why string) *fault.Error {
	return fault.New(fault.Conflict, "%s cannot run. %s", agent.Slug, strings.TrimSuffix(why, "."))
}

// refusal returns why an agent's runner would not admit a run now, or nil.
func (r *Runs) refusal(tx *session.Tx, agent session.Agent) (stop *Stop) {
	if admitter, ok := r.runners[agent.Runtime].(Admitter); ok {
		_ = tx.Store.Try(func() error { // always undone
			_, stop = admitter.Admit(tx, agent, &Run{Agent: agent.Account.ID, Status: Queued, Created: tx.Now()})
			return errOnlyAsking
		})
	}
	return stop
}

// Runners returns the office's runners, by runtime.
func (r *Runs) Runners() map[string]Runner { return maps.Clone(r.runners) }
