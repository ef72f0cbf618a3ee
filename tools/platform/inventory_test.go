package platform_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/httpx/httpxtest"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/platform"
)

// promised names every tool of the endpoint under the scope that it takes, and
// whether it takes membership, an office-wide admin or an owner.
var promised = map[string]struct{ member, admin, owner string }{
	"workspace:read": {
		member: `get_workspace get_workspace_overview list_agents list_secrets list_role_templates list_memory read_memory
			get_runtime_health get_runtime_state list_tasks read_task read_task_text list_scheduled_jobs get_runtime_command_status
			get_workspace_coding_limits list_cloud_agent_connections get_cloud_agent_setup_guide`,
		admin: `get_workspace_settings list_agent_configs list_models get_agent_skills list_connected_tools list_agent_files
			list_custom_mcp_servers list_connected_github_for_coding
			get_onboarding_guide get_onboarding_status get_onboarding_draft get_onboarding_accounts get_onboarding_vercel_resources`,
	},
	"workspace:write": {
		member: `create_memory update_memory create_task update_task move_task comment_task`,
		admin: `create_agent provision_agent activate_memory set_memory_status set_workspace_model_routing
			set_workspace_runtime_resources set_workspace_cost_guardrail set_agent_autonomy write_agent_config set_agent_model set_agent_role set_agent_skills
			set_agent_tool_access create_scheduled_job update_scheduled_job delete_scheduled_job run_scheduled_job
			activate_scheduled_job write_agent_file list_management_grants update_management_grant repair_workspace_runtime
			set_workspace_coding_limits set_agent_cloud_coding`,
	},
	"workspace:read workspace:write": {
		admin: `save_onboarding_draft save_onboarding_brief verify_onboarding_account_resource start_onboarding_first_job`,
		owner: `prepare_onboarding cancel_onboarding_preparation`,
	},
	"secrets:write": {
		admin: `add_custom_mcp_server remove_custom_mcp_server set_model_provider_key set_workspace_secret
			connect_cloud_agent connect_cloud_coding_repo update_cloud_agent_connection`,
	},
}

// listed returns what tools/list shows a person's key with some scopes.
func listed(t *testing.T, o *officetest.Office, person string, scopes ...string) (names []string) {
	key := o.As(person).Must("token_create", officetest.Args{"kind": "platform", "name": strings.Join(scopes, " "), "scopes": scopes}).Text("token")
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(),
		&mcp.StreamableClientTransport{Endpoint: o.URL + "/mcp/platform", HTTPClient: &http.Client{Transport: httpxtest.Bearer(key)}}, nil)
	require.NoError(t, err)
	defer session.Close()
	for tool, err := range session.Tools(t.Context(), nil) {
		require.NoError(t, err)
		names = append(names, tool.Name)
	}
	return names
}

func TestEachToolIsListedForItsScopeAndRoleAlone(t *testing.T) {
	o := officetest.New(t, officetest.Options{Serve: true})
	const scopedAdmin = "head@example.com"
	o.WritePolicy(policy.AccessFile, officetest.DefaultFiles[policy.AccessFile]+"  - {email: "+scopedAdmin+", name: Head, roles: [{role: admin, department: engineering}]}\n")
	for key := range promised {
		scopes := strings.Fields(key)
		var member, admin, owner []string
		for scope, tools := range promised {
			if strings.Contains(key, scope) {
				member, admin, owner = append(member, strings.Fields(tools.member)...), append(admin, strings.Fields(tools.admin)...), append(owner, strings.Fields(tools.owner)...)
			}
		}
		assert.Empty(t, listed(t, o, officetest.Viewer, scopes...), key)
		for _, person := range []string{officetest.Member, officetest.EngineeringLead, officetest.Approver, scopedAdmin} {
			assert.ElementsMatch(t, member, listed(t, o, person, scopes...), "%s for %s", key, person)
		}
		assert.ElementsMatch(t, slices.Concat(member, admin), listed(t, o, officetest.Admin, scopes...), key)
		assert.ElementsMatch(t, slices.Concat(member, admin, owner), listed(t, o, officetest.Owner, scopes...), key)
	}
}

// An OAuth grant has two more, which the tests of package oauth hold.
func TestAnOwnersWidestKeyListsEveryToolAndNoOther(t *testing.T) {
	o := officetest.New(t, officetest.Options{Serve: true})
	var all []string
	for _, tools := range promised {
		all = append(all, strings.Fields(tools.member+" "+tools.admin+" "+tools.owner)...)
	}
	assert.Len(t, all, 73)
	assert.ElementsMatch(t, all, listed(t, o, officetest.Owner, "workspace:read", "workspace:write", "secrets:write"))
	for _, table := range []string{"agent", "human"} {
		for _, tool := range o.Gate.Tools(table) {
			assert.NotRegexp(t, "onboarding|first_job", tool.Name)
		}
	}
}

func TestWhatIsLeftOutOnPurposeStaysOut(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	var removing []string
	for _, tool := range o.Gate.Tools(platform.Name) {
		assert.NotRegexp(t, `(get|read|reveal)_.*(secret|key)|billing|impersonat|member|approv|oauth|bootstrap|(select|switch|active)_workspace`, tool.Name)
		assert.NotRegexp(t, `"(workspaceId|organizationId|userId|actorId|actor|as)":`, string(tool.InputSchema), "%s takes its caller from the key alone", tool.Name)
		assert.NotContains(t, string(tool.InputSchema), "unrestricted", tool.Name)
		if verb, _, _ := strings.Cut(tool.Name, "_"); slices.Contains([]string{"delete", "remove", "retire", "discard"}, verb) {
			removing = append(removing, tool.Name)
		}
	}
	assert.ElementsMatch(t, []string{"delete_scheduled_job", "remove_custom_mcp_server"}, removing)

	const planted = "planted-4d1e8c07"
	owner := o.As(officetest.Owner)
	owner.Must("set_workspace_secret", officetest.Args{"name": "CRM", "value": planted + "-secret"})
	owner.Must("set_model_provider_key", officetest.Args{"provider": "openai", "key": planted + "-key"})
	owner.Must("write_agent_file", officetest.Args{"agentId": "ada", "path": "skills/own.md", "content": planted + "-file"})
	reads := promised["workspace:read"]
	for tool := range strings.FieldsSeq(reads.member + " " + reads.admin) {
		if slices.Contains([]string{"read_memory", "read_task", "read_task_text", "get_runtime_command_status", "get_onboarding_vercel_resources"}, tool) {
			continue
		}
		result, err := owner.Call(tool, officetest.Args{"agentId": "ada"})
		if fault.Is(err, fault.Invalid) {
			result, err = owner.Call(tool, nil)
		}
		require.NoError(t, err, tool)
		assert.NotContains(t, string(result.JSON), planted, tool)
	}
}
