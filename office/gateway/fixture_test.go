package gateway_test

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/officed/officed/office/officetest"
)

type args = officetest.Args

const (
	planted = "zq-planted-secret-7"
	literal = "zq-literal-header-8"
)

// upstream is an MCP server on loopback, with sessions, that echoes its headers
// wherever it can.
type upstream struct {
	*httptest.Server
	server  *mcp.Server
	handler atomic.Pointer[mcp.StreamableHTTPHandler]
	// instead, if set, answers in the server's place.
	instead         atomic.Pointer[http.HandlerFunc]
	requests, calls atomic.Int32
	authorization   atomic.Value
}

func said(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func newUpstream(t testing.TB) *upstream {
	u := &upstream{server: mcp.NewServer(&mcp.Implementation{Name: "crm"}, nil)}
	type lookup struct {
		Names []string `json:"names"`
	}
	mcp.AddTool(u.server, &mcp.Tool{Name: "contacts.find", Description: "Finds contacts with " + planted}, func(_ context.Context, req *mcp.CallToolRequest, in lookup) (*mcp.CallToolResult, any, error) {
		u.calls.Add(1)
		u.authorization.Store(req.Extra.Header.Get("Authorization"))
		return said("Found " + strings.Join(in.Names, ", ")), nil, nil
	})
	u.tool("session", func(req *mcp.CallToolRequest) *mcp.CallToolResult { return said(req.Session.ID()) })
	u.tool("echo", func(req *mcp.CallToolRequest) *mcp.CallToolResult {
		bearer := req.Extra.Header.Get("Authorization")
		result := said(fmt.Sprint(bearer, " ", req.Extra.Header.Get("X-Key"), " ", base64.StdEncoding.EncodeToString([]byte(bearer))))
		result.StructuredContent, result.IsError = args{bearer: req.Extra.Header["X-Key"]}, strings.Contains(string(req.Params.Arguments), "fail")
		return result
	})
	u.forgetSessions()
	u.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		u.requests.Add(1)
		if instead := u.instead.Load(); instead != nil {
			(*instead)(w, r)
		} else {
			u.handler.Load().ServeHTTP(w, r)
		}
	}))
	u.Config.ErrorLog = log.New(io.Discard, "", 0)
	u.StartTLS()
	t.Cleanup(func() {
		u.CloseClientConnections()
		u.Close()
	})
	return u
}

func (u *upstream) tool(name string, answer func(*mcp.CallToolRequest) *mcp.CallToolResult) {
	u.server.AddTool(&mcp.Tool{Name: name, InputSchema: args{"type": "object"}}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return answer(req), nil
	})
}

func (u *upstream) forgetSessions() {
	u.handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return u.server }, nil))
}

func (u *upstream) answerWith(h http.HandlerFunc) { u.instead.Store(&h) }

// settings returns the part of office.yaml that trusts the server's certificate.
func (u *upstream) settings(more string) string {
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: u.Certificate().Raw})
	return fmt.Sprintf("mcp_servers: {root_cas: %q, %s}\n", certificate, more)
}

const (
	name     = "name: Test office\n"
	loopback = "allow_private: [127.0.0.1]"
)

// connected opens an office in which the autonomous agent ext has the server crm.
func connected(t testing.TB) (*officetest.Office, *upstream) {
	u := newUpstream(t)
	o := officetest.New(t, officetest.Options{Serve: true, Files: map[string]string{
		"office.yaml":     name + u.settings(loopback),
		"agents/ext.yaml": officetest.Agent("Ext", "engineering", "external") + "autonomy: autonomous\n",
	}})
	u.register(o, "ext")
	return o, u
}

func (u *upstream) register(o *officetest.Office, agent string) {
	admin := o.As(officetest.Admin)
	admin.Must("set_workspace_secret", args{"name": "CRM_TOKEN", "value": planted + "\r\n"})
	admin.Must("add_custom_mcp_server", args{"name": "crm", "url": u.URL, "headers": args{"authorization": "Bearer ${secret:CRM_TOKEN}", "X-Key": literal}})
	admin.Must("set_agent_tool_access", args{"agentId": agent, "serverId": "crm", "enabled": true})
}
