package coding

import (
	"iter"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/repos"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// SessionID identifies a session. Ids sort by age.
type SessionID string

// Status is how far a session has come.
type Status string

// The statuses of a session. Waiting means for a person's decision. A routine's
// is Firing, and then Fired, Uncertain or Failed.
const (
	Queued    Status = "queued"
	Running   Status = "running"
	Waiting   Status = "waiting"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
	Firing    Status = "firing"
	Fired     Status = "fired"
	Uncertain Status = "uncertain"
)

// Session is work that an agent handed over. It holds nobody's text: the task
// and the reply are in the transcripts of its runs.
type Session struct {
	ID         SessionID    `json:"id"`
	Agent      people.ID    `json:"agent"`
	Connection ConnectionID `json:"connection"`
	Kind       Kind         `json:"kind"`
	Provider   Provider     `json:"provider"`
	Repo       repos.Name   `json:"repo,omitzero"`
	Turns      int          `json:"turns"`
	// From is the thread that started its latest turn, and is woken at its end.
	From   session.Thread `json:"from"`
	Origin session.Origin `json:"origin"`

	// Outcome is empty while it is live. Reason explains any but success.
	Outcome Status `json:"outcome,omitzero"`
	Reason  string `json:"reason,omitzero"`
	// URL is a fired routine's session at Anthropic.
	URL string `json:"url,omitzero"`
	// Run is its last run that has ended, and Cost that of all such runs.
	Run     runs.ID   `json:"run,omitzero"`
	Cost    money.USD `json:"cost,omitzero"`
	Created time.Time `json:"created"`
	Ended   time.Time `json:"ended,omitzero"`
}

// Live reports whether it works or waits, and so can be cancelled.
func (s *Session) Live() bool { return s.Outcome == "" }

// Target names the session in the ledger, and is the topic that fires when it changes.
func (s *Session) Target() string { return "coding_session:" + string(s.ID) }

func (s *Session) thread() session.Thread {
	return session.Thread{Kind: runs.CastKind, ID: string(s.ID)}
}

// Visible reports whether an actor with rights to the session may know of it. A run
// repeats what it reads, so it knows those of its own thread and those for its people.
func (s *Session) Visible(v *session.View) bool {
	return s.From == v.Thread || v.MayRepeat(s.Origin.People...)
}

// Progress is where a session stands.
type Progress struct {
	Status Status
	Reason string
	// Run is its live run, or else its last.
	Run  runs.ID
	Cost money.USD
}

// Progress returns where the session stands now.
func (s *Session) Progress(r ledger.Reader) Progress {
	switch {
	case s.Outcome == Uncertain && s.Ended.IsZero() && r.Now().Sub(s.Created) < 2*fireTimeout:
		return Progress{Status: Firing}
	case !s.Live():
		return Progress{s.Outcome, s.Reason, s.Run, s.Cost}
	}
	if run, ok := runs.Get(r, runs.LiveIn(r, s.Agent, s.thread())); ok {
		return Progress{Status(run.Status), "", run.ID, s.Cost + run.Cost}
	} else if runs.Waiting(r, s.Agent, s.thread()) {
		return Progress{Queued, "", s.Run, s.Cost}
	}
	return Progress{Waiting, "", s.Run, s.Cost}
}

var (
	sessions = table.New("coding.sessions", func(s *Session) SessionID { return s.ID })
	byAgent  = sessions.Index("agent", func(s *Session) []string { return session.OwnerKeys(session.Everyone, s.Agent) })
	live     = sessions.Index("live", func(s *Session) []string {
		if !s.Live() {
			return nil
		}
		return table.One(onlyKey)
	}).Counted()
)

// GetSession returns a session.
func GetSession(r ledger.Reader, id SessionID) (*Session, bool) { return sessions.Get(r, id) }

// Sessions yields those of some agents, or of [session.Everyone], newest first.
func Sessions(r ledger.Reader, agents []people.ID, after string) iter.Seq2[string, *Session] {
	return byAgent.Scan(r, table.Under(session.OwnerKeys(agents...)...).Backward().From(after))
}

// CountLive returns how many sessions are live.
func CountLive(r ledger.Reader) int { return live.Count(r, table.Key(onlyKey)) }

// LiveSessions returns them.
func LiveSessions(r ledger.Reader) []*Session { return table.All(live.Scan(r, table.Under(""))) }

// save stores a session, and records what has become of it.
func save(tx *session.Tx, s *Session, action string) {
	store(tx, s)
	tx.Record("coding."+action, s.Target(), struct {
		Agent      string       `json:"agent"`
		Connection ConnectionID `json:"connection"`
		Provider   Provider     `json:"provider"`
		Turn       int          `json:"turn"`
		Cost       money.USD    `json:"cost_usd,omitzero"`
	}{people.Handle(tx, s.Agent), s.Connection, s.Provider, s.Turns, s.Cost})
}

func store(tx *session.Tx, s *Session) {
	sessions.Put(tx.Store, s)
	tx.Store.Notify(s.Target())
	tx.Store.Notify(topic)
}
