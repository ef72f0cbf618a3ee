package web_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/forgetest"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/runs"
)

// endless is a runtime whose runs last until they are stopped.
type endless struct{}

func (endless) Run(ctx context.Context, _ *runs.Job) (string, error) {
	<-ctx.Done()
	return "", ctx.Err()
}

func TestCloudCodingIsSetUpAndStoppedOnThePages(t *testing.T) {
	const setup, token = "/coding/connections", "sk-made-up-trigger-token"
	hub := forgetest.New(t)
	hub.Create("acme/api", forgetest.Private, map[string]string{"a": "a"})
	hub.Install("acme", "acme/api")
	o := officetest.New(t, officetest.Options{Config: officed.Config{Runners: map[string]runs.Runner{"claude-code": endless{}}}})
	api, owner := o.As(officetest.Owner), visitAs(t, o, officetest.Owner)
	assert.Contains(t, owner.reads("/coding/github"), "not a GitHub App")
	assert.Equal(t, http.StatusForbidden, visitAs(t, o, officetest.Admin).get("/coding/github").Code)
	o.WritePolicy("office.yaml", "name: Acme\n"+hub.Settings("")+"  app_id: 4242\n")
	api.Must("forge_key_set", officetest.Args{"key": forgetest.AppKey()})

	assert.Contains(t, owner.reads(owner.does("/coding/github", "/coding/github/bind")), "acme is bound")
	binding := api.Must("connections_list", nil).Text("items.0.id")
	owner.does("/connections", "/connections/accounts/"+binding+"/access", "agentId", "ext")
	assert.Contains(t, owner.reads(owner.does(setup, setup+"/repo", "repo", "acme/api")), "Private repository")
	assert.NotContains(t, owner.reads(owner.does(setup, setup+"/routine", "triggerId", "trig_1", "triggerToken", token)), token)
	assert.Contains(t, owner.reads(owner.does(setup, "/coding/limits", "turnsPerDay", "7")), "0 of 7 in 24 hours")
	settings := "/agents/" + o.As("ext").Must("account_status", nil).Text("accountId") + "/settings"
	owner.does(settings, settings+"/coding")

	id := o.As("ext").Must("coding_start", officetest.Args{"task": "x", "repo": "acme/api"}).Text("sessionId")
	assert.Contains(t, owner.reads(owner.does("/coding", "/coding/sessions/"+id+"/cancel")), "Cancelled by human:"+officetest.Owner)
	routine := api.Must("list_cloud_agent_connections", nil).Text("items.0.id")
	assert.Contains(t, owner.reads(owner.does(setup, setup+"/"+routine+"/revoke")), "revoked by "+officetest.Owner)
	assert.Contains(t, owner.reads(owner.does(setup, "/coding/limits", "turnsPerDay", "0")), "coding is off")
}
