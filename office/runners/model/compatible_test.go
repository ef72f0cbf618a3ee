package model_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/officed/officed"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
	"github.com/officed/officed/office/policy"
)

// plain holds each API's path, a call and a reply, as a server that never streams sends them.
var plain = map[policy.API]struct{ path, form, call, text string }{
	policy.APIAnthropic: {
		"/v1/messages", "{\n\"content\": [%s],\n\"usage\": {\"input_tokens\": 1000, \"output_tokens\": 50}}",
		`{"type": "tool_use", "id": "c1", "name": "mail_read", "input": {"mailId": "sought"}}`, `{"type": "text", "text": "Hi."}`,
	},
	policy.APIOpenAIChat: {
		"/v1/chat/completions", "\n{\"choices\": [{\"message\": %s}],\n\"usage\": {\"prompt_tokens\": 1000, \"completion_tokens\": 50}}",
		`{"tool_calls": [{"id": "c1", "function": {"name": "mail_read", "arguments": "{\"mailId\": \"sought\"}"}}]}`, `{"content": "Hi."}`,
	},
	policy.APIOpenAIResponses: {
		"/v1/responses", "{\"output\": [%s], \"error\": null,\n\"usage\": {\"input_tokens\": 1000, \"output_tokens\": 50}}",
		`{"type": "function_call", "call_id": "c1", "name": "mail_read", "arguments": "{\"mailId\": \"sought\"}"}`,
		`{"type": "message", "content": [{"type": "output_text", "text": "Hi."}]}`,
	},
}

func TestAServerThatNeverStreamsIsReachedWithOrWithoutV1(t *testing.T) {
	for api, wire := range plain {
		t.Run(string(api), func(t *testing.T) {
			mux := http.NewServeMux()
			mux.HandleFunc("POST "+wire.path, func(w http.ResponseWriter, r *http.Request) {
				part := wire.call
				if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "sought") {
					part = wire.text
				}
				fmt.Fprintf(w, wire.form, part)
			})
			web := httptest.NewServer(mux)
			defer web.Close()
			o := modeltest.New(t, nil).Office(officetest.Options{Config: officed.Config{ModelTransport: web.Client().Transport}})
			for _, end := range []string{"", "/v1"} {
				o.WritePolicy(policy.OfficeFile, fmt.Sprintf(
					"name: O\ndefaults: {model: p/m}\nproviders: {p: {api: %s, base_url: %q, prices: {m: {input: 3, output: 7}}}}", api, web.URL+end))
				run := ask(o, "Hello")
				ended(t, run, "succeeded", "")
				require.Equal(t, "Hi.", run.Text("reply"))
				require.EqualValues(t, 2, run.At("turns"))
				require.InDelta(t, 2*(1000*3+50*7)/1e6, run.At("cost_usd"), 1e-12)
			}
		})
	}
}

func TestAServersReasoningGoesBackWithItsCalls(t *testing.T) {
	const (
		sealed    = `{"type":"reasoning.encrypted","data":"sealed"}`
		signature = `{"google":{"thought_signature":"signed"}}`
	)
	for _, field := range []string{"reasoning_content", "reasoning"} {
		t.Run(field, func(t *testing.T) {
			mine := sentBack(t, `{"`+field+`":"Let me "}`, `{"`+field+`":"look.","reasoning_details":[`+sealed+`]}`,
				`{"tool_calls":[{"id":"c1","function":{"name":"account_status","arguments":"{}"},"extra_content":`+signature+`}]}`)
			require.Equal(t, "Let me look.", mine.Get(field).Str)
			require.JSONEq(t, sealed, mine.Get("reasoning_details.0").Raw)
			require.JSONEq(t, signature, mine.Get("tool_calls.0.extra_content").Raw)
		})
	}
}

func TestReasoningThatItsProviderSignsDoesNotGoBackAsBareText(t *testing.T) {
	for format, want := range map[string]string{
		`,"format":"anthropic-claude-v1"`: "", `,"format":"google-gemini-v1"`: "", "": "", `,"format":"unknown"`: "Look.",
	} {
		mine := sentBack(t, `{"reasoning":"Look.","reasoning_details":[{"type":"reasoning.text","text":"Look."`+format+`}]}`,
			`{"tool_calls":[{"id":"c1","function":{"name":"account_status","arguments":"{}"}}]}`)
		require.Equal(t, want, mine.Get("reasoning").Str, format)
	}
}

// sentBack returns what the next request makes of a reply with some deltas.
func sentBack(t *testing.T, first ...string) gjson.Result {
	sent := make(chan []byte, 2)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		deltas := []string{`{"content":"Hi."}`}
		if sent <- body; len(sent) == 1 {
			deltas = first
		}
		for _, delta := range deltas {
			fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s,\"finish_reason\":\"stop\"}]}\n\n", delta)
		}
	}))
	defer web.Close()
	o := modeltest.New(t, nil).Office(officetest.Options{Config: officed.Config{ModelTransport: web.Client().Transport}})
	o.WritePolicy(policy.OfficeFile, fmt.Sprintf(
		"name: O\ndefaults: {model: p/m}\nproviders: {p: {api: openai-chat, base_url: %q, prices: {m: {input: 0, output: 0}}}}", web.URL))
	ended(t, ask(o, "Hello"), "succeeded", "")
	require.NotRegexp(t, "maxLength|maxItems", string(<-sent))
	return gjson.GetBytes(<-sent, `messages.#(role=="assistant")`)
}
