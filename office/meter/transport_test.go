package meter_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
)

// relay is a runner that posts its message, a path and a body, through the meter.
type relay struct{ last *runs.Job }

func (r *relay) Run(ctx context.Context, job *runs.Job) (string, error) {
	r.last = job
	return post(ctx, job, job.Prompt.New[0].Quoted())
}

func post(ctx context.Context, job *runs.Job, message string) (string, error) {
	path, body, _ := strings.Cut(message, " ")
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://meter.invalid"+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header = http.Header{"Authorization": {"Bearer planted"}, "X-Api-Key": {"planted"}, "Openai-Project": {"planted"}}
	resp, err := (&http.Client{Transport: job.Transport()}).Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	return string(reply), err
}

func TestAnyRunnerIsMetered(t *testing.T) {
	server := modeltest.New(t, modeltest.InTurn(modeltest.Reply{Text: "Hi.", Usage: modeltest.Usage{Input: 100, CacheRead: 1000, Output: 10}}))
	runner := &relay{}
	opts := officetest.Options{Files: map[string]string{
		"agents/ada.yaml": officetest.Agent("Ada", "engineering", "relay"),
		policy.OfficeFile: `name: O
providers:
  anthropic: {prices: {claude-haiku-4-5: {input: 1, output: 5, cache_read: 0.1, context_tokens: 9000}}}
  openai: {prices: {m: {input: 1, output: 5, cache_read: 0.1}}}`,
	}}
	opts.Config.Runners = map[string]runs.Runner{"relay": runner}
	o := server.Office(opts)
	send := func(message string) officetest.Result {
		return o.Wait(o.As(officetest.Owner).Must("agent_chat", officetest.Args{"slug": "ada", "message": message}).Text("run_id"))
	}
	const claude = `/anthropic/v1/messages {"model": "claude-haiku-4-5", "max_tokens": 1000`

	for _, start := range []string{claude, `/openai/chat/completions {"model": "m"`, `/openai/responses {"model": "m"`} {
		for _, stream := range []bool{false, true} {
			run := send(fmt.Sprintf(`%s, "stream": %t}`, start, stream))
			require.Contains(t, run.At("reply"), "Hi.")
			require.InDelta(t, 0.00025, run.At("cost_usd"), 0, start)
		}
	}
	require.NotContains(t, fmt.Sprint(server.Requests()[0].Header, server.Requests()[2].Header), "planted")

	// An image reserves the whole window: (200,000 x $1.25 + 1000 x $5) x 1.1 a million.
	send(claude + `, "messages": [{"content": [{"type": "image"}]}]}`)
	require.Contains(t, string(o.Entries("model.reserved")[6].Data), `"reserved_usd":0.2805,`)

	sent := len(server.Requests())
	for message, reason := range map[string]string{
		claude + `, "speed": "fast"}`:                                         "is not known",
		`/openai/responses {"model": "m", "input": [{"type": "input_file"}]}`: "context_tokens",
		`/openai/responses {"model": "planted"}`:                              "no price",
		`/planted/responses {"model": "m"}`:                                   "no price",
		`/openai/embeddings {"model": "m"}`:                                   "carries only",
		`/openai/responses not JSON`:                                          "was not sent",
	} {
		got := send(message).Text("reason")
		require.Contains(t, got, reason)
		require.NotContains(t, got, "planted")
	}
	_, err := post(t.Context(), runner.last, claude+"}")
	require.ErrorContains(t, err, "has ended")
	require.Len(t, server.Requests(), sent)
}
