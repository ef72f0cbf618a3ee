package model_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
	"github.com/officed/officed/office/policy"
)

func limited(retryAfter string) reply {
	return reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {retryAfter}}}
}

func TestBackoffHonoursRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		script := modeltest.InTurn(
			limited("7"), limited(began.Add(30*time.Second).UTC().Format(http.TimeFormat)),
			reply{Status: 529, Header: http.Header{"Retry-After-Ms": {"5000"}}},
			reply{Text: "At last.", Usage: usage{Input: 1000, Output: 100}},
		)
		var times []time.Duration
		o, _ := open(t, "model: "+haiku, func(req *modeltest.Request) reply {
			times = append(times, time.Since(began))
			return script(req)
		})
		run := ask(o, "Hello")
		require.Equal(t, []time.Duration{0, 7 * time.Second, 30 * time.Second, 35 * time.Second}, times)
		require.EqualValues(t, 1, run.At("turns"))
		require.InDelta(t, 0.0015, run.At("cost_usd"), 1e-12)
		require.Empty(t, o.Entries("alert.raised"))
	})
}

func TestTheFallbackTakesOverMidRun(t *testing.T) {
	for name, failure := range map[string]reply{"outage": {Status: 503}, "quota": limited("3600"), "key": {Status: 401}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o, server := open(t, "model: "+haiku+"\nfallback_model: openai/m", func(req *modeltest.Request) reply {
					switch {
					case req.API != policy.APIAnthropic:
						return reply{Text: "Done."}
					case req.Last().Role == "tool":
						return failure
					}
					return reply{Reasoning: "opaque-thought", Calls: []modeltest.Call{{Name: "account_status"}}}
				})
				run := ask(o, "Hello")
				require.Equal(t, "Done.", run.At("reply"))
				require.Equal(t, "openai/m", run.At("model"))
				last := server.Requests()[len(server.Requests())-1]
				require.Contains(t, last.Last().Text, "accountId")
				require.NotContains(t, string(last.Body), "opaque-thought")
				synctest.Wait()
				require.Len(t, o.Entries("run.queued"), 1)
			})
		})
	}
}

func TestASpentQuotaHoldsItsProvidersRunsUntilItResets(t *testing.T) {
	const agents = 20
	for name, c := range map[string]struct {
		refusal reply
		// failures is one run for each time that the provider is tried.
		failures int
	}{
		"with a time of reset": {limited("3600"), 1},
		"with none":            {reply{Status: 429, Text: "insufficient_quota"}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				reset := time.Now().Add(time.Hour)
				var refused atomic.Int64
				server := modeltest.New(t, func(req *modeltest.Request) reply {
					if req.API == policy.APIAnthropic && time.Now().Before(reset) {
						refused.Add(1)
						return c.refusal
					}
					return reply{Text: "Done."}
				})
				files := map[string]string{"agents/bo.yaml": officetest.Agent("Bo", "sales", policy.RuntimeModel) + "model: openai/gpt-6-luna\n"}
				for i := range agents {
					files[fmt.Sprintf("agents/a%d.yaml", i)] = officetest.Agent("A", "sales", policy.RuntimeModel)
				}
				o := server.Office(officetest.Options{Files: files})
				chat := func(slug string) string {
					return o.As(officetest.Owner).Must("agent_chat", args{"slug": slug, "message": "Hello"}).Text("run_id")
				}
				ended(t, ask(o, "Hello"), "failed", "go on by themselves")
				for i := range agents {
					chat(fmt.Sprint("a", i))
				}
				o.Restart()
				ended(t, o.Wait(chat("bo")), "succeeded", "")
				require.EqualValues(t, 1, refused.Load())
				require.NotNil(t, o.As(officetest.Viewer).Must("models_list", nil).At("providers.0.held_until"))

				time.Sleep(2 * time.Hour)
				require.EqualValues(t, c.failures, refused.Load())
				require.Len(t, o.Entries("run.failed"), c.failures)
				require.Len(t, o.Entries("run.succeeded"), agents+2)
				require.Len(t, o.Entries("alert.raised"), 1)
			})
		})
	}
}

func TestStoringAKeyLiftsAHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, _ := open(t, "", modeltest.InTurn(reply{Status: http.StatusPaymentRequired}, reply{Text: "Done."}))
		ended(t, ask(o, "Hello"), "failed", "quota")
		o.As(officetest.Admin).Must("model_key_set", args{"provider": "anthropic", "key": "another"})
		synctest.Wait()
		require.Len(t, o.Entries("run.succeeded"), 1)
	})
}

func TestAProviderThatIsDownCostsNothing(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	synctest.Test(t, func(t *testing.T) {
		opts := officetest.Options{Files: map[string]string{policy.OfficeFile: "name: O\nproviders: {anthropic: {base_url: " + gone.URL + "}}\n"}}
		opts.Config.ModelTransport = &http.Transport{}
		o := modeltest.New(t, nil).Office(opts)
		run := ask(o, "Hello")
		ended(t, run, "failed", "gave no answer")
		require.EqualValues(t, 0, run.At("cost_usd"))
	})
}

func TestARedirectIsNotFollowed(t *testing.T) {
	o, server := open(t, "", modeltest.InTurn(reply{Status: http.StatusTemporaryRedirect, Header: http.Header{"Location": {"/elsewhere/v1/messages"}}}))
	ended(t, ask(o, "Hello"), "failed", "base_url")
	require.Len(t, server.Requests(), 1)
}

func TestARefusalWithinAStreamIsFreeAndUnderstood(t *testing.T) {
	for _, c := range []struct{ model, code, status, reason string }{
		{"openai/m", "insufficient_quota", "failed", "go on by themselves"},
		{"openai/m", "rate_limit_exceeded", "succeeded", ""},
		{"openai/m", "context_length_exceeded", "succeeded", ""},
		{haiku, "overloaded_error", "succeeded", ""},
	} {
		t.Run(c.code, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o, _ := open(t, "model: "+c.model, modeltest.InTurn(reply{Refusal: c.code}, reply{Text: "Done."}))
				ended(t, ask(o, "Hello"), c.status, c.reason)
				first := data(t, o.Entries("model.settled")[0])
				require.Equal(t, "declined", first["ending"])
				require.EqualValues(t, 0, first["cost_usd"])
			})
		})
	}
}

func TestARequestAboveTheRateLimitIsShortenedAndHoldsNoOne(t *testing.T) {
	o, server := open(t, "model: openai/m", func(req *modeltest.Request) reply {
		if len(req.Body) > 8000 {
			return reply{Status: http.StatusTooManyRequests, Text: "Request too large for m on tokens per min (TPM): Limit 2000"}
		}
		return reply{Text: "Done."}
	})
	ended(t, ask(o, "Hello"), "succeeded", "")
	require.Len(t, server.Requests(), 2)
}

func TestOpenAIIsKnownByItsAddress(t *testing.T) {
	for host, cost := range map[string]float64{"api.openai.com": 0.0015, "eu.api.openai.com": 0.00165} {
		server := modeltest.New(t, modeltest.InTurn(reply{Text: "Done.", Usage: usage{Input: 1000, Output: 100}}))
		o := server.Office(officetest.Options{Files: map[string]string{policy.OfficeFile: "name: O\ndefaults: {model: second/m}\n" +
			"providers: {second: {api: openai-chat, base_url: 'https://" + host + "/v1', prices: {m: {input: 1, output: 5}}}}"}})
		require.InDelta(t, cost, ask(o, "Hello").At("cost_usd"), 1e-12)
		require.Contains(t, string(server.Requests()[0].Body), `"service_tier":"default"`)
		require.Contains(t, string(server.Requests()[0].Body), `"max_completion_tokens"`)
	}
}
