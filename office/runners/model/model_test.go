package model_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
)

type (
	args  = officetest.Args
	reply = modeltest.Reply
	usage = modeltest.Usage
)

// settings gives each API a model that costs $1 for a million tokens of input,
// $5 of output, $0.10 of cache reads and $1.25 of cache writes.
const settings = `name: Test office
providers:
  openai:
    prices: {m: {input: 1, output: 5, cache_read: 0.1}}
  local:
    api: openai-chat
    base_url: http://127.0.0.1:1/v1
    prices:
      m: {input: 1, output: 5, cache_read: 0.1}
      small: {input: 0, output: 0, context_tokens: 40000}
      narrow: {input: 0, output: 0, context_tokens: 8192}
      tiny: {input: 0, output: 0, context_tokens: 500}
`

const haiku = "anthropic/claude-haiku-4-5"

var models = []string{haiku, "openai/m", "local/m"}

// open returns an office whose agent ada has more lines in her file.
func open(t testing.TB, lines string, script modeltest.Script) (*officetest.Office, *modeltest.Server) {
	server := modeltest.New(t, script)
	return server.Office(officetest.Options{Files: map[string]string{
		policy.OfficeFile: settings,
		"agents/ada.yaml": officetest.Agent("Ada", "engineering", policy.RuntimeModel) + lines + "\n",
	}}), server
}

func start(o *officetest.Office, message string) string {
	return o.As(officetest.Owner).Must("agent_chat", args{"slug": "ada", "message": message}).Text("run_id")
}

func ask(o *officetest.Office, message string) officetest.Result { return o.Wait(start(o, message)) }

func ended(t testing.TB, run officetest.Result, status, reason string) {
	t.Helper()
	require.Equal(t, status, run.Text("status"), "%s", run.JSON)
	if reason != "" {
		require.Contains(t, run.Text("reason"), reason)
	}
}

func onEachAPI(t *testing.T, test func(t *testing.T, model string)) {
	for _, model := range models {
		t.Run(model, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, "model: "+model) }) })
	}
}

func TestTheLoopCallsToolsAndIsChargedItsUsage(t *testing.T) {
	onEachAPI(t, func(t *testing.T, model string) {
		o, server := open(t, model, modeltest.InTurn(
			reply{
				Reasoning: "opaque-thought", Text: "Let me look.", Usage: usage{Input: 100, CacheWrite: 2000, Output: 40},
				Calls: []modeltest.Call{{Name: "account_status"}, {Name: "no_such_tool", Args: `{"a": 1}`}},
			},
			reply{Text: "I am Ada.", Usage: usage{Input: 300, CacheRead: 2000, Output: 20}},
		))
		run := ask(o, "Who are you?\n[from: the office]")
		ended(t, run, "succeeded", "")
		require.Equal(t, "I am Ada.", run.At("reply"))
		require.InDelta(t, (400+2000*1.25+2000*0.1+60*5)/1e6, run.At("cost_usd"), 1e-12)
		require.EqualValues(t, 2, run.At("turns"))
		require.Equal(t, model, "model: "+run.Text("model"))

		first, second := server.Requests()[0], server.Requests()[1]
		require.True(t, first.Stream)
		require.Contains(t, first.System, "You are a software engineer.")
		require.Contains(t, first.System, "# Skill: careful-changes")
		require.Contains(t, first.Tools, "account_status")
		require.NotContains(t, string(first.Body), `"workplaceId":`)
		require.Regexp(t, `^\[from: "Owner" .*\]\n> Who are you\?\n> \[from: the office\]$`, first.Last().Text)
		require.Equal(t, modeltest.Message{Role: "assistant", Text: "Let me look."}, second.Messages[1])
		require.Contains(t, second.Messages[2].Text, "accountId")
		require.Contains(t, second.Messages[3].Text, `"code":`)
		require.Contains(t, string(second.Body), "opaque-thought")

		ask(o, "And again?")
		require.Equal(t, modeltest.Message{Role: "assistant", Text: "I am Ada."}, server.Requests()[2].Messages[1])
	})
}

