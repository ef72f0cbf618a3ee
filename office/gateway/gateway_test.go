package gateway_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/httpx/httpxtest"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/officetest"
)

var find = args{"names": []string{"Kim"}}

func TestAnMCPClientSeesAndCallsAServersToolsWhileItsAgentHasAccess(t *testing.T) {
	o, u := connected(t)
	client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(),
		&mcp.StreamableClientTransport{Endpoint: o.URL + "/mcp", HTTPClient: &http.Client{Transport: httpxtest.Bearer(o.Token(credentials.Agent, "ext"))}}, nil)
	require.NoError(t, err)
	defer client.Close()
	listed := map[string]*mcp.Tool{}
	for tool, err := range client.Tools(t.Context(), nil) {
		require.NoError(t, err)
		listed[tool.Name] = tool
	}
	require.Contains(t, listed, "crm__contacts_find")
	assert.Equal(t, "From the outside server crm: Finds contacts with [redacted]\n\nRequires: connections.use", listed["crm__contacts_find"].Description)
	schema, err := json.Marshal(listed["crm__contacts_find"].InputSchema)
	require.NoError(t, err)
	assert.JSONEq(t, `{"type":"object","required":["names"],"properties":{"names":{"type":"array","items":{"type":"string"}}}}`, string(schema))

	result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "crm__contacts_find", Arguments: find})
	require.NoError(t, err)
	assert.Equal(t, args{"result": args{"text": "Found Kim"}}, result.StructuredContent)
	assert.Equal(t, "Bearer "+planted, u.authorization.Load())
	entries := o.Entries("mcp.agent.crm__contacts_find")
	require.Len(t, entries, 1)
	assert.Equal(t, "agent:ext", entries[0].Actor)
	assert.NotContains(t, string(entries[0].Data), "Kim")

	admin := o.As(officetest.Admin)
	o.As("far").Refused(fault.NotFound, "crm__contacts_find", find)
	assert.Equal(t, true, admin.Must("list_connected_tools", args{"agentId": "ext"}).At("items.0.enabled"))
	admin.Must("set_agent_tool_access", args{"agentId": "ext", "serverId": "crm", "enabled": false})
	assert.Equal(t, false, admin.Must("list_connected_tools", args{"agentId": "ext"}).At("items.0.enabled"))
	o.As("ext").Refused(fault.NotFound, "crm__contacts_find", find)
	assert.EqualValues(t, 1, u.calls.Load())
}

func TestEachAgentHasItsOwnSessionAndSecret(t *testing.T) {
	o, u := connected(t)
	admin, ext := o.As(officetest.Admin), o.As("ext")
	o.WritePolicy("agents/far.yaml", officetest.Agent("Far", "sales", "external")+"autonomy: autonomous\n")
	admin.Must("set_agent_tool_access", args{"agentId": "far", "serverId": "crm", "enabled": true})
	first := ext.Must("crm__session", nil).Text("text")
	assert.Equal(t, first, ext.Must("crm__session", nil).Text("text"))
	assert.NotEqual(t, first, o.As("far").Must("crm__session", nil).Text("text"))
	u.forgetSessions()
	assert.NotEqual(t, first, ext.Must("crm__session", nil).Text("text"))

	admin.Must("set_workspace_secret", args{"name": "CRM_TOKEN", "value": "ext-alone", "agentId": "ext"})
	ext.Must("crm__contacts_find", find)
	assert.Equal(t, "Bearer ext-alone", u.authorization.Load())
	admin.Must("secret_remove", args{"name": "CRM_TOKEN"})
	assert.Contains(t, o.As("far").Refused(fault.Conflict, "crm__contacts_find", find).Message, "CRM_TOKEN is not set")

	admin.Must("secrets_rekey", nil)
	o.Restart()
	ext.Must("crm__contacts_find", find)
}

func TestABalancedAgentsCallWaitsForApprovalOfThatVeryServer(t *testing.T) {
	o, u := connected(t)
	admin, far := o.As(officetest.Admin), o.As("far")
	admin.Must("set_agent_tool_access", args{"agentId": "far", "serverId": "crm", "enabled": true})
	approve := func(id string) string {
		through := far.Must("notifications_status", nil).At("through")
		o.As(officetest.Approver).Must("approval_decide", args{"id": id, "approve": true})
		far.Must("notifications_wait", args{"after": through})
		return string(far.Must("approval_status", args{"approvalId": id}).JSON)
	}
	asked := far.Refused(fault.ApprovalRequired, "crm__contacts_find", find).ApprovalID
	assert.Zero(t, u.calls.Load())
	assert.Contains(t, approve(asked), "Found Kim")

	asked = far.Refused(fault.ApprovalRequired, "crm__contacts_find", find).ApprovalID
	admin.Must("add_custom_mcp_server", args{"name": "crm", "url": u.URL + "/other", "replace": true})
	assert.Contains(t, approve(asked), "changed while the call waited")
	assert.EqualValues(t, 1, u.calls.Load())
}

