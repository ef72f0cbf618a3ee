package browser

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

// fillConnections adds schedules, secrets and a custom server.
func (o *office) fillConnections() {
	admin := o.As(owner)
	o.ids["schedule"] = admin.Must("create_scheduled_job", args{
		"name": "Morning report", "agentId": "ada", "prompt": "Sum up yesterday's failed builds.", "cron": "0 9 * * 1-5", "timezone": "Europe/Paris",
	}).Text("jobId")
	o.Wait(admin.Must("run_scheduled_job", args{"jobId": o.ids["schedule"]}).Text("lastRunId"))
	o.ids["sales-schedule"] = admin.Must("create_scheduled_job", args{"agentId": "zelda", "prompt": "Check the quota.", "cron": "@weekly", "status": "draft"}).Text("jobId")
	admin.Must("set_workspace_secret", args{"name": "CRM_TOKEN", "value": "not-a-real-token"})
	admin.Must("set_workspace_secret", args{"name": "QUOTA_URL", "value": "postgres://db.example/figures", "agentId": "zelda", "exposeToAgents": true})

	server := mcp.NewServer(&mcp.Implementation{Name: "crm"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "find_contact"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return nil, nil, nil
	})
	crm := httptest.NewTLSServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	o.t.Cleanup(crm.Close)
	settings, err := os.ReadFile(filepath.Join(o.Dir, "policy", "office.yaml"))
	require.NoError(o.t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: crm.Certificate().Raw})
	o.WritePolicy("office.yaml", fmt.Sprintf("%s\nmcp_servers: {allow_private: [127.0.0.1], root_cas: %q}\n", settings, certificate))
	admin.Must("add_custom_mcp_server", args{"name": "crm", "url": crm.URL + "/mcp", "headers": args{"Authorization": "Bearer ${secret:CRM_TOKEN}"}})
	admin.Must("set_agent_tool_access", args{"agentId": "zelda", "serverId": "crm", "enabled": true})
}
