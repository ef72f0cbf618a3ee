// Package mail is the office's mail, between agents and people.
//
// A message is stored once. Its sender and each recipient in the office have a
// [Copy] of it in their mailbox, which they file on their own, and nobody sees
// a message of which they have no copy. Mail wakes an agent, and what its run
// answers becomes a message in the same thread.
package mail

import (
	"context"
	"io"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/internal/timers"
	"github.com/officed/officed/office/outbox"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// Kind is the kind of a mail thread, and of the cause of a run that mail starts.
const Kind = "mail"

// ID identifies a message. Ids sort by age.
type ID string

// ThreadID identifies a message together with the replies to it.
type ThreadID string

// Message is all of a mail but its body.
type Message struct {
	ID        ID       `json:"id"`
	Thread    ThreadID `json:"thread"`
	InReplyTo ID       `json:"in_reply_to,omitzero"`
	// From is empty on a notice from the office.
	From    people.ID   `json:"from,omitzero"`
	To      []Recipient `json:"to"`
	Subject string      `json:"subject"`
	// Preview is the start of the body, on one line.
	Preview     string             `json:"preview"`
	Sent        time.Time          `json:"sent"`
	Attachments []files.Attachment `json:"attachments,omitempty"`
	// Run is the run in which an agent wrote it. Answer marks the run's own
	// answer, as against a mail that it sent with a tool.
	Run    session.RunID `json:"run,omitzero"`
	Answer bool          `json:"answer,omitzero"`
	// For are the people who set that run off.
	For []people.ID `json:"for,omitempty"`
}

// Target names the message in the ledger.
func (m *Message) Target() string { return "mail:" + string(m.ID) }

// accounts returns who was given a copy.
func (m *Message) accounts() (ids []people.ID) {
	if m.From != "" {
		ids = append(ids, m.From)
	}
	for _, to := range m.To {
		if to.Account != "" && to.Account != m.From {
			ids = append(ids, to.Account)
		}
	}
	return ids
}

// MayRead reports whether the actor may read a mail in its own mailbox. A run has
// those of its thread, and those that it [session.View.MayRepeat].
func MayRead(v *session.View, m *Message) bool {
	return v.Thread == session.Thread{Kind: Kind, ID: string(m.Thread)} || v.MayRepeat(append(m.accounts(), m.For...)...)
}

// Bodies lie apart from their messages, so that a list reads none.
const bodySpace = "mail.bodies"

var messages = table.New("mail.messages", func(m *Message) ID { return m.ID })

// Body returns the text of a message.
func Body(r ledger.Reader, id ID) string { return string(r.Get(bodySpace, string(id))) }

// Attachment returns the attachment of a file, or with "" the only one.
func (m *Message) Attachment(file files.ID) (files.Attachment, error) {
	if file == "" && len(m.Attachments) > 1 {
		return files.Attachment{}, fault.New(fault.Invalid, "the mail has %d attachments: give the file id of one", len(m.Attachments))
	}
	for _, a := range m.Attachments {
		if file == "" || a.File == file {
			return a, nil
		}
	}
	return files.Attachment{}, fault.New(fault.NotFound, "the mail has no such attachment")
}

// Post carries the mail of one office.
type Post struct {
	runs   *runs.Runs
	outbox *outbox.Outbox
}

// New returns the post of an office, and makes it the channel of mail threads.
func New(r *runs.Runs, out *outbox.Outbox, clock *timers.Clock) *Post {
	p := &Post{r, out}
	r.Register(Kind, channel{p})
	clock.Handle(trashTimer, purge)
	return p
}

// Opener lets the outbox read the attachments of outside mail.
func Opener(store *session.Store, keeper *files.Keeper) outbox.Opener {
	return func(ctx context.Context, content string) (io.ReadCloser, error) {
		var source files.Source
		if err := store.View(ctx, func(v *session.View) error {
			source = keeper.Source(v, files.UploadID(content))
			return nil
		}); err != nil {
			return nil, err
		}
		return source.Open(ctx)
	}
}
