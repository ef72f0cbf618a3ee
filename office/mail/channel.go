package mail

import (
	"fmt"
	"slices"
	"strings"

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
func (p *Post) wake(tx *session.Tx, m *Message, body string) (Receipt, error) {
	r := Receipt{Message: m}
	for _, to := range m.To {
		agent, ok := tx.AgentByID(to.Account)
		if !ok || to.Account == m.From {
			continue
		}
		if runs.MayWake(tx.View, agent, policy.MailSend) != nil {
			r.NotWoken = append(r.NotWoken, to.Account)
			continue
		}
		run, err := p.runs.Wake(tx, runs.Wake{
			Agent: agent, Thread: session.Thread{Kind: Kind, ID: string(m.Thread)},
			Cause: runs.Cause{Kind: Kind, Ref: string(m.ID), By: m.From},
			Text:  wakeText(tx.View, m, body, to.Account),
		})
		if err != nil {
			return Receipt{}, err
		}
		if run != nil {
			r.Runs = append(r.Runs, run.ID)
		}
	}
	return r, nil
}

func wakeText(v *session.View, m *Message, body string, reader people.ID) string {
	lines := []string{
		runs.Header(v),
		fmt.Sprintf("[mail | messageId: %s | threadId: %s | to: %q | subject: %q]", m.ID, m.Thread, names(v, m.To), m.Subject),
		runs.Quote(text.Cut(body, maxWakeBytes)),
	}
	if len(body) > maxWakeBytes {
		lines = append(lines, fmt.Sprintf("[cut short: mail_read gives all %d bytes]", len(body)))
	}
	for _, a := range m.Attachments {
		lines = append(lines, fmt.Sprintf("[attached: %q, %d bytes | fileId: %s | mail_download reads it]", a.Name, a.Size, a.File))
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
// succeed, the office tells them.
func (c channel) Deliver(tx *session.Tx, run *runs.Run, reply string) error {
	m := &Message{Thread: ThreadID(run.Thread.ID), Answer: true}
	failed := run.Status != runs.Succeeded
	served := served(tx.View, run)
	for _, asked := range questions(tx.View, run) {
		sender, ok := people.Get(tx, asked.From)
		if !ok || !sender.Present() || slices.Contains(served, sender.ID) || failed && sender.Kind != people.Human && runs.EndsChain(tx.View, run) {
			continue
		}
		served = append(served, sender.ID)
		m.To = append(m.To, Recipient{Account: sender.ID})
		m.InReplyTo, m.Subject = asked.ID, prefixed("Re: ", asked.Subject)
	}
	if failed {
		reply = fmt.Sprintf("%s did not answer your mail: run %s ended as %s. %s", tx.Me.Name, run.ID, run.Status, run.Reason)
		office := session.System(Kind)
		office.Origin = run.Origin // so that a run which it wakes has the same people, and stays in the chain
		tx = tx.As(office)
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
