package matrix_test

import (
	"bytes"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/admin"
	"github.com/officed/officed/tools/agent"
	"github.com/officed/officed/tools/kit"
	"github.com/officed/officed/tools/oauth"
	"github.com/officed/officed/tools/platform"
)

// foreignText is in all that is written in the other workspace alone.
const foreignText = "zzforeign"

// pair is two workspaces in one hub. They have the same emails and slugs, so
// only the credential tells them apart.
type pair struct {
	own, other *world
	hub        *officed.Hub
	// foreign holds the ids of records in other.
	foreign side
}

func newPair(t *testing.T) *pair {
	p := &pair{other: newWorld(t)}
	p.foreign = p.other.work(t, "ada", "engineering", foreignText)
	p.foreign.slug = p.foreign.ids["account"]
	p.foreign.ids["agent"] = p.foreign.slug
	p.renew(t)
	return p
}

// renew replaces the own workspace with a new one.
func (p *pair) renew(t *testing.T) {
	p.own = newWorld(t)
	require.NoError(t, errors.Join(p.other.Close(), p.own.Close()))
	hub, err := officed.OpenHub(officed.Config{
		Unwatched: true, NoSocket: true, RateLimit: -1, Logger: slog.New(slog.DiscardHandler), OAuth: oauth.Config{},
	}, p.other.Dir, p.own.Dir)
	require.NoError(t, err)
	p.hub, p.other.Server, p.own.Server = hub, hub.Servers[0], hub.Servers[1]
	synctest.Wait()
}

// sweep aims each tool of some tables at the foreign records, and returns the
// names of those that reached them.
func (p *pair) sweep(t *testing.T, tables []string, readsOnly bool, call func(tools.Info, args) outcome) (reached []string) {
	for _, table := range tables {
		for _, tool := range p.own.Gate.Tools(table) {
			if readsOnly && tool.Kind != tools.KindRead {
				continue
			}
			tool.TargetKind = firstKind(tool)
			in := p.foreign.arguments(t, tool)
			out := call(tool, in)
			assert.NotEqual(t, tools.Unauthenticated, out.code, tool.Name)
			id, staged := p.foreign.ids[tool.TargetKind]
			aimed := staged && tool.TargetKind != "person" && tool.TargetKind != "department" && names(in, id)
			if aimed && out.code == "" || strings.Contains(out.text, foreignText) || strings.Contains(out.text, p.other.Office.Office.ID) {
				reached = append(reached, table+"."+tool.Name)
			}
		}
	}
	synctest.Wait()
	return reached
}

func TestNoToolCrossesWorkspaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t)
		untouched := p.other.Office.Office.Ledger.Head()
		assert.Empty(t, p.sweep(t, p.own.Gate.Tables(), false, func(tool tools.Info, in args) outcome {
			out := p.own.throughHub(t, p.hub, tool, in)
			if out.code == tools.Unauthenticated { // an earlier tool ended the caller's access
				p.renew(t)
				out = p.own.throughHub(t, p.hub, tool, in)
			}
			return out
		}))
		assert.Equal(t, untouched, p.other.Office.Office.Ledger.Head())

		atHome := p.sweep(t, p.own.Gate.Tables(), true, func(tool tools.Info, in args) outcome { return p.other.throughHub(t, p.hub, tool, in) })
		assert.Subset(t, atHome, []string{"human.run_get", "agent.account_status", "platform.read_task", "admin.proposal_get"},
			"the same calls reach the records with their own workspace's keys")
	})
}

func TestNoToolCrossesWorkspacesUnderAGrantForBoth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t)
		token := p.grant(t)
		call := func(tool tools.Info, in args) outcome { return p.overMCP(t, token, tool.Name, in) }
		untouched := p.other.Office.Office.Ledger.Head()
		assert.Empty(t, p.sweep(t, []string{platform.Name}, false, call))
		assert.Equal(t, untouched, p.other.Office.Office.Ledger.Head())

		require.Empty(t, p.overMCP(t, token, admission.SetWorkspaceTool, args{"workspaceId": p.other.Office.Office.ID}).code)
		assert.Subset(t, p.sweep(t, []string{platform.Name}, true, call), []string{"platform.read_task", "platform.list_tasks", "platform.read_memory"},
			"the same calls reach the records after a switch")
	})
}

// names reports whether some arguments hold an id.
func names(in args, id string) bool {
	raw, _ := json.Marshal(in)
	return bytes.Contains(raw, []byte(id))
}

