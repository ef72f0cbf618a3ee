package runs

import (
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// LiveIn returns an agent's queued or running run in a thread, or "".
func LiveIn(r ledger.Reader, agent people.ID, t session.Thread) ID {
	if in, ok := inboxes.Get(r, threadKey(agent, t)); ok {
		return in.Live
	}
	return ""
}
