package approvals

import (
	"iter"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

var byThread = approvals.Index("thread", func(a *Approval) []string { return threadKeys(a.Thread, session.Everyone, a.Agent) })

func threadKeys(t session.Thread, agents ...people.ID) (keys []string) {
	if t == (session.Thread{}) {
		return nil
	}
	for _, agent := range agents {
		keys = append(keys, table.Key(t.Kind, t.ID, string(agent)))
	}
	return keys
}

// InThread yields what some agents, or [session.Everyone], asked for in a
// thread, newest first.
func InThread(r ledger.Reader, t session.Thread, agents []people.ID, after string) iter.Seq2[string, *Approval] {
	return byThread.Scan(r, table.Under(threadKeys(t, agents...)...).Backward().From(after))
}
