package model

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"
)

// askAnthropic uses the SDK's service and not its client, which would read the environment.
func askAnthropic(ctx context.Context, q query) (answer, error) {
	service := anthropic.NewMessageService(
		option.WithBaseURL(q.model.BaseURL), option.WithHTTPClient(q.client), option.WithMaxRetries(0), option.WithoutOpenTelemetry())
	stream := service.NewStreaming(ctx, anthropicParams(q))
	defer stream.Close()
	var reply anthropic.Message
	// The SDK turns arguments that are not JSON into {}, which a tool might accept.
	args := map[int64][]byte{}
	var held kept
	for stream.Next() {
		event := stream.Current()
		size := len(event.RawJSON())
		if d := event.Delta; event.Type == "content_block_delta" {
			size = len(d.Text) + len(d.PartialJSON) + len(d.Thinking) + len(d.Signature) + len(d.Citation.RawJSON())
		}
		if err := cmp.Or(held.add(size), reply.Accumulate(event)); err != nil {
			return answer{}, err
		}
		switch {
		case event.Type == "message_stop":
			return anthropicAnswer(&reply, args), stream.Close()
		case event.Delta.Text != "":
			q.stream(event.Delta.Text)
		case event.Delta.PartialJSON != "":
			args[event.Index] = append(args[event.Index], event.Delta.PartialJSON...)
		}
	}
	return answer{}, brokenOff(stream.Err())
}

func anthropicAnswer(reply *anthropic.Message, args map[int64][]byte) answer {
	a := answer{
		cut:      reply.StopReason == anthropic.StopReasonMaxTokens || reply.StopReason == anthropic.StopReasonModelContextWindowExceeded,
		declined: reply.StopReason == anthropic.StopReasonRefusal,
	}
	var native []anthropic.ContentBlockParamUnion
	for i, block := range reply.Content {
		switch block.Type {
		case "text":
			if a.text += block.Text; strings.TrimSpace(block.Text) != "" {
				native = append(native, anthropic.NewTextBlock(block.Text))
			}
		case "tool_use":
			c := call{block.ID, block.Name, string(args[int64(i)])}
			if c.args == "" && string(block.Input) != noArguments {
				c.args = string(block.Input)
			}
			a.calls = append(a.calls, c)
			native = append(native, anthropic.NewToolUseBlock(block.ID, block.Input, block.Name))
		case "thinking":
			native = append(native, anthropic.NewThinkingBlock(block.Signature, block.Thinking))
		case "redacted_thinking":
			native = append(native, anthropic.NewRedactedThinkingBlock(block.Data))
		}
		a.nativeBytes += len(block.Signature) + len(block.Data)
	}
	a.native = native
	return a
}

// anthropicParams marks two prefixes for the cache: the tools and the system
// prompt, which all of an agent's runs share, and the whole conversation.
func anthropicParams(q query) anthropic.MessageNewParams {
	cached := anthropic.NewCacheControlEphemeralParam()
	params := anthropic.MessageNewParams{
		Model: q.model.ID, MaxTokens: int64(q.output),
		System: []anthropic.TextBlockParam{{Text: q.system, CacheControl: cached}},
	}
	for _, t := range q.tools {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: t.Name, Description: anthropic.String(t.Description),
			InputSchema: param.Override[anthropic.ToolInputSchemaParam](json.RawMessage(t.InputSchema)),
		}})
	}
	for _, m := range q.messages {
		if m.mine {
			params.Messages = append(params.Messages, anthropic.NewAssistantMessage(anthropicBlocks(m)...))
		} else {
			params.Messages = append(params.Messages, anthropic.NewUserMessage(anthropicBlocks(m)...))
		}
	}
	last := params.Messages[len(params.Messages)-1].OfUser.Content
	*last[len(last)-1].GetCacheControl() = cached
	return params
}

func anthropicBlocks(m message) (blocks []anthropic.ContentBlockParamUnion) {
	if native, ok := m.native.([]anthropic.ContentBlockParamUnion); ok {
		return slices.Clone(native)
	}
	if m.text != "" {
		blocks = append(blocks, anthropic.NewTextBlock(m.text))
	}
	for _, c := range m.calls {
		blocks = append(blocks, anthropic.NewToolUseBlock(c.id, json.RawMessage(c.args), c.name))
	}
	for _, r := range m.results {
		blocks = append(blocks, anthropic.NewToolResultBlock(r.id, r.text, r.failed))
	}
	return blocks
}
