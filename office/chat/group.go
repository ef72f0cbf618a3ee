package chat

import (
	"slices"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// maxMembers bounds a group.
const maxMembers = 50

var (
	errNoMember = fault.New(fault.Forbidden, "only a chat's members write in it").Advise("Ask a member to add you, or start a chat of your own.")
	errDirect   = fault.New(fault.Conflict, "a direct thread always has the same two members").Advise("Start a group with chat_create.")
)

// Create starts a group of the actor and others, each named by account id,
// slug or email.
func Create(tx *session.Tx, title string, others []string) (*Chat, error) {
	if tx.Me == nil {
		return nil, errNoMember
	}
	c := newChat(tx, Group, tx.Me.ID)
	c.Title, c.For = text.OneLine(tx.RedactTyped(title)), tx.Origin.People
	added, err := c.admit(tx, others)
	if err != nil {
		return nil, err
	}
	if len(added) == 0 {
		return nil, fault.New(fault.Invalid, "members: name at least one account besides your own")
	}
	c.save(tx)
	recordCreated(tx, c)
	return c, nil
}

// Add brings more accounts into a group, where they can read all that was
// said. Those who are members already are passed over.
func Add(tx *session.Tx, c *Chat, names []string) error {
	if err := c.mayChange(tx.View); err != nil {
		return err
	}
	c.Members = slices.DeleteFunc(c.Members, func(m Member) bool {
		a, ok := people.Get(tx, m.Account)
		return !ok || !a.Present()
	})
	added, err := c.admit(tx, names)
	if err != nil || len(added) == 0 {
		return err
	}
	c.save(tx)
	tx.Record("chat.added", c.Target(), struct {
		Accounts []people.ID `json:"accounts"`
	}{added})
	return nil
}

// Leave takes the actor out of a group.
func Leave(tx *session.Tx, c *Chat) error {
	if err := c.mayChange(tx.View); err != nil {
		return err
	}
	c.Members = slices.DeleteFunc(c.Members, func(m Member) bool { return m.Account == tx.Me.ID })
	c.add(tx, &Entry{Kind: Left, Author: tx.Me.ID})
	c.save(tx)
	tx.Record("chat.left", c.Target(), nil)
	return nil
}

func (c *Chat) mayChange(v *session.View) error {
	switch {
	case !TakesPart(v, c):
		return errNoMember
	case c.Kind == Direct:
		return errDirect
	}
	return nil
}

// admit makes members of the named accounts, and returns those that are new.
func (c *Chat) admit(tx *session.Tx, names []string) (added []people.ID, err error) {
	for i, name := range names {
		a, ok := tx.Named(name)
		if ok && c.Has(a.ID) {
			continue
		}
		if !ok || !addable(tx.View, a) {
			return nil, fault.New(fault.NotFound, "members[%d]: no such account that can chat, or you may not see it", i)
		}
		// An agent reads what is said in its groups, so bringing it in takes
		// the right to talk to it.
		if agent, ok := tx.AgentByID(a.ID); ok {
			if err := runs.MayWake(tx.View, agent, policy.AgentChat); err != nil {
				return nil, err
			}
		}
		c.Members, added = append(c.Members, Member{Account: a.ID}), append(added, a.ID)
	}
	if len(c.Members) > maxMembers {
		return nil, fault.New(fault.Limit, "a group has at most %d members", maxMembers)
	}
	if len(added) > 0 {
		c.add(tx, &Entry{Kind: Added, Author: tx.Me.ID, Names: added})
	}
	return added, nil
}

func addable(v *session.View, a *people.Account) bool {
	if a.Kind == people.Human {
		return v.PersonCan(a.ID, policy.ChatRead, perms.Anywhere())
	}
	return v.IsAgent() || v.Can(policy.AgentRead, v.TargetOf(a.ID))
}

func recordCreated(tx *session.Tx, c *Chat) {
	tx.Record("chat.created", c.Target(), struct {
		Kind     Kind        `json:"kind"`
		Accounts []people.ID `json:"accounts"`
	}{c.Kind, c.Accounts()})
}
