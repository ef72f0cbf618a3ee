package chat

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// channel implements [runs.Channel].
type channel struct{ *Chats }

func (channel) Includes(v *session.View, thread string) bool {
	c, ok := Get(v, ID(thread))
	return ok && TakesPart(v, c)
}

func (ch channel) Deliver(tx *session.Tx, run *runs.Run, reply string) error {
	blank := strings.TrimSpace(reply) == ""
	c, ok := Get(tx, ID(run.Thread.ID))
	if !ok || !c.Has(run.Agent) {
		if blank {
			return nil
		}
		return errors.New("the agent has left the chat")
	}
	posted, hasPosted := entries.Get(tx, entryKey(c.ID, c.member(run.Agent).Posted))
	hasPosted = hasPosted && posted.Run == run.ID
	switch {
	case run.Status != runs.Succeeded:
		notice := c.notice(tx, run, c.failure(run))
		if !hasPosted {
			return ch.disappoint(tx, c, run, notice)
		}
	case blank && !hasPosted && c.Kind == Direct:
		c.notice(tx, run, "The run ended without a reply.")
	case !blank && (!hasPosted || !repeats(reply, posted.Text)):
		ch.say(tx, c, &Entry{Kind: Reply, Text: reply}, c.askers(tx, run))
		return nil
	}
	// What the run posted stands for its reply.
	if hasPosted {
		ch.answer(tx, c, posted, c.askers(tx, run))
	}
	return nil
}

// repeats reports whether a reply says just what its run has already posted.
func repeats(reply, posted string) bool {
	return strings.EqualFold(text.OneLine(reply), text.OneLine(posted))
}

// answer wakes the askers whom a run's own post has not woken.
func (ch channel) answer(tx *session.Tx, c *Chat, posted *Entry, askers []people.ID) {
	for _, agent := range c.agentsBut(tx.View, posted.Author) {
		if id := agent.Account.ID; slices.Contains(askers, id) && c.member(id).Told < posted.Position {
			ch.wake(tx, c, posted, agent)
			chats.Put(tx.Store, c)
		}
	}
}

// disappoint wakes the agents that wait for a run's answer, to say that none will come.
func (ch channel) disappoint(tx *session.Tx, c *Chat, run *runs.Run, notice *Entry) error {
	if runs.EndsChain(tx.View, run) {
		return nil
	}
	askers := c.askers(tx, run)
	for _, agent := range c.agentsBut(tx.View, run.Agent) {
		if !slices.Contains(askers, agent.Account.ID) || mayWake(tx.View, agent) != nil {
			continue
		}
		if _, err := ch.runs.Wake(tx, runs.Wake{
			Agent: agent, Thread: c.Thread(), Cause: runs.Cause{Kind: ThreadKind, Ref: notice.ref()}, Owed: true,
			Text: fmt.Sprintf("%s\n[from: the office]\nYou asked %s. %s", c.introduction(tx.View, agent.Account.ID), tx.Me.Handle, notice.Text),
		}); err != nil {
			return err
		}
	}
	return nil
}

// askers returns those who addressed the run's agent, and so wait for its
// answer. An answer addresses nobody, so the run that it starts has none.
func (c *Chat) askers(tx *session.Tx, run *runs.Run) (ids []people.ID) {
	if c.Kind == Direct {
		return nil
	}
	for _, cause := range runs.Causes(tx, run) {
		position, err := strconv.ParseUint(cause.Ref, 10, 64)
		if cause.Kind != ThreadKind || err != nil {
			continue
		}
		if e, ok := entries.Get(tx, entryKey(c.ID, position)); ok && slices.Contains(e.Names, run.Agent) {
			ids = append(ids, e.Author)
		}
	}
	return ids
}

// failure leaves the reason out of a group, whose members may lack the right
// to see the run.
func (c *Chat) failure(run *runs.Run) string {
	what := "failed"
	if run.Status != runs.Failed {
		what = "was " + string(run.Status)
	}
	if c.Kind == Group {
		return fmt.Sprintf("No reply: the run %s.", what)
	}
	return fmt.Sprintf("No reply: the run %s. %s", what, run.Reason)
}

func (c *Chat) notice(tx *session.Tx, run *runs.Run, words string) *Entry {
	e := &Entry{Kind: Notice, Text: words, Names: []people.ID{run.Agent}, Run: run.ID}
	c.add(tx, e)
	c.save(tx)
	return e
}
