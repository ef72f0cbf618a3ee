package coding_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/forgetest"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
)

type args = officetest.Args

// puppet is a runtime whose runs do what a test says.
type puppet chan *turn

// turn is a run that waits for its reply.
type turn struct {
	*runs.Job
	ctx   context.Context
	reply chan string
}

func (p puppet) Run(ctx context.Context, job *runs.Job) (string, error) {
	t := &turn{job, ctx, make(chan string, 1)}
	p <- t
	select {
	case reply := <-t.reply:
		if reason, fails := strings.CutPrefix(reply, "fail: "); fails {
			return "", runs.Stopped(runs.Failed, "%s", reason)
		}
		return reply, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// world is an office whose forge is a GitHub App. The agent ada is run by
// agents, and sessions by claude and codex.
type world struct {
	*officetest.Office
	t                     *testing.T
	hub                   *forgetest.Server
	installation          int64
	owner, ext            officetest.Client
	agents, claude, codex puppet
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, hub: forgetest.New(t), agents: make(puppet, 9), claude: make(puppet, 9), codex: make(puppet, 9)}
	for name, visibility := range map[string]forgetest.Visibility{"acme/open": forgetest.Public, "acme/closed": forgetest.Private, "acme/other": forgetest.Private} {
		w.hub.Create(name, visibility, map[string]string{"README.md": name})
	}
	w.installation = w.hub.Install("acme", "acme/closed", "acme/other")
	w.Office = officetest.New(t, officetest.Options{
		Serve: true,
		Files: map[string]string{
			"office.yaml":     "name: Acme\n" + w.hub.Settings("") + "  app_id: 4242\n",
			"agents/ada.yaml": officetest.Agent("Ada", "engineering", "puppet"),
			"agents/ext.yaml": officetest.Agent("Ext", "engineering", policy.RuntimeExternal) + "write_repos: [acme/other]\n",
		},
		Config: officed.Config{Runners: map[string]runs.Runner{"puppet": w.agents, policy.RuntimeClaudeCode: w.claude, policy.RuntimeCodex: w.codex}},
	})
	w.owner, w.ext = w.As(officetest.Owner), w.As("ext")
	w.owner.Must("forge_key_set", args{"key": forgetest.AppKey()})
	return w
}

func (w *world) enable(slug, provider string, enabled bool) officetest.Result {
	return w.owner.Must("set_agent_cloud_coding", args{"agentId": slug, "provider": provider, "enabled": enabled})
}

// ready connects the public repository, and lets ext use Claude Code.
func ready(t *testing.T) (w *world, connection string) {
	w = newWorld(t)
	w.enable("ext", "claude-code", true)
	return w, w.owner.Must("connect_cloud_coding_repo", args{"repo": "acme/open"}).Text("id")
}

// private binds the installation, connects the private repository and gives it to ext.
func (w *world) private() {
	binding := w.owner.Must("github_bind", args{"installation_id": w.installation}).Text("id")
	w.owner.Must("connect_cloud_coding_repo", args{"repo": "acme/closed"})
	w.owner.Must("set_agent_tool_access", args{"agentId": "ext", "connectionId": binding, "enabled": true})
}

func (w *world) start(more args) string {
	w.t.Helper()
	more["task"] = "Mend it"
	return w.ext.Must("coding_start", more).Text("sessionId")
}

func (w *world) status(id string) officetest.Result {
	return w.ext.Must("coding_status", args{"sessionId": id})
}

func (w *world) ended(id string) officetest.Result {
	return w.ext.Must("coding_status", args{"sessionId": id, "waitSeconds": 30})
}

// git returns the status of git's first request to a repository, with a token.
func (w *world) git(token, repo, service string) int {
	r := httptest.NewRequest(http.MethodGet, w.URL+"/git/"+repo+".git/info/refs?service=git-"+service+"-pack", nil)
	r.SetBasicAuth("x", token)
	reply := httptest.NewRecorder()
	w.ServeHTTP(reply, r)
	return reply.Code
}

// call calls a tool from within a run.
func (t *turn) call(tt *testing.T, tool, arguments string) string {
	tt.Helper()
	result, err := t.Call(t.ctx, tool, []byte(arguments))
	require.NoError(tt, err)
	return string(result)
}

func (w *world) key() string { return w.Token(credentials.Agent, "ext") }