// throughHub sends a call to the hub's root, where only its token says which
// office is meant. A tool that the API lacks is called in process.
func (w *world) throughHub(t *testing.T, hub *officed.Hub, tool tools.Info, in args) outcome {
	handle := officetest.Owner
	if tool.Table == agent.Name {
		handle = "able"
	}
	if !slices.Contains(tool.Interfaces, tools.ViaAPI) || tool.Uploads {
		return w.call(t, handle, tool, in)
	}
	raw, err := json.Marshal(in)
	require.NoError(t, err)
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, hub.URL+"/api/v1/"+tool.Table+"/"+tool.Name, bytes.NewReader(raw))
	r.Header.Set("Authorization", "Bearer "+w.Token(credentials.Kind(tool.Table), handle))
	reply := httptest.NewRecorder()
	hub.ServeHTTP(reply, r)
	if reply.Code != http.StatusOK {
		return failed(t, reply.Body.String())
	}
	return outcome{text: reply.Body.String()}
}

// failed reads the text of an error.
func failed(t *testing.T, text string) outcome {
	var failure struct {
		Error struct {
			Code tools.Code `json:"code"`
		} `json:"error"`
	}
	require.NoError(t, json.Unmarshal([]byte(text), &failure))
	require.NotEmpty(t, failure.Error.Code, text)
	return outcome{failure.Error.Code, text}
}

// post sends a body to a URL of the hub. headers are names and values.
func (p *pair) post(t *testing.T, address, body string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, address, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	reply := httptest.NewRecorder()
	p.hub.ServeHTTP(reply, r)
	require.Less(t, reply.Code, http.StatusBadRequest, reply.Body.String())
	return reply
}

// grant returns the owner's access token for both workspaces, with the own one active.
func (p *pair) grant(t *testing.T) string {
	field := func(reply *httptest.ResponseRecorder, name string) string {
		var fields map[string]any
		require.NoError(t, json.Unmarshal(reply.Body.Bytes(), &fields))
		return fields[name].(string)
	}
	consent := url.Values{"decision": {"allow"}, "active": {p.own.Office.Office.ID}, "scope": {"workspace:read", "workspace:write", "secrets:write"}}
	var cookies []string
	for _, s := range p.hub.Servers {
		link, err := s.Gate.Call(t.Context(), kit.Local("test", "", ""), tools.ViaCLI, admin.Name, "login_link", []byte(`{"email":"`+officetest.Owner+`"}`))
		require.NoError(t, err)
		for _, c := range p.post(t, link.Value.(admin.LoginLink).URL, "").Result().Cookies() {
			cookies = append(cookies, c.Name+"="+c.Value)
		}
		consent.Add("workspace", s.Office.ID)
	}
	client, verifier := field(p.post(t, p.hub.URL+"/oauth/register", `{"redirect_uris":["http://127.0.0.1/back"]}`), "client_id"), oauth2.GenerateVerifier()
	request := url.Values{"client_id": {client}, "response_type": {"code"}, "code_challenge_method": {"S256"}, "code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}}
	back, err := p.post(t, p.hub.URL+"/oauth/authorize?"+request.Encode(), consent.Encode(), "Cookie", strings.Join(cookies, "; ")).Result().Location()
	require.NoError(t, err)
	claim := url.Values{"client_id": {client}, "grant_type": {"authorization_code"}, "code": {back.Query().Get("code")}, "code_verifier": {verifier}}
	return field(p.post(t, p.hub.URL+"/oauth/token", claim.Encode()), "access_token")
}

// overMCP calls a platform tool at the hub's root.
func (p *pair) overMCP(t *testing.T, token, tool string, in args) outcome {
	raw, err := json.Marshal(args{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": args{"name": tool, "arguments": in}})
	require.NoError(t, err)
	body := p.post(t, p.hub.URL+"/mcp/platform", string(raw), "Authorization", "Bearer "+token, "Content-Type", "application/json").Body
	var reply struct {
		Result struct {
			IsError bool `json:"isError"`
			Content []struct {
				Text string `json:"text"`
			} `json:"content"`
		} `json:"result"`
	}
	require.NoError(t, json.Unmarshal(body.Bytes(), &reply))
	require.Len(t, reply.Result.Content, 1, body.String())
	if reply.Result.IsError {
		return failed(t, reply.Result.Content[0].Text)
	}
	return outcome{text: body.String()}
}
