//go:build linux

// Package limits_test tries the stated limits on the real command, just under
// and far over, with its memory capped by ulimit -d. It needs Linux and OFFICED_FULL=1:
//
//	go test ./limits -v
package limits_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/officed/officed/internal/e2e/daemon"
)

const (
	kib, mib = 1 << 10, 1 << 20
	capMiB   = 512
	owner    = "sam@example.com"
)

type args = map[string]any

var binary = "" // built by the first test, in a folder that outlives it

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "limits")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "officed")
	m.Run()
}

// capped returns the command, with a cap on its memory and no office yet.
func capped(t *testing.T, mibs int) *daemon.Command {
	if os.Getenv("OFFICED_FULL") == "" {
		t.Skip("this needs OFFICED_FULL=1")
	}
	if _, err := os.Stat(binary); err != nil {
		require.NoError(t, os.Rename(daemon.Build(t).Binary, binary))
	}
	script := filepath.Join(t.TempDir(), "capped")
	// With cgo, which releases do without, each thread would count 8 MiB of untouched stack against the cap.
	require.NoError(t, os.WriteFile(script, fmt.Appendf(nil, "#!/bin/sh\nulimit -c 0\nulimit -s 512\nulimit -d %d\nexec '%s' \"$@\"\n", mibs*kib, binary), 0o700))
	return daemon.Use(t, script)
}

// office has a demo agent, ada, and an external one, ext, who holds the agent's token.
type office struct {
	*daemon.Command
	t       *testing.T
	process *daemon.Process
	tokens  map[string]string
}

func newOffice(t *testing.T) *office {
	o := &office{Command: capped(t, capMiB), t: t, tokens: map[string]string{}}
	o.Run("init", "--owner", owner)
	o.write("roles/all.yaml", "charter: Work.\ncapabilities: [mail.send, chat.post, files.write, \"wake:ada\"]\n")
	o.write("agents/ada.yaml", "name: Ada\nrole: all\ndepartment: eng\nruntime: demo\n")
	o.write("agents/ext.yaml", "name: Ext\nrole: all\ndepartment: eng\nruntime: external\nautonomy: unrestricted\n")
	return o
}

func (o *office) write(file, text string) {
	require.NoError(o.t, os.WriteFile(filepath.Join(o.Dir, "policy", file), []byte(text), 0o600))
}

// serve starts the daemon. When the test ends it must be alive, with a ledger that verifies.
func (o *office) serve() *office {
	o.process = o.Spawn(func(line string) {
		if strings.Contains(line, "fatal error") {
			o.t.Logf("%.300s", line)
		}
	})
	o.tokens["human"], o.tokens["admin"], o.tokens["agent"] = o.Token("human", owner), o.Token("admin", owner), o.Token("agent", "ext")
	o.tokens["platform"] = o.Run("token", "create", "--kind", "platform", "--for", owner, "--name", "all",
		"--scope", "workspace:read", "--scope", "workspace:write", "--scope", "secrets:write")
	o.t.Cleanup(func() {
		o.t.Logf("peak memory: %d MiB", o.peak())
		o.Run("ledger", "verify")
	})
	return o
}

var peakLine = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// peak is the most that the daemon has had resident, in MiB.
func (o *office) peak() int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", o.process.PID))
	m := peakLine.FindSubmatch(status)
	require.NotNil(o.t, m, "the daemon has died")
	n, _ := strconv.Atoi(string(m[1]))
	return n / kib
}

// answer is a reply's status and the start of its body. With no reply, the status is 0.
type answer struct {
	status int
	body   string
}

func (a answer) get(path string) gjson.Result { return gjson.Get(a.body, path) }

// failure is the message of a refusal, from the API or from MCP, or else empty.
func (a answer) failure() string {
	if a.status != http.StatusOK || a.get("error").Exists() {
		return cmp.Or(a.get("error.message").String(), fmt.Sprintf("%d %.2000s", a.status, a.body))
	}
	return gjson.Get(a.get("result.content.0.text").String(), "error.message").String()
}

func (o *office) request(path, table string, body io.Reader) *http.Request {
	r, err := http.NewRequest(http.MethodPost, o.process.URL+path, body)
	require.NoError(o.t, err)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Authorization", "Bearer "+o.tokens[table])
	return r
}

func send(r *http.Request) answer {
	resp, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64*kib))
	if _, err := io.Copy(io.Discard, resp.Body); err != nil {
		return answer{body: err.Error()}
	}
	return answer{resp.StatusCode, string(body)}
}

func encode(v any) string {
	text, _ := json.Marshal(v) // maps of strings and numbers always encode
	return string(text)
}

// api calls a tool that is named as "table/tool".
func (o *office) api(tool, arguments string) answer {
	table, _, _ := strings.Cut(tool, "/")
	return send(o.request("/api/v1/"+tool, table, strings.NewReader(arguments)))
}

func (o *office) must(tool string, in args) gjson.Result {
	a := o.api(tool, encode(in))
	require.Empty(o.t, a.failure(), tool)
	return a.get("result")
}

func (o *office) rpc(table, message string) answer {
	return send(o.request(strings.TrimSuffix("/mcp/"+table, "/agent"), table, strings.NewReader(message)))
}

func toolCall(name, arguments string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + name + `","arguments":` + arguments + `}}`
}

func (o *office) mcp(tool, arguments string) answer {
	table, name, _ := strings.Cut(tool, "/")
	return o.rpc(table, toolCall(name, arguments))
}

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func repeating(text string, size int64) io.Reader {
	return io.LimitReader(&endless{text: strings.Repeat(text, 1+32*kib/len(text))}, size)
}
