// Package schedules gives agents a prompt at the times of a cron expression.
//
// An active job has one stored timer. A fire moves that timer in the transaction
// that wakes the agent, so it happens once whenever the office stops, and jobs
// that are not due cost nothing.
package schedules

import (
	"iter"
	"slices"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

const (
	// runKind is that of a job's thread, and of the cause of its runs.
	runKind = "schedule"
	// Topic fires when any job changes.
	Topic = "schedules"
)

// ID identifies a job. Ids sort by age.
type ID string

// Status says whether a job fires.
type Status string

// The statuses of a job. Only an Active one fires. An Ended one has lost its
// maker or its agent, and can only be deleted.
const (
	Draft  Status = "draft"
	Active Status = "active"
	Paused Status = "paused"
	Ended  Status = "ended"
)

// CatchUp says what becomes of the fires that came while the office was down.
type CatchUp string

// The ways to treat missed fires. RunOnce makes one run of them all.
const (
	Skip    CatchUp = "skip"
	RunOnce CatchUp = "run_once"
)

// Outcome is what came of a fire.
type Outcome string

// The outcomes of a fire. All but Started mean that it made no run.
const (
	Started      Outcome = "started"
	Missed       Outcome = "missed"
	Overlapped   Outcome = "overlapped"
	AgentUnready Outcome = "agent_unready"
	NotPermitted Outcome = "not_permitted"
)

// Fire is one time at which a job was due, or was run by hand.
type Fire struct {
	At      time.Time `json:"at"`
	Outcome Outcome   `json:"outcome"`
}

// Job is a prompt that an agent is given on a schedule.
type Job struct {
	ID      ID        `json:"id"`
	Name    string    `json:"name"`
	Agent   people.ID `json:"agent"`
	Prompt  string    `json:"prompt"`
	Cron    string    `json:"cron"`
	Zone    string    `json:"zone"`
	CatchUp CatchUp   `json:"catch_up"`
	Status  Status    `json:"status"`
	Version int       `json:"version"`

	// Maker made the job, through Connection. Editor last changed what it asks,
	// or of whom. Its runs carry both.
	Maker      people.ID              `json:"maker"`
	Editor     people.ID              `json:"editor"`
	Connection credentials.Connection `json:"connection,omitzero"`
	Created    time.Time              `json:"created"`

	// Next is when an active job is due, and Passed when its timer last fired.
	Next    time.Time `json:"next,omitzero"`
	Passed  time.Time `json:"passed,omitzero"`
	Last    Fire      `json:"last,omitzero"`
	LastRun runs.ID   `json:"last_run,omitzero"`
}

var (
	jobs    = table.New("schedules", func(j *Job) ID { return j.ID })
	byAgent = jobs.Index("agent", func(j *Job) []string { return session.OwnerKeys(session.Everyone, j.Agent) }).Counted()
	byMaker = jobs.Index("maker", func(j *Job) []string { return session.OwnerKeys(j.Maker) })
)

// Get returns a job.
func Get(r ledger.Reader, id ID) (*Job, bool) { return jobs.Get(r, id) }

// List yields the jobs of some agents, or of [session.Everyone], newest first.
func List(r ledger.Reader, agents []people.ID, after string) iter.Seq2[string, *Job] {
	return byAgent.Scan(r, table.Under(session.OwnerKeys(agents...)...).Backward().From(after))
}

// Target names the job in the ledger.
func (j *Job) Target() string { return runKind + ":" + string(j.ID) }

func (j *Job) thread() session.Thread { return session.Thread{Kind: runKind, ID: string(j.ID)} }

func (j *Job) people() []people.ID { return slices.Compact([]people.ID{j.Maker, j.Editor}) }

// location returns the job's time zone.
func (j *Job) location() *time.Location {
	zone, _ := loadZone(j.Zone)
	return zone
}

func (j *Job) cadence() (cadence, error) { return parseCadence(j.Cron, j.location()) }

// Upcoming returns the next n times at which the job fires, or would if it were
// active, in its zone.
func (j *Job) Upcoming(now time.Time, n int) (times []time.Time) {
	c, err := j.cadence()
	if err != nil || j.Status == Ended {
		return nil
	}
	at := j.Next
	if at.IsZero() {
		at = c.next(now)
	}
	for ; len(times) < n && !at.IsZero(); at = c.next(at) {
		times = append(times, at.In(c.zone))
	}
	return times
}
