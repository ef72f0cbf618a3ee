package platform_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
	"github.com/officed/officed/tools/platform"
)

func TestAKeyListsAndCallsOnlyTheToolsOfItsScopes(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	for _, scope := range []string{"workspace:read", "workspace:write", "secrets:write"} {
		key := o.As(officetest.Owner).Must("token_create", officetest.Args{"kind": "platform", "name": scope, "scopes": []string{scope}}).Text("token")
		caller, err := kit.Authority{Office: o.Office}.Authenticate(t.Context(), platform.Name, key)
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
