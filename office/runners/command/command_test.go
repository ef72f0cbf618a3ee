//go:build linux

package command_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/sandboxtest"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runners/command"
	"github.com/officed/officed/office/runs"
)

type args = officetest.Args

const (
	adaFile = "agents/ada.yaml"
	// modes are the lines of an agent's file that give it a sandbox, and none.
	boxed, bare = "sandbox: bubblewrap\n", "sandbox: none\n"
)

func agentFile(more string, argv ...string) string {
	list, _ := json.Marshal(argv)
	return officetest.Agent("Ada", "engineering", policy.RuntimeCommand) + "command: " + string(list) + "\n" + more
}

// office has ada run a command.
func office(t testing.TB, more string, argv ...string) *officetest.Office {
	t.Helper()
	if !strings.Contains(more, bare) {
		sandboxtest.Need(t)
	}
	return officetest.New(t, officetest.Options{
		Files:  map[string]string{adaFile: agentFile(more, argv...)},
		Config: officed.Config{Runners: map[string]runs.Runner{policy.RuntimeCommand: command.Runner{}}},
	})
}

func shell(t testing.TB, more, script string) *officetest.Office {
	t.Helper()
	return office(t, more, "/bin/sh", "-c", script)
}

func start(o *officetest.Office, message string) string {
	return o.As(officetest.Owner).Must("agent_chat", args{"slug": "ada", "message": message}).Text("run_id")
}

func ask(o *officetest.Office) officetest.Result { return o.Wait(start(o, "Hello")) }

func reply(t *testing.T, o *officetest.Office) string {
	t.Helper()
	run := ask(o)
	require.Equal(t, "succeeded", run.Text("status"), timeline(run))
	return run.Text("reply")
}

func timeline(run officetest.Result) string {
	text, _ := json.Marshal(run.At("events"), json.Deterministic(true))
	return string(text)
}

func inBothModes(t *testing.T, test func(t *testing.T, mode string)) {
	t.Run("sandbox", func(t *testing.T) { test(t, boxed) })
	t.Run("none", func(t *testing.T) { test(t, bare) })
}

func needCurl(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("/usr/bin/curl"); err != nil {
		t.Skip("curl is not installed")
	}
}

func TestThePromptGoesInAndTheReplyComesOut(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode string) {
		run := ask(shell(t, mode, `printf '\357\273\277'; tail -n 1; printf 'by %s\r\n' $OFFICED_AGENT; head -c 13 "$OFFICED_BRIEFING"; echo careful >&2`))
		assert.Equal(t, "> Hello\nby ada\nYou are \"Ada\"", run.Text("reply"), timeline(run))
		assert.Contains(t, timeline(run), `"content":"careful"`)
		assert.Contains(t, timeline(run), "The program exited with status 0.")
	})
}

func TestCallsToTheOfficeAreOnTheTimeline(t *testing.T) {
	needCurl(t)
	inBothModes(t, func(t *testing.T, mode string) {
		o := shell(t, mode, `post() { curl -s -H "Authorization: Bearer $OFFICED_TOKEN" -H 'Content-Type: application/json' -H 'Accept: application/json, text/event-stream' -d "$2" "$OFFICED_URL$1"; }
			post /api/v1/agent/account_status '{}'
			post /mcp '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"tasks_list","arguments":{}}}'`)
		run := ask(o)
		assert.Contains(t, run.Text("reply"), `"accountId"`)
		assert.Equal(t, []any{"started", "tool_call", "tool_result", "tool_call", "tool_result", "message", "ended"}, run.Each("events", "kind"), timeline(run))
		assert.Len(t, o.Entries("api.agent.account_status"), 1)
		assert.Len(t, o.Entries("mcp.agent.tasks_list"), 1)
	})
}
