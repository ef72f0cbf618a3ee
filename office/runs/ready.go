package runs

import (
	"errors"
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
	runner := r.runners[agent.Runtime]
	if runner == nil {
		return fault.New(fault.Conflict, "the office does not run %s, whose runtime is %s", agent.Slug, agent.Runtime).
			Advise("Choose an agent that the office runs.")
	}
	var stop *Stop
	if admitter, ok := runner.(Admitter); ok {
		_ = tx.Store.Try(func() error { // always undone
			_, stop = admitter.Admit(tx, agent, &Run{Agent: agent.Account.ID, Status: Queued, Created: tx.Now()})
			return errOnlyAsking
		})
	}
	if stop != nil {
		return fault.New(fault.Conflict, "%s cannot run. %s", agent.Slug, strings.TrimSuffix(stop.Reason, ".")).
			Advise("Mend that, and try again.")
	}
	return nil
}
