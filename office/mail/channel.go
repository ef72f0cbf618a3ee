package mail

import (
	"fmt"
	"slices"
	"strings"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// The most that a wake quotes of a mail, and of the one that it replies to.
const (
	maxWakeBytes   = 16 << 10
	maxParentBytes = 2 << 10
)

// wake tells each agent among the recipients, if the actor may start its work.
func (p *Post) wake(tx *session.Tx, m *Message, body string) (started []runs.ID, err error) {
	for _, to := range m.To {
		agent, ok := tx.AgentByID(to.Account)
		if !ok || runs.MayWake(tx.View, agent, policy.MailSend) != nil {
			continue
		}
		run, err := p.runs.Wake(tx, runs.Wake{
			Agent: agent, Thread: session.Thread{Kind: Kind, ID: string(m.Thread)},
			Cause: runs.Cause{Kind: Kind, Ref: string(m.ID), By: m.From},
			Text:  wakeText(tx.View, m, body, to.Account),
		})
		if err != nil {
			return nil, err
		}
		if run != nil {
			started = append(started, run.ID)
		}
	}
	return started, nil
}

func wakeText(v *session.View, m *Message, body string, reader people.ID) string {
	lines := []string{
		runs.Header(v),
		fmt.Sprintf("[mail | messageId: %s | threadId: %s | subject: %q]", m.ID, m.Thread, m.Subject),
		runs.Quote(text.Cut(body, maxWakeBytes)),
	}
	if len(body) > maxWakeBytes {
		lines = append(lines, fmt.Sprintf("[cut short: mail_read gives all %d bytes]", len(body)))
	}
	// What the agent sent with a tool is not in this thread's history of runs.
	if parent, ok := Get(v, reader, m.InReplyTo); ok && parent.From == reader && !parent.Answer {
		lines = append(lines, fmt.Sprintf("[it replies to your mail, which began: %q]", text.Cut(Body(v, parent.ID), maxParentBytes)))
	}
	if m.Answer {
		return strings.Join(append(lines, "[your answer is not mailed: use mail_reply if there is more to say]"), "\n")
	}
	return strings.Join(append(lines, "[your answer is mailed to the sender, unless you use mail_reply]"), "\n")
}

// channel puts what runs answer into mail threads.
type channel struct{ *Post }

// Deliver mails a run's answer to those who wait for it. If the run did not
// succeed, the office tells the people among them.
func (c channel) Deliver(tx *session.Tx, run *runs.Run, reply string) error {
	m := &Message{Thread: ThreadID(run.Thread.ID), Answer: true}
	failed := run.Status != runs.Succeeded
	served := served(tx.View, run)
	for _, asked := range questions(tx.View, run) {
		sender, ok := people.Get(tx, asked.From)
		if !ok || !sender.Present() || slices.Contains(served, sender.ID) || failed && sender.Kind != people.Human {
			continue
		}
		served = append(served, sender.ID)
		m.To = append(m.To, Recipient{Account: sender.ID})
		m.InReplyTo, m.Subject = asked.ID, prefixed("Re: ", asked.Subject)
	}
	if failed {
		reply = fmt.Sprintf("%s did not answer your mail: run %s ended as %s. %s", tx.Me.Name, run.ID, run.Status, run.Reason)
		tx = tx.As(session.System(Kind))
	}
	if len(m.To) == 0 || strings.TrimSpace(reply) == "" {
		return nil
	}
	_, err := c.post(tx, m, reply)
	return err
}

// questions returns the mails that a run answers. Another run's answer asks
// for none, or two agents would never stop. A run that something else woke,
// such as a decision, goes on with the last mail before it.
func questions(v *session.View, run *runs.Run) (asked []*Message) {
	var other bool
	for _, cause := range runs.Causes(v, run) {
		if cause.Kind != Kind {
			other = true
		} else if m, ok := messages.Get(v, ID(cause.Ref)); ok && !m.Answer {
			asked = append(asked, m)
		}
	}
	if !other || len(asked) > 0 {
		return asked
	}
	for _, it := range InThread(v, run.Agent, ThreadID(run.Thread.ID), true, string(run.ID)) {
		if it.From != run.Agent && !it.Answer {
			return []*Message{it.Message}
		}
	}
	return nil
}

// served returns whom a run has already written to in its thread.
func served(v *session.View, run *runs.Run) (ids []people.ID) {
	for _, it := range InThread(v, run.Agent, ThreadID(run.Thread.ID), false, string(run.ID)) {
		if it.Run == run.ID {
			ids = append(ids, it.accounts()...)
		}
	}
	return ids
}

func prefixed(prefix, subject string) string {
	if len(subject) >= len(prefix) && strings.EqualFold(subject[:len(prefix)], prefix) {
		return subject
	}
	return prefix + subject
}

// audience is who was given every message of a thread. A run's answer may draw
// on any of them, so only they may read it from the run.
type audience struct {
	Thread   ThreadID    `json:"thread"`
	Accounts []people.ID `json:"accounts"`
	// Messages counts those that are still kept.
	Messages int `json:"messages"`
}

var audiences = table.New("mail.threads", func(a *audience) ThreadID { return a.Thread })

func narrowAudience(tx *session.Tx, m *Message) {
	given := m.accounts()
	a, ok := audiences.Get(tx, m.Thread)
	if !ok {
		a = &audience{Thread: m.Thread, Accounts: given}
	}
	a.Accounts = slices.DeleteFunc(a.Accounts, func(id people.ID) bool { return m.From != "" && !slices.Contains(given, id) })
	a.Messages++
	audiences.Put(tx.Store, a)
}

func (channel) Includes(v *session.View, thread string) bool {
	a, ok := audiences.Get(v, ThreadID(thread))
	return ok && slices.Contains(a.Accounts, v.MyID())
}
