//go:build linux

package agentcli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/officed/officed/internal/sandboxtest"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runners/agentcli"
	"github.com/officed/officed/office/runs"
)

type args = officetest.Args

const (
	claude, codex = policy.RuntimeClaudeCode, policy.RuntimeCodex
	bare          = "sandbox: none\n"
)

// world is an office in which ada runs on the fake CLI.
type world struct {
	*officetest.Office
	owner officetest.Client
}

func open(t *testing.T, runtime, settings string) world {
	self, err := os.Executable()
	require.NoError(t, err)
	return openWith(t, self, runtime, settings)
}

func openWith(t *testing.T, program, runtime, settings string) world {
	if !strings.Contains(settings, bare) {
		sandboxtest.Need(t)
	}
	model := modeltest.New(t, func(r *modeltest.Request) modeltest.Reply {
		if r.Model == "claude-opus-5" {
			return modeltest.Reply{Status: 404}
		}
		return modeltest.Reply{Text: "Hi.", Usage: modeltest.Usage{Input: 100, Output: 10}}
	})
	opts := officetest.Options{Files: map[string]string{"agents/ada.yaml": officetest.Agent("Ada", "engineering", runtime) + settings}}
	opts.Config.Runners = map[string]runs.Runner{claude: agentcli.ClaudeCode{Program: program}, codex: agentcli.Codex{Program: program}}
	o := model.Office(opts)
	return world{o, o.As(officetest.Owner)}
}

// run has the fake follow some steps, in a new thread.
func (w world) run(steps ...string) gjson.Result {
	sent := w.owner.Must("agent_chat", args{"slug": "ada", "new_thread": true, "message": stepMark + strings.Join(steps, "\n"+stepMark)})
	return w.wait(sent.Text("run_id"))
}

func (w world) wait(run string) gjson.Result { return gjson.ParseBytes(w.Wait(run).JSON) }

// contents returns the events that have content, as "kind: content".
func contents(run gjson.Result) (all []string) {
	for _, e := range run.Get("events").Array() {
		if content := e.Get("content").Str; content != "" {
			all = append(all, e.Get("kind").Str+": "+content)
		}
	}
	return all
}

func TestClaudeCodesEventsBecomeTheTimeline(t *testing.T) {
	run := open(t, claude, bare).run(
		`{"type":"news","message":7}`, "not an event", "leak",
		`{"type":"system","subtype":"init","mcp_servers":[{"name":"office","status":"connected"}]}`,
		`{"type":"assistant","message":{"id":"m1","content":[{"type":"text","text":"Let me look."}]}}`,
		`{"type":"assistant","message":{"id":"m1","content":[{"type":"tool_use","id":"a","name":"Bash","input":{"command":"ls"}}]}}`,
		`{"type":"assistant","message":{"id":"m1","content":[{"type":"tool_use","id":"b","name":"mcp__office__mail_list","input":{}}]}}`,
		`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"b","content":"none"}]}}`,
		`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"a.txt"}]}]}}`,
		`{"type":"result","subtype":"success","result":"One file \ud83d"}`,
	)
	assert.Equal(t, "One file \uFFFD", run.Get("reply").Str, run.Raw)
	assert.Equal(t, []string{
		"error: not an event", "error: ofr_" + run.Get("id").Str + "_[hidden]",
		"message: Let me look.", `tool_call: Bash {"command":"ls"}`, "tool_result: a.txt",
	}, contents(run))
}

func TestCodexsEventsBecomeTheTimeline(t *testing.T) {
	run := open(t, codex, bare).run(
		`{"type":"item.completed","item":{"type":"agent_message","text":"Let me look."}}`,
		`{"type":"item.started","item":{"type":"command_execution","command":"ls","exit_code":null}}`,
		`{"type":"item.completed","item":{"type":"command_execution","aggregated_output":"denied","exit_code":2}}`,
		`{"type":"item.completed","item":{"type":"file_change","changes":[{"path":"a"}],"status":"completed"}}`,
		`{"type":"item.completed","item":{"type":"agent_message","text":"Done."}}`, `{"type":"turn.completed"}`,
	)
	assert.Equal(t, "Done.", run.Get("reply").Str, run.Raw)
	assert.Equal(t, []string{
		"message: Let me look.", "tool_call: shell ls", "tool_result: Exit code 2\ndenied", `tool_call: apply_patch [{"path":"a"}]`, "tool_result: completed",
	}, contents(run))
}

