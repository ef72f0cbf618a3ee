package chat

import (
	"iter"
	"slices"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// TakesPart reports whether the actor is in a chat, and may use that.
//
// People always have their direct threads. A run has only those of the person
// whom it works for, and the groups that it [session.View.MayRepeat], so that
// nobody can have an agent read out another's.
func TakesPart(v *session.View, c *Chat) bool {
	switch {
	case !c.Has(v.MyID()):
		return false
	case v.Run == "":
		return c.Kind == Direct || readsGroups(v)
	case v.Thread == c.Thread():
		return true
	case c.Kind == Group:
		return v.MayRepeat(append(c.Accounts(), c.For...)...)
	}
	return c.Has(soleSponsor(v))
}

// MayRead reports whether the actor takes part in a chat, or is a person who
// may read the transcripts of one of its agents.
func MayRead(v *session.View, c *Chat) bool {
	return TakesPart(v, c) || !v.IsAgent() && slices.ContainsFunc(c.Members, func(m Member) bool {
		a, ok := people.Get(v, m.Account)
		return ok && a.Kind == people.Agent && v.Can(policy.RunTranscriptRead, v.TargetOf(a.ID))
	})
}

func readsGroups(v *session.View) bool {
	return v.IsAgent() || v.Can(policy.ChatRead, perms.Anywhere())
}

func soleSponsor(v *session.View) people.ID {
	if len(v.Origin.People) != 1 {
		return ""
	}
	return v.Origin.People[0]
}

// Mine yields the chats in which the actor takes part, the most recently
// active first. The empty kind matches both. For a run it yields all its agent's
// groups, of which the caller keeps those where it [TakesPart].
func Mine(v *session.View, kind Kind, after string) iter.Seq2[string, *Chat] {
	direct, groups := shelf(v.MyID(), Direct), ""
	if v.Run != "" {
		direct = pairShelf(soleSponsor(v), v.MyID())
	}
	if readsGroups(v) {
		groups = shelf(v.MyID(), Group)
	}
	return list(v, kind, direct, groups, after)
}

// With yields an agent's chats as [Mine] does: all of them for a person who
// may read its transcripts, and for any other their own direct threads. An
// unknown slug gives none.
func With(v *session.View, slug string, kind Kind, after string) iter.Seq2[string, *Chat] {
	agent, ok := v.Agent(slug)
	if !ok {
		return byActivity.Scan(v, table.Query{})
	}
	id := agent.Account.ID
	if v.Can(policy.RunTranscriptRead, agent.Target()) {
		return list(v, kind, shelf(id, Direct), shelf(id, Group), after)
	}
	return list(v, kind, pairShelf(v.MyID(), id), "", after)
}

func list(v *session.View, kind Kind, direct, groups, after string) iter.Seq2[string, *Chat] {
	var shelves []string
	if kind != Group {
		shelves = append(shelves, direct)
	}
	if kind != Direct && groups != "" {
		shelves = append(shelves, groups)
	}
	return byActivity.Scan(v, table.Under(shelves...).Backward().From(after))
}
