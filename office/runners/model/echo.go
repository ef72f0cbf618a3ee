package model

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/tidwall/gjson"
)

// echo is the reasoning in a Chat Completions reply, which that API does not
// define. Servers that send it refuse the next turn, or do worse at it, unless it
// comes back with the calls. Unlike a native reply, it stays valid when the
// prompt changes.
type echo struct {
	// reasoning goes back in the field in which it came, since a server reads no other.
	reasoning []byte
	field     string
	// details are OpenRouter's sealed records of the reasoning.
	details []json.RawMessage
	// ofCalls holds the extra_content of calls, by their position.
	ofCalls map[int]json.RawMessage
	size    int
}

func (e *echo) addDelta(raw string) {
	delta := gjson.Parse(raw)
	details := delta.Get("reasoning_details").Array()
	for _, field := range [...]string{"reasoning_content", "reasoning"} {
		if piece := delta.Get(field).Str; piece != "" && !slices.ContainsFunc(details, signed) {
			e.reasoning, e.field, e.size = append(e.reasoning, piece...), field, e.size+len(piece)
			break // Some servers say it under both names.
		}
	}
	for _, detail := range details {
		if detail.Get("type").Str == "reasoning.encrypted" {
			e.details, e.size = append(e.details, json.RawMessage(detail.Raw)), e.size+len(detail.Raw)
		}
	}
}

// signed reports whether one of OpenRouter's records is of text that Anthropic or
// Google refuse to take back without a signature. No format means Anthropic's.
func signed(detail gjson.Result) bool {
	maker, _, _ := strings.Cut(detail.Get("format").Str, "-")
	return detail.Get("type").Str == "reasoning.text" && (maker == "" || maker == "anthropic" || maker == "google")
}

func (e *echo) addCall(i int, raw string) {
	if extra := gjson.Get(raw, "extra_content"); extra.IsObject() {
		if e.ofCalls == nil {
			e.ofCalls = map[int]json.RawMessage{}
		}
		e.ofCalls[i], e.size = json.RawMessage(extra.Raw), e.size+len(extra.Raw)
	}
}

// restore puts it back into the message that it came with.
func (e *echo) restore(m *openai.ChatCompletionAssistantMessageParam) {
	fields := map[string]any{}
	if len(e.reasoning) > 0 {
		fields[e.field] = string(e.reasoning)
	}
	if len(e.details) > 0 {
		fields["reasoning_details"] = e.details
	}
	m.SetExtraFields(fields)
	for i, extra := range e.ofCalls {
		m.ToolCalls[i].OfFunction.SetExtraFields(map[string]any{"extra_content": extra})
	}
}
