//go:build unix

package model_test

import (
	"net/http"
	"runtime/debug"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkIdleOffice reports the share of a core that a served office uses
// while nothing happens.
func BenchmarkIdleOffice(b *testing.B) {
	served(b, http.NotFoundHandler(), crowd())
	used := func() time.Duration {
		var u syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &u))
		return time.Duration(u.Utime.Nano() + u.Stime.Nano())
	}
	// Files that were just written are read again until their times can be trusted.
	time.Sleep(5 * time.Second)
	debug.FreeOSMemory()
	before := used()
	for b.Loop() {
		time.Sleep(5 * time.Second)
	}
	b.ReportMetric(100*float64(used()-before)/float64(b.Elapsed()), "%core")
	b.ReportMetric(float64(crowd()), "agents")
}
