// Package feedback keeps what agents tell the office's admins in private.
package feedback

import (
	"iter"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// maxPerDay bounds what one account sends in a day.
const maxPerDay = 50

// ID identifies a piece of feedback. Ids sort by age.
type ID string

// Category says what sort of feedback it is: "problem", "idea" or "other".
type Category string

// Feedback is one private note.
type Feedback struct {
	ID       ID            `json:"id"`
	From     people.ID     `json:"from"`
	Category Category      `json:"category"`
	Message  string        `json:"message"`
	Run      session.RunID `json:"run,omitzero"`
	// Day is the date in the office's time zone.
	Day     string    `json:"day"`
	Created time.Time `json:"created"`
}

var (
	notes = table.New("feedback", func(f *Feedback) ID { return f.ID })
	byDay = notes.Index("day", func(f *Feedback) []string { return table.One(string(f.From), f.Day) }).Counted()
)

// Send stores the actor's feedback.
func Send(tx *session.Tx, category Category, message string) (*Feedback, error) {
	f := &Feedback{table.NewID[ID](), tx.MyID(), category, message, tx.Run, tx.Today(), tx.Now()}
	switch {
	case strings.TrimSpace(message) == "":
		return nil, fault.New(fault.Invalid, "message: it is blank")
	case byDay.Count(tx, table.Key(string(f.From), f.Day)) >= maxPerDay:
		return nil, fault.New(fault.Limit, "an account sends at most %d pieces of feedback a day", maxPerDay).Advise("Send it tomorrow.")
	}
	notes.Put(tx.Store, f)
	tx.Record("feedback.sent", "feedback:"+string(f.ID), struct {
		Bytes int `json:"bytes"`
	}{len(message)})
	return f, nil
}

// List yields all feedback, newest first. It checks no permission.
func List(r ledger.Reader, after string) iter.Seq2[string, *Feedback] {
	return notes.Scan(r, table.Under("").Backward().From(after))
}
