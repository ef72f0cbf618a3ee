package chat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// The bounds of what a woken agent is given of the entries that it missed.
const (
	maxMissed      = 20
	maxMissedBytes = 4 << 10 // of each
)

// telling is what an agent reads of the actor's entry. Its earlier runs in the
// chat hold the conversation up to me.Told, so only the rest comes with it.
func (c *Chat) telling(tx *session.Tx, me *Member, e *Entry) string {
	var parts []string
	if c.Kind == Group {
		parts = append(parts, c.introduction(tx.View, me.Account))
	}
	if missed := c.missed(tx, me, e.Position); len(missed) > 0 {
		parts = slices.Concat(parts, []string{"[said meanwhile, for context]"}, missed, []string{"[the message for you]"})
	}
	return strings.Join(append(parts, runs.Said(tx.View, e.Text)), "\n")
}

func (c *Chat) introduction(v *session.View, me people.ID) string {
	var agents []string
	for _, a := range c.agentsBut(v, me) {
		agents = append(agents, "@"+a.Slug)
	}
	intro := fmt.Sprintf("[group chat %s, titled %q | your reply is posted there, so do not send it with chat_post", c.ID, c.Title)
	if len(agents) > 0 {
		intro += " | mention another agent only if you need it to act: " + strings.Join(agents, ", ")
	}
	return intro + "]"
}

// missed returns the latest messages before a position that an agent has not
// been given, oldest first.
func (c *Chat) missed(tx *session.Tx, me *Member, position uint64) (said []string) {
	first := me.Told + 1
	if skipped := position - first; skipped > maxMissed {
		first = position - maxMissed
		said = append(said, fmt.Sprintf("[%d earlier entries are left out; chat_entries has them]", skipped-maxMissed))
	}
	for n := first; n < position; n++ {
		e, ok := entries.Get(tx, entryKey(c.ID, n))
		if !ok || e.Kind != Message && (e.Kind != Reply || e.Author == me.Account) {
			continue
		}
		if author, ok := people.Get(tx, e.Author); ok {
			said = append(said, runs.Said(tx.As(session.Identity{Me: author, Via: e.Via}).View, text.Cut(e.Text, maxMissedBytes)))
		}
	}
	return said
}
