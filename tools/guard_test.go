package tools_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/ledger/ledgertest"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
)

type guardFixture struct {
	*fixture // for its ledger
	guard    *tools.Guard
	server   *mcp.Server
	// during runs inside each tool.
	during func(context.Context) error
}

func newGuardFixture(t *testing.T, options ...func(*tools.GuardConfig)) *guardFixture {
	g := &guardFixture{fixture: &fixture{t: t, ledger: ledgertest.New(t), seen: 1}, during: func(context.Context) error { return nil }}
	g.server = g.plainServer()
	policy, inProject := testPolicy(t), tools.ByArgument("project", "project")
	read := tools.Rule{Permission: "note.read", Target: inProject, ReadOnly: true}
	cfg := tools.GuardConfig{
		Ledger: g.ledger, Name: "wiki", Logger: slog.New(slog.DiscardHandler),
		Check: func(subject string, p perms.Permission, at perms.Target) perms.Decision {
			return policy.Check(subject, p, at, time.Now())
		},
		Tools: map[string]tools.Rule{
			"get": read, "put": {Permission: "note.write", Target: inProject, Record: []string{"project"}},
			"stats": {Permission: "audit", ReadOnly: true},
		},
		Resources: map[string]tools.Rule{"wiki://{project}/home": read, "wiki://stats": {Permission: "audit"}},
		Prompts:   map[string]tools.Rule{"summary": read},
	}
	for _, o := range options {
		o(&cfg)
	}
	var err error
	g.guard, err = tools.NewGuard(g.server, cfg)
	require.NoError(t, err)
	t.Cleanup(func() { g.guard.Close() })
	return g
}

// plainServer knows nothing of the guard.
func (g *guardFixture) plainServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "wiki"}, &mcp.ServerOptions{
		CompletionHandler: func(context.Context, *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
			return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{"cygnus"}}}, nil
		},
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	for _, name := range []string{"get", "put", "stats", "forgotten"} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}},
			func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				caller, _ := tools.CallerFrom(ctx)
				result := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: name + " for " + caller.Account}}}
				result.IsError = g.during(ctx) != nil
				return result, nil
			})
	}
	page := func(_ context.Context, r *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: r.Params.URI, Text: "page"}}}, nil
	}
	server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "home", URITemplate: "wiki://{project}/home"}, page)
	for _, uri := range []string{"wiki://stats", "wiki://forgotten", "wiki://atlas/home", "wiki://cygnus/home"} {
		server.AddResource(&mcp.Resource{Name: uri, URI: uri}, page)
	}
	for _, name := range []string{"summary", "forgotten"} {
		server.AddPrompt(&mcp.Prompt{Name: name}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return &mcp.GetPromptResult{Description: name, Messages: []*mcp.PromptMessage{}}, nil
		})
	}
	return server
}

func (g *guardFixture) dial(t *testing.T, who, era string, scopes ...string) *mcp.ClientSession {
	secret, err := g.guard.Mint(t.Context(), who, fmt.Sprint("laptop ", g.seen), scopes...)
	require.NoError(t, err)
	g.expect("token.minted")
	return dial(t, g.guard.Handler(), secret, era)
}

// pipe connects as a client does over stdio: on one lasting connection.
func (g *guardFixture) pipe(t *testing.T, era string) *mcp.ClientSession {
	client, server := mcp.NewInMemoryTransports()
	_, err := g.server.Connect(t.Context(), server, nil)
	require.NoError(t, err)
	return connect(t, client, era)
}

func toolNames(t *testing.T, s *mcp.ClientSession) (names []string) {
	list, err := s.ListTools(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, "private", list.CacheScope)
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	return names
}

var atlas = map[string]any{"project": "atlas", "text": "private-text"}

