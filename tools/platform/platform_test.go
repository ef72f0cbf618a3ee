package platform_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/platform"
)

func TestAKeyListsAndCallsOnlyTheToolsOfItsScopes(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	for _, scope := range []string{"workspace:read", "workspace:write", "secrets:write"} {
		key := o.As(officetest.Owner).Must("token_create", officetest.Args{"kind": "platform", "name": scope, "scopes": []string{scope}}).Text("token")
		caller, err := admission.Authority{Office: o.Office}.Authenticate(t.Context(), platform.Name, key)
		require.NoError(t, err)
		listed, err := o.Gate.List(t.Context(), caller, tools.ViaMCP, platform.Name)
		require.NoError(t, err)
		for _, tool := range listed {
			assert.Equal(t, scope, tool.Scope, tool.Name)
		}
		for _, tool := range o.Gate.Tools(platform.Name) {
			require.NotEmpty(t, tool.Scope, tool.Name)
			if tool.Scope != scope {
				_, err := o.Gate.Call(t.Context(), caller, tools.ViaMCP, platform.Name, tool.Name, nil)
				assert.True(t, fault.Is(err, fault.Forbidden), "%s with %s: %v", tool.Name, scope, err)
			}
		}
	}
}

func TestTheWorkspaceTakesMembershipOnSomeScope(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	assert.Equal(t, "Test office", o.As(officetest.EngineeringLead).Must("get_workspace", nil).Text("name"))
	o.As(officetest.Viewer).Refused(fault.Forbidden, "get_workspace", nil)
}

func TestThePlainNamesOfArgumentsAreTaken(t *testing.T) {
	type args = officetest.Args
	owner := officetest.New(t, officetest.Options{}).As(officetest.Owner)
	task := owner.Must("create_task", args{"title": "Ship", "assignee": "ext", "acceptanceCriteria": "It ships"}).Text("taskId")
	owner.Must("comment_task", args{"id": task, "text": "Soon"})
	read := owner.Must("read_task", args{"id": task})
	assert.Equal(t, []string{"ext", `["It ships"]`, "Soon"}, []string{read.Text("slug"), read.Text("acceptanceCriteria.text"), read.Text("comments.items.0.body.text")})
	assert.Equal(t, task, owner.Must("list_tasks", args{"assigneeId": "ext", "query": "ship"}).Text("items.0.taskId"))

	assert.Equal(t, "engineer", owner.Must("create_agent", args{"name": "Cy", "templateId": "engineer", "runtime": "demo"}).Text("roleId"))
	assert.Equal(t, "supervised", owner.Must("set_agent_autonomy", args{"agentId": "cy", "autonomy": "supervised"}).Text("autonomy"))
	assert.Equal(t, "Be brief.", owner.Must("write_agent_config", args{"agentId": "cy", "kind": "voice", "body": "Be brief."}).Text("content"))
	job := owner.Must("create_scheduled_job", args{"agentId": "ada", "prompt": "Report.", "schedule": "@daily", "status": "draft"}).Text("jobId")
	assert.Equal(t, "@weekly", owner.Must("update_scheduled_job", args{"id": job, "cronExpression": "@weekly"}).Text("cron"))
	assert.Equal(t, "openai", owner.Must("set_model_provider_key", args{"provider": "openai", "apiKey": "sk-0123456789abcdef"}).Text("provider"))
	owner.Refused(fault.Invalid, "update_task", args{"id": task, "agentId": "ada", "assignee": "bo"})
}
