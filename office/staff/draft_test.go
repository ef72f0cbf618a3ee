package staff_test

import (
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
)

const (
	haiku = "anthropic/claude-haiku-4-5"
	mini  = "openai/gpt-5-mini"
)

var twoPerson = map[string]string{"office.yaml": "name: Test office\ntwo_person: true\n"}

func TestADraftIsConfiguredAndThenProvisionedUnderTheSameID(t *testing.T) {
	o := open(t, nil)
	assert.Contains(t, o.As(officetest.Member).Must("list_role_templates", nil).Each("items", "roleId"), "support")
	draft := o.admin.Must("create_agent", args{"roleId": "assistant", "name": "Zoë", "budgetUsdPerDay": 1.5})
	id := draft.Text("agentId")
	assert.Equal(t, "draft", draft.Text("status"))
	o.admin.Refused(fault.NotFound, "agent_chat", args{"slug": "zoe", "message": "Hello"})
	assert.Contains(t, o.admin.Refused(fault.NotFound, "create_task", args{"title": "Soon", "agentId": id}).Recovery, "draft")
	assert.Contains(t, o.admin.Refused(fault.Conflict, "create_scheduled_job", args{"agentId": id, "prompt": "Go", "cron": "@daily"}).Message, "zoe is still a draft")
	o.admin.Must("set_agent_role", args{"agentId": id, "roleId": "support"})
	o.admin.Must("set_agent_model", args{"agentId": "Zoe", "model": mini})
	o.admin.Must("set_agent_autonomy", args{"agentId": id, "mode": "supervised"})
	o.admin.Must("write_agent_config", args{"agentId": id, "kind": "voice", "content": "Be warm."})
	o.admin.Must("create_memory", args{"agentId": id, "title": "Start", "content": "You began today.", "activate": true})
	o.writeFile(id, "skills/refunds.md", "Refund kindly.")
	assert.Empty(t, o.Entries("policy.proposed"))

	for range 2 {
		hired := o.admin.Must("provision_agent", args{"agentId": id})
		assert.Equal(t, []any{id, "hired", true}, []any{hired.At("agentId"), hired.At("status"), hired.At("applied")})
	}
	assert.Len(t, o.Entries("policy.merged"), 1)
	desk := o.admin.Must("agent_get", args{"slug": "zoe"})
	assert.Equal(t, []any{"supervised", 1.5, officetest.Admin}, []any{desk.At("autonomy"), desk.At("budget_usd_per_day"), desk.At("manager")})
	asked := o.ask("zoe")
	assert.Equal(t, "gpt-5-mini", asked.Model)
	assert.Regexp(t, "(?s)You answer customers.*Be warm.*Refund kindly.*You began today", asked.System)
	assert.Equal(t, []any{"ada", "bo", "ext", "far", "zoe"}, o.admin.Must("list_agents", nil).Each("items", "slug"))
	o.admin.Refused(fault.Conflict, "agent_draft_discard", args{"agent": id})
}

func TestABadDraftIsRefused(t *testing.T) {
	o := open(t, nil)
	for field, value := range (args{"roleId": "juggler", "model": "anthropic/none", "autonomy": "unrestricted", "runtime": "abacus", "department": "/", "slug": "A B"}) {
		in := args{"roleId": "assistant", "name": "Zoe"}
		in[field] = value
		o.admin.Refused(fault.Invalid, "create_agent", in)
	}
	o.admin.Refused(fault.Conflict, "create_agent", args{"roleId": "assistant", "name": "Ada"})
	o.admin.Must("create_agent", args{"roleId": "assistant", "name": "Zoe"})
	o.admin.Refused(fault.Conflict, "create_agent", args{"roleId": "assistant", "name": "Zoe"})
	o.admin.Refused(fault.Invalid, "set_agent_role", args{"agentId": "zoe", "roleId": "juggler"})
	o.admin.Must("agent_draft_discard", args{"agent": "zoe"})
	o.admin.Refused(fault.NotFound, "provision_agent", args{"agentId": "zoe"})
}

