package web_test

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// benchedPages are views of the owner's. $run and $approval stand for ids.
var benchedPages = []string{"/", "/inbox", "/agents", "/agents/ada", "/agents/ada/chat", "/chats", "/runs", "/runs/$run", "/approvals", "/approvals/$approval", "/account"}

// BenchmarkPages views each page in an office of the demo's size and in one of
// 10,000 agents and 100,000 runs, or a million with OFFICED_FULL set. Each run
// leaves several entries, and each view waits for its own to be durable.
func BenchmarkPages(b *testing.B) {
	large := 100_000
	if os.Getenv("OFFICED_FULL") != "" {
		large = 1_000_000
	}
	for _, size := range []struct{ agents, runs int }{{1, 6}, {10_000, large}} {
		b.Run(fmt.Sprintf("runs=%d", size.runs), func(b *testing.B) {
			o, ids := crowded(b, size.agents, size.runs)
			for _, page := range benchedPages {
				b.Run(page, func(b *testing.B) {
					v, path, sent := visitAs(b, o, officetest.Owner), os.Expand(page, func(name string) string { return ids[name] }), 0
					for b.Loop() {
						w := v.get(path)
						require.Equal(b, http.StatusOK, w.Code)
						sent = w.Body.Len()
					}
					require.Less(b, sent, 150_000)
					b.ReportMetric(float64(sent), "page-bytes")
				})
			}
		})
	}
}

// crowded returns an office with more agents, among whom runs and spend are spread.
func crowded(b *testing.B, agents, total int) (*officetest.Office, map[string]string) {
	const batch = 2000
	files := map[string]string{}
	for i := range agents {
		files[fmt.Sprintf("agents/a%d.yaml", i)] = officetest.Agent(fmt.Sprint("A", i), fmt.Sprint("d", i%50), policy.RuntimeDemo)
	}
	o := officetest.New(b, officetest.Options{Files: files, Config: officed.Config{Idle: true}})
	for from := 0; from < total; from += batch {
		require.NoError(b, o.Office.Store.Update(b.Context(), "test", func(tx *session.Tx) error {
			for i := from; i < min(from+batch, total); i++ {
				if err := pastRun(o, tx, i%agents, i < agents); err != nil {
					return err
				}
			}
			return nil
		}))
	}
	return o, map[string]string{
		"run":      o.As(officetest.Owner).Must("agent_chat", officetest.Args{"slug": "ada", "message": "Hello"}).Text("run_id"),
		"approval": o.As("ext").Must("approval_request", officetest.Args{"title": "Go?"}).Text("approvalId"),
	}
}

func pastRun(o *officetest.Office, tx *session.Tx, n int, spends bool) error {
	agent, _ := tx.Agent(fmt.Sprint("a", n))
	run, err := o.Office.Runs.Wake(tx, runs.Wake{Agent: agent, Thread: session.Thread{Kind: "test", ID: "t"}, Cause: runs.Cause{Kind: "test"}, Text: "Go"})
	if err != nil {
		return err
	}
	if spends {
		r := &budget.Reservation{Model: "local/m", Amount: 100}
		if err := budget.Reserve(tx, agent, r); err != nil {
			return err
		}
		budget.Settle(tx, r, r.Amount)
	}
	return o.Office.Runs.Kill(tx, run)
}
