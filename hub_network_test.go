package officed_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runners/model"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// doorbell listens on loopback, and returns a context that ends when someone connects.
func doorbell(t *testing.T) (address string, untilReached context.Context) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { l.Close() })
	untilReached, reached := context.WithCancel(t.Context())
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			reached()
			conn.Close()
		}
	}()
	return l.Addr().String(), untilReached
}

func TestAnOfficeOfAHubReachesOnlyThePrivateHostsThatItIsOffered(t *testing.T) {
	// Each call is a table, a tool and its arguments. $ID is the id that the call before returned.
	for name, c := range map[string]struct {
		settings string
		calls    []string
	}{
		"forge":   {"forge: {kind: gitea, url: 'http://$HOST'}", []string{`admin forge_key_set {"key":"a-token"}`, `admin forge_check {}`}},
		"remote":  {"forge: {kind: git, url: 'http://$HOST/policy.git'}", []string{`admin forge_check {}`}},
		"sign-in": {"", []string{`admin signin_provider_set {"issuer":"http://$HOST","client_id":"office"}`}},
		"vercel":  {"vercel: {base_url: 'http://$HOST'}", []string{`admin vercel_link {"token":"a-long-token"}`}},
		"mcp":     {"mcp_servers: {allow_private: [127.0.0.1]}", []string{`platform add_custom_mcp_server {"name":"crm","url":"https://$HOST/mcp"}`}},
		"webhook": {"", []string{
			`admin webhook_set {"url":"http://$HOST"}`, `admin notify_test {"channel":"webhook"}`, `admin delivery_get {"id":"$ID","wait_seconds":50}`,
		}},
		"smtp": {"smtp: {host: 127.0.0.1, port: $PORT, from: office@example.com}", []string{
			`admin notify_test {"channel":"email"}`, `admin delivery_get {"id":"$ID","wait_seconds":50}`,
		}},
		"model": {"providers: {local: {api: openai-chat, base_url: 'http://$HOST/v1', prices: {small: {input: 0, output: 0}}}}", []string{
			`human agent_chat {"slug":"ada","message":"Hello"}`, `human run_get {"id":"$ID","wait_seconds":50}`,
		}},
	} {
		for _, offered := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/", offered), func(t *testing.T) {
				t.Parallel()
				address, untilReached := doorbell(t)
				_, port, _ := strings.Cut(address, ":")
				fill := strings.NewReplacer("$HOST", address, "$PORT", port).Replace
				dirs := folders(t, 2)
				write := func(file, text string) {
					path := filepath.Join(dirs[0], "policy", file)
					require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
					require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
				}
				write("office.yaml", "name: Acme\n"+fill(c.settings))
				cfg := officed.Config{Runners: map[string]runs.Runner{"model": model.Runner{}}}
				if name == "model" {
					write("agents/ada.yaml", "name: Ada\nrole: engineer\ndepartment: engineering\nmanager: "+sam+"\nruntime: model\nmodel: local/small\n")
				}
				if offered {
					cfg.AllowHosts = []string{address}
				}
				s := serveHub(t, cfg, dirs...).Servers[0]
				caller, err := admission.Authority{Office: s.Office}.Authenticate(t.Context(), "admin", token(t, s, "admin"))
				require.NoError(t, err)
				var id, said string
				for _, line := range c.calls {
					call := strings.SplitN(strings.ReplaceAll(fill(line), "$ID", id), " ", 3)
					via := map[string]tools.Via{"admin": tools.ViaWeb, "human": tools.ViaMCP, "platform": tools.ViaMCP}[call[0]]
					result, err := s.Gate.Call(untilReached, kit.Local("test", sam, people.ID(caller.Account)), via, call[0], call[1], []byte(call[2]))
					id, said = gjson.GetBytes(result.JSON, "[id,run_id].0").Str, fmt.Sprint(string(result.JSON), err)
				}
				assert.Equal(t, offered, untilReached.Err() != nil, said)
				assert.Equal(t, !offered, strings.Contains(said, "--allow-host"), said)
			})
		}
	}
}
