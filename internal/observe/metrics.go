package observe

import (
	"cmp"
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

// mostScrapes is how many may read the metrics at once.
const mostScrapes = 4

// Metrics counts the calls of a daemon's offices.
type Metrics struct {
	calls, turnedAway *prometheus.CounterVec
	seconds           *prometheus.HistogramVec
}

// NewMetrics returns metrics that have seen no call.
func NewMetrics() *Metrics {
	return &Metrics{
		calls: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "officed_calls_total", Help: "Calls, by their outcome."},
			[]string{"office", "via", "table", "tool", "code"}),
		turnedAway: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "officed_turned_away_total", Help: "Requests refused before they became calls."},
			[]string{"office", "reason"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "officed_call_duration_seconds", Help: "How long calls took, with any wait that they asked for.", Buckets: prometheus.ExponentialBuckets(0.00025, 4, 10),
		}, []string{"office", "table"}),
	}
}

// Observe counts a call to an office.
func (m *Metrics) Observe(office string, o tools.Observation) {
	if o.Tool == "" {
		m.turnedAway.WithLabelValues(office, cmp.Or(o.Reason, outcome(o))).Inc()
		return
	}
	m.calls.WithLabelValues(office, string(o.Via), o.Table, o.Tool, outcome(o)).Inc()
	m.seconds.WithLabelValues(office, o.Table).Observe(o.Duration.Seconds())
}

// Handler serves the counts, with the state of some offices and of the process.
func (m *Metrics) Handler(servers []*officed.Server) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.calls, m.turnedAway, m.seconds, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for _, s := range servers {
		registry.MustRegister(state{s})
	}
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: mostScrapes})
}

// state reads an office when it is scraped, so an idle one does nothing.
type state struct{ *officed.Server }

// Describe describes nothing, since an office whose store is down has fewer gauges.
func (state) Describe(chan<- *prometheus.Desc) {}

func (s state) Collect(out chan<- prometheus.Metric) {
	o, ctx := s.Office, context.Background()
	gauge := func(name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("officed_"+name, help, nil, prometheus.Labels{"office": o.ID}), prometheus.GaugeValue, value)
	}
	ready, head := s.Ready(ctx) == nil, o.Ledger.Head().Seq
	gauge("ready", "1 if the office can serve everyone.", one(ready))
	gauge("ledger_entries", "Entries in the ledger.", float64(head))
	gauge("ledger_unanchored_entries", "Entries that no anchor covers yet.", float64(head-min(head, o.Ledger.Anchored())))
	gauge("policy_problems", "Faults in policy files that are therefore not in force.", float64(len(o.Policy.Problems())))
	if !ready {
		return
	}
	_ = o.Store.View(ctx, func(v *session.View) error { // a store that fails now shows in the next scrape
		queued, running := runs.CountLive(v, session.Everyone)
		gauge("runs_queued", "Runs that wait for their turn.", float64(queued))
		gauge("runs_running", "Runs in progress, on any replica.", float64(running))
		gauge("paused", "1 if the whole office is paused.", one(runs.OfficePaused(v)))
		gauge("approvals_pending", "Requests that wait for a decision.", float64(approvals.Count(v, []table.Unit{table.Whole}, approvals.Pending)))
		standing, limited := budget.Holder{Level: budget.Office}.Standing(v)
		gauge("spend_today_usd", "What the office has spent today.", dollars(standing.Spent))
		if limited {
			gauge("budget_today_usd", "What it may spend today.", dollars(standing.Limit))
		}
		return nil
	})
}

func one(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func dollars(amount money.USD) float64 { return float64(amount) / float64(money.Dollar) }
