package soak_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// mostOutstanding bounds a flood. What it holds back does not count as offered.
const mostOutstanding = 6000

// request is the nth of some load.
type request func(ctx context.Context, n int) error

// tally is how a number of requests fared.
type tally struct {
	mu           sync.Mutex
	served, shed []time.Duration
}

func (t *tally) offered() int { return len(t.served) + len(t.shed) }

func spread(times []time.Duration) string {
	at := func(share float64) time.Duration { return quantile(times, share).Round(time.Millisecond) }
	return fmt.Sprintf("%d (median %v, p99 %v, slowest %v)", len(times), at(0.5), at(0.99), at(1))
}

func (t *tally) String() string { return "served " + spread(t.served) + ", shed " + spread(t.shed) }

// measure makes a request. It must be served, or told to come back later.
func (l *life) measure(t *tally, send request, n int) {
	began := time.Now()
	err := send(l.ctx, n)
	took := time.Since(began)
	r, answered := asRefusal(err)
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case err == nil:
		t.served = append(t.served, took)
	case answered && r.retryAfter != "" && (r.status == http.StatusServiceUnavailable || r.status == http.StatusTooManyRequests):
		t.shed = append(t.shed, took)
	default:
		l.fail(err)
	}
}

// capacity returns how many requests a second are served to callers who wait their turn.
func (l *life) capacity(send request) float64 {
	var t tally
	var n atomic.Int64
	began := time.Now()
	stop := crowd(l.t, 32, func(ctx context.Context, _ int) {
		for ctx.Err() == nil {
			l.measure(&t, send, int(n.Add(1)))
		}
	})
	pause(l.ctx, 3*time.Second)
	stop()
	l.requireNoFailure()
	return float64(len(t.served)) / time.Since(began).Seconds()
}

// offer sends requests at a rate, whether or not earlier ones have been
// answered, until stop is called. That waits for the answers.
func (l *life) offer(perSecond float64, send request) (_ *tally, stop func()) {
	t := new(tally)
	return t, crowd(l.t, 1, func(ctx context.Context, _ int) {
		var all sync.WaitGroup
		defer all.Wait()
		outstanding := make(chan struct{}, mostOutstanding)
		for began, sent := time.Now(), 0; pause(ctx, 2*time.Millisecond); {
			for ; sent < int(time.Since(began).Seconds()*perSecond); sent++ {
				n := sent
				select {
				case outstanding <- struct{}{}:
					all.Go(func() { l.measure(t, send, n); <-outstanding })
				default:
				}
			}
		}
	})
}
