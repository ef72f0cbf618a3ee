// Package measure holds what the suites share: load, timing, memory and tables.
package measure

import (
	"errors"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"time"
)

// Result is the outcome of a run of calls.
type Result struct {
	Elapsed   time.Duration
	Latencies []time.Duration // one for each call, ascending
}

// PerSecond is the rate of calls.
func (r Result) PerSecond() float64 { return float64(len(r.Latencies)) / r.Elapsed.Seconds() }

// Percentile is the latency that p percent of the calls did not exceed.
func (r Result) Percentile(p float64) time.Duration {
	return r.Latencies[int(p/100*float64(len(r.Latencies)-1))]
}

// Load has each worker make one call after another for d, and at least one.
// A call gets its worker's number and that worker's count of calls so far.
// Any error fails the run.
func Load(workers int, d time.Duration, call func(worker, i int) error) (Result, error) {
	latencies := make([][]time.Duration, workers)
	errs := make([]error, workers)
	runtime.GC()
	var wg sync.WaitGroup
	start := time.Now()
	for w := range workers {
		wg.Go(func() {
			var mine []time.Duration
			for i, before := 0, time.Since(start); i == 0 || before < d; i++ {
				if errs[w] = call(w, i); errs[w] != nil {
					return
				}
				after := time.Since(start)
				mine, before = append(mine, after-before), after
			}
			latencies[w] = mine
		})
	}
	wg.Wait()
	r := Result{Elapsed: time.Since(start), Latencies: slices.Concat(latencies...)}
	slices.Sort(r.Latencies)
	return r, errors.Join(slices.Compact(errs)...)
}

// Median times n runs of fn and returns the middle one.
func Median(n int, fn func() error) (time.Duration, error) {
	times := make([]time.Duration, n)
	for i := range times {
		start := time.Now()
		if err := fn(); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[n/2], nil
}

// PeakHeap runs fn and returns the most heap, live or not yet collected, that
// the process held, sampled every few milliseconds.
func PeakHeap(fn func() error) (peak uint64, err error) {
	runtime.GC()
	done := make(chan error)
	go func() { done <- fn() }()
	tick := time.NewTicker(5 * time.Millisecond)
	defer tick.Stop()
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for finished := false; !finished; {
		select {
		case err = <-done:
			finished = true
		case <-tick.C:
		}
		metrics.Read(sample)
		peak = max(peak, sample[0].Value.Uint64())
	}
	return peak, err
}
