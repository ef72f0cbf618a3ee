package recovery_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/metrics"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/backup"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/session"
)

// grown returns an office with some entries, and a megabyte of content for each thousand of them.
func grown(b *testing.B, entries int) *officetest.Office {
	o := officetest.New(b, officetest.Options{})
	events, noise := make([]ledger.Event, 1000), rand.NewChaCha8([32]byte{})
	for n := range entries / len(events) {
		for i := range events {
			events[i] = ledger.Event{Actor: "agent:ada", Action: "mcp.agent.files_get", Target: fmt.Sprint("file:", n, i)}
		}
		require.NoError(b, o.Office.Ledger.Append(b.Context(), events...))
		upload(b, o, fmt.Sprint(n), io.LimitReader(noise, 1e6))
	}
	return o
}

// watched runs a benchmark's loop, and reports the most live heap and the slowest write meanwhile.
func watched(b *testing.B, o *officetest.Office, run func()) {
	var heap uint64
	var slowest time.Duration
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	stop := session.Renew(b.Context(), 10*time.Millisecond, func(context.Context) {
		start := time.Now()
		_ = o.Office.Ledger.Append(b.Context(), ledger.Event{Actor: "system:bench", Action: "bench.wrote"})
		metrics.Read(sample)
		heap, slowest = max(heap, sample[0].Value.Uint64()), max(slowest, time.Since(start))
	})
	for b.Loop() {
		run()
	}
	stop()
	b.ReportMetric(float64(heap)/1e6, "heap-MB")
	b.ReportMetric(float64(slowest.Milliseconds()), "slowest-write-ms")
}

func BenchmarkBackupAndRestore(b *testing.B) {
	usual := 10_000
	if os.Getenv("OFFICED_FULL") == "1" {
		usual = 100_000
	}
	for _, entries := range []int{usual, 10 * usual} {
		b.Run(fmt.Sprint(entries), func(b *testing.B) {
			o, path := grown(b, entries), filepath.Join(b.TempDir(), "office.age")
			save := func() int64 {
				return must.Get(backup.Save(path, true, []age.Recipient{key.Recipient()}, func(w io.Writer) error {
					return o.Office.Backups.Write(b.Context(), backup.NewOrder(backup.Manual, ""), w)
				}))
			}
			size := save()
			b.Run("backup", func(b *testing.B) {
				b.SetBytes(size)
				watched(b, o, func() { save() })
			})
			b.Run("restore", func(b *testing.B) {
				b.SetBytes(size)
				dir := b.TempDir()
				watched(b, o, func() {
					f := must.Get(os.Open(path))
					defer f.Close()
					must.Get(officed.Restore(b.Context(), quiet(dir), f, opts))
					require.NoError(b, os.RemoveAll(dir))
				})
			})
		})
	}
}
