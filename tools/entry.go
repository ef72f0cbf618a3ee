package tools

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/ledger"
)

const (
	// actionStarted is the intent to act outside the store. The call's own
	// entry, with the same request id, is its outcome.
	actionStarted = "call.started"
	// actionRefused counts one credential's requests that were turned away.
	actionRefused = "call.refused"

	maxTargetBytes = 256
)

// callData is the data of a call's entry.
type callData struct {
	OK *bool `json:"ok,omitzero"`
	// Call is, in an intent, the action that the outcome will have.
	Call       string         `json:"call,omitzero"`
	RequestID  string         `json:"request_id"`
	Credential string         `json:"credential,omitzero"`
	Run        string         `json:"run,omitzero"`
	For        string         `json:"for,omitzero"`
	OSUser     string         `json:"os_user,omitzero"`
	Code       Code           `json:"code,omitzero"`
	Reason     string         `json:"reason,omitzero"`
	Outcome    fault.Outcome  `json:"outcome,omitzero"`
	Approval   string         `json:"approval,omitzero"`
	Replayed   bool           `json:"replayed,omitzero"`
	Args       jsontext.Value `json:"args,omitzero"`
	Notes      map[string]any `json:"notes,omitzero"`
}

var yes, no = true, false

func (c *call) action() string { return string(c.Via) + "." + c.Table + "." + c.Tool }

// entry returns the one entry of a call that ended with f, which may be nil.
func (c *call) entry(f *Error) ledger.Event {
	data := c.data()
	data.OK, data.Replayed = &yes, c.replayed
	if f != nil {
		data.OK, data.Code, data.Reason, data.Approval = &no, f.Code, f.Reason, f.ApprovalID
		if f.Outcome == fault.Uncertain {
			data.Outcome = f.Outcome
		}
		if !c.accepted && f.Code != ApprovalRequired {
			data.Args = nil
		}
	}
	return c.event(c.action(), data)
}

// intent returns the entry that precedes an effect.
func (c *call) intent() ledger.Event {
	data := c.data()
	data.Call = c.action()
	return c.event(actionStarted, data)
}

func (c *call) data() *callData {
	return &callData{
		RequestID: c.ID, Credential: c.Caller.Credential, Run: c.Caller.Run, For: c.Caller.For, OSUser: c.Caller.OSUser,
		Args: c.allowListed, Notes: c.notes,
	}
}

func (c *call) event(action string, data *callData) ledger.Event {
	raw, err := json.Marshal(data, resultOptions)
	if err != nil { // only a note can fail to encode, and it must not cost the call its entry
		c.door.logger.Error("a call's notes cannot be recorded", "request", c.ID, "error", err)
		data.Notes = nil
		raw, _ = json.Marshal(data, resultOptions)
	}
	return ledger.Event{Actor: c.Caller.Actor, Action: action, Target: cmp.Or(c.target.recordedID(), c.door.config.target), Data: jsontext.Value(raw)}
}

func (t Target) recordedID() string {
	if t.Absent {
		return ""
	}
	return strings.ToValidUTF8(t.ID[:min(len(t.ID), maxTargetBytes)], "")
}
