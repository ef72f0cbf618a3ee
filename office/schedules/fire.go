package schedules

import (
	"fmt"
	"slices"
	"time"

	"github.com/officed/officed/internal/clock"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/internal/timers"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

const (
	fireTimer timers.Kind = "schedule.fire"
	// grace is how late a fire may be, and not count as missed.
	grace = 5 * time.Minute
)

// Scheduler fires the jobs of one office.
type Scheduler struct{ runs *runs.Runs }

// New returns the scheduler of an office.
func New(r *runs.Runs, clock *timers.Clock) *Scheduler {
	s := &Scheduler{r}
	clock.Handle(fireTimer, s.due)
	r.Register(runKind, channel{})
	return s
}

// due handles all of a job's fires up to now as one.
func (s *Scheduler) due(tx *session.Tx, id string) error {
	j, ok := Get(tx, ID(id))
	if !ok || j.Status != Active {
		return nil
	}
	c, err := j.cadence()
	if err != nil {
		return err
	}
	due, now := j.Next, tx.Now()
	j.Passed, j.Next = now, c.next(now)
	recent := c.next(now.Add(-grace))
	if inTime := !recent.IsZero() && !recent.After(now); inTime {
		due = clock.Later(due, recent)
	} else if j.CatchUp == Skip {
		j.skip(tx, due, Missed)
		return nil
	}
	agent, outcome, err := s.mayStart(tx, j)
	if err != nil {
		j.skip(tx, due, outcome)
		return nil //nolint:nilerr // the outcome is what the job keeps of it
	}
	return s.start(tx, j, agent, due)
}

func (j *Job) skip(tx *session.Tx, due time.Time, why Outcome) {
	j.Last = Fire{due, why}
	save(tx, j)
	tx.Record("schedule.skipped", j.Target(), j.Last)
}

// Run starts a job's run now, whatever its status, and leaves its cadence alone.
func (s *Scheduler) Run(tx *session.Tx, j *Job) error {
	if j.Status == Ended {
		return errEnded
	}
	agent, _, err := s.mayStart(tx, j)
	if err != nil {
		return err
	}
	return s.start(tx, j, agent, tx.Now())
}

// ready returns a job's agent, or why that could not run.
func (s *Scheduler) ready(tx *session.Tx, j *Job) (session.Agent, error) {
	agent, ok := tx.AgentByID(j.Agent)
	if !ok {
		return agent, errEnded
	}
	return agent, s.runs.Ready(tx, agent)
}

// mayStart returns a job's agent, or why the job makes no run now.
func (s *Scheduler) mayStart(tx *session.Tx, j *Job) (session.Agent, Outcome, error) {
	agent, err := s.ready(tx, j)
	last, ran := runs.Get(tx, j.LastRun) // perhaps another agent's
	switch {
	case err != nil:
		return agent, AgentUnready, err
	case !tx.PersonCan(j.Maker, policy.ConfigManage, perms.At()):
		return agent, NotPermitted, fault.New(fault.Conflict, "the schedule's maker, %s, is suspended or no longer an admin", people.Handle(tx, j.Maker)).
			Advise("Create the schedule again, as your own.")
	case ran && last.Status.Live() || runs.LiveIn(tx, j.Agent, j.thread()) != "":
		return agent, Overlapped, fault.New(fault.Conflict, "the schedule's last run has not ended").Advise("Wait until it has.")
	}
	return agent, Started, nil
}

func (s *Scheduler) start(tx *session.Tx, j *Job, agent session.Agent, due time.Time) error {
	id := tx.Identity
	id.Origin = session.Origin{People: slices.DeleteFunc(j.people(), func(person people.ID) bool {
		account, ok := people.Get(tx, person)
		return !ok || !account.Present()
	})}
	if tx.IsHuman() {
		id.Origin.People = append(id.Origin.People, tx.MyID())
	}
	header := fmt.Sprintf("[from: the schedule %q, as %s wrote it | due: %s]",
		j.Name, people.Handle(tx, j.Editor), due.In(j.location()).Format("Mon 2 Jan 2006 15:04 MST"))
	run, err := s.runs.Wake(tx.As(id), runs.Wake{
		Agent: agent, Thread: j.thread(), Cause: runs.Cause{Kind: runKind, Ref: string(j.ID), By: tx.MyID()},
		Text: header + "\n" + runs.Quote(j.Prompt),
	})
	if err != nil {
		return err
	}
	if j.Last = (Fire{due, Started}); run != nil {
		j.LastRun = run.ID
	}
	save(tx, j)
	tx.Record("schedule.fired", j.Target(), struct {
		At  time.Time `json:"at"`
		Run runs.ID   `json:"run"`
	}{due, j.LastRun})
	return nil
}

// channel owns the threads of jobs. A reply stays with its run.
type channel struct{}

func (channel) Deliver(tx *session.Tx, _ *runs.Run, _ string) error {
	tx.Store.Notify(Topic)
	return nil
}

func (channel) Includes(v *session.View, thread string) bool {
	j, ok := Get(v, ID(thread))
	return ok && slices.Contains(j.people(), v.MyID())
}
