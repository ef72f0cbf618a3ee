package cli_test

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/httpx/httpxtest"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools/client"
)

// interfaces reaches one table with one token in every way. Each way gives the
// API's reply: {"result": ...} or {"error": ...}.
type interfaces struct {
	remote
	table  string
	mcp    *mcp.ClientSession
	client *client.Client
}

func reach(t *testing.T, o *officetest.Office, kind credentials.Kind, holder, path string) interfaces {
	in := interfaces{remote: remote{t: t, url: o.URL, token: o.Token(kind, holder)}, table: string(kind)}
	var err error
	in.mcp, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(),
		&mcp.StreamableClientTransport{Endpoint: o.URL + path, HTTPClient: &http.Client{Transport: httpxtest.Bearer(in.token)}}, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = in.mcp.Close() })
	in.client, err = client.New(client.Config{URL: o.URL, Token: in.token})
	require.NoError(t, err)
	return in
}

func (in interfaces) encode(value any) string {
	raw, err := json.Marshal(value)
	require.NoError(in.t, err)
	return string(raw)
}

func (in interfaces) overAPI(tool, args string) string {
	resp, err := (&http.Client{Transport: httpxtest.Bearer(in.token)}).Post(in.url+"/api/v1/"+in.table+"/"+tool, "application/json", strings.NewReader(args))
	require.NoError(in.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(in.t, err)
	return string(body)
}

func (in interfaces) overMCP(tool, args string) string {
	result, err := in.mcp.CallTool(in.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: jsontext.Value(args)})
	require.NoError(in.t, err)
	if result.IsError {
		return result.Content[0].(*mcp.TextContent).Text
	}
	raw, err := stdjson.Marshal(result.StructuredContent) // its numbers are that package's
	require.NoError(in.t, err)
	return string(raw)
}

func (in interfaces) overCommand(tool, args string) string {
	var fields map[string]jsontext.Value
	require.NoError(in.t, json.Unmarshal([]byte(args), &fields))
	line := []string{"call", tool}
	for name, raw := range fields {
		value := string(raw)
		if raw.Kind() == '"' {
			require.NoError(in.t, json.Unmarshal(raw, &value))
		}
		line = append(line, "--"+name, value)
	}
	code, stdout, stderr := in.run(line...)
	if code == 0 {
		return `{"result":` + stdout + `}`
	}
	assert.Equal(in.t, 1, code)
	assert.Empty(in.t, stdout)
	return stderr
}

// agree makes one call in each way, and wants the same reply with some text in it.
func agree[In, Out any](in interfaces, tool string, method func(context.Context, In) (Out, error), input In, want string) (out Out) {
	in.t.Helper()
	args := in.encode(input)
	out, err := method(in.t.Context(), input)
	typed := map[string]any{"result": out}
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		typed = map[string]any{"error": refusal}
	}
	api := in.overAPI(tool, args)
	assert.Contains(in.t, api, want)
	assert.JSONEq(in.t, api, in.encode(typed), "%s by the Go client", tool)
	assert.JSONEq(in.t, api, in.overMCP(tool, args), "%s over MCP", tool)
	assert.JSONEq(in.t, api, in.overCommand(tool, args), "%s by the command", tool)
	return out
}

func TestEveryInterfaceGivesTheSameResultsAndRefusals(t *testing.T) {
	o := officetest.New(t, officetest.Options{Serve: true, Files: map[string]string{
		"agents/far.yaml": officetest.Agent("Far", "sales", "external") + "autonomy: supervised\n",
	}})
	const operation = "7b0f8f0e-52b1-4c55-9d0b-0d5f6c1f4a0"

	in := reach(t, o, credentials.Human, officetest.Member, "/mcp/human")
	human := in.client.Human()
	agree(in, "office_overview", human.OfficeOverview, client.HumanOfficeOverviewInput{}, `"budget_usd_per_day"`)
	agree(in, "mail_send", human.MailSend, client.HumanMailSendInput{To: "ext", Subject: "Größe", Body: "<b>\u202e", OperationID: operation + "1"}, `"delivered"`)
	agree(in, "agents_list", human.AgentsList, client.HumanAgentsListInput{Limit: 1 << 20}, `"invalid"`)
	agree(in, "agent_get", human.AgentGet, client.HumanAgentGetInput{Slug: "nobody"}, `"not_found"`)
	agree(in, "ledger_verify", human.LedgerVerify, client.HumanLedgerVerifyInput{}, `"forbidden"`)

	in = reach(t, o, credentials.Agent, "ext", "/mcp")
	agent := in.client.Agent()
	agree(in, "account_status", agent.AccountStatus, client.AgentAccountStatusInput{}, `"accountId"`)
	inbox := agree(in, "mail_list", agent.MailList, client.AgentMailListInput{}, "Größe")
	assert.Len(t, inbox.Items, 1, "one operation id, sent four ways, applies once")
	write := client.AgentFilesTextInput{Target: client.AgentFileTargetArg{Name: "notes.txt"}, Text: "One\r\n", OperationID: operation + "2"}
	file := agree(in, "files_text", agent.FilesText, write, `"version":1`)
	agree(in, "files_get", agent.FilesGet, client.AgentFilesGetInput{FileID: file.FileID}, `"One\r\n"`)
	write.Text = "Two"
	agree(in, "files_text", agent.FilesText, write, `"conflict"`)

	in = reach(t, o, credentials.Agent, "far", "/mcp")
	write.OperationID = operation + "3"
	agree(in, "files_text", in.client.Agent().FilesText, write, `"approvalId"`)

	in = reach(t, o, credentials.Platform, officetest.Owner, "/mcp/platform")
	agree(in, "get_workspace", in.client.Platform().GetWorkspace, client.PlatformGetWorkspaceInput{}, `"workspaceId"`)
}
