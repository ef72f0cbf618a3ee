package chat

import (
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/runs"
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

// OwnThread returns one of the acting person's direct threads with an agent.
// With no id that is the most recently active, or a new one if they have none.
func OwnThread(tx *session.Tx, agent session.Agent, id ID) (*Chat, error) {
	if id == "" {
		if c, ok := table.First(list(tx.View, Direct, pairShelf(tx.MyID(), agent.Account.ID), "", "")); ok {
			return c, nil
		}
		return NewThread(tx, agent)
	}
	c, ok := Get(tx, id)
	if !ok || c.Agent() != agent.Account.ID || !TakesPart(tx.View, c) {
		return nil, fault.New(fault.NotFound, "chat_id: you have no such thread with %s", agent.Slug)
	}
	return c, nil
}

// WorkThread returns the thread in which an agent works for the acting person:
// that of [OwnThread], or none for an external agent, whose calls have none.
func WorkThread(tx *session.Tx, agent session.Agent, id ID) (session.Thread, error) {
	if runs.External(agent) {
		return session.Thread{}, nil
	}
	c, err := OwnThread(tx, agent, id)
	if err != nil {
		return session.Thread{}, err
	}
	return c.Thread(), nil
}

func titleOf(message string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return text.Cut(text.OneLine(line), maxOwnTitle)
}
