// Package memory keeps what agents should know: Markdown notes that are shared
// by the office or belong to one agent.
//
// Anyone who may write makes drafts. Only an active note reaches a run, and only
// a person with [policy.MemoryManage] makes one active or changes one that is.
// Only an erasure deletes: each change is a version that can be read again.
package memory

import (
	"iter"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// ID identifies a note.
type ID string

// Status says whether a note is in use.
type Status string

// The statuses of a note.
const (
	Draft      Status = "draft"
	Active     Status = "active"
	Superseded Status = "superseded"
	Archived   Status = "archived"
)

// Shared is the owner of the notes that all agents get.
const Shared people.ID = ""

// Note is one piece of memory as it is now, without its content.
type Note struct {
	ID ID `json:"id"`
	// Agent is whose memory it is, or [Shared].
	Agent  people.ID `json:"agent,omitzero"`
	Title  string    `json:"title"`
	Source string    `json:"source,omitzero"`
	Status Status    `json:"status"`
	// Version counts all changes. Written is the last one that changed the text.
	Version int `json:"version"`
	Written int `json:"written"`
	Bytes   int `json:"bytes"`
	// Author wrote the present text, within Run if that is set.
	Author  people.ID     `json:"author,omitzero"`
	Run     session.RunID `json:"run,omitzero"`
	Updated time.Time     `json:"updated"`
	// Revises is the active note of which this was made as an edit, and Basis
	// that note's Written at the time.
	Revises      ID  `json:"revises,omitzero"`
	Basis        int `json:"basis,omitzero"`
	SupersededBy ID  `json:"superseded_by,omitzero"`
}

// Target names the note in the ledger.
func (n *Note) Target() string { return "memory:" + string(n.ID) }

// Revision is a note as one change left it.
type Revision struct {
	Note Note      `json:"note"`
	By   people.ID `json:"by,omitzero"`
}

type content struct {
	Key  string `json:"key"`
	Text string `json:"text"`
}

func versionKey(id ID, version int) string {
	return table.Key(string(id), table.Number(uint64(version))) //nolint:gosec // versions are positive
}

var (
	notes     = table.New("memory", func(n *Note) ID { return n.ID })
	revisions = table.New("memory.revisions", func(r *Revision) string { return versionKey(r.Note.ID, r.Note.Version) })
	contents  = table.New("memory.contents", func(c *content) string { return c.Key })

	shelves = notes.Index("shelf", func(n *Note) []string {
		keys := []string{shelf(n.Agent, n.Status), shelf(n.Agent, ""), shelf(Anyone, n.Status), shelf(Anyone, "")}
		if n.Status == Draft {
			keys = append(keys, draftsBy(n.Author, n.Agent))
		}
		return keys
	}).Counted()
	byChange = notes.Index("active", func(n *Note) []string {
		if n.Status != Active {
			return nil
		}
		return table.One(string(n.Agent), table.Time(n.Updated))
	})
)

// shelf is the key of an owner's notes with a status, or with any.
func shelf(owner people.ID, status Status) string {
	return table.Key("of", string(owner), string(status))
}

func draftsBy(author, owner people.ID) string { return table.Key("by", string(author), string(owner)) }

// Get returns a note. It checks no permission.
func Get(r ledger.Reader, id ID) (*Note, bool) { return notes.Get(r, id) }

// Content returns the Markdown of a note, or of a [Revision]'s.
func Content(r ledger.Reader, n *Note) string {
	if c, ok := contents.Get(r, versionKey(n.ID, n.Written)); ok {
		return c.Text
	}
	return ""
}

// History yields a note's revisions from a version back to the first.
func History(r ledger.Reader, id ID, from int) iter.Seq[*Revision] {
	return func(yield func(*Revision) bool) {
		for version := from; version > 0; version-- {
			if rev, ok := revisions.Get(r, versionKey(id, version)); !ok || !yield(rev) {
				return
			}
		}
	}
}

// Manages reports whether the actor may activate notes, and see agents' own.
func Manages(v *session.View) bool { return !v.IsAgent() && v.Can(policy.MemoryManage, perms.At()) }

// Visible reports whether the actor, who may read memory, may know of a note.
// An agent sees what is active for it, and the drafts that it wrote and may repeat.
func Visible(v *session.View, n *Note) bool {
	if !v.IsAgent() {
		return n.Agent == Shared || Manages(v)
	}
	return (n.Agent == Shared || n.Agent == v.Me.ID) && (n.Status == Active || n.Status == Draft && n.Author == v.Me.ID && !withheld(v, n))
}

// withheld reports whether a note is a draft of an agent's own that a run may not
// repeat: one that it wrote in another thread, for other people.
func withheld(v *session.View, n *Note) bool {
	if n.Agent == Shared || n.Status != Draft {
		return false
	}
	run, ok := runs.Get(v, n.Run)
	return ok && run.Thread != v.Thread && !v.MayRepeat(run.Origin.People...)
}
