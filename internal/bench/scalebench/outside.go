package scalebench

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/officed/officed/internal/forgetest"
	"github.com/officed/officed/internal/smtptest"
	"github.com/officed/officed/internal/verceltest"
)

// outside stands in, on loopback, for the services that some tools call.
type outside struct {
	smtp *smtptest.Server
	// settings are lines of office.yaml, by the word that a scenario's line "with" has for them.
	settings map[string]string
	vars     vars
}

// withOutside runs the stand-ins for the length of fn. They were made for tests, so they get a benchmark to belong to.
func withOutside(fn func(*outside) error) error {
	testing.Init()
	err := errors.New("a stand-in for an outside service failed")
	var once sync.Once
	testing.Benchmark(func(b *testing.B) { once.Do(func() { err = fn(newOutside(b)) }) })
	return err
}

func newOutside(t testing.TB) *outside {
	smtp, forge := smtptest.New(t, smtptest.Options{}), forgetest.New(t)
	forge.Create("acme/api", forgetest.Public, map[string]string{"README.md": "API\n"})
	commit := forge.Commit("acme/api", "fix", map[string]string{"README.md": "Our API\n"})
	for _, side := range sides {
		forge.Create("acme/policy-"+side, forgetest.Private, nil)
	}

	tools := mcp.NewServer(&mcp.Implementation{Name: "stand-in"}, nil)
	mcp.AddTool(tools, &mcp.Tool{Name: "echo"}, func(_ context.Context, _ *mcp.CallToolRequest, in struct{}) (*mcp.CallToolResult, struct{}, error) {
		return nil, in, nil
	})
	mux := http.NewServeMux()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil))
	mux.HandleFunc("/hook", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"issuer":"%s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token","jwks_uri":"%[1]s/keys"}`, "http://"+r.Host)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	secure, roots := httptest.NewTLSServer(mux), filepath.Join(t.TempDir(), "roots.pem")
	t.Cleanup(secure.Close)
	if err := os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", roots)

	return &outside{
		smtp: smtp,
		settings: map[string]string{
			"smtp":   smtp.Policy() + "mail: {outbound_per_day: 100000}\n",
			"login":  smtp.Policy() + "  username: office\n",
			"forge":  forge.Settings("") + fmt.Sprintf("  app_id: %d\n", forgetest.AppID),
			"token":  forge.Settings(""),
			"hosted": forge.Settings("acme/policy-$side"),
			"vercel": verceltest.New(t).Settings(),
			"mcp":    "mcp_servers: {allow_private: [127.0.0.1]}\n",
		},
		vars: vars{
			"outside": server.URL, "secure": secure.URL, "forgeKey": strconv.Quote(forgetest.AppKey()), "installation": fmt.Sprint(forge.Install("acme", "acme/api")),
			"commit": commit, "noCommit": strings.Repeat("0", len(commit)),
			"vercelToken": verceltest.Token, "vercelClient": verceltest.ClientID, "vercelSecret": verceltest.ClientSecret,
		},
	}
}

var invitationCode = regexp.MustCompile(`ofi_\w+`)

// code waits for an invitation to an address, and returns its code.
func (x *outside) code(address string) []byte {
	for {
		if mail := x.smtp.Next(); mail.To == address {
			return []byte(invitationCode.FindString(mail.Text))
		}
	}
}

// visit returns, as JSON, the query of the address to which a stand-in sends a browser on.
func visit(address string) ([]byte, error) {
	r, err := http.NewRequest(http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	answer, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	to, err := answer.Location()
	if err != nil {
		return nil, err
	}
	return json.Marshal(to.Query())
}
