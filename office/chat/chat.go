// Package chat keeps conversations: a person's direct threads with an agent,
// and groups of people and agents.
//
// Both are a [Chat] with numbered entries. A message wakes the agents that it
// addresses, and the reply of each run comes back as an entry.
package chat

import (
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// ThreadKind is the kind of a chat's thread, and of the cause with which a
// message wakes an agent.
const ThreadKind = "chat"

// ID identifies a chat.
type ID string

// Kind says who can take part in a chat.
type Kind string

// The kinds of chat. A direct thread's members are a person and an agent, in
// that order, and never change.
const (
	Direct Kind = "direct"
	Group  Kind = "group"
)

// Chat is one conversation.
type Chat struct {
	ID      ID       `json:"id"`
	Kind    Kind     `json:"kind"`
	Title   string   `json:"title,omitzero"`
	Members []Member `json:"members"`
	// For are the people for whom a run started a group.
	For     []people.ID `json:"for,omitempty"`
	Created time.Time   `json:"created"`
	Active  time.Time   `json:"active"`
	// Last is the position of the latest entry.
	Last uint64 `json:"last,omitzero"`
	// Order sorts chats by activity, also within one tick of the clock.
	Order string `json:"order"`
}

// Member is an account's place in a chat.
type Member struct {
	Account people.ID `json:"account"`
	// Told is the latest entry that an agent's runs here have been given.
	Told uint64 `json:"told,omitzero"`
	// Posted is the latest entry that an agent posted from a run in this chat.
	Posted uint64 `json:"posted,omitzero"`
}

// Thread is where the chat's agents are woken.
func (c *Chat) Thread() session.Thread { return session.Thread{Kind: ThreadKind, ID: string(c.ID)} }

// Target names the chat in the ledger.
func (c *Chat) Target() string { return "chat:" + string(c.ID) }

// Accounts returns the ids of the members.
func (c *Chat) Accounts() []people.ID {
	ids := make([]people.ID, len(c.Members))
	for i, m := range c.Members {
		ids[i] = m.Account
	}
	return ids
}

// Agent returns the agent of a direct thread, or "" for a group.
func (c *Chat) Agent() people.ID {
	if c.Kind != Direct {
		return ""
	}
	return c.Members[1].Account
}

// Has reports whether an account is a member.
func (c *Chat) Has(id people.ID) bool { return c.member(id) != nil }

func (c *Chat) member(id people.ID) *Member {
	if i := slices.IndexFunc(c.Members, func(m Member) bool { return m.Account == id }); i >= 0 {
		return &c.Members[i]
	}
	return nil
}

// EntryKind says what an entry tells.
type EntryKind string

// The kinds of entry. A Reply is the last word of a run, and a Notice is the
// office's word on a run that gave none.
const (
	Message EntryKind = "message"
	Reply   EntryKind = "reply"
	Notice  EntryKind = "notice"
	Added   EntryKind = "added"
	Left    EntryKind = "left"
)

// Entry is one thing that was said or done in a chat.
type Entry struct {
	Chat ID `json:"chat"`
	// Position counts a chat's entries from 1.
	Position uint64    `json:"position"`
	Kind     EntryKind `json:"kind"`
	// Author is empty for a [Notice].
	Author people.ID `json:"author,omitzero"`
	Via    string    `json:"via,omitzero"`
	Text   string    `json:"text,omitzero"`
	// Names holds the agents that a message addresses, the accounts that were
	// added, or the agent that a notice is about.
	Names   []people.ID `json:"names,omitempty"`
	Run     runs.ID     `json:"run,omitzero"`
	Created time.Time   `json:"created"`
}

// RunAgent returns the agent of the run that an entry came from.
func (e *Entry) RunAgent() people.ID {
	if e.Kind == Notice {
		return e.Names[0]
	}
	return e.Author
}

func (e *Entry) ref() string { return strconv.FormatUint(e.Position, 10) }

// Topic fires when a chat gets an entry.
func Topic(id ID) string { return "chat/" + string(id) }

var (
	chats = table.New("chats", func(c *Chat) ID { return c.ID })
	// byActivity holds a chat on the shelf of each member, and a direct thread
	// also on that of its pair.
	byActivity = chats.Index("activity", func(c *Chat) []string {
		keys := make([]string, 0, len(c.Members)+1)
		for _, m := range c.Members {
			keys = append(keys, shelf(m.Account, c.Kind)+table.Key(c.Order))
		}
		if c.Kind == Direct {
			keys = append(keys, pairShelf(c.Members[0].Account, c.Agent())+table.Key(c.Order))
		}
		return keys
	})
	entries = table.New("chats.entries", func(e *Entry) string { return entryKey(e.Chat, e.Position) })
)

func shelf(member people.ID, kind Kind) string { return table.Key(string(member), string(kind)) }

func pairShelf(person, agent people.ID) string { return table.Key(string(person), string(agent)) }

func entryKey(id ID, position uint64) string { return table.Key(string(id)) + table.Number(position) }

// Get returns a chat. It checks no permission.
func Get(r ledger.Reader, id ID) (*Chat, bool) { return chats.Get(r, id) }

// Newest yields a chat's entries, newest first, behind the place where an
// earlier scan stopped.
func Newest(r ledger.Reader, id ID, resume string) iter.Seq2[string, *Entry] {
	return entries.Scan(r, table.Under(table.Key(string(id))).Backward().From(resume))
}

// Since yields the entries that follow a position, oldest first, behind the
// place where an earlier scan stopped.
func Since(r ledger.Reader, id ID, position uint64, resume string) iter.Seq2[string, *Entry] {
	return entries.Scan(r, table.Under(table.Key(string(id))).From(max(resume, table.Number(position))))
}

func newChat(tx *session.Tx, kind Kind, members ...people.ID) *Chat {
	c := &Chat{ID: table.NewID[ID](), Kind: kind, Created: tx.Now()}
	for _, id := range members {
		c.Members = append(c.Members, Member{Account: id})
	}
	return c
}

// add stores the next entry. The caller saves the chat.
func (c *Chat) add(tx *session.Tx, e *Entry) {
	c.Last++
	e.Chat, e.Position, e.Created = c.ID, c.Last, tx.Now()
	entries.Put(tx.Store, e)
}

func (c *Chat) save(tx *session.Tx) {
	c.Active, c.Order = tx.Now(), table.NewID[string]()
	chats.Put(tx.Store, c)
	tx.Store.Notify(Topic(c.ID))
}
