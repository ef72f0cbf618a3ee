package clients_test

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/e2e/daemon"
	"github.com/officed/officed/internal/httpx"
)

// npm runs an installed program, which has to succeed.
func npm(t *testing.T, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(filepath.Join(daemon.Home(t), "node_modules", ".bin", program), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "NO_COLOR=1"}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// withToken puts a proxy before the daemon that adds a token and keeps the
// Host header, since the conformance suite cannot send a token.
func withToken(t *testing.T, address, token string) string {
	t.Helper()
	target, err := url.Parse(address)
	require.NoError(t, err)
	proxy := httptest.NewServer(httpx.Proxy(func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host
		r.Out.Header.Set("Authorization", "Bearer "+token)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func TestTheConformanceScenariosPass(t *testing.T) {
	officed := daemon.Build(t)
	token := officed.Demo()
	endpoint := withToken(t, officed.URL, token) + "/mcp/human"
	baseline, err := filepath.Abs("testdata/needs-fixture-tools.yml")
	require.NoError(t, err)
	for version, scenarios := range map[string][]string{
		"2025-11-25": {"server-initialize", "ping", "tools-list", "dns-rebinding-protection"},
		"2026-07-28": {"tools-list", "dns-rebinding-protection", "caching", "http-header-validation", "server-stateless"},
	} {
		for _, scenario := range scenarios {
			t.Run(version+"/"+scenario, func(t *testing.T) {
				out := npm(t, "conformance", "server", "--url", endpoint, "--scenario", scenario, "--spec-version", version, "--expected-failures", baseline)
				assert.Regexp(t, `Passed: [1-9]`, out)
			})
		}
	}
}

func TestTheInspectorAcceptsEachSchema(t *testing.T) {
	officed := daemon.Build(t)
	tokens := map[string]string{"/mcp/human": officed.Demo()}
	tokens["/mcp"] = officed.Token("agent", "ada")
	for path, token := range tokens {
		out := npm(t, "mcp-inspector", "--cli", officed.URL+path, "--transport", "http", "--header", "Authorization: Bearer "+token,
			"--stored-auth-only", "--format", "json", "--method", "tools/list", "--strict")
		assert.Contains(t, out, "Requires: ")
	}
}
