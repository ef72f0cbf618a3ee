package oauth_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/tools/oauth"
)

func TestTheGoClientConnectsWithOnlyAURL(t *testing.T) {
	for name, c := range map[string]struct {
		public, typed string
		offices       []string
	}{
		"one office":             {"https://office.example.com", "https://office.example.com/mcp/platform", []string{"Acme"}},
		"several under a path":   {"https://example.com/a/b", "https://example.com/a/b/mcp/platform", []string{"Acme", "Birch"}},
		"another loopback alias": {"http://127.0.0.1:7420", "http://localhost:7420/mcp/platform", []string{"Acme"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, oauth.Config{}, c.public, c.offices...)
			w.signIn(0)
			handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
				DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{RedirectURIs: []string{callback}}},
				Client:                          w.program,
				AuthorizationCodeFetcher: func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
					back := w.allow(args.URL).sentBack()
					return &auth.AuthorizationResult{Code: back.Get("code"), State: back.Get("state"), Iss: back.Get("iss")}, nil
				},
			})
			require.NoError(t, err)
			session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(),
				&mcp.StreamableClientTransport{Endpoint: c.typed, HTTPClient: w.program, OAuthHandler: handler}, nil)
			require.NoError(t, err)
			defer session.Close()
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "get_workspace"})
			require.NoError(t, err)
			assert.Contains(t, result.Content[0].(*mcp.TextContent).Text, `"name":"Acme"`)
			assert.Equal(t, []string{"granted", "issued"}, w.history(0))
		})
	}
}

func TestOnlyThePlatformEndpointLeadsToOAuthOrTakesItsTokens(t *testing.T) {
	for _, names := range [][]string{{"Acme"}, {"Acme", "Birch"}} {
		w := newWorld(t, oauth.Config{}, "", names...)
		tokens := w.connect(0)
		token := tokens.text("access_token")
		const pointer = `resource_metadata="https://office.example.com/.well-known/oauth-protected-resource/mcp/platform", scope="` + allScope + `"`
		for _, path := range []string{"/mcp/platform", "/mcp/platform/"} {
			assert.Equal(t, "Bearer "+pointer, w.get(path).Header.Get("WWW-Authenticate"))
			assert.Equal(t, http.StatusOK, w.rpc(path, token, message(1, "get_workspace", "")).StatusCode)
			assert.Equal(t, http.StatusMethodNotAllowed, w.send(w.program, http.MethodGet, path, "", "Authorization", "Bearer "+token).StatusCode)
			for _, wrong := range []string{"nonsense", tokens.text("refresh_token"), strings.Replace(tokens.text("refresh_token"), "_ort_", "_oat_", 1)} {
				assert.Equal(t, `Bearer error="invalid_token", `+pointer, w.rpc(path, wrong, "{}").Header.Get("WWW-Authenticate"))
			}
		}
		elsewhere := []string{"/mcp", "/mcp/human", "/api/v1/platform/get_workspace", "/api/v1/admin/me"}
		if len(names) > 1 {
			elsewhere = append(elsewhere, "/w/"+w.id(0)+"/mcp/platform")
		}
		for _, path := range elsewhere {
			assert.Equal(t, `Bearer error="invalid_token"`, w.rpc(path, token, "{}").Header.Get("WWW-Authenticate"), path)
		}
		for _, path := range []string{"oauth-protected-resource", "oauth-protected-resource/mcp", "oauth-protected-resource/mcp/human", "oauth-authorization-server", "openid-configuration"} {
			assert.Equal(t, "not_found", w.get("/.well-known/"+path).text("error.code"), path)
		}

		key := w.local(0, "token_create", `{"for":"`+sam+`","kind":"platform","name":"key"}`).text("token")
		const list = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
		for _, tool := range []string{"list_workspaces", "set_active_workspace"} {
			assert.Contains(t, w.rpc("/mcp/platform", token, list).body, `"name":"`+tool)
			assert.NotContains(t, w.rpc("/mcp/platform", key, list).body, tool)
			assert.Contains(t, w.rpc("/mcp/platform", key, message(1, tool, "")).text("error.message"), "unknown tool")
		}
	}
}

