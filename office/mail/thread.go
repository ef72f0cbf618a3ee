package mail

import (
	"slices"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// thread is what a thread's messages have in common.
type thread struct {
	ID ThreadID `json:"id"`
	// Audience is who was given every one of them. A run's answer may draw on
	// any, so nobody else may read it from the run.
	Audience []people.ID `json:"audience"`
	// Messages counts those that are still kept.
	Messages int `json:"messages"`
}

var threads = table.New("mail.threads", func(t *thread) ThreadID { return t.ID })

func join(tx *session.Tx, m *Message) {
	given := m.accounts()
	t, ok := threads.Get(tx, m.Thread)
	if !ok {
		t = &thread{ID: m.Thread, Audience: given}
	}
	t.Audience = slices.DeleteFunc(t.Audience, func(id people.ID) bool { return !slices.Contains(given, id) })
	t.Messages++
	threads.Put(tx.Store, t)
}

func leave(tx *session.Tx, m *Message) {
	t, ok := threads.Get(tx, m.Thread)
	if !ok || t.Messages == 1 {
		threads.Delete(tx.Store, m.Thread)
		return
	}
	t.Messages--
	threads.Put(tx.Store, t)
}

// Includes implements [runs.Channel].
func (channel) Includes(v *session.View, id string) bool {
	t, ok := threads.Get(v, ThreadID(id))
	return ok && slices.Contains(t.Audience, v.MyID())
}
