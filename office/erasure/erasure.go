// Package erasure removes what one person has said from an office.
//
// Each package that keeps anyone's words gives a [Step]. An erasure first marks,
// by id, all that is to go, and stores the marks. Only then does it remove
// anything, in short transactions. So one that was cut off still knows what the
// records that are gone had led to.
package erasure

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// Placeholder stands for a text in a record that stays.
const Placeholder = "[erased]"

// Part names the erasure's own transactions, and the others are its entries' actions.
const (
	Part     = "erasure"
	Started  = "person.erase_started"
	Finished = "person.erased"
)

// maxRounds ends the erasure of a person who keeps writing.
const maxRounds = 5

// Counts says how many records an erasure removes or changes.
type Counts struct {
	Chats       int `json:"chats" doc:"Direct chats."`
	Messages    int `json:"messages" doc:"Entries of direct chats and groups."`
	Mail        int `json:"mail"`
	Revisions   int `json:"revisions" doc:"Revisions of files."`
	Tasks       int `json:"tasks" doc:"Tasks that lose a text."`
	Comments    int `json:"comments"`
	Memory      int `json:"memory" doc:"Versions of notes."`
	Approvals   int `json:"approvals"`
	Transcripts int `json:"transcripts"`
	Folders     int `json:"folders" doc:"Folders of agents and of coding sessions."`
	Backups     int `json:"backups" doc:"Backups that were taken before a repair."`
	Other       int `json:"other" doc:"Names of files, evidence, waiting messages, kept results and the like."`
}

// Step is one package's part of an erasure. Either function may be nil.
type Step struct {
	// Mark reads the office, and marks what is to go. It sees the marks of earlier steps.
	Mark func(*Job) error
	// Remove runs once every step has marked, the last step first. It must do
	// nothing to what it has removed before.
	Remove func(*Job) error
}

// Job is one erasure. One goroutine uses it.
type Job struct {
	// Email is the person's, and Accounts are all that it has had, oldest first.
	Email    string
	Accounts []people.ID
	// DryRun makes it only count.
	DryRun bool
	Counts Counts

	ctx   context.Context
	store *session.Store
	marks
	// cleared is when the first round ended. A run that began later was not given what that removed.
	cleared time.Time
	// repeat is set if the job repeats a [Past] one, whose time stands.
	repeat bool
}

// For returns the erasure of a person who is in the office, or has been.
func For(v *session.View, email string) (*Job, error) {
	email = strings.ToLower(strings.TrimSpace(email))
	j := &Job{Email: email, Accounts: people.Ever(v, people.Human, email)}
	if len(j.Accounts) == 0 {
		return nil, fault.New(fault.NotFound, "nobody with this email is in the office, or has ever been")
	}
	return j, nil
}

// Target names the person in the ledger.
func (j *Job) Target() string { return string(people.Human) + ":" + j.Email }

// Theirs reports whether any of some accounts is the person's.
func (j *Job) Theirs(ids ...people.ID) bool {
	return slices.ContainsFunc(ids, func(id people.ID) bool { return slices.Contains(j.Accounts, id) })
}

// Alone reports whether some accounts are the person's, and nobody else's.
func (j *Job) Alone(ids []people.ID) bool {
	return len(ids) > 0 && !slices.ContainsFunc(ids, func(id people.ID) bool { return !j.Theirs(id) })
}

// Run takes the steps in rounds, until one finds nothing: the office works on
// meanwhile, and ending a run can start another.
func (j *Job) Run(ctx context.Context, store *session.Store, steps []Step) error {
	j.ctx, j.store = ctx, store
	if err := errors.Join(j.loadMarks(), j.remember()); err != nil {
		return err
	}
	for range maxRounds {
		before := j.Counts
		if err := j.round(steps); err != nil || j.DryRun {
			return err
		}
		if j.Counts == before {
			break
		}
	}
	return errors.Join(j.remember(), j.dropMarks())
}

func (j *Job) round(steps []Step) error {
	for _, step := range steps {
		if step.Mark != nil {
			if err := step.Mark(j); err != nil {
				return err
			}
		}
	}
	if err := j.saveMarks(); err != nil {
		return err
	}
	for _, step := range slices.Backward(steps) {
		if step.Remove != nil {
			if err := step.Remove(j); err != nil {
				return err
			}
		}
	}
	return j.store.View(j.ctx, func(v *session.View) error {
		j.cleared = cmp.Or(j.cleared, v.Now())
		return nil
	})
}

// TooLate reports whether what began at a time can have seen none of the person's earlier words.
func (j *Job) TooLate(began time.Time) bool { return !j.cleared.IsZero() && began.After(j.cleared) }
