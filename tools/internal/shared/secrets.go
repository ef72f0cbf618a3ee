package shared

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/keyring"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/staff"
	"github.com/officed/officed/tools/kit"
)

// NamedAgent returns the agent with an id or a slug, for a tool whose target is
// the whole office. It refuses a draft.
func NamedAgent(v *kit.View, name string) (session.Agent, error) {
	e, err := staff.Find(v, name)
	if err != nil {
		return session.Agent{}, err
	}
	a, hired := v.AgentByID(e.ID)
	if !hired {
		return a, fault.New(fault.Conflict, "%s is still a draft", e.Slug).Advise("Hire it with provision_agent first.")
	}
	return a, nil
}

// SecretOwner returns the agent with an id or a slug, or with none the workspace.
func SecretOwner(v *kit.View, agent string) (people.ID, error) {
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