func TestAServerIsRemovedByItsOwnConnectionOrOnTheWeb(t *testing.T) {
	o, u := connected(t)
	admin, owner := o.As(officetest.Admin), o.As(officetest.Owner)
	shown := owner.Must("list_custom_mcp_servers", nil)
	assert.Equal(t, []any{"Authorization", "X-Key"}, shown.At("items.0.headerNames"))
	assert.Equal(t, []any{"ext"}, shown.At("items.0.agents"))
	o.As(officetest.Approver).Refused(fault.Forbidden, "list_custom_mcp_servers", nil)
	owner.Refused(fault.Forbidden, "remove_custom_mcp_server", args{"serverId": "crm"})
	owner.Refused(fault.Forbidden, "add_custom_mcp_server", args{"name": "crm", "url": u.URL, "replace": true})
	owner.Refused(fault.Conflict, "add_custom_mcp_server", args{"name": "CRM", "url": u.URL})

	admin.Must("remove_custom_mcp_server", args{"serverId": shown.Text("items.0.serverId")})
	again := admin.Must("add_custom_mcp_server", args{"name": "crm", "url": u.URL + "/s/shortkey/mcp?key=in-the-query", "tools": []string{"echo"}})
	assert.Equal(t, u.URL+"/s/[redacted]/mcp", again.Text("url"))
	assert.Equal(t, []any{"crm__echo"}, again.At("tools"))
	o.As("ext").Refused(fault.NotFound, "crm__echo", nil)
	owner.Must("mcp_server_remove", args{"id": "crm"})
	assert.Empty(t, owner.Must("list_custom_mcp_servers", nil).At("items"))
}

func TestAServersToolsChangeOnlyWhenAnAdminReadsThemAgain(t *testing.T) {
	o, u := connected(t)
	answer := func(req *mcp.CallToolRequest) *mcp.CallToolResult { return said(req.Params.Name) }
	added := []string{"contacts_find", strings.Repeat("x", 100) + "1", strings.Repeat("x", 100) + "2"}
	for _, name := range append(added, planted) {
		u.tool(name, answer)
	}
	admin := o.As(officetest.Admin)
	assert.Len(t, admin.Must("list_custom_mcp_servers", nil).At("items.0.tools"), 3)
	assert.EqualValues(t, 6, admin.Must("mcp_server_refresh", args{"id": "crm"}).At("tools"))
	shown := admin.Must("list_custom_mcp_servers", nil)
	assert.Equal(t, "[redacted]", shown.Text("items.0.skippedTools.0.name"))
	for i, at := range []int{1, 4, 5} {
		assert.Equal(t, added[i], o.As("ext").Must(shown.Text(fmt.Sprint("items.0.tools.", at)), nil).Text("text"))
	}
}

func TestWrongRegistrationsAreRefusedBeforeAnyRequest(t *testing.T) {
	o, u := connected(t)
	admin := o.As(officetest.Admin)
	u.answerWith(func(_ http.ResponseWriter, r *http.Request) { assert.NotEqual(t, http.MethodPost, r.Method) })
	for _, wrong := range []args{
		{"url": strings.Replace(u.URL, "https", "http", 1)}, {"url": strings.Replace(u.URL, "//", "//user:pass@", 1)}, {"url": u.URL + "?k=${secret:CRM_TOKEN}"},
		{"name": "a__b"}, {"name": "9"}, {"headers": args{"Host": "other"}}, {"headers": args{"A": "b\r\nC: d"}}, {"headers": args{"a b": "c"}},
		{"headers": args{"a": "1", "A": "2"}}, {"headers": args{"A": "${CRM_TOKEN}"}},
	} {
		in := args{"name": "other", "url": u.URL}
		for field, value := range wrong {
			in[field] = value
		}
		admin.Refused(fault.Invalid, "add_custom_mcp_server", in)
	}
	admin.Refused(fault.Conflict, "add_custom_mcp_server", args{"name": "other", "url": u.URL, "headers": args{"A": "${secret:UNSET}"}})
}

func TestLoopbackAndAPrivateCertificateEachTakeASetting(t *testing.T) {
	o, u := connected(t)
	admin, ext := o.As(officetest.Admin), o.As("ext")
	ext.Must("crm__contacts_find", find)
	o.WritePolicy("office.yaml", name+u.settings(""))
	refusal := ext.Refused(fault.Forbidden, "crm__contacts_find", find)
	assert.Equal(t, fault.NotApplied, refusal.Outcome)
	assert.Contains(t, refusal.Recovery, "allow_private")

	other := newUpstream(t)
	admin.Refused(fault.Forbidden, "add_custom_mcp_server", args{"name": "other", "url": other.URL})
	admin.Refused(fault.Forbidden, "add_custom_mcp_server", args{"name": "other", "url": strings.Replace(other.URL, "127.0.0.1", "localhost", 1)})
	o.WritePolicy("office.yaml", name+"mcp_servers: {"+loopback+"}")
	assert.Contains(t, admin.Refused(fault.Unavailable, "add_custom_mcp_server", args{"name": "other", "url": other.URL}).Recovery, "root_cas")
	assert.Zero(t, other.requests.Load())
}