func TestWhoeverElseHiresADraftsSlugInheritsNothing(t *testing.T) {
	o := open(t, twoPerson)
	id := o.admin.Must("create_agent", args{"roleId": "assistant", "name": "Zoe"}).Text("agentId")
	o.writeFile(id, "skills/secret.md", "For the draft alone.")
	waiting := o.admin.Must("provision_agent", args{"agentId": id})
	o.admin.Must("proposal_close", args{"id": waiting.Text("proposal.proposalId")})

	o.WritePolicy("agents/zoe.yaml", officetest.Agent("Zoe", "sales", "model"))
	assert.NotContains(t, o.ask("zoe").System, "draft alone")
	o.admin.Refused(fault.Conflict, "provision_agent", args{"agentId": id})
	waiting = o.admin.Must("provision_agent", args{"agentId": id, "slug": "zoe2"})
	o.As(officetest.Owner).Must("proposal_merge", args{"id": waiting.Text("proposalId")})
	assert.Contains(t, o.ask("zoe2").System, "draft alone")
}

func TestWithTwoPeopleAChangeComesBackAsAnOpenProposal(t *testing.T) {
	o := open(t, twoPerson)
	o.admin.Must("create_agent", args{"roleId": "assistant", "name": "Zoe"})
	for range 2 {
		waiting := o.admin.Must("provision_agent", args{"agentId": "zoe"})
		assert.Equal(t, []any{"provisioning", false, "open"}, []any{waiting.At("status"), waiting.At("applied"), waiting.At("proposal.status")})
	}
	assert.Len(t, o.Entries("policy.proposed"), 1)
	o.admin.Refused(fault.Conflict, "set_agent_autonomy", args{"agentId": "zoe", "mode": "autonomous"})
	o.admin.Refused(fault.Conflict, "agent_draft_discard", args{"agent": "zoe"})

	change := o.admin.Must("set_agent_model", args{"agentId": "ada", "model": mini})
	assert.Equal(t, false, change.At("applied"))
	assert.NotEqual(t, "gpt-5-mini", o.ask("ada").Model)
	o.As(officetest.Approver).Must("proposal_merge", args{"id": change.Text("proposal.proposalId")})
	assert.Equal(t, "gpt-5-mini", o.ask("ada").Model)
}

func TestAMemberListsOnlyTheEmployeesInTheirScope(t *testing.T) {
	o := open(t, nil)
	o.admin.Must("create_agent", args{"roleId": "assistant", "name": "Zed", "department": "Engineering"})
	o.admin.Must("create_agent", args{"roleId": "assistant", "name": "Sal", "department": "sales"})
	lead := o.As(officetest.EngineeringLead)
	var slugs []any
	for in := (args{"limit": 1, "cursor": ""}); in["cursor"] != nil; {
		page := lead.Must("list_agents", in)
		slugs, in["cursor"] = append(slugs, page.Each("items", "slug")...), page.At("nextCursor")
	}
	assert.Equal(t, []any{"zed", "ada", "ext"}, slugs)
	for _, hidden := range []string{"sal", "bo", "nobody"} {
		assert.Empty(t, lead.Must("list_agents", args{"agentId": hidden}).At("items"))
	}
}

func TestRoleAndAutonomyChangeWhatAnAgentMayDo(t *testing.T) {
	write := modeltest.Calling("memory_write", `{"title":"T","content":"C"}`)
	o := open(t, map[string]string{"roles/bare.yaml": "charter: Keep still.\n"}, write, modeltest.Reply{Text: "Done."}, write)
	assert.Contains(t, o.ask("ada").Last().Text, `"status":"draft"`)
	for range 2 {
		require.Equal(t, true, o.admin.Must("set_agent_autonomy", args{"agentId": "ada", "mode": "supervised"}).At("applied"))
	}
	assert.Contains(t, o.ask("ada").Last().Text, "approval_required")
	o.As(officetest.Owner).Refused(fault.Invalid, "set_agent_autonomy", args{"agentId": "ada", "mode": "unrestricted"})

	assert.Equal(t, "bare", o.admin.Must("set_agent_role", args{"agentId": "ada", "roleId": "bare"}).Text("roleId"))
	assert.Contains(t, o.ask("ada").System, "Keep still.")
	assert.NotContains(t, o.As("ada").Must("account_status", nil).At("capabilities"), "mail.send")
	assert.Len(t, o.Entries("policy.merged"), 2)
}