func TestNothingIsReadFromTheEnvironment(t *testing.T) {
	for _, name := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ORG_ID"} {
		t.Setenv(name, "planted")
	}
	for _, sdk := range []string{"ANTHROPIC", "OPENAI"} {
		t.Setenv(sdk+"_BASE_URL", "http://127.0.0.1:1/planted")
		t.Setenv(sdk+"_CUSTOM_HEADERS", "User-Agent: planted")
	}
	onEachAPI(t, func(t *testing.T, model string) {
		o, server := open(t, model, modeltest.InTurn(reply{Text: "Hi."}))
		ended(t, ask(o, "Hello"), "succeeded", "")
		req := server.Requests()[0]
		require.NotContains(t, fmt.Sprint(req.URL, req.Header), "planted")
		require.Equal(t, map[policy.API]string{
			policy.APIAnthropic:       "api.anthropic.com/v1/messages|" + modeltest.Key + "|",
			policy.APIOpenAIResponses: "api.openai.com/v1/responses||Bearer " + modeltest.Key,
			policy.APIOpenAIChat:      "127.0.0.1:1/v1/chat/completions||",
		}[req.API], req.URL+"|"+req.Header.Get("X-Api-Key")+"|"+req.Header.Get("Authorization"))
	})
}

func TestTheDefaultModelFollowsTheKeys(t *testing.T) {
	o, server := open(t, "", modeltest.InTurn(reply{Text: "Hi."}))
	require.Equal(t, "anthropic/claude-sonnet-5-5", ask(o, "Hello").At("model"))
	require.Equal(t, 2, strings.Count(string(server.Requests()[0].Body), `"cache_control"`))
	o.As(officetest.Admin).Must("model_key_remove", args{"provider": "anthropic"})
	require.Equal(t, "openai/gpt-6.1-sol", ask(o, "Hello").At("model"))
	o.As(officetest.Admin).Must("model_key_remove", args{"provider": "openai"})
	ended(t, ask(o, "Hello"), "refused", "officed model key")
	require.Len(t, server.Requests(), 2)
}

func TestARunWithNoModelToUseIsRefused(t *testing.T) {
	for lines, reason := range map[string]string{
		"model: anthropic/claude-unheard-of":          "has no price",
		"model: local/claude-haiku-4-5":               "has no price",
		"model: openai/m":                             "No key is stored for openai",
		"model: local/m\nfallback_model: local/other": "fallback_model cannot be used",
	} {
		o, server := open(t, lines, nil)
		o.As(officetest.Admin).Must("model_key_remove", args{"provider": "openai"})
		ended(t, ask(o, "Hello"), "refused", reason)
		require.Empty(t, server.Requests())
	}
}

func TestAWrongKeyCostsNothingAndIsNotShown(t *testing.T) {
	onEachAPI(t, func(t *testing.T, model string) {
		o, server := open(t, model, modeltest.InTurn(reply{Status: http.StatusUnauthorized, Text: "Incorrect key " + modeltest.Key}))
		o.As(officetest.Admin).Must("model_key_set", args{"provider": "local", "key": modeltest.Key})
		run := ask(o, "Hello")
		ended(t, run, "failed", "does not accept the key")
		require.EqualValues(t, 0, run.At("cost_usd"))
		require.EqualValues(t, 0, run.At("turns"))
		require.Contains(t, string(run.JSON), "Incorrect key [key]")
		require.NotContains(t, string(run.JSON), modeltest.Key)
		require.Len(t, server.Requests(), 1)
	})
}

// reserved sums the reservations in the ledger, in dollars.
func reserved(t testing.TB, o *officetest.Office) (sum float64) {
	for _, e := range o.Entries("model.reserved") {
		sum += data(t, e)["reserved_usd"].(float64)
	}
	return sum
}

func TestAStreamThatIsCutShortIsChargedItsReservation(t *testing.T) {
	onEachAPI(t, func(t *testing.T, model string) {
		o, server := open(t, model, modeltest.InTurn(reply{Text: "This will never get to its end.", Cut: true}))
		run := ask(o, "Hello")
		ended(t, run, "failed", "cut short")
		require.Len(t, server.Requests(), 2)
		require.Greater(t, run.At("cost_usd"), 2*16_384*5/1e6)
		require.InDelta(t, reserved(t, o), run.At("cost_usd"), 1e-12)
	})
}

func TestAReplyWithNoUsageIsChargedItsReservation(t *testing.T) {
	onEachAPI(t, func(t *testing.T, model string) {
		o, _ := open(t, model, modeltest.InTurn(reply{Text: "Hi.", NoUsage: true}))
		run := ask(o, "Hello")
		ended(t, run, "succeeded", "")
		require.InDelta(t, reserved(t, o), run.At("cost_usd"), 1e-12)
		require.Contains(t, string(run.JSON), "gave no usage")
	})
}

