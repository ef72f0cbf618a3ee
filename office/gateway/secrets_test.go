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
