package approvals

import (
	"fmt"
	"iter"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/internal/timers"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

const windowTimer timers.Kind = "window.expiry"

// Window lends an agent one capability in one thread. It has the id of the
// approval that opened it, and is stored only while it is open.
type Window struct {
	ID         ID               `json:"id"`
	Agent      people.ID        `json:"agent"`
	Thread     session.Thread   `json:"thread"`
	Capability perms.Permission `json:"capability"`
	Until      time.Time        `json:"until"`
}

var (
	windows        = table.New("windows", func(w *Window) ID { return w.ID })
	windowsByAgent = windows.Index("agent", func(w *Window) []string { return session.OwnerKeys(session.Everyone, w.Agent) })
)

// GetWindow returns an open window.
func GetWindow(r ledger.Reader, id ID) (*Window, bool) { return windows.Get(r, id) }

// Windows yields the open windows of some agents, newest first.
func Windows(r ledger.Reader, agents []people.ID, after string) iter.Seq2[string, *Window] {
	return windowsByAgent.Scan(r, table.Under(session.OwnerKeys(agents...)...).Backward().From(after))
}

// Lent reports whether a window gives an agent a capability in a thread now.
func Lent(r ledger.Reader, agent people.ID, thread session.Thread, capability perms.Permission) bool {
	for _, w := range Windows(r, []people.ID{agent}, "") {
		if w.Thread == thread && w.Capability == capability && r.Now().Before(w.Until) {
			return true
		}
	}
	return false
}

func openWindow(tx *session.Tx, a *Approval) (string, bool, error) {
	w := &Window{a.ID, a.Agent, a.Thread, a.Capability, tx.Now().Add(time.Duration(a.Minutes) * time.Minute)}
	windows.Put(tx.Store, w)
	timers.Set(tx, windowTimer, string(w.ID), w.Until)
	w.record(tx, "capability.window.opened")
	return fmt.Sprintf("You hold %s in this thread until %s.", w.Capability, w.Until.Format(time.RFC3339)), false, nil
}

// CloseWindow takes a lent capability back.
func CloseWindow(tx *session.Tx, w *Window) {
	windows.Delete(tx.Store, w.ID)
	timers.Clear(tx, windowTimer, string(w.ID))
	w.record(tx, "capability.window.closed")
}

func expireWindow(tx *session.Tx, id string) error {
	if w, ok := GetWindow(tx, ID(id)); ok {
		CloseWindow(tx, w)
	}
	return nil
}

func (w *Window) record(tx *session.Tx, action string) {
	tx.Store.Notify(Topic)
	tx.Record(action, "agent:"+people.Handle(tx, w.Agent), struct {
		Approval   ID               `json:"approval"`
		Capability perms.Permission `json:"capability"`
		Until      time.Time        `json:"until"`
	}{w.ID, w.Capability, w.Until})
}
