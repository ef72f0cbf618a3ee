package tasks_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/internal/bulk"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/tasks"
)

// BenchmarkBoard times reads through the gate, with their entries, as the
// board grows. Each page is full at both sizes.
func BenchmarkBoard(b *testing.B) {
	for _, size := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			o := officetest.New(b, officetest.Options{})
			bulk.Fill(b, o.Office.Store, owner, size, func(tx *session.Tx, i int) error {
				labels := []string{"routine"}
				if i < 800 && i%2 == 0 { // so the matches of a label lie behind all the rest
					labels = []string{"rare"}
				}
				_, err := o.Office.Tasks.Create(tx, tasks.Change{
					Title: new(fmt.Sprint("Renew contract ", i)), Description: new("Check the " + labels[0] + " terms."), Labels: &labels,
					Assignee: new([]string{"ext", "far"}[i%2]), Status: tasks.Statuses()[i%7], Priority: tasks.Priorities()[i%3],
					Due: new(tx.Now().AddDate(0, 0, -i%365).Format("2006-01-02")),
				})
				return err
			})
			for _, read := range []struct {
				name, as, tool string
				in             args
			}{
				{"status", owner, "list_tasks", args{"status": "todo", "limit": 15}},
				{"all-filters", owner, "list_tasks", args{"agentId": "ext", "status": "todo", "priority": "high", "label": "rare", "limit": 15}},
				{"department", lead, "list_tasks", args{"label": "rare", "limit": 15}},
				{"search", owner, "list_tasks", args{"search": "contract rar", "limit": 15}},
				{"overview", owner, "get_workspace_overview", args{"days": 90}},
			} {
				client := o.As(read.as)
				if out := client.Must(read.tool, read.in); read.tool == "list_tasks" {
					require.Len(b, out.At("items"), 15, read.name)
				}
				b.Run(read.name, func(b *testing.B) {
					for b.Loop() {
						client.Must(read.tool, read.in)
					}
				})
			}
		})
	}
}

// BenchmarkComment has 64 callers comment at once, each comment waking the assignee.
func BenchmarkComment(b *testing.B) {
	const callers = 64
	for _, spread := range []int{1, callers} {
		b.Run(fmt.Sprint(spread, "-tasks"), func(b *testing.B) {
			client := officetest.New(b, officetest.Options{}).As(owner)
			ids := make([]string, spread)
			for i := range ids {
				ids[i] = client.Must("create_task", args{"title": "Discuss", "agentId": "ext"}).Text("taskId")
			}
			var sent atomic.Int64
			var all sync.WaitGroup
			b.ResetTimer()
			for i := range callers {
				all.Go(func() {
					for sent.Add(1) <= int64(b.N) {
						_, err := client.Call("comment_task", args{"taskId": ids[i%spread], "body": "The figures for March are in."})
						assert.NoError(b, err)
					}
				})
			}
			all.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "comments/s")
		})
	}
}