func TestGuardChecksAndRecordsTools(t *testing.T) {
	for _, era := range eras {
		g := newGuardFixture(t)
		s := g.dial(t, "kim", era)
		assert.Equal(t, []string{"get", "put"}, toolNames(t, s))
		assert.Equal(t, &mcp.ToolCapabilities{}, s.InitializeResult().Capabilities.Tools)

		result, text := callTool(t, s, "get", atlas)
		assert.Equal(t, "get for kim", text)
		e := g.expect("mcp.wiki.get")
		assert.Equal(t, []any{"human:kim", "project:atlas", result.Meta["officed/requestId"]}, []any{e.Actor, e.Target, e.Data["request_id"]})

		var before []entry
		g.during = func(context.Context) error { before = g.fresh(); return nil }
		callTool(t, s, "put", atlas)
		require.Len(t, before, 1)
		assert.Equal(t, "call.started", before[0].Action)
		assert.Equal(t, map[string]any{"project": "atlas"}, g.expect("mcp.wiki.put").Data["args"])

		g.during = func(context.Context) error { panic("a refused tool ran") }
		for _, c := range []struct {
			code string
			args map[string]any
		}{
			{"forbidden", map[string]any{"project": "borealis"}},
			{"forbidden", nil},
			{"invalid", map[string]any{"project": "atlas", "Project": "cygnus"}},
			{"invalid", map[string]any{"project": []string{"atlas", "cygnus"}}},
		} {
			result, text = callTool(t, s, "put", c.args)
			assert.True(t, result.IsError)
			assert.Contains(t, text, `"code":"`+c.code+`"`)
			assert.Equal(t, c.code, g.expect("mcp.wiki.put").Data["code"])
		}
		_, err := s.CallTool(t.Context(), &mcp.CallToolParams{Name: "forgotten"})
		assert.ErrorContains(t, err, "unknown tool")
		assert.Equal(t, "undeclared", g.expect("mcp.wiki.unknown").Data["reason"])
	}
}

func TestGuardTakesAGrantOnAnyScopeForAToolThatFiltersItself(t *testing.T) {
	g := newGuardFixture(t, func(c *tools.GuardConfig) {
		c.Tools = map[string]tools.Rule{"get": {Permission: "note.write", Target: tools.OnSomeScope, ReadOnly: true}}
	})
	_, text := callTool(t, g.dial(t, "kim", eras[0]), "get", nil)
	assert.Equal(t, "get for kim", text)
	g.expect("mcp.wiki.get")

	_, text = callTool(t, g.dial(t, "lee", eras[0]), "get", nil)
	assert.Contains(t, text, `"code":"forbidden"`)
	assert.Equal(t, "forbidden", g.expect("mcp.wiki.get").Data["code"])
}

func TestGuardRefusesARepeatedArgument(t *testing.T) {
	g := newGuardFixture(t, func(c *tools.GuardConfig) {
		c.Authenticate = func(_ context.Context, secret string) (tools.Caller, error) {
			return tools.Caller{Account: secret[len("secret-"):]}, nil
		}
	})
	w := send(g.guard.Handler(), "kim", "/", `{"jsonrpc":"2.0","id":1,"method":"tools/call",
		"params":{"name":"get","arguments":{"project":"atlas","projec\u0074":"cygnus"}}}`)
	assert.Contains(t, w.Body.String(), "no name given twice")
	assert.Equal(t, "human:kim", g.expect("mcp.wiki.get").Actor)
}

func TestGuardRecordsHowAToolFailed(t *testing.T) {
	g := newGuardFixture(t)
	s := g.dial(t, "sam", eras[0])

	g.during = func(context.Context) error { return errors.New("no") }
	_, text := callTool(t, s, "put", atlas)
	assert.Equal(t, "put for sam", text, "the server's own reply")
	e := g.expect("call.started", "mcp.wiki.put")
	assert.Equal(t, []any{"server_error", "uncertain"}, []any{e.Data["code"], e.Data["outcome"]})

	g.during = func(context.Context) error { panic("boom") }
	_, text = callTool(t, s, "get", atlas)
	assert.Contains(t, text, `"code":"internal"`)
	assert.Equal(t, "panic", g.expect("mcp.wiki.get").Data["reason"])
}

func TestGuardFailsClosedWithoutItsLedger(t *testing.T) {
	g := newGuardFixture(t, func(c *tools.GuardConfig) { c.Caller = tools.As("sam") })
	s, runs := g.pipe(t, eras[0]), 0
	g.during = func(context.Context) error { runs++; return g.ledger.Close() }
	_, text := callTool(t, s, "put", atlas)
	assert.Contains(t, text, `"outcome":"uncertain"`)
	_, text = callTool(t, s, "put", atlas)
	assert.Contains(t, text, `"outcome":"not_applied"`)
	assert.Equal(t, 1, runs)
	_, text = callTool(t, s, "get", atlas)
	assert.Contains(t, text, `"code":"unavailable"`)
}

