package chat

import (
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/session"
)

// maxOwnTitle bounds the title that a direct thread takes from its first message.
const maxOwnTitle = 80

var errNoPerson = fault.New(fault.Forbidden, "only a person has a direct thread with an agent")

// NewThread starts a direct thread between the acting person and an agent.
func NewThread(tx *session.Tx, agent session.Agent) (*Chat, error) {
	if !tx.IsHuman() {
		return nil, errNoPerson
	}
	c := newChat(tx, Direct, tx.Me.ID, agent.Account.ID)
	c.save(tx)
	recordCreated(tx, c)
	return c, nil
}

// LatestThread returns the acting person's most recently active direct thread
// with an agent, and starts one if they have none.
func LatestThread(tx *session.Tx, agent session.Agent) (*Chat, error) {
	if c, ok := table.First(list(tx.View, Direct, pairShelf(tx.MyID(), agent.Account.ID), "", "")); ok {
		return c, nil
	}
	return NewThread(tx, agent)
}

// OwnThread returns one of the acting person's direct threads with an agent.
func OwnThread(v *session.View, agent session.Agent, id ID) (*Chat, error) {
	c, ok := Get(v, id)
	if !ok || c.Agent() != agent.Account.ID || !TakesPart(v, c) {
		return nil, fault.New(fault.NotFound, "chat_id: you have no such thread with %s", agent.Slug)
	}
	return c, nil
}

func titleOf(message string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return text.Cut(oneLine(line), maxOwnTitle)
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