func TestTheReplyStreamsToWatchers(t *testing.T) {
	w := open(t, claude, bare)
	id := w.owner.Must("agent_chat", args{"slug": "ada", "message": stepMark + `{"type":"stream_event","event":{"delta":{"text":"So far"}}}` + "\n" + stepMark + "listen"}).Text("run_id")
	require.Eventually(t, func() bool {
		draft, _ := w.Office.Office.Runs.Draft(runs.ID(id))
		return draft == "So far"
	}, time.Minute, time.Millisecond)
	w.owner.Must("run_kill", args{"id": id})
}

func TestArgumentsHoldNeitherTheTokenNorTheConversation(t *testing.T) {
	w := open(t, claude, bare)
	_, argv, _ := strings.Cut(w.run("describe", "conclude").Get("reply").Str, stepMark+"conclude")
	assert.Contains(t, argv, "--model=claude-sonnet-5-5")
	assert.NotRegexp(t, "ofr_|describe|How the office works", argv)
}

func TestEachWayToGoWrongHasItsStatus(t *testing.T) {
	for runtime, cases := range map[string]map[string][]string{
		claude: {
			"failed: Claude Code ended with no result":                 {"garbage"},
			"failed: Claude Code exited with status 3":                 {"exit 3"},
			"failed: Claude Code reported an error":                    {`{"type":"result","subtype":"success","is_error":true,"result":"API Error"}`},
			"failed: Claude Code could not reach the office's tools":   {`{"type":"system","subtype":"init","mcp_servers":[{"name":"office","status":"failed"}]}`, "listen"},
			"killed: Claude Code wrote 10000 lines that are not event": {`forever y\n`},
			"killed: The program wrote a line of more than":            {"forever yyyy"},
			"killed: Claude Code does not read the answers":            {`forever {"type":"control_request"}\n`},
		},
		codex: {
			"failed: Codex reported an error":                  {`{"type":"turn.failed","error":{"message":"no"}}`},
			"failed: Codex could not reach the office's tools": {"complain Error: required MCP servers failed to initialize: office", "exit 1"},
		},
	} {
		w := open(t, runtime, bare)
		for want, steps := range cases {
			run := w.run(steps...)
			assert.Contains(t, run.Get("status").Str+": "+run.Get("reason").Str, want)
			assert.Less(t, len(run.Get("events").Array()), 30)
		}
	}
}

func TestAMissingCLIRefusesTheRun(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for runtime, npm := range map[string]string{claude: "@anthropic-ai/claude-code", codex: "@openai/codex"} {
		run := openWith(t, missing, runtime, bare).run("exit 0")
		assert.Equal(t, "refused", run.Get("status").Str)
		assert.Contains(t, run.Get("reason").Str, "npm install -g "+npm)
	}
	require.ErrorContains(t, agentcli.Codex{Program: missing}.Installed(), "Codex is not installed")
	require.NoError(t, agentcli.ClaudeCode{Program: "/bin/sh"}.Installed())
}

func TestTheDefaultModelSuitsTheCLI(t *testing.T) {
	w := open(t, codex, bare)
	assert.Equal(t, "succeeded", w.run(`{"type":"turn.completed"}`).Get("status").Str)
	w.owner.Must("model_key_remove", args{"provider": "openai"})
	assert.Contains(t, w.run("exit 0").Get("reason").Str, "officed model key openai")
}

