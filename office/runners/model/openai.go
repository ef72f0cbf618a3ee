package model

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"
)

// openAIOptions are for the SDK's services. Its client would read the environment.
func openAIOptions(q query) []option.RequestOption {
	return []option.RequestOption{option.WithBaseURL(q.model.BaseURL), option.WithHTTPClient(q.client), option.WithMaxRetries(0)}
}

func askChat(ctx context.Context, q query) (a answer, err error) {
	service := openai.NewChatCompletionService(openAIOptions(q)...)
	stream := service.NewStreaming(ctx, chatParams(q))
	defer stream.Close()
	var (
		said   []byte
		finish string
		held   kept
		// at holds the position in a.calls of each index in the stream.
		at = map[int64]int{}
	)
	for stream.Next() {
		for _, choice := range stream.Current().Choices {
			if choice.FinishReason != "" {
				finish = choice.FinishReason
			}
			said, a.declined = append(said, choice.Delta.Content...), a.declined || choice.Delta.Refusal != ""
			q.stream(choice.Delta.Content)
			size := len(choice.Delta.Content) - a.echo.size
			a.echo.addDelta(choice.Delta.RawJSON())
			for _, part := range choice.Delta.ToolCalls {
				// Some compatible servers give every call the index 0, so a new id starts a call too.
				i, ok := at[part.Index]
				if !ok || part.ID != "" && part.ID != a.calls[i].id {
					i, at[part.Index] = len(a.calls), len(a.calls)
					a.calls, size = append(a.calls, call{id: part.ID}), size+len(part.RawJSON())-len(part.Function.Arguments)
				}
				if part.Function.Name != "" {
					a.calls[i].name = part.Function.Name
				}
				a.calls[i].args += part.Function.Arguments
				size += len(part.Function.Arguments)
				a.echo.addCall(i, part.RawJSON())
			}
			if err := held.add(size + a.echo.size); err != nil {
				return answer{}, err
			}
		}
	}
	if stream.Err() != nil || finish == "" {
		return a, brokenOff(stream.Err())
	}
	a.text, a.cut, a.declined = string(said), finish == "length", a.declined || finish == "content_filter"
	return a, stream.Close()
}

func chatParams(q query) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{
		Model: q.model.ID, MaxCompletionTokens: openai.Int(int64(q.output)),
		Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(q.system)},
	}
	for _, t := range q.tools {
		function := shared.FunctionDefinitionParam{Name: t.Name, Description: openai.String(t.Description)}
		function.SetExtraFields(map[string]any{"parameters": json.RawMessage(t.InputSchema)})
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(function))
	}
	for _, m := range q.messages {
		switch {
		case m.mine:
			mine := openai.AssistantMessage(m.text)
			for _, c := range m.calls {
				mine.OfAssistant.ToolCalls = append(mine.OfAssistant.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{
					OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{
						ID: c.id, Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: c.name, Arguments: c.args},
					},
				})
			}
			m.echo.restore(mine.OfAssistant)
			params.Messages = append(params.Messages, mine)
		case m.text != "":
			params.Messages = append(params.Messages, openai.UserMessage(m.text))
		}
		for _, r := range m.results {
			params.Messages = append(params.Messages, openai.ToolMessage(r.text, r.id))
		}
	}
	return params
}

func askResponses(ctx context.Context, q query) (answer, error) {
	service := responses.NewResponseService(openAIOptions(q)...)
	stream := service.NewStreaming(ctx, responsesParams(q))
	defer stream.Close()
	var done []responses.ResponseOutputItemUnion
	var held kept
	for stream.Next() {
		switch event := stream.Current(); event.Type {
		case "response.output_text.delta":
			q.stream(event.Delta)
		case "response.output_item.done":
			if err := held.add(len(event.RawJSON())); err != nil {
				return answer{}, err
			}
			done = append(done, event.Item)
		case "response.completed", "response.incomplete":
			if len(event.Response.Output) == 0 { // Some compatible servers do not repeat it.
				event.Response.Output = done
			}
			return responsesAnswer(&event.Response), stream.Close()
		case "response.failed", "error":
			return answer{}, fmt.Errorf("the provider broke off: %s%s", event.Message, event.Response.Error.Message)
		}
	}
	return answer{}, brokenOff(stream.Err())
}

func responsesAnswer(reply *responses.Response) answer {
	filtered := reply.IncompleteDetails.Reason == "content_filter"
	a := answer{message: message{text: reply.OutputText()}, cut: reply.Status == responses.ResponseStatusIncomplete, declined: filtered}
	var native []responses.ResponseInputItemUnionParam
	for _, item := range reply.Output {
		native = append(native, param.Override[responses.ResponseInputItemUnionParam](json.RawMessage(item.RawJSON())))
		a.nativeBytes += len(item.EncryptedContent)
		a.declined = a.declined || slices.ContainsFunc(item.Content, func(c responses.ResponseOutputMessageContentUnion) bool { return c.Type == "refusal" })
		if item.Type == "function_call" {
			c := item.AsFunctionCall()
			a.calls = append(a.calls, call{c.CallID, c.Name, c.Arguments})
		}
	}
	a.native = native
	return a
}

func responsesParams(q query) responses.ResponseNewParams {
	params := responses.ResponseNewParams{
		Model: q.model.ID, MaxOutputTokens: openai.Int(int64(q.output)), Instructions: openai.String(q.system),
	}
	for _, t := range q.tools {
		// Strict tools would have to be sent every optional argument.
		function := &responses.FunctionToolParam{Name: t.Name, Description: openai.String(t.Description), Strict: openai.Bool(false)}
		function.SetExtraFields(map[string]any{"parameters": json.RawMessage(t.InputSchema)})
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: function})
	}
	for _, m := range q.messages {
		params.Input.OfInputItemList = append(params.Input.OfInputItemList, responsesItems(m)...)
	}
	return params
}

func responsesItems(m message) (items []responses.ResponseInputItemUnionParam) {
	if native, ok := m.native.([]responses.ResponseInputItemUnionParam); ok {
		return native
	}
	role := responses.EasyInputMessageRoleUser
	if m.mine {
		role = responses.EasyInputMessageRoleAssistant
	}
	if m.text != "" {
		items = append(items, responses.ResponseInputItemParamOfMessage(m.text, role))
	}
	for _, c := range m.calls {
		items = append(items, responses.ResponseInputItemParamOfFunctionCall(c.args, c.id, c.name))
	}
	for _, r := range m.results {
		output := &responses.ResponseInputItemFunctionCallOutputParam{CallID: openai.String(r.id)}
		output.Output.OfString = openai.String(r.text)
		items = append(items, responses.ResponseInputItemUnionParam{OfFunctionCallOutput: output})
	}
	return items
}
