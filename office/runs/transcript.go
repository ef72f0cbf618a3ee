package runs

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"iter"
	"regexp"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/session"
)

// The bounds of a transcript. Longer texts are cut.
const (
	maxEvents       = 5000
	maxContentBytes = 32 << 10
	// MaxReplyBytes is as much of a reply as a run keeps.
	MaxReplyBytes = 128 << 10
)

// EventKind says what happened in a run.
type EventKind string

// The kinds of event.
const (
	EventStarted    EventKind = "started"
	EventMessage    EventKind = "message"
	EventToolCall   EventKind = "tool_call"
	EventToolResult EventKind = "tool_result"
	EventApproval   EventKind = "approval"
	EventDenial     EventKind = "denial"
	EventBudget     EventKind = "budget_warning"
	EventError      EventKind = "error"
	EventEnded      EventKind = "ended"
)

// Event is one step on a run's timeline.
type Event struct {
	Kind EventKind `json:"kind"`
	Time time.Time `json:"time"`
	// Summary is shown to all who may see the run, so it holds no prompt
	// text, nothing that a model wrote, and no secret.
	Summary string `json:"summary,omitzero"`
	// Content is shown only to those who may read the transcript.
	Content string `json:"content,omitzero"`
}

type storedEvent struct {
	Run   ID     `json:"run"`
	N     uint64 `json:"n"`
	Event `json:",embed"`
}

func (e *storedEvent) key() string { return table.Key(string(e.Run)) + table.Number(e.N) }

// ending is the part of a transcript that is written when its run ends.
type ending struct {
	Run   ID        `json:"run"`
	Ended time.Time `json:"ended"`
	Salt  string    `json:"salt"`
	Reply string    `json:"reply,omitzero"`
}

var (
	events  = table.New("runs.events", (*storedEvent).key)
	endings = table.New("runs.endings", func(e *ending) ID { return e.Run })
)

// Note adds an event to a live run's timeline. The timeline of a run that has
// ended is sealed by its hash.
func Note(tx *session.Tx, id ID, e Event) error {
	if run, ok := Get(tx, id); !ok || !run.Status.Live() {
		return errEnded
	}
	if addEvent(tx, id, e) > maxEvents {
		return fault.New(fault.Limit, "a run's timeline holds at most %d events", maxEvents)
	}
	return nil
}

// secret matches the office's own tokens and invitation proofs, which a tool may
// give to an agent, but not to those who read its timeline.
var secret = regexp.MustCompile(`(ofd_)[0-9a-f]{48}|(ofi_|ofr_[0-9A-Za-z_-]{1,40}_)[A-Z2-7]{26}`)

func addEvent(tx *session.Tx, id ID, e Event) (count uint64) {
	if last, ok := table.First(events.Scan(tx, table.Under(table.Key(string(id))).Backward())); ok {
		count = last.N + 1
	}
	e.Content = secret.ReplaceAllString(e.Content, "$1$2[hidden]")
	e.Time, e.Summary, e.Content = tx.Now(), text.Cut(tx.Redact(e.Summary), maxContentBytes), text.Cut(tx.Redact(e.Content), maxContentBytes)
	events.Put(tx.Store, &storedEvent{id, count, e})
	tx.Store.Notify(Topic(id))
	return count + 1
}

// Events yields a run's timeline behind a position.
func Events(r ledger.Reader, id ID, after string) iter.Seq2[string, Event] {
	return func(yield func(string, Event) bool) {
		for position, e := range events.Scan(r, table.Under(table.Key(string(id))).From(after)) {
			if !yield(position, e.Event) {
				return
			}
		}
	}
}

// Reply returns what a run answered, or "".
func Reply(r ledger.Reader, id ID) string {
	if e, ok := endings.Get(r, id); ok {
		return e.Reply
	}
	return ""
}

// Transcript is all that a run's hash covers.
type Transcript struct {
	Run ID `json:"run"`
	// Salt keeps the hash from confirming a guess once the transcript is erased.
	Salt     string   `json:"salt"`
	Messages []string `json:"messages"`
	Events   []Event  `json:"events"`
	Reply    string   `json:"reply"`
}

// TranscriptOf returns the transcript of a run that has ended, if it is still kept.
func TranscriptOf(r ledger.Reader, run *Run) (*Transcript, bool) {
	end, ok := endings.Get(r, run.ID)
	if !ok {
		return nil, false
	}
	t := &Transcript{Run: run.ID, Salt: end.Salt, Events: table.All(Events(r, run.ID, "")), Reply: end.Reply}
	for _, m := range answered(r, run) {
		t.Messages = append(t.Messages, m.Text)
	}
	return t, true
}

// Write writes the transcript as compact JSON, and returns the SHA-256 of those
// bytes in hex: the transcript's hash.
func (t *Transcript) Write(w io.Writer) (hash string, err error) {
	h := sha256.New()
	err = json.MarshalWrite(io.MultiWriter(h, w), t)
	return hex.EncodeToString(h.Sum(nil)), err
}

// seal ends a run's transcript, and sets its hash.
func seal(tx *session.Tx, run *Run, reply string) (err error) {
	if _, more := table.First(byEnd.Keys(tx, table.Under(""))); !more {
		Resweep(tx)
	}
	endings.Put(tx.Store, &ending{run.ID, run.Ended, rand.Text(), reply})
	if t, ok := TranscriptOf(tx, run); ok {
		run.TranscriptHash, err = t.Write(io.Discard)
	}
	return err
}
