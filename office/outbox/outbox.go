// Package outbox sends the office's email, through the SMTP server that
// office.yaml names.
//
// A message is queued in the transaction of its cause. A worker records the
// intent to send it, sends it outside any transaction, and records the outcome.
// Only a message that the server certainly did not take is tried again. While it
// waits it is kept encrypted, and once it has an outcome it is erased.
package outbox

import (
	"context"
	"crypto/x509"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/address"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
)

// ID identifies the delivery of one message to one address. Ids sort by age.
type ID string

// Status is how far a delivery has come.
type Status string

// The statuses of a delivery. Accepted means that the SMTP server took the
// message, and Uncertain that it may have.
const (
	Queued    Status = "queued"
	Accepted  Status = "accepted"
	Failed    Status = "failed"
	Uncertain Status = "uncertain"
)

// Topic fires when any delivery changes.
const Topic = "outbox"

// Message is a plain-text email.
type Message struct {
	To      string `json:"to"`
	Subject string `json:"subject"`
	Text    string `json:"text"`
	// Author is named beside the office in the From header.
	Author string `json:"author,omitzero"`
	// Shown is the To header, where several addresses each get a copy.
	Shown []string `json:"shown,omitempty"`
	// Ref makes the Message-ID, so that those copies share one, and InReplyTo
	// is the Ref of an earlier message. Both are ids.
	Ref         string       `json:"ref,omitzero"`
	InReplyTo   string       `json:"in_reply_to,omitzero"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// Notice marks what the office tells its own people, which does not count
	// against the allowance.
	Notice bool `json:"notice,omitzero"`
}

// Attachment is a file whose content is read when its message is sent.
type Attachment struct {
	Name        string `json:"name"`
	ContentType string `json:"content_type"`
	// Content is given to the office's [Opener].
	Content string `json:"content"`
}

// Opener returns the bytes of an [Attachment].
type Opener func(ctx context.Context, content string) (io.ReadCloser, error)

// Delivery is what became of a message.
type Delivery struct {
	ID     ID     `json:"id"`
	Status Status `json:"status"`
	// Reason says what went wrong in the last attempt.
	Reason   string    `json:"reason,omitzero"`
	Attempts int       `json:"attempts,omitzero"`
	Created  time.Time `json:"created"`
	// Due is the time of the next attempt.
	Due time.Time `json:"due,omitzero"`
	// Sending is the intent: an attempt has begun and has no outcome.
	Sending bool `json:"sending,omitzero"`
}

func (d *Delivery) target() string { return "email:" + string(d.ID) }

// secret is the name under which the message waits.
func (d *Delivery) secret() string { return "outbox/" + string(d.ID) }

var (
	deliveries = table.New("outbox", func(d *Delivery) ID { return d.ID })
	byDue      = deliveries.Index("due", func(d *Delivery) []string {
		if d.Status != Queued {
			return nil
		}
		return table.One(table.Time(d.Due))
	})
	sentOn = table.NewCounter("outbox.days")
)

// Get returns a delivery.
func Get(r ledger.Reader, id ID) (*Delivery, bool) { return deliveries.Get(r, id) }

// Allowance returns how many messages were queued today, notices aside, and how
// many may be.
func Allowance(v *session.View) (used, limit int) {
	return int(sentOn.Get(v, v.Today())), v.Policy.Office.Mail.OutboundPerDay
}

// Outbox is the outgoing email of one office.
type Outbox struct {
	// Open reads attachments. Set it before [Outbox.Run].
	Open Opener

	store   *session.Store
	secrets *secrets.Box
	roots   *x509.CertPool // nil means the system's
}

// New returns an outbox that sends nothing until [Outbox.Run].
func New(store *session.Store, box *secrets.Box) *Outbox { return &Outbox{store: store, secrets: box} }

var errNoServer = fault.New(fault.Unavailable, "this office cannot send email: office.yaml names no smtp server").
	Advise("Ask an admin to add smtp to office.yaml.")

// Ready returns nil if the office has what it takes to send email, and
// otherwise says what is missing.
func (o *Outbox) Ready(v *session.View) error {
	_, err := o.account(v)
	return err
}

// Queue accepts a message for sending once the transaction commits. It fails
// if the office is not [Outbox.Ready], or today's [Allowance] is spent.
func (o *Outbox) Queue(tx *session.Tx, m Message) (ID, error) {
	if err := m.clean(); err != nil {
		return "", err
	}
	if err := o.Ready(tx.View); err != nil {
		return "", err
	}
	if !m.Notice {
		if used, limit := Allowance(tx.View); used >= limit {
			return "", fault.New(fault.Limit, "the office may send %d emails to outside addresses a day, and this would be more", limit).
				Advise("Wait until tomorrow, or ask an admin to raise mail.outbound_per_day in office.yaml.")
		}
		sentOn.Add(tx.Store, tx.Today(), 1)
	}
	data, err := json.Marshal(m)
	if err != nil {
		return "", err
	}
	d := &Delivery{ID: table.NewID[ID](), Status: Queued, Created: tx.Now(), Due: tx.Now()}
	o.secrets.Put(tx.Store, d.secret(), string(data))
	save(tx, d)
	tx.Record("email.queued", d.target(), struct {
		Bytes  int    `json:"bytes"`
		Ref    string `json:"ref,omitzero"`
		Notice bool   `json:"notice,omitzero"`
	}{len(m.Text), m.Ref, m.Notice})
	return d.ID, nil
}

// Cancel fails a message whose sending has not begun, and leaves any other alone.
func (o *Outbox) Cancel(tx *session.Tx, id ID) {
	if d, ok := Get(tx, id); ok && d.Status == Queued && !d.Sending {
		o.settle(tx, d, Failed, "It was cancelled before it was sent.")
	}
}

func (m *Message) clean() error {
	var ok bool
	if m.To, ok = address.Email(m.To); !ok {
		return fault.New(fault.Invalid, "to: it must be one email address, such as sam@example.com")
	}
	return CheckSubject(m.Subject)
}

// CheckSubject refuses a text that cannot stand as one line of a header.
func CheckSubject(subject string) error {
	if strings.ContainsFunc(subject, func(r rune) bool { return r != '\t' && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }) {
		return fault.New(fault.Invalid, "subject: it must be one line, with no newline or other control character")
	}
	return nil
}

func save(tx *session.Tx, d *Delivery) {
	deliveries.Put(tx.Store, d)
	tx.Store.Notify(Topic)
}

// settle gives a delivery its last status, and erases its message.
func (o *Outbox) settle(tx *session.Tx, d *Delivery, status Status, reason string) {
	d.Status, d.Reason, d.Sending, d.Due = status, reason, false, time.Time{}
	o.secrets.Delete(tx.Store, d.secret())
	save(tx, d)
	d.record(tx, string(status))
}

func (d *Delivery) record(tx *session.Tx, event string) {
	tx.Record("email."+event, d.target(), struct {
		Attempt int `json:"attempt"`
	}{d.Attempts})
}
