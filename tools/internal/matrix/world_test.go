// These tests call every tool as every role at every scope. They take the
// tools from the gate, so a new one joins by being declared, and fails until
// the world below has a record of the kind that it acts on.
package matrix_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/office/alerts"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

type args = officetest.Args

// The far side of the office is named with secretName, and all that is written
// there holds secretText.
const (
	secretName = "zzname"
	secretText = "zztext"
)

// scope is where a person holds their role.
type scope string

const (
	officeWide   scope = "office"
	onDepartment scope = "department"
	onAgent      scope = "agent"
)

var (
	roles  = []string{policy.Viewer, policy.Member, policy.Lead, policy.Approver, policy.Admin, policy.Owner, policy.Auditor}
	scopes = []scope{officeWide, onDepartment, onAgent}
)

// person holds one role at one scope: the whole office, or the near side.
type person struct {
	role  string
	scope scope
}

func (p person) email() string { return p.role + "-" + string(p.scope) + "@example.com" }

func everyone() (all []person) {
	for _, role := range roles {
		for _, s := range scopes {
			all = append(all, person{role, s})
		}
	}
	return all
}

// side is a department with one agent, and the ids of that agent's records by
// the kind of target that they are.
type side struct {
	slug, department string
	ids              map[string]string
}

// world is an office with two sides. Nothing has the names of nowhere.
type world struct {
	*officetest.Office
	near, far, nowhere side
}

func newWorld(t *testing.T) *world { return newWorldWith(t, officed.Config{}) }

func newWorldWith(t *testing.T, config officed.Config) *world {
	access := "humans:\n  - {email: owner@example.com, name: Owner, roles: [owner]}\n  - {email: member@example.com, name: Member, roles: [member]}\n"
	for _, p := range everyone() {
		where := map[scope]string{onDepartment: ", department: engineering", onAgent: ", agent: ada"}[p.scope]
		access += fmt.Sprintf("  - {email: %s, name: Someone, roles: [{role: %s%s}]}\n", p.email(), p.role, where)
	}
	w := &world{Office: officetest.New(t, officetest.Options{Config: config, Files: map[string]string{
		"access.yaml": access, "office.yaml": "name: Matrix\ndefaults: {runtime: demo}\n",
		"agents/bo.yaml": "", "agents/ext.yaml": "", "agents/far.yaml": "",
		"agents/" + secretName + ".yaml": officetest.Agent(secretName, secretName+"s", policy.RuntimeDemo),
		"agents/able.yaml":               officetest.Agent("Able", "outside", policy.RuntimeExternal) + "autonomy: unrestricted\n",
		"agents/bare.yaml":               "name: Bare\nrole: bare\ndepartment: outside\nruntime: external\nautonomy: unrestricted\n",
		"roles/bare.yaml":                "name: Bare\ncharter: Does nothing.\n",
	}})}
	w.near = w.work(t, "ada", "engineering", "plain")
	w.far = w.work(t, secretName, secretName+"s", secretText)
	w.nowhere = side{"nobody", "nothing", map[string]string{}}
	for kind := range w.far.ids {
		w.nowhere.ids[kind] = "00000000-0000-7000-8000-000000000000"
	}
	w.nowhere.ids["agent"], w.nowhere.ids["department"] = w.nowhere.slug, w.nowhere.department
	return w
}

// work gives an agent one record of each kind.
func (w *world) work(t *testing.T, slug, department, text string) side {
	owner, agent := w.As(officetest.Owner), w.As(slug)
	chat := owner.Must("agent_chat", args{"slug": slug, "message": "deploy " + text, "new_thread": true})
	w.Wait(chat.Text("run_id"))
	window := owner.Must("approvals_list", args{"agent": slug}).Text("approvals.0.id")
	w.Wait(owner.Must("approval_decide", args{"id": window, "approve": true, "note": text}).Text("run_id"))
	mail := owner.Must("mail_send", args{"to": slug, "subject": text, "body": text})
	w.Wait(mail.Text("run_id"))
	require.NoError(t, w.Office.Office.Store.Update(t.Context(), "test", func(tx *session.Tx) error {
		a, _ := tx.Agent(slug)
		alerts.Raise(tx, alerts.Alert{Kind: alerts.Breaker, Agent: a.Account.ID, Text: slug})
		return nil
	}))
	return side{slug, department, map[string]string{
		"agent": slug, "department": department, "person": officetest.Member,
		"account": agent.Must("account_status", nil).Text("accountId"),
		"run":     chat.Text("run_id"), "chat": chat.Text("chat_id"), "window": window,
		"thread": mail.Text("thread_id"), "mail": agent.Must("mail_list", nil).Text("items.0.messageId"),
		"alert":      owner.Must("alerts_list", nil).Text("items.0.id"),
		"approval":   agent.Must("approval_request", args{"title": text}).Text("approvalId"),
		"file":       agent.Must("files_text", args{"target": args{"name": text + ".txt"}, "text": text}).Text("fileId"),
		"memory":     agent.Must("memory_write", args{"title": text, "content": text}).Text("memoryId"),
		"task":       owner.Must("create_task", args{"title": text, "agentId": slug, "status": "in_review"}).Text("taskId"),
		"proposal":   owner.Must("hire_propose", args{"role": "engineer", "name": slug + " " + text, "department": department}).Text("id"),
		"invitation": owner.Must("invitations_create", args{"role": "engineer", "name": text + " " + slug, "department": department}).Text("id"),
	}}
}

// unstaged lists the kinds of target that are their holder's alone, and that
// the world has none of. Such tools are called with an id that names nothing.
var unstaged = map[string]bool{"offer": true, "notification": true, "coding_session": true}

// arguments returns valid arguments that aim a tool at a side.
func (s side) arguments(t *testing.T, tool tools.Info) args {
	target, known := s.ids[tool.TargetKind]
	require.True(t, known || tool.TargetKind == "" || unstaged[tool.TargetKind], "give each side of the world a %s", tool.TargetKind)
	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal(tool.InputSchema, &schema))
	named := args{
		"slug": s.slug, "agent": s.slug, "to": s.slug, "members": s.slug, "department": s.department,
		"email": officetest.Member, "role": "engineer", "roles": args{"role": policy.Viewer},
	}
	if known {
		named["id"] = target
	}
	for kind, id := range s.ids {
		named[kind+"Id"], named[kind+"_id"] = id, id
	}
	named["messageId"], named["target"] = s.ids["mail"], args{"fileId": s.ids["file"], "expectedVersion": 1}
	in := args{}
	for _, field := range schema.Required {
		in[field] = example(schema.Properties[field], named[field])
	}
	// A tool may name its target by a field that is optional.
	for _, field := range []string{"id", tool.TargetKind, tool.TargetKind + "Id"} {
		if _, has := schema.Properties[field]; has && named[field] != nil {
			in[field] = named[field]
		}
	}
	return in
}

// example returns a value that fits a schema: the given one, if there is one.
func example(schema *jsonschema.Schema, given any) any {
	switch {
	case schema.Type == "array":
		return []any{example(schema.Items, given)}
	case given != nil && schema.Type != "boolean":
		return given
	case len(schema.Enum) > 0:
		return schema.Enum[0]
	case schema.Type == "object":
		fields := args{}
		for _, field := range schema.Required {
			fields[field] = example(schema.Properties[field], nil)
		}
		return fields
	case schema.Type == "string" && schema.MinLength != nil:
		return strings.Repeat("x", max(*schema.MinLength, 1))
	}
	return map[string]any{"string": "x", "boolean": true, "integer": 1, "number": 1}[schema.Type]
}
