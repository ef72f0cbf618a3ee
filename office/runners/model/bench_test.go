package model_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
	"github.com/officed/officed/office/policy"
)

// served opens an office with some agents, whose provider is a handler on loopback.
func served(b *testing.B, provider http.Handler, agents int) *officetest.Office {
	web := httptest.NewServer(provider)
	b.Cleanup(web.Close)
	opts := officetest.Options{Serve: true, Files: map[string]string{policy.OfficeFile: `name: O
budget_usd_per_day: 1000000
max_concurrent_runs: 1000
defaults: {limits: {runs_per_day: 1000000}}
providers: {anthropic: {base_url: ` + web.URL + "}}\n"}}
	opts.Config.ModelTransport = &http.Transport{}
	for i := range agents {
		opts.Files[fmt.Sprintf("agents/a%d.yaml", i)] = officetest.Agent("A", fmt.Sprint("d", i%100), policy.RuntimeModel) + "budget_usd_per_day: 100000\n"
	}
	return modeltest.New(b, nil).Office(opts)
}

func chat(o *officetest.Office, agent int) string {
	return o.As(officetest.Owner).Must("agent_chat", args{"slug": fmt.Sprint("a", agent), "message": "Hello", "new_thread": true}).Text("run_id")
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2].Microseconds())
}

// BenchmarkChatToRequest times the way from agent_chat to the provider, beside
// one durable append to the same ledger.
func BenchmarkChatToRequest(b *testing.B) {
	arrived := make(chan time.Time, 1)
	server := modeltest.New(b, modeltest.InTurn(reply{Text: "Hi."}))
	o := served(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrived <- time.Now()
		server.ServeHTTP(w, r)
	}), 1)
	var chats, appends []time.Duration
	for b.Loop() {
		began := time.Now()
		run := chat(o, 0)
		chats = append(chats, (<-arrived).Sub(began))
		ended(b, o.Wait(run), "succeeded", "")

		began = time.Now()
		require.NoError(b, o.Office.Ledger.Append(b.Context(), ledger.Event{Actor: "system:bench", Action: "bench.append"}))
		appends = append(appends, time.Since(began))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(chats), "µs/chat")
	b.ReportMetric(median(appends), "µs/append")
	b.ReportMetric(median(chats)/median(appends), "appends/chat")
}

// BenchmarkConcurrentRuns holds 1,000 runs at the provider. The memory is all
// that Go has taken from the system by then, that of the provider's side too.
func BenchmarkConcurrentRuns(b *testing.B) {
	const agents = 1000
	arrived := make(chan struct{}, agents)
	o := served(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		arrived <- struct{}{}
		<-r.Context().Done()
	}), agents)
	for b.Loop() {
		for i := range agents {
			chat(o, i)
		}
		for range agents {
			<-arrived
		}
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.Sys)/1e6, "MB")
		o.As(officetest.Owner).Must("office_pause", nil)
		o.As(officetest.Owner).Must("office_resume", nil)
	}
}

// crowd is the number of agents in a large office.
func crowd() int {
	if os.Getenv("OFFICED_FULL") == "1" {
		return 10_000
	}
	return 1000
}
