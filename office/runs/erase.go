package runs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/officed/officed/office/erasure"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/sandbox"
	"github.com/officed/officed/office/session"
)

// MarkAnswers marks the runs that a person set off, or whose own messages have
// their words. It comes before the step of each channel.
func MarkAnswers(j *erasure.Job) error {
	worded := func(c Cause) bool { return j.Theirs(c.By) && j.Marked(c.Ref) } // as a decision with a note is
	theirs, err := findMessages(j, func(m *message) bool { return m.from(j) || m.quotes(j.Email) || worded(m.Cause) })
	if err != nil {
		return err
	}
	return erasure.Each(j, runs, func(_ *session.View, run *Run) {
		if j.Theirs(run.Origin.People...) || worded(run.Cause) || theirs.takenBy(run) {
			j.MarkAnswer(run.ID)
		}
	})
}

// Erasure removes the transcript of each run that was given a person's words, by a
// message, a tool or an earlier run of its thread. It comes behind every step that
// marks, so that those runs end before anything else is removed.
func (r *Runs) Erasure() erasure.Step {
	return erasure.Step{Mark: markTranscripts, Remove: func(j *erasure.Job) error {
		if err := eraseWaiting(j); err != nil {
			return err
		}
		return erasure.Remove(j, runs, &j.Counts.Transcripts, func(_ *session.View, run *Run) bool {
			return run.Erased.IsZero() && j.Marked(run.Target())
		}, func(tx *session.Tx, run *Run) error {
			if run.Status.Live() {
				if err := r.end(tx, run, Killed, "It had been given the words of a person who was erased.", ""); err != nil {
					return err
				}
			}
			dropTranscript(tx, run)
			return nil
		})
	}}
}

// EraseFolders returns the step that deletes each area, of those on this machine,
// whose runs were all for the person alone. in says in which a run works, if any.
func (r *Runs) EraseFolders(in func(*Run) (sandbox.Area, bool)) erasure.Step {
	type folder struct {
		agent people.ID
		area  sandbox.Area
	}
	return erasure.Step{Remove: func(j *erasure.Job) error {
		theirs := map[folder]bool{}
		err := erasure.Each(j, runs, func(_ *session.View, run *Run) {
			if area, ok := in(run); ok {
				sofar, seen := theirs[folder{run.Agent, area}]
				theirs[folder{run.Agent, area}] = (sofar || !seen) && j.Alone(run.Origin.People)
			}
		})
		for f, alone := range theirs {
			if err == nil && alone {
				err = r.discard(j, f.agent, f.area)
			}
		}
		return err
	}}
}

// EraseAudience deletes the folders that agents keep for the person, on this machine.
func (r *Runs) EraseAudience(j *erasure.Job) error {
	agents := map[people.ID]bool{}
	err := erasure.Each(j, runs, func(_ *session.View, run *Run) { agents[run.Agent] = true })
	for agent := range agents {
		for _, account := range j.Accounts {
			err = errors.Join(err, r.discard(j, agent, sandbox.AudienceOf(account).Area()))
		}
	}
	return err
}

func (r *Runs) discard(j *erasure.Job, agent people.ID, area sandbox.Area) error {
	if !r.processes.host.Holds(agent, area) {
		return nil
	}
	if j.Counts.Folders++; j.DryRun {
		return nil
	}
	return r.processes.host.Discard(agent, area)
}

func markTranscripts(j *erasure.Job) error {
	told, err := findMessages(j, func(m *message) bool { return j.Names(m.Text) })
	if err != nil {
		return err
	}
	read := map[ID]bool{}
	if err := erasure.Each(j, events, func(_ *session.View, e *storedEvent) {
		if j.NamedAt(e.Content, e.Time) {
			read[e.Run] = true
		}
	}); err != nil {
		return err
	}
	return erasure.Each(j, runs, func(v *session.View, run *Run) {
		given := read[run.ID] || told.takenBy(run) || j.InThread(run.Thread, cmp.Or(run.Ended, v.Now()))
		if run.Erased.IsZero() && (j.Answers(run.ID) || given && !j.TooLate(run.Created)) {
			j.Mark(run.Target())
			j.MarkThread(run.Thread, run.Created)
		}
	})
}

// from reports whether the person wrote a message, or set off the run that did.
func (m *message) from(j *erasure.Job) bool {
	return j.Theirs(m.Origin.People...)
}

// quotes reports whether a message has the [Header] of a person.
func (m *message) quotes(email string) bool {
	for line := range strings.Lines(m.Text) {
		if strings.HasPrefix(line, "[from: ") && strings.Contains(line, `" <`+email+"> | roles: ") {
			return true
		}
	}
	return false
}

// messageSet holds the keys of some messages.
type messageSet map[string]bool

func findMessages(j *erasure.Job, match func(*message) bool) (messageSet, error) {
	found := messageSet{}
	return found, erasure.Each(j, messages, func(_ *session.View, m *message) {
		if match(m) {
			found[m.Key] = true
		}
	})
}

func (s messageSet) takenBy(run *Run) bool {
	for n := run.From; n < run.To; n++ {
		if s[messageKey(run.Agent, run.Thread, n)] {
			return true
		}
	}
	return false
}

// eraseWaiting drops the person's messages that no run has taken. Another's that
// has their words still wakes its agent, who is told where to read it.
func eraseWaiting(j *erasure.Job) error {
	waiting := func(v *session.View, in *inbox) []*message {
		return answered(v, &Run{Agent: in.Agent, Thread: in.Thread, From: in.Taken, To: in.Next})
	}
	touched := func(v *session.View, m *message) bool {
		return m.from(j) || m.quotes(j.Email) || !strings.HasPrefix(m.Text, cutMessage) && !j.TooLate(v.Now()) && j.NamedAt(m.Text, v.Now())
	}
	return erasure.Remove(j, inboxes, &j.Counts.Other, func(v *session.View, in *inbox) bool {
		return slices.ContainsFunc(waiting(v, in), func(m *message) bool { return touched(v, m) })
	}, func(tx *session.Tx, in *inbox) error {
		kept := slices.DeleteFunc(waiting(tx.View, in), func(m *message) bool { return m.from(j) })
		in.dropWaiting(tx)
		for _, m := range kept {
			if touched(tx.View, m) {
				m.Text = fmt.Sprintf("%s Read it with your tools: it is %s %s, in the %s %s.", cutMessage, m.Cause.Kind, m.Cause.Ref, in.Thread.Kind, in.Thread.ID)
			}
			m.Key, in.Next = messageKey(in.Agent, in.Thread, in.Next), in.Next+1
			messages.Put(tx.Store, m)
			inboxes.Put(tx.Store, in)
		}
		return nil
	})
}

const cutMessage = "[from: the office]\nA message for you came with words that have since been erased."
