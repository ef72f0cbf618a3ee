package model_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
	"github.com/officed/officed/office/policy"
)

// streamed returns the run of an agent whose provider sends a stream.
func streamed(t *testing.T, api policy.API, stream string) officetest.Result {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, stream)
	}))
	defer web.Close()
	o := modeltest.New(t, nil).Office(officetest.Options{Config: officed.Config{ModelTransport: web.Client().Transport}})
	o.WritePolicy(policy.OfficeFile, fmt.Sprintf(
		"name: O\ndefaults: {model: p/m}\nproviders: {p: {api: %s, base_url: %q, prices: {m: {input: 0, output: 0}}}}", api, web.URL))
	return ask(o, "Hello")
}

func TestAReplyIsDroppedOnceItsTokensCannotExplainIt(t *testing.T) {
	const block = "event: content_block_start\ndata: {\"type\":\"content_block_start\",\"index\":0,\"content_block\":{\"type\":\"text\"}}\n\n"
	for name, c := range map[string]struct {
		api         policy.API
		start, each string
	}{
		"one object": {policy.APIOpenAIChat, `{"choices":[`, "\"%s\",\n\n"},
		"one line":   {policy.APIOpenAIChat, "data: ", "%s"},
		"one event":  {policy.APIOpenAIChat, "", "data: %s\r\n"},
		"text":       {policy.APIOpenAIChat, "", `data: {"choices":[{"delta":{"content":"%s"}}]}` + "\n\n"},
		"reasoning":  {policy.APIOpenAIChat, "", `data: {"choices":[{"delta":{"reasoning_content":"%s"}}]}` + "\n\n"},
		"arguments":  {policy.APIOpenAIChat, "", `data: {"choices":[{"delta":{"tool_calls":[{"function":{"arguments":"%s"}}]}}]}` + "\n\n"},
		"items":      {policy.APIOpenAIResponses, "", `data: {"type":"response.output_item.done","item":{"id":"%s"}}` + "\n\n"},
		"blocks":     {policy.APIAnthropic, block, "event: content_block_delta\n" + `data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"%s"}}` + "\n\n"},
	} {
		t.Run(name, func(t *testing.T) {
			each := fmt.Sprintf(c.each, strings.Repeat("a", 50_000))
			ended(t, streamed(t, c.api, c.start+strings.Repeat(each, 30)), "failed", "far past its allowance")
		})
	}
}

func TestAWholeAllowanceInBulkyEventsIsRead(t *testing.T) {
	token := `data: {"id":"` + strings.Repeat("x", 300) + `","choices":[{"delta":{"content":"word"}}]}` + "\r\n\r\n"
	run := streamed(t, policy.APIOpenAIChat, strings.Repeat(token, 16_384)+`data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`+"\r\n\r\n")
	ended(t, run, "succeeded", "")
	require.Len(t, run.Text("reply"), 4*16_384)
}