func TestTheFallbackTakesOverAfterAnOutage(t *testing.T) {
	const down = bare + "model: anthropic/claude-opus-5\n"
	steps := []string{`{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Bash","input":{}}]}}`, "ask", "describe", "conclude"}
	assert.Contains(t, open(t, claude, down).run(steps...).Get("reason").Str, "status 404")

	run := open(t, claude, down+"fallback_model: anthropic/claude-haiku-4-5\n").run(steps...)
	assert.Equal(t, "anthropic/claude-haiku-4-5", run.Get("model").Str, run.Raw)
	assert.InDelta(t, 0.00015, run.Get("cost_usd").Num, 0)
	assert.Contains(t, run.Get("reply").Str, "> call: Bash {}")
}

func prompting(tool, input string) []string {
	return []string{fmt.Sprintf(`{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool","tool_name":%q,"input":%s}}`, tool, input), "listen"}
}

// behaviors returns what the fake's prompts were answered.
func behaviors(run gjson.Result) string {
	return gjson.Get(run.Get("reply").Str, "..#.response.response.behavior").Raw
}

func TestPromptsFollowTheAutonomyMode(t *testing.T) {
	const hosts = "allowed_hosts: [example.com]\n"
	var steps []string
	for _, tool := range []string{"Read", "Edit", "Bash", "WebFetch"} {
		steps = append(steps, prompting(tool, `{"x":1}`)...)
	}
	for settings, want := range map[string]string{
		"autonomy: supervised\n":         `["allow","deny","deny","deny"]`,
		"autonomy: balanced\n":           `["allow","allow","allow","deny"]`,
		"autonomy: balanced\n" + hosts:   `["allow","allow","deny","deny"]`,
		"autonomy: balanced\n" + bare:    `["deny","deny","deny","deny"]`,
		"autonomy: autonomous\n" + hosts: `["allow","allow","allow","deny"]`,
		"autonomy: autonomous\n" + bare:  `["allow","allow","allow","deny"]`,
	} {
		t.Run(settings, func(t *testing.T) {
			w := open(t, claude, settings)
			assert.Equal(t, want, behaviors(w.run(append(steps, "conclude")...)))
			assert.Len(t, w.Entries("approval.requested"), strings.Count(want, "deny")-1)
		})
	}
}

func TestAnApprovedCallPassesOnce(t *testing.T) {
	w := open(t, claude, bare)
	first := prompting("Bash", `{"command":"make","timeout":5,"description":"Build"}`)
	reworded := prompting("Bash", `{"timeout":5,"description":"Compile","command":"make"}`)
	steps := append(append(first, reworded...), "conclude")
	decide := func(approve bool) gjson.Result {
		pending := w.owner.Must("approvals_list", args{})
		require.Len(t, pending.At("approvals"), 1)
		assert.Contains(t, pending.Text("approvals.0.details"), `- command: "make"`)
		return w.wait(w.owner.Must("approval_decide", args{"id": pending.Text("approvals.0.id"), "approve": approve}).Text("run_id"))
	}
	assert.Equal(t, `["deny","deny"]`, behaviors(w.run(steps...)))

	woken := decide(true)
	assert.Contains(t, woken.Get("prompt").Str, `{"command":"make","timeout":5}`)
	assert.Equal(t, `["allow","deny"]`, behaviors(woken))
	assert.JSONEq(t, `{"type":"control_response","response":{"subtype":"success","request_id":"r","response":{"behavior":"allow","updatedInput":{"command":"make","timeout":5}}}}`,
		gjson.Get(woken.Get("reply").Str, "..0").Raw)

	assert.Equal(t, `["deny","deny"]`, behaviors(decide(false)))
	assert.Len(t, w.Entries("approval.used"), 1)
	assert.Len(t, w.Entries("approval.requested"), 2)
}

func TestAModelThatDoesNotWaitIsInterrupted(t *testing.T) {
	steps := append(prompting("Bash", `{"command":"a"}`), `{"type":"assistant","message":{"id":"next"}}`)
	steps = append(steps, prompting("Bash", `{"command":"b"}`)...)
	w := open(t, claude, bare)
	assert.True(t, gjson.Get(w.run(append(steps, "conclude")...).Get("reply").Str, "..1.response.response.interrupt").Bool())
	assert.Contains(t, w.run(append(steps, `{"type":"result","subtype":"error_during_execution","is_error":true}`)...).Get("reply").Str, "waits for a decision")
}
