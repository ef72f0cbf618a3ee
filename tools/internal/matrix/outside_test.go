package matrix_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/forgetest"
	"github.com/officed/officed/internal/smtptest"
	"github.com/officed/officed/internal/verceltest"
)

// outside stands in, on loopback, for every service that a tool can reach. It is
// started outside a bubble, and keeps no idle connection, which would stop one from settling.
type outside struct {
	smtp *smtptest.Server
	// settings are an office.yaml that leads to it, and ends inside the key smtp.
	settings string
	vars     map[string]string
}

func newOutside(t *testing.T) *outside {
	forge := forgetest.New(t)
	forge.Now = func() time.Time { return time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC) } // as in a bubble
	forge.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.Handler) { closing(serve).ServeHTTP(w, r) })
	forge.Create("acme/api", forgetest.Public, map[string]string{"README.md": "API\n"})
	commit := forge.Commit("acme/api", "fix", map[string]string{"README.md": "Our API\n"})

	upstream := mcp.NewServer(&mcp.Implementation{Name: "stand-in"}, nil)
	mcp.AddTool(upstream, &mcp.Tool{Name: "echo"}, func(_ context.Context, _ *mcp.CallToolRequest, in struct{}) (*mcp.CallToolResult, struct{}, error) {
		return nil, in, nil
	})
	mux := http.NewServeMux()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return upstream }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}))
	mux.HandleFunc("/hook", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/v1/claude_code/routines/", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"claude_code_session_url":"https://example.com/session"}`)
	})
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"issuer":"%s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token"}`, "http://"+r.Host)
	})
	plain, secure := httptest.NewServer(closing(mux)), httptest.NewTLSServer(closing(mux))
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)

	backups, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	smtp := smtptest.New(t, smtptest.Options{})
	return &outside{
		smtp: smtp,
		settings: "name: Matrix\ndefaults: {runtime: demo}\n" + verceltest.New(t).Settings() + forge.Settings("") + fmt.Sprintf("  app_id: %d\n", forgetest.AppID) +
			fmt.Sprintf("providers: {anthropic: {api: anthropic, base_url: %q}, openai: {api: openai-responses, base_url: %[1]q}}\n", plain.URL) +
			fmt.Sprintf("mcp_servers: {allow_private: [127.0.0.1], root_cas: %q}\n", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})) +
			fmt.Sprintf("backups: {recipients: [%s]}\n", backups.Recipient()) + smtp.Policy(),
		vars: map[string]string{
			"outside": plain.URL, "secure": secure.URL, "commit": commit, "none": strings.Repeat("0", len(commit)),
			"forgeKey": strconv.Quote(forgetest.AppKey()), "installation": fmt.Sprint(forge.Install("acme", "acme/api")),
			"vercelToken": verceltest.Token, "vercelClient": verceltest.ClientID, "vercelSecret": verceltest.ClientSecret,
		},
	}
}

func closing(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		next.ServeHTTP(w, r)
	})
}
