package runs

import (
	"cmp"
	"context"
	"sync"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
)

// Runs is the run queue of one office. Features register with it before
// [Runs.Dispatch] starts.
type Runs struct {
	store     *session.Store
	runners   map[string]Runner
	meter     Meter
	held      func() bool
	brief     func(*session.View, session.Agent) []Section
	briefs    []func(*session.View, *Job) []Section
	exposed   exposer
	processes processes
	channels  map[string]Channel
	notifiers []func(*session.Tx, Wake)
	enders    []func(*session.Tx, *Run) error

	mu   sync.Mutex
	jobs map[ID]*Job // the runs that this process works on; guarded by mu
}

// New returns the queue of an office. runners are keyed by runtime.
func New(store *session.Store, runners map[string]Runner) *Runs {
	return &Runs{store: store, runners: runners, channels: map[string]Channel{}, jobs: map[ID]*Job{}}
}

// Channel is a feature that owns threads, such as chat.
type Channel interface {
	// Deliver puts the outcome of a run into its thread, in the transaction
	// that ends it, acting as the agent. reply is empty if the agent said
	// nothing or the run did not succeed.
	Deliver(tx *session.Tx, run *Run, reply string) error
	// Includes reports whether the actor takes part in a thread.
	Includes(v *session.View, thread string) bool
}

// Register names the channel of the threads of a kind.
func (r *Runs) Register(kind string, c Channel) { r.channels[kind] = c }

// MayReadReply reports whether the actor may read what a run answered: people
// always see their own threads.
func (r *Runs) MayReadReply(v *session.View, run *Run) bool {
	c, ok := r.channels[run.Thread.Kind]
	return v.Can(policy.RunTranscriptRead, v.TargetOf(run.Agent)) || ok && c.Includes(v, run.Thread.ID)
}

// OnExternal registers what becomes of a wake for an agent that the office
// does not run.
func (r *Runs) OnExternal(notify func(*session.Tx, Wake)) { r.notifiers = append(r.notifiers, notify) }

// HoldWhile keeps queued runs from starting for as long as held reports true.
func (r *Runs) HoldWhile(held func() bool) { r.held = held }

// OnEnd registers a step of the transaction that ends any run.
func (r *Runs) OnEnd(step func(*session.Tx, *Run) error) { r.enders = append(r.enders, step) }

var errEnded = fault.New(fault.Conflict, "the run has already ended")

// end gives a live run its last status, delivers its outcome, and drains its
// inbox, all in the transaction that releases it.
func (r *Runs) end(tx *session.Tx, run *Run, status Status, reason, reply string) error {
	r.forfeit(tx, run)
	dropDraft(tx, run.ID)
	agent, present := tx.AgentByID(run.Agent)
	run.Status, run.Reason, run.Ended, run.Lease = status, tx.Redact(reason), tx.Now(), lease{}
	reply = text.Cut(tx.Redact(reply), MaxReplyBytes)
	if c, ok := r.channels[run.Thread.Kind]; ok && present {
		if err := tx.Store.Try(func() error { return c.Deliver(tx.As(identityOf(agent, run)), run, reply) }); err != nil {
			addEvent(tx, run.ID, Event{Kind: EventError, Summary: "The reply could not be delivered.", Content: err.Error()})
		}
	}
	last := Event{Kind: EventEnded, Summary: cmp.Or(reason, string(status))}
	if status == Failed {
		last.Kind = EventError
	}
	addEvent(tx, run.ID, last)
	if err := seal(tx, run, reply); err != nil {
		return err
	}
	save(tx, run)
	tx.Record("run."+string(status), run.Target(), struct {
		Cost           money.USD `json:"cost_usd"`
		Turns          int       `json:"turns"`
		Model          string    `json:"model,omitzero"`
		TranscriptHash string    `json:"transcript_hash"`
	}{run.Cost, run.Turns, run.Model, run.TranscriptHash})
	for _, step := range r.enders {
		if err := step(tx, run); err != nil {
			return err
		}
	}
	if in, ok := inboxes.Get(tx, threadKey(run.Agent, run.Thread)); ok {
		in.Live = ""
		r.drain(tx, in)
	}
	tx.Store.Notify(queueTopic)
	tx.Store.AfterCommit(func() { r.release(run.ID) })
	return nil
}

// identityOf is who an agent is while it acts in a run.
func identityOf(agent session.Agent, run *Run) session.Identity {
	return session.Identity{Actor: agent.Account.Actor(), Me: agent.Account, Run: run.ID, Thread: run.Thread, Origin: run.Origin}
}

// release frees the slot of a run that has ended, and stops its runner.
func (r *Runs) release(id ID) {
	r.mu.Lock()
	job := r.jobs[id]
	delete(r.jobs, id)
	r.mu.Unlock()
	if job != nil {
		job.cancel(context.Canceled)
	}
}