func TestRoutingServesTheAgentsWhoseFilesNameNoModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := modeltest.New(t, func(r *modeltest.Request) modeltest.Reply {
			if r.Model == "claude-haiku-4-5" {
				return modeltest.Reply{Status: http.StatusServiceUnavailable, Header: http.Header{"Retry-After": {"0"}}}
			}
			return modeltest.Reply{Text: "Done."}
		})
		o := server.Office(officetest.Options{})
		admin := o.As(officetest.Admin)
		admin.Must("set_workspace_model_routing", args{"primary": "OpenAI/gpt-5-nano"})
		assert.Equal(t, "gpt-5-nano", server.Ask(t, o, "ada").Model)
		admin.Must("set_workspace_model_routing", args{"primary": haiku, "fallback": mini})
		assert.Equal(t, "gpt-5-mini", server.Ask(t, o, "ada").Model)
		assert.Equal(t, "claude-haiku-4-5", server.Requests()[1].Model)

		admin.Must("set_agent_model", args{"agentId": "ada", "model": haiku})
		run := o.Wait(admin.Must("agent_chat", args{"slug": "ada", "message": "Hello"}).Text("run_id"))
		assert.Equal(t, "failed", run.Text("status"), "an agent with its own model is never sent to another provider")
	})
}

func TestOnlyAModelThatCanRunIsChosen(t *testing.T) {
	o := open(t, nil)
	for _, in := range []args{
		{"primary": "anthropic/none"}, {"primary": "claude-haiku-4-5"}, {"primary": haiku, "fallback": "none/none"},
		{"primary": haiku, "fallback": "anthropic/claude-opus-5"}, {"primary": "", "fallback": mini},
	} {
		o.admin.Refused(fault.Invalid, "set_workspace_model_routing", in)
	}
	o.admin.Must("set_workspace_model_routing", args{"primary": haiku, "fallback": mini})
	o.admin.Must("model_key_remove", args{"provider": "openai"})
	models := o.admin.Must("list_models", nil)
	assert.NotContains(t, models.Each("items", "model"), mini)
	assert.Equal(t, []any{"openai"}, models.At("providersWithoutKey"))
	o.admin.Refused(fault.Invalid, "set_agent_model", args{"agentId": "ada", "model": mini})
	assert.Contains(t, o.admin.Must("get_workspace_settings", nil).Text("modelRouting.problems.0"), "fallback: no key")
	assert.Equal(t, "claude-haiku-4-5", o.ask("ada").Model, "a fallback that lost its key stops nobody")

	stored := o.admin.Must("set_model_provider_key", args{"provider": "openai", "key": "planted-key\n"})
	o.admin.Must("set_agent_model", args{"agentId": "ada", "model": mini})
	assert.Equal(t, "Bearer planted-key", o.ask("ada").Header.Get("Authorization"))
	assert.NotContains(t, string(stored.JSON)+string(o.admin.Must("get_workspace_settings", nil).JSON), "planted")

	o.admin.Must("set_agent_model", args{"agentId": "ada", "model": ""})
	assert.Equal(t, "claude-haiku-4-5", o.ask("ada").Model)
	builtIn := o.admin.Must("set_workspace_model_routing", args{"primary": ""}).Text("inUse")
	assert.NotEqual(t, haiku, builtIn)
	assert.Equal(t, builtIn, "anthropic/"+o.ask("ada").Model)
}
