package schedules_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/schedules"
	"github.com/officed/officed/office/session"
)

// BenchmarkIdle reports what the whole office allocates in a tenth of a second
// in which no schedule is due, and the heap that it holds.
func BenchmarkIdle(b *testing.B) {
	for _, jobs := range []int{0, 10_000} {
		b.Run(fmt.Sprint(jobs, " schedules"), func(b *testing.B) {
			o := officetest.New(b, officetest.Options{})
			addYearlyJobs(b, o, jobs)
			o.Restart()
			time.Sleep(time.Second / 10)
			b.ReportAllocs()
			for b.Loop() {
				time.Sleep(time.Second / 10)
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.GC()
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "heap-MiB")
		})
	}
}

func BenchmarkListAPage(b *testing.B) {
	for _, jobs := range []int{100, 10_000} {
		b.Run(fmt.Sprint(jobs, " schedules"), func(b *testing.B) {
			o := officetest.New(b, officetest.Options{})
			addYearlyJobs(b, o, jobs)
			for b.Loop() {
				o.As(officetest.Member).Must("list_scheduled_jobs", nil)
			}
		})
	}
}

func addYearlyJobs(tb testing.TB, o *officetest.Office, n int) {
	require.NoError(tb, o.Office.Store.Update(tb.Context(), "test", func(tx *session.Tx) error {
		admin, _ := tx.Account(officetest.Admin)
		ada, _ := tx.Agent("ada")
		cron := fmt.Sprintf("0 0 1 %d *", tx.Now().AddDate(0, 6, 0).Month())
		for range n {
			change := schedules.Change{Agent: ada.Account.ID, Prompt: "Report.", Cron: cron, Status: schedules.Active}
			if _, err := o.Office.Schedules.Create(tx.As(session.Identity{Actor: admin.Actor(), Me: admin}), change); err != nil {
				return err
			}
		}
		return nil
	}))
}
