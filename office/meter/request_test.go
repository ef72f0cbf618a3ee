package meter

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
)

var messages, chat, responses = dialects[0], dialects[1], dialects[2]

func parse(d *dialect, provider, fields string) (*request, error) {
	return d.parse(provider == openAI, []byte(`{"model":"m",`+fields+`}`))
}

func TestWhatHasNoCeilingIsRefused(t *testing.T) {
	for d, cases := range map[*dialect][]string{
		messages: {
			`"tools":[{"name":"a"},{"type":"web_search_20250305"}]`, `"tools":[{"\u0074ype":"web_fetch"}]`,
			`"speed":"fast"`, `"mcp_servers":[]`, `"container":"c"`, `"fallbacks":[]`,
			`"context_management":{"edits":[{"type":"compact_20260112"}]}`, `"MAX_TOKENS":9`, `"max_tokens":1,"max_tokens":9`,
			`"messages":[{"content":[{"type":"image"},{"type":"tool_addition","tool":{"type":"tool_definition"}}]}]`,
			`"max_tokens":-1`, `"max_tokens":1e30`, `"model":"other"`,
		},
		chat: {`"n":2`, `"service_tier":"priority"`, `"web_search_options":{}`, `"prediction":{}`, `"modalities":["audio"]`},
		responses: {
			`"previous_response_id":"r"`, `"conversation":"c"`, `"prompt":{}`, `"background":true`, `"tools":[{"type":"web_search"}]`,
			`"tools":[{"type":"tool_search"}]`, `"tools":[{"type":"namespace","tools":[{"type":"web_search"}]}]`,
			`"input":[{"type":"input_image"},{"type":"additional_tools","tools":[{"type":"web_search"}]}]`,
			`"input":[{"role":"user","content":[{"type":"input_text","prompt_cache_breakpoint":{"ttl":"12h"}}]}]`,
			`"prompt_cache_options":{"ttl":"12h"}`, `"input":[{"type":"compaction_trigger"}]`,
			`"reasoning":{"mode":"pro"}`, `"service_tier":"ultrafast"`, `"context_management":[{"type":"compaction"}]`,
		},
	} {
		for _, fields := range cases {
			_, err := parse(d, openAI, fields)
			require.Error(t, err, fields)
		}
	}
}

func TestTheBodyThatIsSent(t *testing.T) {
	for _, c := range []struct {
		d                      *dialect
		provider, fields, want string
	}{
		{messages, anthropic, `"max_tokens":900,"speed":null`, `"max_tokens":300,"speed":null`},
		{chat, openAI, `"max_tokens":900,"stream":true,"n":1`, `"max_completion_tokens":300,"stream":true,"n":1,"service_tier":"default","stream_options":{"include_usage":true}`},
		{chat, "local", `"max_completion_tokens":900`, `"max_tokens":300`},
		{responses, openAI, `"store":true,"service_tier":"auto"`, `"max_output_tokens":300,"store":false,"service_tier":"default"`},
	} {
		r, err := parse(c.d, c.provider, c.fields)
		require.NoError(t, err)
		require.JSONEq(t, `{"model":"m",`+c.want+`}`, string(r.body(300)))
	}
}

func TestCeilings(t *testing.T) {
	must := func(fields string) *request {
		r, err := parse(messages, anthropic, fields)
		require.NoError(t, err)
		return r
	}
	require.True(t, must(`"system":[{"cache_control":{"\u0074tl" : "1h"}}]`).hour)
	require.False(t, must(`"system":"say \"ttl\":"`).hour)
	require.Greater(t, must(`"system":"`+strings.Repeat(`\ufdfa`, 1000)+`"`).prompt, 33_000)
	require.Greater(t, must(`"max_tokens":8000,"thinking":{"budget_tokens":4000}`).least, 4000)
	require.True(t, must(`"messages":[{"role":"user","content":[{"type":"tool_result","content":[{"type":"image"}]}]}]`).opaque)
	require.False(t, must(`"messages":[{"role":"user","content":[{"text":"type","input":{"type":"image"},"type":"tool_use"}]}]`).opaque)
}

func TestToolsThatTheCallerRunsAreText(t *testing.T) {
	const tools = `"tools":[{"type":"tool_search","execution":"client"},{"type":"namespace","tools":[{"type":"function","parameters":{"type":"object"}}]}]`
	r, err := parse(responses, openAI, tools+`,"input":[{"type":"additional_tools",`+tools+`}]`)
	require.NoError(t, err)
	require.False(t, r.opaque)
}

func TestAStoredItemIsBoundedOnlyByTheWindow(t *testing.T) {
	for items, opaque := range map[string]bool{`{"role":"user","content":"Hi"},{"id":"msg_1"}`: true, `{"id":"msg_1","role":"user"},{"type":"reasoning"}`: false} {
		r, err := parse(responses, openAI, `"input":[`+items+`]`)
		require.NoError(t, err)
		require.Equal(t, opaque, r.opaque, items)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add(`{"model":"m","max_tokens":5,"messages":[{"content":[{"type":"text","text":"é"}]}],"stream":true}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, d := range dialects {
			r, err := d.parse(true, []byte(body))
			if err != nil {
				continue
			}
			sent := r.body(r.least)
			require.True(t, jsontext.Value(sent).IsValid(), "%s", sent)
			require.GreaterOrEqual(t, r.prompt, len(sent))
			require.True(t, 1 <= r.least && r.least <= r.most)
		}
	})
}
