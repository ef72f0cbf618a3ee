//go:build linux

// Package agentclis_test has the real daemon employ the real Claude Code and
// Codex. They run only in its sandbox, whose network is loopback alone, and their
// model is a script.
package agentclis_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/officed/officed/internal/e2e/daemon"
	"github.com/officed/officed/internal/sandboxtest"
	"github.com/officed/officed/office/officetest/modeltest"
)

const owner = "sam@example.com"

type args = map[string]any

// installed returns a folder that holds the pinned CLIs and what else the daemon
// starts, so that no other copy is on its PATH.
func installed(t *testing.T) string {
	t.Helper()
	if os.Getenv("OFFICED_FULL") != "1" {
		t.Skip("set OFFICED_FULL=1 to test the agent CLIs")
	}
	sandboxtest.Need(t)
	bin := t.TempDir()
	for name, pattern := range map[string]string{"claude": "@anthropic-ai/claude-code-linux-*/claude", "codex": ".bin/codex"} {
		found, _ := filepath.Glob(filepath.Join(daemon.Home(t), "agentclis", "node_modules", pattern))
		require.NotEmpty(t, found, "run `npm ci --ignore-scripts` in internal/e2e/agentclis")
		require.NoError(t, os.Symlink(found[0], filepath.Join(bin, name)))
	}
	for _, name := range []string{"node", "bwrap", "git"} {
		path, err := exec.LookPath(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(bin, name)))
	}
	return bin
}

// office is a daemon whose providers are one scripted model.
type office struct {
	*daemon.Command
	t      *testing.T
	model  *modeltest.Server
	tokens map[string]string
}

// open serves an office. settings go in office.yaml, and agents are the ends of their files.
func open(t *testing.T, script modeltest.Script, settings string, agents map[string]string) *office {
	t.Helper()
	path := installed(t)
	o := &office{Command: daemon.Build(t), t: t, model: modeltest.New(t, script)}
	o.Env = []string{"PATH=" + path}
	o.Run("init", "--owner", owner)
	files := map[string]string{
		"office.yaml": strings.ReplaceAll("name: Acme\nproviders:\n  anthropic: {base_url: {{model}}}\n  openai: {base_url: {{model}}}\n"+settings,
			"{{model}}", strconv.Quote(o.model.Listen())),
	}
	for slug, more := range agents {
		files["agents/"+slug+".yaml"] = "name: " + slug + "\nrole: engineer\ndepartment: engineering\nmanager: " + owner + "\n" + more
	}
	require.NoError(t, os.MkdirAll(filepath.Join(o.Dir, "policy", "agents"), 0o700))
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(o.Dir, "policy", name), []byte(text), 0o600))
	}
	o.Serve()
	t.Cleanup(func() {
		for _, r := range o.model.Requests() {
			if t.Failed() {
				t.Logf("the model was told: %.600s", r.Last().Text)
			}
		}
	})
	o.store(modeltest.Key, "model", "key", "anthropic")
	o.store(modeltest.Key, "model", "key", "openai")
	o.tokens = map[string]string{
		"human":    o.Token("human", owner),
		"platform": o.Run("token", "create", "--kind", "platform", "--for", owner, "--name", "e2e", "--scope", "workspace:read", "--scope", "workspace:write"),
	}
	return o
}

func (o *office) store(key string, command ...string) {
	_, stderr, err := o.Try(key, command...)
	require.NoError(o.t, err, stderr)
}

// call calls "table/tool" as the owner.
func (o *office) call(tool string, in args) gjson.Result {
	o.t.Helper()
	req, err := http.NewRequest(http.MethodPost, o.URL+"/api/v1/"+tool, strings.NewReader(encode(in)))
	require.NoError(o.t, err)
	req.Header = http.Header{"Authorization": {"Bearer " + o.tokens[filepath.Dir(tool)]}, "Content-Type": {"application/json"}}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(o.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(o.t, err)
	require.Equal(o.t, http.StatusOK, resp.StatusCode, "%s: %s", tool, body)
	return gjson.GetBytes(body, "result")
}

// ended waits for a run to end with a status.
func (o *office) ended(id, status string) gjson.Result {
	o.t.Helper()
	run := o.call("human/run_get", args{"id": id, "wait_seconds": 50})
	require.Equal(o.t, status, run.Get("status").Str, run.Raw)
	return run
}

func (o *office) chat(slug, message string) string {
	return o.call("human/agent_chat", args{"slug": slug, "message": message}).Get("run_id").Str
}

// decide decides the one pending approval, and returns the agent's next run once that has succeeded.
func (o *office) decide(kind string, approve bool) gjson.Result {
	o.t.Helper()
	pending := o.call("human/approvals_list", args{}).Get("approvals").Array()
	require.Len(o.t, pending, 1)
	require.Equal(o.t, kind, pending[0].Get("kind").Str)
	o.call("human/approval_decide", args{"id": pending[0].Get("id").Str, "approve": approve})
	var next string
	require.Eventually(o.t, func() bool { // An effect is carried out before the agent is woken.
		next = o.call("human/runs_list", args{}).Get("runs.0.id").Str
		return next != pending[0].Get("run_id").Str
	}, patience, patience/1000)
	return o.ended(next, "succeeded")
}

// holding returns the files in agents' folders that hold a text.
func (o *office) holding(text string) (names []string) {
	require.NoError(o.t, filepath.WalkDir(filepath.Join(o.Dir, "sandboxes"), func(path string, e os.DirEntry, err error) error {
		if err != nil || !e.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(text)) {
			names = append(names, e.Name())
		}
		return err
	}))
	return names
}

func encode(in args) string {
	data, err := json.Marshal(in)
	if err != nil {
		panic(err)
	}
	return string(data)
}
