package runs

import (
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/alerts"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// The bounds of one chain of wakes: its length, and its runs in all branches.
const (
	maxChainDepth = 12
	maxChainRuns  = 100
)

// tally counts the runs that an agent started on one day.
type tally struct {
	Agent people.ID `json:"agent"`
	Day   string    `json:"day"`
	Runs  int       `json:"runs"`
}

var (
	tallies = table.New("runs.tallies", func(t *tally) people.ID { return t.Agent })
	// chains counts the runs of each chain behind its first.
	chains = table.NewCounter("runs.chains")
)

// breaker counts a run that is about to start, and refuses it if it looks like
// part of a loop. Unless a person asked for that very run, it also pauses the
// agent and raises an alert.
func (r *Runs) breaker(tx *session.Tx, agent session.Agent, run *Run) (*Stop, error) {
	today := tx.Today()
	t, ok := tallies.Get(tx, run.Agent)
	if !ok || t.Day != today {
		t = &tally{Agent: run.Agent, Day: today}
	}
	var stop *Stop
	switch {
	case run.Origin.Depth > maxChainDepth:
		stop = Stopped(Refused, "Agents woke one another %d times in a row with no word from a person.", maxChainDepth)
	case run.Origin.Chain != run.ID && chains.Add(tx.Store, string(run.Origin.Chain), 1) >= maxChainRuns:
		stop = Stopped(Refused, "One message set off %d runs.", maxChainRuns)
	case t.Runs >= agent.Limits.RunsPerDay:
		stop = Stopped(Refused, "%s has had its %d runs for today. Wait until tomorrow, or raise the limit in its file.", agent.Slug, agent.Limits.RunsPerDay)
	default:
		t.Runs++
		tallies.Put(tx.Store, t)
		return nil, nil
	}
	if by, ok := people.Get(tx, run.Cause.By); ok && by.Kind == people.Human && run.Origin.Depth == 1 {
		return stop, nil
	}
	stop.Reason += " The loop breaker paused " + agent.Slug + ": read the thread, then resume the agent."
	tx.Record("breaker.tripped", agent.Account.Actor(), struct {
		Run   ID  `json:"run"`
		Depth int `json:"depth"`
	}{run.ID, run.Origin.Depth})
	alerts.Raise(tx, alerts.Alert{Kind: alerts.Breaker, Agent: run.Agent, Run: run.ID, Text: stop.Reason})
	return stop, r.Pause(tx, agent)
}

// EndsChain reports whether the breaker would refuse any run that this one woke.
func EndsChain(v *session.View, run *Run) bool {
	return run.Origin.Depth >= maxChainDepth || chains.Get(v, string(run.Origin.Chain))+1 >= maxChainRuns
}