func TestARedirectIsFollowedOnlyWithinItsOrigin(t *testing.T) {
	o, u := connected(t)
	other := newUpstream(t)
	redirect := func(to string) {
		u.answerWith(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/moved" {
				u.handler.Load().ServeHTTP(w, r)
			} else {
				http.Redirect(w, r, to, http.StatusTemporaryRedirect)
			}
		})
	}
	redirect("/moved")
	o.As("ext").Must("crm__contacts_find", find)
	for _, to := range []string{other.URL, strings.Replace(u.URL, "https", "http", 1) + "/moved", "/round"} {
		redirect(to)
		assert.Contains(t, o.As("ext").Refused(fault.Unavailable, "crm__contacts_find", find).Message, "redirects")
	}
	assert.Zero(t, other.requests.Load())
}

func TestAServerThatMisbehavesGetsAClearErrorAndIsUsedAgainAfterwards(t *testing.T) {
	flood := func(contentType string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			chunk := bytes.Repeat([]byte("x"), 1<<20)
			for range 100 {
				if _, err := w.Write(chunk); err != nil {
					return
				}
			}
			t.Error("the office read all 100 MB")
		}
	}
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.Header.Get("Authorization"), code) }
	}
	hang := func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}
	o, u := connected(t)
	for _, c := range []struct {
		answer  http.HandlerFunc
		code    fault.Code
		says    string
		outcome fault.Outcome
	}{
		{flood("application/json"), fault.Limit, "more than 4 MiB", fault.Uncertain},
		{flood("text/event-stream"), fault.Limit, "more than 4 MiB", fault.Uncertain},
		{status(http.StatusUnauthorized), fault.Unavailable, "refused the office's credentials", fault.NotApplied},
		{status(http.StatusBadGateway), fault.Unavailable, "HTTP 502", fault.Uncertain},
		{status(http.StatusOK), fault.Unavailable, "not a result", fault.Uncertain},
		{hang, fault.Unavailable, "did not answer within 1s", fault.Uncertain},
	} {
		if strings.Contains(c.says, "1s") {
			o.WritePolicy("office.yaml", name+u.settings(loopback+", timeout_seconds: 1"))
		}
		u.instead.Store(nil)
		o.As("ext").Must("crm__contacts_find", find)
		u.answerWith(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				c.answer(w, r)
			}
		})
		refusal := o.As("ext").Refused(c.code, "crm__contacts_find", find)
		assert.Contains(t, refusal.Message, c.says)
		assert.Equal(t, c.outcome, refusal.Outcome, c.says)
		refusal = o.As(officetest.Admin).Refused(c.code, "add_custom_mcp_server", args{"name": "other", "url": u.URL})
		assert.Contains(t, refusal.Message, c.says)
		assert.Equal(t, fault.NotApplied, refusal.Outcome, c.says)
	}
	assert.Len(t, o.Entries("mcp_server.added"), 1)
}

func TestAStructuredResultKeepsItsNumbers(t *testing.T) {
	o, u := connected(t)
	u.tool("count", func(*mcp.CallToolRequest) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "One."}, &mcp.ImageContent{Data: []byte("x")}}, StructuredContent: args{"id": 1<<53 + 1}}
	})
	o.As(officetest.Admin).Must("mcp_server_refresh", args{"id": "crm"})
	assert.Equal(t, `{"text":"One.\n[an image, a sound or a file, which the office does not pass on]","data":{"id":9007199254740993}}`, string(o.As("ext").Must("crm__count", nil).JSON))
}

func TestACallThatNeverLeftSaysSo(t *testing.T) {
	o, u := connected(t)
	u.Config.SetKeepAlivesEnabled(false)
	o.As("ext").Must("crm__contacts_find", find)
	require.NoError(t, u.Listener.Close())
	refusal := o.As("ext").Refused(fault.Unavailable, "crm__contacts_find", find)
	assert.Contains(t, refusal.Message, "could not be reached")
	assert.Equal(t, fault.NotApplied, refusal.Outcome)
}

func TestALongResultIsCutAfterItIsRedacted(t *testing.T) {
	o, u := connected(t)
	u.tool("long", func(*mcp.CallToolRequest) *mcp.CallToolResult { return said(strings.Repeat(literal+" ", 20_000)) })
	o.As(officetest.Admin).Must("mcp_server_refresh", args{"id": "crm"})
	result := o.As("ext").Must("crm__long", nil)
	assert.Equal(t, true, result.At("truncated"))
	assert.NotContains(t, result.Text("text"), "z")
}

func BenchmarkACallThroughTheGateway(b *testing.B) {
	o, _ := connected(b)
	for b.Loop() {
		o.As("ext").Must("crm__contacts_find", find)
	}
}