func TestMetadata(t *testing.T) {
	for _, hide := range []bool{false, true} {
		w := newWorld(t, oauth.Config{HideIssuerSupport: hide}, "https://example.com/base", "Acme")
		for _, address := range []string{"https://example.com/.well-known/oauth-authorization-server/base/oauth", "/oauth/.well-known/openid-configuration"} {
			r := w.send(w.program, http.MethodGet, address, "", "Origin", "https://inspector.example")
			assert.Equal(t, "https://example.com/base/oauth", r.text("issuer"))
			assert.Equal(t, []any{"S256"}, r.at("code_challenge_methods_supported"))
			assert.Equal(t, !hide, r.at("authorization_response_iss_parameter_supported"))
			assert.Equal(t, "*", r.Header.Get("Access-Control-Allow-Origin"))
		}
		assert.Equal(t, "https://example.com/base/oauth", w.open(w.authorizeURL("scope", "all")).sentBack().Get("iss"))
		assert.Equal(t, http.StatusForbidden, w.get("https://rebound.example/base/oauth/.well-known/openid-configuration").StatusCode)
		assert.Equal(t, http.StatusOK, w.get("/oauth/static/app.css").StatusCode)
	}
}

func TestStrangersAndBadRequestsWriteNothing(t *testing.T) {
	w := newWorld(t, oauth.Config{}, "", "Acme")
	before := w.export(0)
	site := w.register("A site", "https://app.example/back")
	for want, requests := range map[string][][]string{
		"invalid_request": {
			{"code_challenge_method", "plain"}, {"code_challenge_method", ""}, {"code_challenge", ""}, {"code_challenge", "short"}, {"response_mode", "fragment"},
		},
		"unsupported_response_type": {{"response_type", "token"}},
		"invalid_scope":             {{"scope", "workspace:read everything"}},
		"interaction_required":      {{"prompt", "none"}},
		"invalid_target": {
			{"resource", "https://office.example.com/mcp/human"}, {"resource", "https://office.example.com"}, {"resource", "https://office.example.com.example/mcp/platform"},
			{"resource", "https://other.example/mcp/platform"}, {"resource", "/mcp/platform"},
		},
	} {
		for _, changes := range requests {
			back := w.open(w.authorizeURL(changes...)).sentBack()
			assert.Equal(t, []string{want, "a state&more", w.config.URL + "/oauth"}, []string{back.Get("error"), back.Get("state"), back.Get("iss")}, changes)
			page := w.open(w.authorizeURL(append(changes, "client_id", site, "redirect_uri", "https://app.example/back")...))
			assert.Equal(t, http.StatusBadRequest, page.StatusCode, "a site is not redirected to unasked")
			assert.Contains(t, page.body, `href="https://app.example/back?error=`+want)
		}
	}
	for _, address := range []string{
		w.authorizeURL("client_id", "nobody"), w.authorizeURL("client_id", "http://app.example/client.json"), w.authorizeURL() + "&state=twice",
		w.authorizeURL("redirect_uri", "https://other.example/callback"), w.authorizeURL("redirect_uri", callback+"/more"), w.authorizeURL("redirect_uri", callback+"#part"),
		w.authorizeURL("redirect_uri", "http://user@127.0.0.1/callback"), w.authorizeURL("state", strings.Repeat("x", 20_000)),
	} {
		page := w.open(address)
		assert.Equal(t, http.StatusBadRequest, page.StatusCode, address)
		assert.NotContains(t, page.body, "Return to the app")
	}
	assert.Equal(t, "/login", w.open(w.authorizeURL()).Request.URL.Path)
	assert.Equal(t, "/login", w.post(w.browser, w.authorizeURL(), url.Values{"decision": {"allow"}, "workspace": {w.id(0)}, "scope": {"workspace:read"}}).Request.URL.Path)
	assert.Equal(t, "invalid_grant", w.redeem("ofd_oac_"+strings.Repeat("A", 75)).text("error"))
	assert.Equal(t, "unsupported_grant_type", w.redeem("", "grant_type", "client_credentials").text("error"))
	assert.Equal(t, http.StatusOK, w.post(w.program, "/oauth/revoke", url.Values{"token": {"nonsense"}, "client_id": {site}}).StatusCode)
	assert.Equal(t, before, w.export(0))
}

