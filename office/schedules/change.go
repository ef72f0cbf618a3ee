package schedules

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/internal/clock"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/internal/timers"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

const maxJobs = 100_000

// Change is what a person sets of a job. A field that is empty stays as it is.
type Change struct {
	Name, Prompt, Cron, Zone string
	Agent                    people.ID
	CatchUp                  CatchUp
	Status                   Status
}

// UnknownZone reports whether the change names a zone that does not exist, so
// that the job falls back to UTC.
func (c Change) UnknownZone() bool {
	_, ok := loadZone(c.Zone)
	return !ok
}

// Create makes a job of the acting person's.
func (s *Scheduler) Create(tx *session.Tx, c Change) (*Job, error) {
	if !tx.IsHuman() {
		return nil, fault.New(fault.Forbidden, "a schedule runs on a person's behalf, so a person must make it")
	}
	if byAgent.Count(tx, session.OwnerKeys(session.Everyone)...) >= maxJobs {
		return nil, fault.New(fault.Limit, "an office holds at most %d schedules", maxJobs)
	}
	j := &Job{
		ID: table.NewID[ID](), Zone: time.UTC.String(), CatchUp: Skip, Status: Draft,
		Maker: tx.MyID(), Connection: credentials.ConnectionOf(tx.View), Created: tx.Now(),
	}
	return j, s.apply(tx, j, c, "schedule.created")
}

// Update changes a job, and computes its next fire anew if that may have moved.
// It refuses to leave a job active for an agent that could not run, if the change
// activates it or moves it to that agent.
func (s *Scheduler) Update(tx *session.Tx, j *Job, c Change) error {
	if j.Status == Ended {
		return errEnded
	}
	return s.apply(tx, j, c, "schedule.updated")
}

var errEnded = fault.New(fault.Conflict, "the schedule ended when its maker or its agent was removed").Advise("Create a new one.")

func (s *Scheduler) apply(tx *session.Tx, j *Job, c Change, action string) error {
	old := *j
	c.Name, c.Prompt = tx.RedactTyped(c.Name), tx.RedactTyped(c.Prompt)
	j.merge(c)
	if j.Prompt != old.Prompt || j.Agent != old.Agent {
		j.Editor = cmp.Or(tx.MyID(), j.Maker)
	}
	cadence, err := j.cadence()
	if err != nil {
		return err
	}
	// A clock that was set back does not bring a fire round again.
	next := cadence.next(clock.Later(tx.Now(), j.Passed))
	switch {
	case next.IsZero():
		return fault.New(fault.Invalid, "cron: never fires, since no date matches it")
	case strings.TrimSpace(j.Prompt) == "":
		return fault.New(fault.Invalid, "prompt: cannot be blank")
	case j.Status != Active:
		j.Next = time.Time{}
	case old.Status != Active || j.Cron != old.Cron || j.Zone != old.Zone:
		j.Next = next
	}
	if j.Status == Active && (c.Status == Active && old.Status != Active || j.Agent != old.Agent) {
		if err := s.mayActivate(tx, j); err != nil {
			return err
		}
	}
	j.Version++
	save(tx, j)
	j.record(tx, action)
	return nil
}

// mayActivate returns why a job's agent could not run, in the office or on this machine.
func (s *Scheduler) mayActivate(tx *session.Tx, j *Job) error {
	agent, err := s.ready(tx, j)
	if err == nil {
		err = s.runs.Equipped(tx.View, agent)
	}
	if f, refused := errors.AsType[*fault.Error](err); refused {
		return f.Advise("%s Until then, the schedule can be kept with the status draft.", f.Recovery)
	}
	return err
}

func (j *Job) merge(c Change) {
	j.Name = cmp.Or(text.OneLine(c.Name), j.Name)
	j.Prompt, j.Cron = cmp.Or(c.Prompt, j.Prompt), cmp.Or(text.OneLine(c.Cron), j.Cron)
	j.Agent, j.CatchUp, j.Status = cmp.Or(c.Agent, j.Agent), cmp.Or(c.CatchUp, j.CatchUp), cmp.Or(c.Status, j.Status)
	if c.Zone != "" {
		zone, _ := loadZone(c.Zone)
		j.Zone = zone.String()
	}
}

func (j *Job) record(tx *session.Tx, action string) {
	tx.Record(action, j.Target(), struct {
		Agent   string    `json:"agent"`
		Status  Status    `json:"status"`
		Version int       `json:"version"`
		Next    time.Time `json:"next,omitzero"`
	}{people.Handle(tx, j.Agent), j.Status, j.Version, j.Next})
}

// save stores a job, and brings its timer in line.
func save(tx *session.Tx, j *Job) {
	jobs.Put(tx.Store, j)
	if j.Next.IsZero() {
		timers.Clear(tx, fireTimer, string(j.ID))
	} else {
		timers.Set(tx, fireTimer, string(j.ID), j.Next)
	}
	tx.Store.Notify(Topic)
}

// Delete removes a job. Its runs stay, and one that is under way goes on.
func Delete(tx *session.Tx, j *Job) {
	jobs.Delete(tx.Store, j.ID)
	timers.Clear(tx, fireTimer, string(j.ID))
	tx.Store.Notify(Topic)
	tx.Record("schedule.deleted", j.Target(), nil)
}

// Retire ends the jobs that a removed person made, or that a removed agent had.
func Retire(tx *session.Tx, gone *people.Account) error {
	theirs := table.Under(session.OwnerKeys(gone.ID)...)
	for _, j := range slices.Concat(table.All(byAgent.Scan(tx, theirs)), table.All(byMaker.Scan(tx, theirs))) {
		if j.Status != Ended {
			j.Status, j.Next, j.Version = Ended, time.Time{}, j.Version+1
			save(tx, j)
			j.record(tx, "schedule.ended")
		}
	}
	return nil
}