func TestGuardCoversResourcesAndPrompts(t *testing.T) {
	for _, era := range eras {
		g := newGuardFixture(t, func(c *tools.GuardConfig) { c.Caller = tools.As("lee") })
		s, ctx := g.pipe(t, era), t.Context()
		resources, err := s.ListResources(ctx, nil)
		require.NoError(t, err)
		require.Len(t, resources.Resources, 1)
		assert.Equal(t, "wiki://atlas/home", resources.Resources[0].URI)
		templates, err := s.ListResourceTemplates(ctx, nil)
		require.NoError(t, err)
		assert.Len(t, templates.ResourceTemplates, 1)
		prompts, err := s.ListPrompts(ctx, nil)
		require.NoError(t, err)
		assert.Len(t, prompts.Prompts, 1)

		page, err := s.ReadResource(ctx, &mcp.ReadResourceParams{URI: "wiki://atlas/home"})
		require.NoError(t, err)
		assert.Equal(t, "private", page.CacheScope)
		assert.Equal(t, "project:atlas", g.expect("mcp.wiki.resources.read").Target)
		for uri, code := range map[string]string{"wiki://cygnus/home": "forbidden", "wiki://stats": "forbidden", "wiki://forgotten": "not_found"} {
			_, err = s.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})
			require.Error(t, err)
			assert.Equal(t, code, g.expect("mcp.wiki.resources.read").Data["code"])
		}

		for _, c := range [][3]string{{"summary", "atlas", "true"}, {"summary", "cygnus", "false"}, {"forgotten", "atlas", "false"}} {
			args := map[string]string{"project": c[1]}
			_, err = s.GetPrompt(ctx, &mcp.GetPromptParams{Name: c[0], Arguments: args})
			assert.Equal(t, c[2], fmt.Sprint(err == nil))
			assert.Equal(t, err == nil, g.expect("mcp.wiki.prompts.get").Data["ok"])
			for completed, allowed := range map[string]bool{"page": err == nil, "project": false} {
				_, err := s.Complete(ctx, &mcp.CompleteParams{
					Ref: &mcp.CompleteReference{Type: "ref/prompt", Name: c[0]}, Context: &mcp.CompleteContext{Arguments: args},
					Argument: mcp.CompleteParamsArgument{Name: completed},
				})
				assert.Equal(t, allowed, err == nil)
				g.expect("mcp.wiki.completion.complete")
			}
		}
	}
}

func TestGuardChecksSubscriptions(t *testing.T) {
	g := newGuardFixture(t, func(c *tools.GuardConfig) { c.Caller = tools.As("lee") })
	s := g.pipe(t, eras[1])
	require.NoError(t, s.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "wiki://atlas/home"}))
	require.Error(t, s.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "wiki://cygnus/home"}))
	g.expect("mcp.wiki.resources.subscribe", "mcp.wiki.resources.subscribe")

	own := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return g.server }, &mcp.StreamableHTTPOptions{Stateless: true})
	w := send(own, "", "/", `{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{
		"notifications":{"resourceSubscriptions":["wiki://atlas/home","wiki://cygnus/home"]},`+currentMeta+`}}`,
		"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "subscriptions/listen", "Accept", "*/*")
	assert.Contains(t, w.Body.String(), "forbidden")
	assert.Equal(t, "project:cygnus", g.expect("mcp.wiki.resources.subscribe", "mcp.wiki.resources.subscribe").Target)
}

func TestGuardTokensNarrowAndDie(t *testing.T) {
	g := newGuardFixture(t)
	for scope, names := range map[string][]string{tools.ScopeRead: {"get", "stats"}, "note.read": {"get"}} {
		s := g.dial(t, "sam", eras[0], scope)
		assert.Equal(t, names, toolNames(t, s))
		_, text := callTool(t, s, "put", atlas)
		assert.Contains(t, text, `"code":"forbidden"`)
		g.expect("mcp.wiki.put")
	}
	secret, err := g.guard.Mint(t.Context(), "sam", "phone")
	require.NoError(t, err)
	status := func() int {
		return send(g.guard.Handler(), "", "/", batch(1, "ping"), "Authorization", "Bearer "+secret).Code
	}
	assert.Equal(t, 200, status())
	require.NoError(t, g.guard.Revoke(t.Context(), "sam", "phone"))
	assert.Equal(t, 401, status())
	require.NoError(t, g.guard.Close())
	g.expect("token.minted", "token.revoked", "call.refused")
}

func TestGuardBehindTheSDKsOwnAuthentication(t *testing.T) {
	g := newGuardFixture(t)
	own := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return g.server }, nil)
	verify := func(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		return &auth.TokenInfo{UserID: token, Expiration: time.Now().Add(time.Hour)}, nil
	}
	_, text := callTool(t, dial(t, auth.RequireBearerToken(verify, nil)(own), "lee", eras[1]), "get", atlas)
	assert.Equal(t, "get for lee", text)
	g.expect("mcp.wiki.get")

	_, err := dial(t, own, "lee", eras[1]).CallTool(t.Context(), &mcp.CallToolParams{Name: "get", Arguments: atlas})
	assert.ErrorContains(t, err, "names no caller")
	g.expect()
}