func TestRedirects(t *testing.T) {
	w := newWorld(t, oauth.Config{Schemes: []string{"Zed://"}}, "", "Acme")
	w.signIn(0)
	for registered, asked := range map[string]string{
		"http://localhost/callback":                        "http://localhost:49152/callback",
		"http://127.0.0.1:33418/":                          "http://127.0.0.1:50001/",
		"cursor://anysphere.cursor-mcp/oauth/callback":     "",
		"https://app.example/agents/mcp/callback?team=one": "",
		"com.example.app:/callback":                        "",
		"zed://callback":                                   "",
	} {
		w.clientID = w.register("App", registered)
		to := w.allow(w.authorizeURL("redirect_uri", asked)).Header.Get("Location")
		if asked == "" {
			asked = registered
		}
		place, _, _ := strings.Cut(asked, "?")
		require.True(t, strings.HasPrefix(to, place+"?"), to)
		back, _ := url.Parse(to)
		assert.Equal(t, "Acme", w.where(w.redeem(back.Query().Get("code"), "redirect_uri", asked)))
	}
	for _, redirect := range []string{
		"http://app.example/back", "javascript:alert(1)", "data:text/html,x", "other://back", "https://app.example/#x", "https://a@app.example/", "https:///x",
		"https://аpp.example/", "https://%D0%B0pp.example/", "/back", "https://app.example/" + strings.Repeat("x", 1024),
	} {
		r := w.send(w.program, http.MethodPost, "/oauth/register", fmt.Sprintf(`{"redirect_uris":[%q]}`, redirect))
		assert.Equal(t, "invalid_redirect_uri", r.text("error"), redirect)
	}
	for _, body := range []string{"", "[]", `{"redirect_uris":"x"}`, `{"grant_types":["client_credentials"]}`, `{"client_name":"` + strings.Repeat("x", 20_000) + `"}`} {
		assert.Equal(t, "invalid_client_metadata", w.send(w.program, http.MethodPost, "/oauth/register", body).text("error"))
	}
	_, err := oauth.Config{Schemes: []string{"javascript"}}.Front(w.config.URL, w.offices, nil, nil)
	assert.ErrorContains(t, err, "not an app's own URL scheme")
}

func TestAParameterInOtherLettersIsUnknown(t *testing.T) {
	const other = "https://app.example/back"
	w := newWorld(t, oauth.Config{}, "", "Acme")
	w.clientID = w.register("App", callback, other)
	w.signIn(0)
	for _, name := range []string{"Redirect_URI", "redirect_Uri"} {
		assert.Contains(t, w.open(w.authorizeURL("redirect_uri", "", name, other)).body, "redirect_uri is not one that the app registered")
		assert.True(t, strings.HasPrefix(w.allow(w.authorizeURL(name, other)).Header.Get("Location"), callback))
	}
	assert.NotContains(t, w.allow(w.authorizeURL("state", "", "ſtate", "x")).sentBack(), "state")
}

