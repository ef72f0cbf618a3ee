package memory

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// maxAgentDrafts is the most drafts that one agent can have waiting.
const maxAgentDrafts = 500

// Edit is a change to a note's text. What is nil stays as it is.
type Edit struct{ Title, Content, Source *string }

// apply returns the content that the edit leaves, and whether anything changed.
func (e Edit) apply(v *session.View, n *Note, was string) (now string, changed bool, err error) {
	before, now := *n, was
	if e.Title != nil {
		n.Title = text.OneLine(v.RedactTyped(*e.Title))
	}
	if e.Source != nil {
		n.Source = text.OneLine(v.RedactTyped(*e.Source))
	}
	if e.Content != nil {
		now = text.Markdown(v.RedactTyped(*e.Content))
	}
	switch {
	case n.Title == "":
		err = fault.New(fault.Invalid, "title: must not be empty")
	case now == "":
		err = fault.New(fault.Invalid, "content: must not be empty")
	default:
		err = cmp.Or(legible("title", n.Title), legible("source", n.Source), legible("content", now))
	}
	return now, *n != before || now != was, err
}

// unseen matches the characters that a model reads, and a reviewer does not or
// not in the same order: controls, direction overrides and tag characters.
var unseen = regexp.MustCompile(`[\x00-\x08\x0B-\x1F\x7F-\x9F\x{202A}-\x{202E}\x{2066}-\x{2069}\x{E0000}-\x{E007F}]`)

func legible(field, s string) error {
	if found := unseen.FindString(s); found != "" {
		return fault.New(fault.Invalid, "%s: must not hold the character %+q, which whoever reviews it could not see", field, found)
	}
	return nil
}

// Create makes a draft for an agent, or a [Shared] one.
func Create(tx *session.Tx, owner people.ID, e Edit) (*Note, error) {
	if owner != Shared && (!tx.IsAgent() || owner != tx.Me.ID) {
		if err := mayManage(tx.View); err != nil {
			return nil, err
		}
	}
	n := &Note{Agent: owner}
	now, _, err := e.apply(tx.View, n, "")
	if err != nil {
		return nil, err
	}
	return n, create(tx, n, now)
}

func create(tx *session.Tx, n *Note, markdown string) error {
	if me := tx.MyID(); tx.IsAgent() && shelves.Count(tx, draftsBy(me, me), draftsBy(me, Shared)) >= maxAgentDrafts {
		return fault.New(fault.Limit, "an agent can have at most %d drafts of memory waiting", maxAgentDrafts).
			Advise("Edit one of your drafts, or ask an admin to review them.")
	}
	n.ID, n.Status = table.NewID[ID](), Draft
	write(tx, n, markdown, "memory.created")
	return nil
}

// Update edits a visible note, and returns the note that holds the edit. That is
// a new draft if the note is active and the actor may not activate.
func Update(tx *session.Tx, n *Note, expectedVersion *int, e Edit) (*Note, error) {
	if err := session.Expect(expectedVersion, n.Version); err != nil {
		return nil, err
	}
	if n.Status != Draft && n.Status != Active {
		return nil, fault.New(fault.Conflict, "this memory is %s", n.Status).Advise("An admin can make it a draft again.")
	}
	now, changed, err := e.apply(tx.View, n, Content(tx, n))
	if err != nil || !changed {
		return n, err
	}
	if n.Status == Active && !Manages(tx.View) {
		draft := &Note{Agent: n.Agent, Title: n.Title, Source: n.Source, Revises: n.ID, Basis: n.Written}
		return draft, create(tx, draft, now)
	}
	write(tx, n, now, "memory.updated")
	return n, nil
}

// Activate lets the reviewed version of a draft reach runs. If the draft is an
// edit of an active note, it takes that note's place. The version may go unsaid
// where the actor can have read no other text: the first, or their own.
func Activate(tx *session.Tx, n *Note, expectedVersion *int) error {
	if err := mayManage(tx.View); err != nil {
		return err
	}
	if err := session.Expect(expectedVersion, n.Version); err != nil {
		return err
	}
	if n.Status != Draft {
		return fault.New(fault.Conflict, "this memory is %s, and only a draft can be activated", n.Status)
	}
	if expectedVersion == nil && n.Written > 1 && n.Author != tx.MyID() {
		return fault.New(fault.Invalid, "expectedVersion: is needed, since someone else has edited this draft").
			Advise("Read it with read_memory, and give that version.")
	}
	if live := successor(tx.View, n.Revises); live != nil {
		if live.ID != n.Revises || live.Written != n.Basis {
			return fault.New(fault.Conflict, "this draft is an edit of an older text than that of the active memory %s", live.ID).
				Advise("Copy the edit into the active memory, or mark that one superseded and then activate this draft.")
		}
		live.Status, live.SupersededBy = Superseded, n.ID
		save(tx, live, "memory.superseded")
	}
	n.Status, n.Revises, n.Basis = Active, "", 0
	save(tx, n, "memory.activated")
	return nil
}

// successor returns the active note that is, or took the place of, a note.
func successor(v *session.View, id ID) *Note {
	for id != "" {
		n, _ := Get(v, id)
		if n.Status == Active {
			return n
		}
		id = n.SupersededBy
	}
	return nil
}

// SetStatus takes a note out of use, or makes it a draft again.
func SetStatus(tx *session.Tx, n *Note, status Status, expectedVersion *int) error {
	if err := mayManage(tx.View); err != nil {
		return err
	}
	action, ok := map[Status]string{Draft: "memory.redrafted", Superseded: "memory.superseded", Archived: "memory.archived"}[status]
	if !ok {
		return fault.New(fault.Invalid, "status: must be draft, superseded or archived")
	}
	if err := session.Expect(expectedVersion, n.Version); err != nil || n.Status == status {
		return err
	}
	if n.Status = status; status == Draft {
		n.SupersededBy = ""
	}
	save(tx, n, action)
	return nil
}

func mayManage(v *session.View) error {
	if v.IsAgent() {
		return fault.New(fault.Forbidden, "only a person manages memory")
	}
	return v.Permit(policy.MemoryManage, perms.At())
}

func write(tx *session.Tx, n *Note, markdown, action string) {
	n.Written, n.Bytes, n.Author, n.Run = n.Version+1, len(markdown), tx.MyID(), tx.Run
	contents.Put(tx.Store, &content{versionKey(n.ID, n.Written), markdown})
	save(tx, n, action)
}

// vouched starts the source of an active note that was given none. It names whoever
// put this text in force, so a draft can neither inherit nor claim it.
const vouched = "Vouched for by "

func save(tx *session.Tx, n *Note, action string) {
	if n.Source == "" || strings.HasPrefix(n.Source, vouched) {
		switch n.Status {
		case Active:
			n.Source = vouched + tx.Me.Handle
		case Draft:
			n.Source = ""
		case Superseded, Archived:
		}
	}
	n.Version++
	n.Updated = tx.Now()
	notes.Put(tx.Store, n)
	revisions.Put(tx.Store, &Revision{*n, tx.MyID()})
	tx.Record(action, n.Target(), struct {
		Agent   people.ID `json:"agent,omitzero"`
		Version int       `json:"version"`
		Bytes   int       `json:"bytes"`
		Revises ID        `json:"revises,omitzero"`
	}{n.Agent, n.Version, n.Bytes, n.Revises})
}
