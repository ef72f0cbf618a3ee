package tools

import (
	"maps"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	defaultRate        = 50
	burstSeconds       = 10
	defaultMaxInFlight = 1024
	maxWaiting         = 16384
)

// rates holds a token bucket for each credential in use. Nil means no limit.
type rates struct {
	perSecond rate.Limit
	burst     int

	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	swept   time.Time
}

func newRates(perSecond float64) *rates {
	if perSecond < 0 {
		return nil
	}
	burst := int(min(math.Ceil(perSecond*burstSeconds), math.MaxInt32))
	return &rates{perSecond: rate.Limit(perSecond), burst: burst, buckets: map[string]*rate.Limiter{}}
}

// take spends n calls of a credential's allowance. If there are not that many,
// it spends none and returns how long until there are.
func (r *rates) take(credential string, n int) time.Duration {
	if r == nil {
		return 0
	}
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Sub(r.swept) > time.Minute { // a full bucket is the same as none
		maps.DeleteFunc(r.buckets, func(_ string, b *rate.Limiter) bool { return b.TokensAt(now) >= float64(r.burst) })
		r.swept = now
	}
	b := r.buckets[credential]
	if b == nil {
		b = rate.NewLimiter(r.perSecond, r.burst)
		r.buckets[credential] = b
	}
	if b.AllowN(now, n) {
		return 0
	}
	return max(1, time.Duration((float64(n)-b.TokensAt(now))/float64(r.perSecond)*float64(time.Second)))
}

// load counts the calls in progress and the calls that wait.
type load struct {
	limit           int64
	active, waiting atomic.Int64
}

func (l *load) take(n int) bool {
	if l.active.Add(int64(n)) > l.limit {
		l.release(n)
		return false
	}
	return true
}

func (l *load) release(n int) { l.active.Add(-int64(n)) }

// park counts a call as waiting, and frees its slot if it holds one.
func (l *load) park(holdsSlot bool) (resume func(), ok bool) {
	if l.waiting.Add(1) > maxWaiting {
		l.waiting.Add(-1)
		return nil, false
	}
	var slots int64
	if holdsSlot {
		slots = 1
	}
	l.active.Add(-slots)
	return func() {
		l.active.Add(slots)
		l.waiting.Add(-1)
	}, true
}