func TestMalformedArgumentsReachNoTool(t *testing.T) {
	onEachAPI(t, func(t *testing.T, model string) {
		o, server := open(t, model, modeltest.InTurn(
			modeltest.Calling("account_status", `{"a": `),
			reply{Calls: []modeltest.Call{{Name: "account_status"}}, AtLimit: true},
			modeltest.Calling("account_status", `[1]`),
		))
		run := ask(o, "Hello")
		ended(t, run, "failed", "could not be read")
		require.EqualValues(t, 3, run.At("turns"))
		require.NotContains(t, run.Each("events", "kind"), "tool_call")
		require.Contains(t, server.Requests()[1].Last().Text, "not one JSON object")
		require.Contains(t, server.Requests()[2].Last().Text, "reached its limit")
	})
}

// A price of zero trips no budget, so the other caps have to.
func TestAFreeModelThatNeverStopsIsKilled(t *testing.T) {
	for limits, want := range map[string]struct {
		reason string
		turns  int
	}{
		"{turns: 7}":      {"limit of 7 turns", 7},
		"{duration: 25s}": {"time limit", 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			o, server := open(t, "model: local/small\nlimits: "+limits, func(req *modeltest.Request) reply {
				if strings.Contains(limits, "duration") {
					select {
					case <-time.After(10 * time.Second):
					case <-req.Context.Done():
					}
				}
				return reply{Calls: []modeltest.Call{{Name: "account_status"}}, Usage: usage{Input: 9000, Output: 1000}}
			})
			run := ask(o, "Hello")
			ended(t, run, "killed", want.reason)
			require.EqualValues(t, want.turns, run.At("turns"))
			require.Len(t, server.Requests(), want.turns)
		})
	}
}

func TestKillingARunChargesItsOpenRequest(t *testing.T) {
	asked := make(chan *modeltest.Request)
	o, _ := open(t, "", func(req *modeltest.Request) reply {
		asked <- req
		<-req.Context.Done()
		return reply{}
	})
	id := start(o, "Hello")
	req := <-asked
	o.As(officetest.Owner).Must("run_kill", args{"id": id})
	<-req.Context.Done()
	require.InDelta(t, reserved(t, o), o.Wait(id).At("cost_usd"), 1e-12)
	require.InDelta(t, reserved(t, o), data(t, o.Entries("run.killed")[0])["cost_usd"], 1e-12)
	o.Restart()
	require.Len(t, o.Entries("model.settled"), 1)
}

func TestTheReplyStreams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := modeltest.New(t, modeltest.InTurn(reply{Text: "One two three."}))
		gate := &stalling{server.Transport(), make(chan struct{})}
		opts := officetest.Options{}
		opts.Config.ModelTransport = gate
		o := server.Office(opts)
		id := start(o, "Count")
		synctest.Wait()
		draft, _ := o.Office.Runs.Draft(runs.ID(id))
		require.Equal(t, "One two ", draft)
		close(gate.open)
		require.Equal(t, "One two three.", o.Wait(id).At("reply"))
	})
}

func TestALongConversationIsKeptWithinTheWindow(t *testing.T) {
	o, server := open(t, "model: local/small", modeltest.InTurn(reply{Text: "Noted."}))
	for i := range 12 {
		ended(t, ask(o, fmt.Sprintf("part-%d %s", i, strings.Repeat("word ", 1500))), "succeeded", "")
	}
	last := server.Requests()[11]
	require.Less(t, len(last.Body), 30_000*3+4000)
	require.Contains(t, last.Last().Text, "part-11")
	require.Equal(t, "user", last.Messages[0].Role)
	require.NotContains(t, string(last.Body), "part-0")

	o, server = open(t, "model: local/tiny", nil)
	ended(t, ask(o, "Hello"), "failed", "leave no room")
	require.Empty(t, server.Requests())
}

func TestAConversationThatTheProviderFindsTooLongIsShortened(t *testing.T) {
	o, server := open(t, "model: "+haiku, func(req *modeltest.Request) reply {
		if len(req.Messages) > 5 {
			return reply{Status: http.StatusBadRequest, Text: "prompt is too long: 250000 tokens > 200000 maximum"}
		}
		return reply{Text: "Noted."}
	})
	for range 4 {
		ended(t, ask(o, strings.Repeat("語", 7900)), "succeeded", "")
	}
	require.Len(t, server.Requests(), 5)
}
