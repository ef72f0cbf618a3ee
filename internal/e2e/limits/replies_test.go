//go:build linux

package limits_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// flood answers every request with a start, and then a text that goes on for 2 GiB.
func flood(t *testing.T, contentType, start, text string) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.Copy(w, io.MultiReader(strings.NewReader(start), repeating(text, 2<<30))) // the office hangs up
	}))
	t.Cleanup(server.Close)
	return server
}

func plain(server *httptest.Server) (url string) {
	server.Start()
	return server.URL
}

func TestAModelThatNeverStopsEndsOnlyItsRun(t *testing.T) {
	const stream = "text/event-stream"
	for name, c := range map[string]struct{ contentType, start, text string }{
		"one object": {"application/json", `{"choices":[{"message":{"content":"`, "a"},
		"one line":   {stream, "data: ", "a"},
		"one event":  {stream, "", "data: a\n"},
		"deltas":     {stream, "", `data: {"choices":[{"delta":{"content":"` + strings.Repeat("a", 1000) + `"}}]}` + "\n\n"},
		"spaces":     {"application/json", "", " "},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t)
			o.write("office.yaml", fmt.Sprintf("name: A\nproviders: {local: {api: openai-chat, base_url: %q, prices: {m: {input: 0, output: 0}}}}\n",
				plain(flood(t, c.contentType, c.start, c.text))))
			o.write("agents/ada.yaml", "name: Ada\nrole: all\ndepartment: eng\nmodel: local/m\n")
			o.serve()
			var ids []string
			for range 4 {
				ids = append(ids, o.must("human/agent_chat", args{"slug": "ada", "message": "hi", "new_thread": true}).Get("run_id").String())
			}
			for _, id := range ids {
				run := o.must("human/run_get", args{"id": id, "wait_seconds": 50})
				assert.Equal(t, "failed", run.Get("status").String())
				assert.Contains(t, run.Get("reason").String(), "MiB")
			}
		})
	}
}

func TestAnMCPServerThatNeverStopsIsRefused(t *testing.T) {
	for contentType, start := range map[string]string{"application/json": `{"result":"`, "text/event-stream": "data: "} {
		o, server := newOffice(t), flood(t, contentType, start, "a")
		server.StartTLS()
		authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		o.write("office.yaml", fmt.Sprintf("name: A\nmcp_servers: {allow_private: [127.0.0.1], root_cas: %q}\n", authority))
		a := o.serve().api("platform/add_custom_mcp_server", encode(args{"name": "big", "url": server.URL}))
		assert.Contains(t, a.failure(), "4 MiB", contentType)
	}
}

func TestAForgeThatNeverStopsIsReported(t *testing.T) {
	const advertisement = "application/x-git-upload-pack-advertisement"
	ref := strings.Repeat("a", 40) + " refs/heads/" + strings.Repeat("b", 60_000) + "\n"
	first := strings.Repeat("a", 40) + " HEAD\x00ofs-delta\n"
	o := newOffice(t)
	url := plain(flood(t, advertisement, fmt.Sprintf("001e# service=git-upload-pack\n0000%04x%s", len(first)+4, first), fmt.Sprintf("%04x%s", len(ref)+4, ref)))
	o.write("office.yaml", fmt.Sprintf("name: A\nforge: {kind: git, url: %q}\n", url+"/policy.git"))
	o.serve()
	assert.Contains(t, o.api("admin/forge_sync", "{}").body, "16 MiB")
}

func TestARunsLargestModelRequestsAtOnceAreAllCarried(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // a short one fails in the office
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"choices":[{"message":{"content":"ok"}}],"usage":{"prompt_tokens":1,"completion_tokens":1}}`)
	}))
	defer provider.Close()
	o, pipe := newOffice(t), filepath.Join(t.TempDir(), "token")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	o.write("office.yaml", fmt.Sprintf("name: A\nproviders: {local: {api: openai-chat, base_url: %q, prices: {m: {input: 0, output: 0}}}}\n", provider.URL))
	o.write("agents/ada.yaml", "name: Ada\nrole: all\ndepartment: eng\nmodel: local/m\nlimits: {tokens: 1000000000}\nruntime: command\nsandbox: none\n"+
		fmt.Sprintf("command: [/bin/sh, -c, 'printf %%s $OFFICED_TOKEN > %s; exec /bin/sleep 600']\n", pipe))
	run := o.serve().must("human/agent_chat", args{"slug": "ada", "message": "hi"}).Get("run_id").String()
	token, err := os.ReadFile(pipe)
	require.NoError(t, err)
	o.tokens["run"] = string(token)
	ask := func(size int) answer {
		body := `{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"` + strings.Repeat("a", size) + `"}]}`
		return send(o.request("/models/local/chat/completions", "run", strings.NewReader(body)))
	}
	var lanes sync.WaitGroup
	for range 16 {
		lanes.Go(func() { assert.Empty(t, ask(32*mib-100).failure()) })
	}
	lanes.Wait()
	assert.Contains(t, ask(32*mib).failure(), "32 MiB")
	o.must("admin/run_kill", args{"id": run})
}
