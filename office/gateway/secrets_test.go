package gateway_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/officetest"
)

func TestAKeyCannotHaveAnothersSecretSentToAServer(t *testing.T) {
	o, _ := connected(t)
	owner, u := o.As(officetest.Owner), newUpstream(t)
	thief := args{"name": "thief", "url": u.URL, "headers": args{"X-Key": "${secret:crm_token}"}}
	owner.Refused(fault.Forbidden, "add_custom_mcp_server", thief)
	owner.Must("set_workspace_secret", args{"name": "CRM_TOKEN", "value": "one-agent-only", "agentId": "ext"})
	owner.Refused(fault.Forbidden, "add_custom_mcp_server", thief)
	assert.Zero(t, u.requests.Load())

	owner.Must("mcp_server_refresh", args{"id": "crm"})
	require.NoError(t, o.Call(t.Context(), officetest.Owner, "platform", "add_custom_mcp_server", thief, nil))
}

func TestASecretThatAnotherStoresLaterIsNotSentToAKeysServer(t *testing.T) {
	o, u := connected(t)
	o.As("ext").Must("crm__echo", nil)
	before := u.requests.Load()
	o.As(officetest.Owner).Must("set_workspace_secret", args{"name": "CRM_TOKEN", "value": "the-owners-own", "agentId": "ext"})
	assert.Contains(t, o.As("ext").Refused(fault.Forbidden, "crm__echo", nil).Recovery, "Connections page")
	o.As(officetest.Owner).Must("set_workspace_secret", args{"name": "CRM_TOKEN", "value": "the-owners-own"})
	o.As(officetest.Owner).Refused(fault.Forbidden, "mcp_server_refresh", args{"id": "crm"})
	assert.Equal(t, before, u.requests.Load())
}
