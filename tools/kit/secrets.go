package kit

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/keyring"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// NamedAgent returns the agent with an id or a slug, for a tool whose target is
// the whole office.
func NamedAgent(v *View, name string) (session.Agent, error) {
	a, ok := v.Agent(name)
	if !ok {
		return a, fault.New(fault.NotFound, "there is no such agent")
	}
	return a, nil
}

// SecretOwner returns the agent with an id or a slug, or with none the workspace.
func SecretOwner(v *View, agent string) (people.ID, error) {
	if agent == "" {
		return keyring.Workspace, nil
	}
	a, err := NamedAgent(v, agent)
	if err != nil {
		return "", err
	}
	return a.Account.ID, nil
}

// Redact returns the Redact of a table whose callers must not see the office's secrets.
func Redact(o *office.Office) func(jsontext.Value) (jsontext.Value, bool) {
	return func(value jsontext.Value) (jsontext.Value, bool) { return o.Store.Redactor.JSON(value) }
}
