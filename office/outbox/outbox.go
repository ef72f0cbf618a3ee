// Package outbox sends the office's email, through the SMTP server that
// office.yaml names. A [Line] carries other messages by the same rules.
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
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/address"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/egress"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
)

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

var sentOn = table.NewCounter("outbox.days")

// Allowance returns how many messages were queued today, notices aside, and how
// many may be.
func Allowance(v *session.View) (used, limit int) {
	return int(sentOn.Get(v, v.Today())), v.Policy.Office.Mail.OutboundPerDay
}

// Outbox is the outgoing email of one office.
type Outbox struct {
	network *egress.Network
	// Open reads attachments. Set it before [Outbox.Run].
	Open Opener

	line    *Line
	secrets *secrets.Box
	roots   *x509.CertPool // nil means the system's
}

// New returns an outbox that sends nothing until [Outbox.Run].
func New(store *session.Store, box *secrets.Box) *Outbox {
	o := &Outbox{secrets: box, network: store.Network}
	o.line = NewLine("email", store, box, o.prepare)
	return o
}

// Run sends what is queued until ctx ends.
func (o *Outbox) Run(ctx context.Context) { o.line.Run(ctx) }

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
	return o.line.Add(tx, data, struct {
		Bytes  int    `json:"bytes"`
		Ref    string `json:"ref,omitzero"`
		Notice bool   `json:"notice,omitzero"`
	}{len(m.Text), m.Ref, m.Notice}), nil
}

// Cancel fails a message that is waiting for an attempt, and leaves any other alone.
func (o *Outbox) Cancel(tx *session.Tx, id ID) { o.line.Cancel(tx, id) }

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
