package mail

import (
	"iter"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// Folder is a part of a mailbox.
type Folder string

// The folders of each mailbox.
const (
	Inbox   Folder = "inbox"
	Sent    Folder = "sent"
	Archive Folder = "archive"
	Trash   Folder = "trash"
)

// Copy is a message's place in one mailbox.
type Copy struct {
	Owner   people.ID `json:"owner"`
	Message ID        `json:"message"`
	Thread  ThreadID  `json:"thread"`
	Folder  Folder    `json:"folder"`
	// Unread is kept for people. Agents have notifications instead.
	Unread bool `json:"unread,omitzero"`
	// TrashedFrom and Expires are set in the trash.
	TrashedFrom Folder    `json:"trashed_from,omitzero"`
	Expires     time.Time `json:"expires,omitzero"`
}

// Item is a message as one mailbox holds it.
type Item struct {
	*Message
	Copy *Copy
}

// Topic fires when a mailbox changes.
func Topic(owner people.ID) string { return "mail/" + string(owner) }

func (c *Copy) key() string { return copyKey(c.Owner, c.Message) }

// copyKey sorts by age, so that any id made at some time is a position in a thread.
func copyKey(owner people.ID, id ID) string { return string(id) + "/" + string(owner) }

var (
	copies   = table.New("mail.copies", (*Copy).key)
	byFolder = copies.Index("folder", func(c *Copy) []string { return table.One(string(c.Owner), string(c.Folder)) })
	byThread = copies.Index("thread", func(c *Copy) []string { return table.One(string(c.Owner), string(c.Thread)) })
	// unread holds each copy under its thread, and under none for the count.
	unread = copies.Index("unread", func(c *Copy) []string {
		if !c.Unread {
			return nil
		}
		return []string{table.Key(string(c.Owner), ""), table.Key(string(c.Owner), string(c.Thread))}
	}).Counted()
)

// Unread counts the unread mail in a person's inbox.
func Unread(r ledger.Reader, owner people.ID) int {
	return unread.Count(r, table.Key(string(owner), ""))
}

func save(tx *session.Tx, c *Copy) {
	copies.Put(tx.Store, c)
	tx.Store.Notify(Topic(c.Owner))
}

// Get returns a message, if a mailbox holds it.
func Get(r ledger.Reader, owner people.ID, id ID) (Item, bool) {
	c, ok := copies.Get(r, copyKey(owner, id))
	if !ok {
		return Item{}, false
	}
	m, ok := messages.Get(r, id)
	return Item{m, c}, ok
}

// List yields a folder's messages, newest first.
func List(r ledger.Reader, owner people.ID, folder Folder, after string) iter.Seq2[string, Item] {
	return items(r, byFolder.Scan(r, table.Under(table.Key(string(owner), string(folder))).Backward().From(after)))
}

// InThread yields the messages of a thread that a mailbox holds, in any folder.
func InThread(r ledger.Reader, owner people.ID, thread ThreadID, newestFirst bool, after string) iter.Seq2[string, Item] {
	q := threadQuery(owner, thread).From(after)
	q.Reverse = newestFirst
	return items(r, byThread.Scan(r, q))
}

// HasThread reports whether a mailbox holds any message of a thread that the actor [MayRead].
func HasThread(v *session.View, owner people.ID, thread ThreadID) bool {
	for _, it := range InThread(v, owner, thread, false, "") {
		if MayRead(v, it.Message) {
			return true
		}
	}
	return false
}

func threadQuery(owner people.ID, thread ThreadID) table.Query {
	return table.Under(table.Key(string(owner), string(thread)))
}

func items(r ledger.Reader, scan iter.Seq2[string, *Copy]) iter.Seq2[string, Item] {
	return func(yield func(string, Item) bool) {
		for position, c := range scan {
			if m, ok := messages.Get(r, c.Message); ok && !yield(position, Item{m, c}) {
				return
			}
		}
	}
}
