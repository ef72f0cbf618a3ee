package meter

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/policy"
)

const decoy = `"\\\"}, \"usage\": {\"input_tokens\": 9, \"output_tokens\": 9} data: [DONE] \\"`

var replies = []struct {
	api  policy.API
	text string
	want tokens
}{
	{policy.APIAnthropic, `event: message_start
data: {"type":"message_start","message":{"usage":{"input_tokens":10,"output_tokens":1,"cache_read_input_tokens":20,"cache_creation_input_tokens":30,"cache_creation":{"ephemeral_1h_input_tokens":5},"inference_geo":"us"}}}

: a comment with a " in it
data: {"type":"content_block_delta","delta":{"type":"message_stop","text":` + decoy + `}}

data: {"type":"message_delta","usage":{"output_tokens":7}}

data: {"type":"message_delta","usage":{"input_tokens":null,"cache_read_input_tokens":null,"output_tokens":40}}

data: {"type": "message_stop"  }`, tokens{10, 40, 20, 25, 5, true}},
	{policy.APIAnthropic, `{
  "content": [{"input": {"usage": {"input_tokens": 9}}, "text": ` + decoy + `}],
  "usage": {"input_tokens": 10, "output_tokens": 40}
}`, tokens{input: 10, output: 40}},
	{policy.APIOpenAIChat, `data: {"choices":[{"delta":{"content":` + decoy + `}}],"usage":{"prompt_tokens":60,"completion_tokens":1}}

data: {"choices":[],"usage":{"prompt_tokens":60,"completion_tokens":30,"total_tokens":100,"prompt_tokens_details":{"cached_tokens":20,"cache_write_tokens":30}}}

data: [DONE]`, tokens{input: 10, output: 40, cacheRead: 20, cacheWrite: 30}},
	{policy.APIOpenAIResponses, `data: {"type":"response.created","response":{"usage":null,"metadata":{"usage":{"input_tokens":9}}}}

data:{"response":{"output":[` + decoy + `],"usage":{"input_tokens":30,"input_tokens_details":{"cached_tokens":20},"output_tokens":40}},"type":"response.incomplete"}`, tokens{input: 10, output: 40, cacheRead: 20}},
}

func TestUsageCountsOnlyOnceItsReplyIsWhole(t *testing.T) {
	for _, r := range replies {
		for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
			s := scanner{}
			for _, c := range []byte(strings.ReplaceAll(r.text, "\n", lineEnd)) {
				_, early := s.tokens(r.api)
				require.False(t, early, r.text)
				s.scan([]byte{c})
			}
			got, ok := s.tokens(r.api)
			require.True(t, ok, r.text)
			require.Equal(t, r.want, got)
		}
	}
}

func TestUsageThatMakesNoSenseIsNone(t *testing.T) {
	for _, text := range []string{
		`null`, `{}`, `{"prompt_tokens":5}`, `{"prompt_tokens":0,"completion_tokens":0}`, `{"prompt_tokens":"5","completion_tokens":1}`,
		`{"prompt_tokens":-5,"completion_tokens":1}`, `{"prompt_tokens":5,"completion_tokens":1e18}`,
		`{"prompt_tokens":5,"completion_tokens":1,"prompt_tokens_details":{"cached_tokens":6}}`,
	} {
		var s scanner
		s.scan([]byte(`{"usage":` + text + `}`))
		_, ok := s.tokens(policy.APIOpenAIChat)
		require.False(t, ok, text)
	}
}

// scanLong reads a reply whose one string has some megabytes.
func scanLong(chunk []byte, megabytes int) bool {
	s := scanner{}
	s.scan([]byte(`data: {"type":"response.completed","response":{"output":"`))
	for range megabytes << 20 / len(chunk) {
		s.scan(chunk)
	}
	s.scan([]byte(`","usage":{"input_tokens":1,"output_tokens":1}}}`))
	_, ok := s.tokens(policy.APIOpenAIResponses)
	return ok
}

func TestMemoryDoesNotGrowWithAReply(t *testing.T) {
	chunk := bytes.Repeat([]byte(`ab\"`), 8<<10)
	allocations := func(megabytes int) float64 {
		return testing.AllocsPerRun(3, func() { require.True(t, scanLong(chunk, megabytes)) })
	}
	require.InDelta(t, allocations(0), allocations(2), 8)
}

func BenchmarkScan100MB(b *testing.B) {
	chunk := bytes.Repeat([]byte("word"), 8<<10)
	b.SetBytes(100 << 20)
	b.ReportAllocs()
	for b.Loop() {
		require.True(b, scanLong(chunk, 100))
	}
}

func FuzzScanner(f *testing.F) {
	for _, r := range replies {
		f.Add(r.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s := scanner{}
		s.scan([]byte(text))
		require.LessOrEqual(t, len(s.capture)+len(s.word)+len(s.bare), maxUsageBytes+2*maxWordBytes)
		for _, d := range dialects {
			if used, ok := s.tokens(d.api); ok {
				require.Positive(t, builtIn[openAI]["gpt-5"].cost(used))
			}
		}
	})
}
