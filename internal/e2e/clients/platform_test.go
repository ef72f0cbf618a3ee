package clients_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/e2e/daemon"
	"github.com/officed/officed/internal/e2e/tsclient"
	"github.com/officed/officed/office/officetest/modeltest"
)

const crmSecret = "crm-7b2f90c41e"

// crm serves one tool over HTTPS on loopback, to those who have its secret.
func crm(t *testing.T) *httptest.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "crm"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "overdue", Description: "Lists overdue invoices."},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Invoice 1042 is overdue."}}}, nil, nil
		})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	served := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+crmSecret {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(served.Close)
	return served
}

var (
	taskID  = regexp.MustCompile(`taskId"?: ?"?([0-9a-f-]{36})`)
	finding = regexp.MustCompile(`Invoice \d+ is overdue\.`)
)

// clerk asks the CRM, opens a task unless it was given one, and submits what it
// found. It sends the last request of each run to done.
func clerk(done chan<- *modeltest.Request) modeltest.Script {
	return func(r *modeltest.Request) modeltest.Reply {
		var all string
		for _, m := range r.Messages {
			all += m.Text + "\n"
		}
		switch task := taskID.FindStringSubmatch(all); {
		case r.Last().Role == "user":
			return modeltest.Calling("crm__overdue", "{}")
		case strings.Contains(r.Last().Text, "in_review") || strings.Contains(r.Last().Text, `"error"`):
			done <- r
			return modeltest.Reply{Text: "Submitted."}
		case task == nil:
			return modeltest.Calling("tasks_create", `{"title":"Chase invoices again","agentId":"zoe"}`)
		default:
			return modeltest.Calling("tasks_update", fmt.Sprintf(`{"taskId":%q,"status":"in_review","comment":%q}`, task[1], finding.FindString(all)))
		}
	}
}

func TestAnOperatorSetsAnEmployeeToWorkThroughAnMCPClient(t *testing.T) {
	done := make(chan *modeltest.Request, 8)
	model, upstream := modeltest.New(t, clerk(done)), crm(t)
	officed := daemon.Build(t)
	officed.Run("init", "--owner", "sam@example.com")
	require.NoError(t, os.WriteFile(filepath.Join(officed.Dir, "policy", "office.yaml"), fmt.Appendf(nil,
		"name: Acme\nproviders:\n  anthropic: {base_url: %q}\nmcp_servers:\n  allow_private: [127.0.0.1]\n  root_cas: %q\n",
		model.Listen(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: upstream.Certificate().Raw})), 0o600))
	officed.Serve()
	key := officed.Run("token", "create", "--kind", "platform", "--for", "sam@example.com", "--name", "operator",
		"--scope", "workspace:read", "--scope", "workspace:write", "--scope", "secrets:write")
	operator := tsclient.Connect(t, tsclient.Modern, officed.URL+"/mcp/platform", key)

	operator.Call("set_model_provider_key", args{"provider": "anthropic", "key": modeltest.Key})
	operator.Call("set_workspace_model_routing", args{"primary": "anthropic/claude-haiku-4-5"})
	zoe := operator.Call("create_agent", args{"roleId": "assistant", "name": "Zoë", "autonomy": "autonomous"}).Get("agentId").String()
	assert.Equal(t, "hired", operator.Call("provision_agent", args{"agentId": zoe}).Get("status").String())
	note := operator.Call("create_memory", args{"agentId": zoe, "title": "Terms", "content": "Invoices are due in 30 days."})
	operator.Call("activate_memory", args{"memoryId": note.Get("memoryId").String(), "expectedVersion": note.Get("version").Int()})
	operator.Call("write_agent_file", args{"agentId": zoe, "path": "skills/chasing.md", "content": "Chase the oldest invoice first."})
	operator.Call("set_workspace_secret", args{"name": "CRM", "value": crmSecret})
	operator.Call("add_custom_mcp_server", args{"name": "crm", "url": upstream.URL, "headers": args{"Authorization": "Bearer ${secret:CRM}"}})
	operator.Call("set_agent_tool_access", args{"agentId": zoe, "serverId": "crm", "enabled": true})

	// submitted waits for a run, and checks what it was told and what it handed in.
	submitted := func(title string) (id string) {
		asked := <-done
		assert.Equal(t, "claude-haiku-4-5", asked.Model)
		assert.Contains(t, asked.System, "Invoices are due in 30 days.")
		assert.Contains(t, asked.System, "Chase the oldest invoice first.")
		assert.Contains(t, asked.Tools, "crm__overdue")
		assert.NotContains(t, string(asked.Body), crmSecret)
		waiting := operator.Call("list_tasks", args{"agentId": zoe, "status": "in_review"}).Get(fmt.Sprintf("items.#(title==%q)#", title)).Array()
		require.Len(t, waiting, 1, asked.Last().Text)
		id = waiting[0].Get("taskId").String()
		assert.Contains(t, operator.Call("read_task", args{"taskId": id}).Get("comments").Raw, "Invoice 1042 is overdue.")
		return id
	}
	operator.Call("create_task", args{"title": "Chase invoices", "agentId": zoe})
	first := submitted("Chase invoices")

	job := args{"agentId": zoe, "prompt": "Chase the invoices.", "cron": "0 9 29 2 *"}
	if os.Getenv("OFFICED_FULL") != "" { // It waits for the clock, up to a minute.
		job["cron"] = "* * * * *"
	}
	if made := operator.Call("create_scheduled_job", job); os.Getenv("OFFICED_FULL") == "" {
		operator.Call("run_scheduled_job", args{"jobId": made.Get("jobId").String()})
	}
	submitted("Chase invoices again")
	// Accepting wakes the employee too, so it comes last.
	assert.Equal(t, "done", operator.Call("move_task", args{"taskId": first, "status": "done"}).Get("status").String())
	assert.Contains(t, officed.Run("ledger", "verify"), "OK")
	assert.NotRegexp(t, crmSecret+"|"+modeltest.Key, officed.Run("ledger", "export"))
}
