package modeltest

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/office/policy"
)

type object = map[string]any

// turn is a reply on its way out. n numbers it within its server.
type turn struct {
	Reply
	model string
	n     int
}

func (t turn) id(kind string, i int) string { return fmt.Sprintf("%s_%d_%d", kind, t.n, i) }

// usage adds the usage to an object, unless the script leaves it out.
func (t turn) usage(o, usage object) object {
	if !t.NoUsage {
		o["usage"] = usage
	}
	return o
}

// stop picks the name of why the reply ended.
func (t turn) stop(done, calls, atLimit string) string {
	switch {
	case t.AtLimit:
		return atLimit
	case len(t.Calls) > 0:
		return calls
	}
	return done
}

// pieces splits a text as a stream would.
func pieces(text string) []string {
	if text == "" {
		return nil
	}
	return strings.SplitAfterN(text, " ", 8)
}

// formats give a reply both as one object and as events.
var formats = map[policy.API]func(turn) (whole object, events []object){
	policy.APIAnthropic: turn.anthropic, policy.APIOpenAIChat: turn.chat, policy.APIOpenAIResponses: turn.responses,
}

func send(w http.ResponseWriter, req *Request, reply Reply, n int) {
	maps.Copy(w.Header(), reply.Header)
	w.Header().Set("Content-Type", "application/json")
	if reply.Status != 0 {
		w.WriteHeader(reply.Status)
		_ = json.MarshalWrite(w, object{"type": "error", "error": object{"type": "api_error", "message": reply.Text}})
		return
	}
	if reply.Usage == (Usage{}) {
		reply.Usage = Usage{Input: len(req.Body) / 4, Output: min(10, req.MaxOutput)}
	}
	whole, events := formats[req.API](turn{reply, req.Model, n})
	parts := []string{encode(whole)}
	if req.Stream {
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		if reply.Refusal != "" {
			events = slices.DeleteFunc(events, func(e object) bool { return e["type"] != "response.created" })
			events = append(events, object{"type": "error", "error": object{"type": reply.Refusal, "message": reply.Text}})
		}
		parts = frames(req.API, events)
	}
	if reply.Cut {
		all := strings.Join(parts, "")
		parts = []string{all[:len(all)/2]}
	}
	for _, part := range parts {
		// An error means that the caller has left.
		_, _ = io.WriteString(w, part)
		_ = http.NewResponseController(w).Flush()
	}
	if reply.Cut {
		panic(http.ErrAbortHandler)
	}
}

func encode(o object) string {
	data, err := json.Marshal(o, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return string(data)
}

func frames(api policy.API, events []object) (parts []string) {
	for _, e := range events {
		frame := "data: " + encode(e) + "\n\n"
		if name, ok := e["type"].(string); ok {
			frame = "event: " + name + "\n" + frame
		}
		parts = append(parts, frame)
	}
	if api == policy.APIOpenAIChat {
		parts = append(parts, "data: [DONE]\n\n")
	}
	return parts
}

func (t turn) anthropic() (object, []object) {
	message := func(content []object, stop any, output int) object {
		return t.usage(object{
			"id": t.id("msg", 0), "type": "message", "role": "assistant", "model": t.model, "content": content, "stop_reason": stop, "stop_sequence": nil,
		}, object{
			"input_tokens": t.Usage.Input, "output_tokens": output,
			"cache_read_input_tokens": t.Usage.CacheRead, "cache_creation_input_tokens": t.Usage.CacheWrite,
		})
	}
	var content []object
	events := []object{{"type": "message_start", "message": message(nil, nil, 1)}}
	block := func(start object, field string, value any, deltaType, deltaField string, deltas ...string) {
		index := len(content)
		events = append(events, object{"type": "content_block_start", "index": index, "content_block": start})
		for _, d := range deltas {
			events = append(events, object{"type": "content_block_delta", "index": index, "delta": object{"type": deltaType, deltaField: d}})
		}
		events = append(events, object{"type": "content_block_stop", "index": index})
		content = append(content, maps.Clone(start))
		content[index][field] = value
	}
	if t.Reasoning != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "signature", t.Reasoning, "signature_delta", "signature", t.Reasoning)
	}
	if t.Text != "" {
		block(object{"type": "text", "text": ""}, "text", t.Text, "text_delta", "text", pieces(t.Text)...)
	}
	for i, c := range t.Calls {
		start := object{"type": "tool_use", "id": t.id("toolu", i), "name": c.Name, "input": object{}}
		block(start, "input", asJSON(c.Args), "input_json_delta", "partial_json", pieces(c.Args)...)
	}
	stop := t.stop("end_turn", "tool_use", "max_tokens")
	end := t.usage(object{"type": "message_delta", "delta": object{"stop_reason": stop, "stop_sequence": nil}}, object{"output_tokens": t.Usage.Output})
	return message(content, stop, t.Usage.Output), append(events, end, object{"type": "message_stop"})
}

