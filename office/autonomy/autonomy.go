// Package autonomy decides which of an agent's calls need a person's approval,
// stores them, and has each approved one carried out once.
package autonomy

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/notifications"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

func modeOf(v *session.View) policy.Autonomy {
	if a, ok := v.Policy.Agent(v.Me.Handle); ok {
		return a.Autonomy
	}
	return policy.Supervised
}

// MayAsk reports whether the acting agent's calls can wait for approval.
func MayAsk(v *session.View) bool { return modeOf(v) != policy.Unrestricted }

// MustAsk reports whether a call of the acting agent needs approval.
func MustAsk(v *session.View, d *session.Declared) bool {
	switch mode := modeOf(v); {
	case len(d.Lacks) > 0:
		return true
	case mode == policy.Supervised:
		return d.Outside || !wokeIt(v, d.Replies)
	default:
		return d.Outside && mode == policy.Balanced
	}
}

// wokeIt reports whether a thread woke the acting agent. Outside any run, a
// notification is what wakes it.
func wokeIt(v *session.View, t session.Thread) bool {
	switch {
	case t == session.Thread{}:
		return false
	case v.Run != "":
		return t == v.Thread
	}
	return notifications.ToldOf(v, v.Me.ID, t)
}

// Call is a call that waits for approval: the payload of an [approvals.ToolCall].
type Call struct {
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
	// Outside, Pins and Lacks are as its handler declared them. Approval lends
	// the capabilities for this call alone.
	Outside bool               `json:"outside,omitzero"`
	Pins    []session.Pin      `json:"pins,omitempty"`
	Lacks   []perms.Permission `json:"lacks,omitempty"`
	// Upload describes the content, if the call came with a stream.
	Upload   *files.Summary `json:"upload,omitzero"`
	received *files.Upload
}

// CallOf returns the call that an approval holds.
func CallOf(a *approvals.Approval) (c Call, err error) {
	err = json.Unmarshal(a.Payload, &c)
	return c, err
}

// Recheck returns an error unless a call is still what was approved, given what
// its handler declares now.
func (c Call) Recheck(now *session.Declared) error {
	const advice = "Read the current state, and call again if the call is still wanted."
	for _, pin := range slices.Concat(c.Pins, now.Pins) {
		if slices.Contains(c.Pins, pin) != slices.Contains(now.Pins, pin) {
			return fault.New(fault.Conflict, "this changed while the call waited for approval: %s", pin.What).Advise(advice).Because("pin")
		}
	}
	if now.Outside && !c.Outside {
		return fault.New(fault.Conflict, "the call would now reach outside the office, which was not approved").Advise(advice).Because("pin")
	}
	return nil
}

// Ask files a call of the acting agent, or joins the same one if that is
// pending. title is the tool's. The request ends at expires, unless that is zero
// or far off.
func (s *Calls) Ask(tx *session.Tx, c Call, title string, expires time.Time) (*approvals.Approval, error) {
	payload, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	details, err := c.describe(tx.View)
	if err != nil {
		return nil, err
	}
	lifetime := approvals.DefaultLifetime
	if !expires.IsZero() {
		lifetime = min(lifetime, expires.Sub(tx.Now()))
	}
	a, err := s.queue.File(tx, approvals.Request{
		Kind: approvals.ToolCall, Agent: tx.Me.ID, Thread: tx.Thread, Title: c.title(title), Details: details, Payload: payload,
	}, lifetime)
	if err != nil || c.received == nil {
		return a, err
	}
	return a, approvals.Enclose(tx, a, c.received)
}
