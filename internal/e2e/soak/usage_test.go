package soak_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"
)

const megabyte = 1e6

// usage is what a daemon holds at one time.
type usage struct {
	// heap is what was live at the last collection, and anonymous is resident
	// memory without the mapped store. Both are in megabytes.
	heap, anonymous   float64
	goroutines, files float64
}

func (u usage) String() string {
	return fmt.Sprintf("heap %.1f MB, anonymous memory %.1f MB, %.0f goroutines, %.0f open files", u.heap, u.anonymous, u.goroutines, u.files)
}

func (l *life) scrape() []byte {
	l.t.Helper()
	res, err := (&http.Client{Timeout: patience}).Get(l.metrics)
	require.NoError(l.t, err)
	defer res.Body.Close()
	metrics, err := io.ReadAll(res.Body)
	require.NoError(l.t, err)
	return metrics
}

// figure returns the number on the line that starts with a name.
func (l *life) figure(lines []byte, name string) float64 {
	l.t.Helper()
	m := regexp.MustCompile(`(?m)^` + name + `(?:\{.*\})?\s+(\S+)`).FindSubmatch(lines)
	require.NotNil(l.t, m, name)
	n, err := strconv.ParseFloat(string(m[1]), 64)
	require.NoError(l.t, err)
	return n
}

func (l *life) usage() usage {
	l.t.Helper()
	metrics := l.scrape()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", l.process.PID))
	require.NoError(l.t, err)
	return usage{
		heap:       l.figure(metrics, "go_memstats_next_gc_bytes") / 2 / megabyte, // the collector aims at twice what is live
		anonymous:  l.figure(status, "RssAnon:") * 1024 / megabyte,
		goroutines: l.figure(metrics, "go_goroutines"), files: l.figure(metrics, "process_open_fds"),
	}
}

// watch samples a daemon for a time.
func (l *life) watch(length time.Duration) (samples []usage) {
	for end := time.Now().Add(length); time.Now().Before(end) && pause(l.ctx, min(length/20, time.Second)); {
		samples = append(samples, l.usage())
	}
	return samples
}

// quantile returns the value that a share of the values are not above.
func quantile[T float64 | time.Duration](values []T, share float64) T {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[int(share*float64(len(values)-1))]
}

// summary takes one quantile of each figure.
func summary(samples []usage, share float64) usage {
	of := func(figure func(usage) float64) float64 {
		values := make([]float64, len(samples))
		for i, u := range samples {
			values[i] = figure(u)
		}
		return quantile(values, share)
	}
	return usage{
		heap: of(func(u usage) float64 { return u.heap }), anonymous: of(func(u usage) float64 { return u.anonymous }),
		goroutines: of(func(u usage) float64 { return u.goroutines }), files: of(func(u usage) float64 { return u.files }),
	}
}

// rest waits until no run is left, and returns the least that the daemon then holds.
func (l *life) rest() usage {
	l.t.Helper()
	require.NoError(l.t, until(l.ctx, patience, func() error {
		metrics := l.scrape()
		if runs := l.figure(metrics, "officed_runs_queued") + l.figure(metrics, "officed_runs_running"); runs > 0 {
			return fmt.Errorf("%.0f runs are left hanging", runs)
		}
		return nil
	}))
	l.transport.CloseIdleConnections()
	return summary(l.watch(time.Second), 0)
}

// returnsTo requires that a daemon with no callers soon holds what it did at an
// earlier rest. Soon is less than any wait that its callers abandoned.
func (l *life) returnsTo(before usage) (now usage) {
	l.t.Helper()
	const slack = 2
	require.NoError(l.t, until(l.ctx, 20*time.Second, func() error {
		if now = l.rest(); now.goroutines > before.goroutines+slack || now.files > before.files+slack {
			return fmt.Errorf("at rest it held %v, and now holds %v", before, now)
		}
		return nil
	}))
	return now
}