// asJSON returns a text as the value that it spells, or else as a string.
func asJSON(text string) any {
	if value := jsontext.Value(text); value.IsValid() {
		return value
	}
	return text
}

// openAIUsage takes the names that an API has for the input and the output.
func (t turn) openAIUsage(in, out string) object {
	input := t.Usage.Input + t.Usage.CacheRead + t.Usage.CacheWrite
	return object{
		in + "_tokens": input, out + "_tokens": t.Usage.Output, "total_tokens": input + t.Usage.Output,
		in + "_tokens_details": object{"cached_tokens": t.Usage.CacheRead, "cache_write_tokens": t.Usage.CacheWrite},
	}
}

func (t turn) chat() (object, []object) {
	completion := func(kind string, choices ...object) object {
		return object{"id": t.id("chatcmpl", 0), "object": kind, "created": 1, "model": t.model, "choices": choices}
	}
	var events, calls []object
	delta := func(d object, stop any) {
		events = append(events, completion("chat.completion.chunk", object{"index": 0, "delta": d, "finish_reason": stop}))
	}
	delta(object{"role": "assistant"}, nil)
	for _, piece := range pieces(t.Reasoning) {
		delta(object{"reasoning_content": piece}, nil)
	}
	for _, piece := range pieces(t.Text) {
		delta(object{"content": piece}, nil)
	}
	for i, c := range t.Calls {
		calls = append(calls, object{"id": t.id("call", i), "type": "function", "function": object{"name": c.Name, "arguments": c.Args}})
		delta(object{"tool_calls": []object{{"index": i, "id": t.id("call", i), "type": "function", "function": object{"name": c.Name}}}}, nil)
		for _, piece := range pieces(c.Args) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}, nil)
		}
	}
	stop, usage := t.stop("stop", "tool_calls", "length"), t.openAIUsage("prompt", "completion")
	delta(object{}, stop)
	choice := object{"index": 0, "finish_reason": stop, "message": object{"role": "assistant", "content": t.Text, "tool_calls": calls}}
	return t.usage(completion("chat.completion", choice), usage), append(events, t.usage(completion("chat.completion.chunk"), usage))
}

func (t turn) responses() (object, []object) {
	response := func(status string, output []object) object {
		return object{"id": t.id("resp", 0), "object": "response", "created_at": 1, "model": t.model, "status": status, "output": output, "usage": nil}
	}
	var output []object
	events := []object{{"type": "response.created", "response": response("in_progress", nil)}}
	add := func(item object, deltas ...string) {
		index := len(output)
		events = append(events, object{"type": "response.output_item.added", "output_index": index, "item": item})
		for _, d := range deltas {
			events = append(events, object{"type": "response.output_text.delta", "item_id": item["id"], "output_index": index, "content_index": 0, "delta": d})
		}
		events = append(events, object{"type": "response.output_item.done", "output_index": index, "item": item})
		output = append(output, item)
	}
	if t.Reasoning != "" {
		add(object{"type": "reasoning", "id": t.id("rs", 0), "summary": []object{}, "encrypted_content": t.Reasoning})
	}
	if t.Text != "" {
		content := []object{{"type": "output_text", "text": t.Text, "annotations": []object{}}}
		add(object{"type": "message", "id": t.id("msg", 0), "role": "assistant", "status": "completed", "content": content}, pieces(t.Text)...)
	}
	for i, c := range t.Calls {
		kind, field := "function_call", "arguments"
		if t.Custom {
			kind, field = "custom_tool_call", "input"
		}
		call := object{"type": kind, "id": t.id("fc", i), "call_id": t.id("call", i), "name": c.Name, field: c.Args, "status": "completed"}
		if namespace, name, ok := strings.Cut(c.Name, "."); ok {
			call["namespace"], call["name"] = namespace, name
		}
		add(call)
	}
	status := t.stop("completed", "completed", "incomplete")
	whole := t.usage(response(status, output), t.openAIUsage("input", "output"))
	if t.AtLimit {
		whole["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	return whole, append(events, object{"type": "response." + status, "response": whole})
}
