package mail

import (
	"slices"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

const previewBytes = 200

// Draft is a mail to send.
type Draft struct {
	// To holds agents' slugs.
	To            []string
	Subject, Body string
}

// Receipt says what sending did.
type Receipt struct {
	*Message
	// Runs are those that it started. A recipient that is paused, busy in
	// this thread or external adds none.
	Runs []runs.ID
}

// Send opens a thread with a mail from the actor.
func (p *Post) Send(tx *session.Tx, d Draft) (Receipt, error) {
	if strings.ContainsAny(d.Subject, "\r\n") {
		return Receipt{}, fault.New(fault.Invalid, "subject: it must be one line")
	}
	m := &Message{Thread: table.NewID[ThreadID](), Subject: d.Subject}
	for _, slug := range d.To {
		agent, ok := tx.Agent(slug)
		if !ok {
			return Receipt{}, fault.New(fault.NotFound, "to: no such agent")
		}
		if err := runs.MayWake(tx.View, agent, policy.MailSend); err != nil {
			return Receipt{}, err
		}
		m.To = append(m.To, Recipient{Account: agent.Account.ID})
	}
	return p.post(tx, m, d.Body)
}

// post stores a message from the actor, gives out its copies and wakes the
// agents among its recipients.
func (p *Post) post(tx *session.Tx, m *Message, body string) (Receipt, error) {
	m.ID, m.From, m.Run, m.Sent = table.NewID[ID](), tx.MyID(), tx.Run, tx.Now()
	m.Preview = text.Cut(strings.Join(strings.Fields(text.Cut(body, 4*previewBytes)), " "), previewBytes)
	messages.Put(tx.Store, m)
	if body != "" {
		tx.Store.Put(bodySpace, string(m.ID), []byte(body))
	}
	narrowAudience(tx, m)
	var to []string
	for _, id := range m.accounts() {
		account, _ := people.Get(tx, id)
		c := &Copy{Owner: id, Message: m.ID, Thread: m.Thread, Folder: m.home(id)}
		if c.Folder == Inbox {
			c.Unread = account.Kind == people.Human
			to = append(to, account.Actor())
		}
		save(tx, c)
	}
	tx.Record("mail.sent", m.Target(), struct {
		Thread ThreadID      `json:"thread"`
		To     []string      `json:"to"`
		Bytes  int           `json:"bytes"`
		Run    session.RunID `json:"run,omitzero"`
	}{m.Thread, to, len(body), m.Run})
	started, err := p.wake(tx, m, body)
	return Receipt{m, started}, err
}

// home is the folder in which an account's copy starts.
func (m *Message) home(owner people.ID) Folder {
	if slices.ContainsFunc(m.To, func(to Recipient) bool { return to.Account == owner }) {
		return Inbox
	}
	return Sent
}
