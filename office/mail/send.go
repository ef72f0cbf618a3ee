package mail

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/outbox"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

const (
	// maxBody and maxSubject bound, in bytes, what forwarding makes longer.
	maxBody      = files.MaxText
	maxSubject   = 900
	previewBytes = 200
)

// Draft is a mail to send.
type Draft struct {
	// To names accounts by id, slug or email, and outside addresses. People
	// write only to agents.
	To            []string
	Subject, Body string
	// Files are attached at their current revisions.
	Files []files.ID
}

// Receipt says what sending did.
type Receipt struct {
	*Message
	// Runs are those that it started. A recipient that is paused, busy in
	// this thread or external adds none.
	Runs []runs.ID
	// NotWoken are the agents that were given a reply, but whose work the
	// sender may not start.
	NotWoken []people.ID
}

// Send opens a thread with a mail from the actor.
func (p *Post) Send(tx *session.Tx, d Draft) (_ Receipt, err error) {
	m := &Message{Thread: table.NewID[ThreadID](), Subject: strings.TrimSpace(d.Subject)}
	if err := outbox.CheckSubject(d.Subject); err != nil {
		return Receipt{}, err
	}
	if m.Subject == "" {
		return Receipt{}, fault.New(fault.Invalid, "subject: it must not be blank")
	}
	if m.To, err = resolve(tx.View, d.To); err != nil {
		return Receipt{}, err
	}
	if m.Attachments, err = attach(tx, d.Files); err != nil {
		return Receipt{}, err
	}
	return p.post(tx, m, d.Body)
}

// Reply answers a mail of the actor's: its sender, or with all its other
// recipients too. A reply to one's own mail goes to its recipients.
func (p *Post) Reply(tx *session.Tx, to Item, all bool, body string, attached []files.ID) (_ Receipt, err error) {
	m := &Message{Thread: to.Thread, InReplyTo: to.ID, Subject: prefixed("Re: ", to.Subject)}
	if m.To, err = repliesTo(tx.View, to.Message, all); err != nil {
		return Receipt{}, err
	}
	if m.Attachments, err = attach(tx, attached); err != nil {
		return Receipt{}, err
	}
	tx.Pin("recipients", names(tx, m.To))
	if len(attached) == 0 {
		tx.Replies(session.Thread{Kind: Kind, ID: string(m.Thread)})
	}
	return p.post(tx, m, body)
}

// Forward opens a thread with a mail of the actor's and its attachments, under a note.
func (p *Post) Forward(tx *session.Tx, it Item, to []string, note string) (_ Receipt, err error) {
	m := &Message{Thread: table.NewID[ThreadID](), Subject: prefixed("Fwd: ", it.Subject), Attachments: it.Attachments}
	if m.To, err = resolve(tx.View, to); err != nil {
		return Receipt{}, err
	}
	for _, a := range m.Attachments {
		if err := files.Pin(tx, a); err != nil {
			return Receipt{}, err
		}
	}
	original := Body(tx, it.ID)
	tx.Pin(it.Target(), fmt.Sprintf("forwarded whole (bytes of text: %d, attachments: %d)", len(original), len(m.Attachments)))
	return p.post(tx, m, strings.TrimLeft(fmt.Sprintf("%s\n\n%s%s\n\n%s", note, forwardLine, it.heading(tx), original), "\n"))
}

// forwardLine parts a forward's note from the heading of the mail that it quotes.
const forwardLine = "--- Forwarded mail ---\n"

func (m *Message) heading(r ledger.Reader) string {
	return fmt.Sprintf("From: %s\nTo: %s\nDate: %s\nSubject: %s",
		cmp.Or(people.Handle(r, m.From), "the office"), names(r, m.To), m.Sent.UTC().Format(time.RFC3339), m.Subject)
}

func previewOf(body string) string {
	return text.Cut(text.OneLine(text.Cut(strings.TrimSpace(body), 4*previewBytes)), previewBytes)
}

func prefixed(prefix, subject string) string {
	if len(subject) >= len(prefix) && strings.EqualFold(subject[:len(prefix)], prefix) {
		return subject
	}
	return text.Cut(prefix+subject, maxSubject)
}

func attach(tx *session.Tx, ids []files.ID) (attached []files.Attachment, err error) {
	for i, id := range ids {
		if slices.Contains(ids[:i], id) {
			continue
		}
		a, err := files.Attach(tx, id)
		if err != nil {
			return nil, err
		}
		attached = append(attached, a)
	}
	return attached, nil
}

// post stores a message from the actor, gives out its copies, queues it for
// outside addresses and wakes the agents among its recipients.
func (p *Post) post(tx *session.Tx, m *Message, body string) (Receipt, error) {
	if len(body) > maxBody {
		return Receipt{}, fault.New(fault.Limit, "the mail would have %d bytes of text, and at most %d are allowed", len(body), maxBody).
			Advise("Put the text in a file, and attach that.")
	}
	m.ID, m.From, m.Run, m.For, m.Sent = table.NewID[ID](), tx.MyID(), tx.Run, tx.Origin.People, tx.Now()
	m.Subject, body = tx.RedactTyped(m.Subject), tx.RedactTyped(body)
	m.Preview = previewOf(body)
	outside, err := p.sendOutside(tx, m, body)
	if err != nil {
		return Receipt{}, err
	}
	messages.Put(tx.Store, m)
	if body != "" {
		tx.Store.Put(bodySpace, string(m.ID), []byte(body))
	}
	join(tx, m)
	tx.Record("mail.sent", m.Target(), struct {
		Thread      ThreadID      `json:"thread"`
		To          []string      `json:"to"`
		Outside     int           `json:"outside,omitzero"`
		Bytes       int           `json:"bytes"`
		Attachments int           `json:"attachments,omitzero"`
		Run         session.RunID `json:"run,omitzero"`
	}{m.Thread, giveCopies(tx, m), outside, len(body), len(m.Attachments), m.Run})
	return p.wake(tx, m, body)
}

// giveCopies returns the recipients in the office, as the ledger names them.
func giveCopies(tx *session.Tx, m *Message) (to []string) {
	for _, id := range m.accounts() {
		c := &Copy{Owner: id, Message: m.ID, Thread: m.Thread, Folder: m.home(id)}
		if c.Folder == Inbox {
			account, _ := people.Get(tx, id)
			c.Unread = account.Kind == people.Human
			to = append(to, account.Actor())
		}
		save(tx, c)
	}
	return to
}

// home is the folder in which an account's copy starts.
func (m *Message) home(owner people.ID) Folder {
	if slices.Contains(m.To, Recipient{Account: owner}) {
		return Inbox
	}
	return Sent
}
