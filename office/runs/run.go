// Package runs wakes agents, and keeps the record of what they did.
//
// A feature calls [Runs.Wake] in the transaction of its cause. Each agent has
// one inbox for each thread, and at most one live run there; a run that ends
// drains the inbox into the next. A dispatcher leases each run to a [Runner].
// A run that was started is never started again.
package runs

import (
	"iter"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/replicas"
	"github.com/officed/officed/office/session"
)

// ID identifies a run. Ids sort by age.
type ID = session.RunID

// Status is how far a run has come.
type Status string

// The statuses of a run. Refused means that it could not start, and Killed
// that a person or a limit stopped it.
const (
	Queued    Status = "queued"
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Killed    Status = "killed"
	Refused   Status = "refused"
)

// Live reports whether a run with this status has yet to end.
func (s Status) Live() bool { return s == Queued || s == Running }

// Run is one turn of work by an agent in a thread.
type Run struct {
	ID     ID             `json:"id"`
	Agent  people.ID      `json:"agent"`
	Thread session.Thread `json:"thread"`
	Status Status         `json:"status"`
	// Reason says why a run did not succeed, and what to do. It holds no
	// prompt text.
	Reason string `json:"reason,omitzero"`
	// Cause is the first of the inbox's messages From up to To, which the run answers.
	Cause  Cause          `json:"cause"`
	From   uint64         `json:"from"`
	To     uint64         `json:"to"`
	Origin session.Origin `json:"origin"`

	Created time.Time `json:"created"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	Lease   lease     `json:"lease,omitzero"`

	Model  string    `json:"model,omitzero"`
	Cost   money.USD `json:"cost,omitzero"`
	Turns  int       `json:"turns,omitzero"`
	Tokens int       `json:"tokens,omitzero"`
	// TranscriptHash is set when the run ends.
	TranscriptHash string `json:"transcript_hash,omitzero"`
	// Erased is when its transcript was erased.
	Erased time.Time `json:"erased,omitzero"`
}

// lease is a dispatcher's claim on a run. It lasts as long as the run may, unless
// its replica is removed first.
type lease struct {
	Until     time.Time   `json:"until"`
	TokenHash []byte      `json:"token_hash"`
	Replica   replicas.ID `json:"replica,omitzero"`
}

// Target names the run in the ledger.
func (r *Run) Target() string { return "run:" + string(r.ID) }

// Topic fires each time that a run or its timeline changes.
func Topic(id ID) string { return "run/" + string(id) }

var (
	runs = table.New("runs", func(r *Run) ID { return r.ID })
	// byStatus holds each run four times: under its status and under any, for
	// its agent and for everyone.
	byStatus = runs.Index("status", func(r *Run) []string {
		return append(session.OwnerKeys(session.Everyone, r.Agent), session.StatusKeys(r.Status, session.Everyone, r.Agent)...)
	})
	byThread = runs.Index("thread", func(r *Run) []string { return []string{threadKey(r.Agent, r.Thread)} })
)

func threadKey(agent people.ID, t session.Thread) string {
	return table.Key(string(agent), t.Kind, t.ID)
}

// Get returns a run.
func Get(r ledger.Reader, id ID) (*Run, bool) { return runs.Get(r, id) }

// List yields the runs of some agents, or of [session.Everyone], newest first.
// The empty status matches all.
func List(r ledger.Reader, agents []people.ID, status Status, after string) iter.Seq2[string, *Run] {
	return byStatus.ScanSubset(r, session.Owned(status, agents, after, func(r *Run) people.ID { return r.Agent }))
}

// RunningID returns an agent's oldest running run, or "".
func RunningID(r ledger.Reader, agent people.ID) ID {
	id, _ := table.First(byStatus.Keys(r, statusQuery(Running, agent)))
	return id
}

// InThread yields an agent's runs in one thread, newest first.
func InThread(r ledger.Reader, agent people.ID, t session.Thread, after ID) iter.Seq2[string, *Run] {
	return byThread.Scan(r, table.Under(threadKey(agent, t)).Backward().From(string(after)))
}

func statusQuery(status Status, agents ...people.ID) table.Query {
	return table.Under(session.StatusKeys(status, agents...)...)
}

// Usage is what one model request used.
type Usage struct {
	Model  string
	Cost   money.USD
	Tokens int
}

// Charge adds one turn to a run, also to one that has ended meanwhile.
func Charge(tx *session.Tx, id ID, u Usage) {
	if run, ok := Get(tx, id); ok {
		run.charge(u)
		save(tx, run)
	}
}

func (r *Run) charge(u Usage) {
	r.Model = u.Model
	r.Cost += u.Cost
	r.Tokens += u.Tokens
	r.Turns++
}

func save(tx *session.Tx, run *Run) {
	runs.Put(tx.Store, run)
	tx.Store.Notify(Topic(run.ID))
}
