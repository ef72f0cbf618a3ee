package browser

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/forgetest"
)

// fillCoding adds a GitHub App, a routine, and a repository with a session.
func (o *office) fillCoding() {
	hub := forgetest.New(o.t)
	hub.Create("acme/api", forgetest.Private, map[string]string{"README.md": "API\n"})
	installation := hub.Install("acme", "acme/api")
	hub.Install("acme-labs")
	settings, err := os.ReadFile(filepath.Join(o.Dir, "policy", "office.yaml"))
	require.NoError(o.t, err)
	o.WritePolicy("office.yaml", fmt.Sprintf("%s\n%s  app_id: %d\n", settings, hub.Settings(""), forgetest.AppID))

	admin, ext := o.As(owner), o.As("ext")
	admin.Must("forge_key_set", args{"key": forgetest.AppKey()})
	binding := admin.Must("github_bind", args{"installation_id": installation}).Text("id")
	admin.Must("set_agent_tool_access", args{"agentId": "ext", "connectionId": binding, "enabled": true})
	admin.Must("set_agent_cloud_coding", args{"agentId": "ext", "provider": "claude-code", "enabled": true})
	admin.Must("connect_cloud_coding_repo", args{"repo": "acme/api"})
	o.Wait(ext.Must("coding_start", args{"task": "Mend the build."}).Text("runId"))
	admin.Must("connect_cloud_agent", args{"triggerId": "trig_01", "triggerToken": "not-a-real-trigger-token", "label": "Website fixes"})
}