func TestConsentGivesWhatThePersonChose(t *testing.T) {
	w := newWorld(t, oauth.Config{}, "", "Acme")
	w.clientID = w.register("<b>App</b>\u202e\nof mine", callback)
	w.signIn(0)
	page := w.open(w.authorizeURL())
	for _, shown := range []string{"&lt;b&gt;App&lt;/b&gt; of mine", callback, "A program on this computer", "secrets:write", "Acme", sam} {
		assert.Contains(t, page.body, shown)
	}
	assert.Contains(t, page.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'")

	assert.Equal(t, "access_denied", w.allow(w.authorizeURL(), "decision", "deny").sentBack().Get("error"))
	assert.Contains(t, w.allow(w.authorizeURL(), "scope", "").body, "Choose at least one thing")
	assert.Contains(t, w.allow(w.authorizeURL("scope", "workspace:read"), "scope", "secrets:write").body, "Choose at least one thing")
	assert.Contains(t, w.allow(w.authorizeURL(), "workspace", "").body, "Choose at least one workspace")
	form := url.Values{"decision": {"allow"}, "workspace": {w.id(0)}, "scope": {"workspace:read"}}
	assert.Equal(t, http.StatusForbidden, w.post(w.browser, w.authorizeURL(), form, "Sec-Fetch-Site", "cross-site").StatusCode)
	assert.Empty(t, w.history(0))

	for _, code := range []string{
		w.code("scope", "", "resource", ""), w.code("scope", "openid offline_access workspace:read"),
		w.allow(w.authorizeURL(), "scope", "workspace:read").sentBack().Get("code"),
	} {
		tokens := w.redeem(code)
		assert.Equal(t, "workspace:read", tokens.text("scope"))
		assert.Equal(t, "Acme", w.where(tokens))
		assert.Contains(t, w.call(tokens, "create_task", `{"title":"x"}`).body, "takes a credential with the scope workspace:write")
	}
	w.setRole(0, "viewer")
	assert.Contains(t, w.open(w.authorizeURL()).body, "needs the member role")
	assert.Equal(t, http.StatusForbidden, w.post(w.browser, w.authorizeURL(), form).StatusCode)
}

func TestMetadataDocuments(t *testing.T) {
	var fetches atomic.Int32
	host := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fetches.Add(1)
		id, more := "https://"+r.Host+r.URL.Path, ""
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/client", http.StatusFound)
			return
		case "/large":
			more = `,"more":"` + strings.Repeat("x", 20_000) + `"`
		case "/other":
			id += "s"
		case "/secret":
			more = `,"token_endpoint_auth_method":"client_secret_basic"`
		}
		fmt.Fprintf(w, `{"client_id":%q,"client_name":"Published app","redirect_uris":["http://localhost/callback"]%s}`, id, more)
	}))
	defer host.Close()
	roots := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: host.Certificate().Raw}))

	w := newWorld(t, oauth.Config{RootCAs: roots}, "", "Acme")
	w.clientID = host.URL + "/client"
	w.signIn(0)
	assert.Contains(t, w.open(w.authorizeURL()).body, "could not be fetched")

	w.config.OAuth = oauth.Config{RootCAs: roots, AllowPrivate: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}
	w.serve(w.dirs...)
	w.newBrowser()
	assert.Equal(t, "/login", w.open(w.authorizeURL()).Request.URL.Path)
	assert.Zero(t, fetches.Load(), "neither a private address nor a stranger's request is fetched")

	assert.Equal(t, "Acme", w.where(w.connect(0)))
	assert.Regexp(t, `(?s)Published app.*Published by <strong>127.0.0.1`, w.open(w.authorizeURL()).body)
	assert.Contains(t, w.open(w.authorizeURL("redirect_uri", "https://app.example/callback")).body, "not one that the app registered")
	for path, want := range map[string]string{
		"/moved": "could not be fetched", "/large": "could not be fetched", "/other": "its own URL", "/secret": "token_endpoint_auth_method none",
		"": "is neither", "/a/../client": "is neither", "/client#x": "is neither",
	} {
		assert.Contains(t, w.open(w.authorizeURL("client_id", host.URL+path)).body, want, path)
	}

	w.config.OAuth = oauth.Config{NoDocuments: true}
	w.serve(w.dirs...)
	assert.Equal(t, false, w.get("/.well-known/oauth-authorization-server/oauth").at("client_id_metadata_document_supported"))
	assert.Contains(t, w.open(w.authorizeURL()).body, "is neither")
}
