package tools

import (
	"cmp"
	"maps"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	defaultRate        = 50
	burstSeconds       = 10
	defaultMaxInFlight = 1024
	maxWaiting         = 16384
	// maxBytesInFlight bounds the bodies over smallBody that are in memory at once.
	maxBytesInFlight = 64 << 20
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

// load counts the calls in progress, the calls that wait, and large bodies.
type load struct {
	// limit bounds the calls in progress, and share those of one credential, so
	// that it cannot shut the others out.
	limit, share int

	mu                     sync.Mutex
	active, waiting, bytes int
	held                   map[string]int
}

// take gives a credential n slots, if they are free.
func (l *load) take(credential string, n int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.active+n > l.limit || l.held[credential]+n > l.share {
		return false
	}
	l.add(credential, n)
	return true
}

func (l *load) add(credential string, n int) {
	l.active += n
	if l.held[credential] += n; l.held[credential] == 0 {
		delete(l.held, credential)
	}
}

// takeBytes makes room for a large body, if there is any.
func (l *load) takeBytes(n int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bytes+n > maxBytesInFlight {
		return false
	}
	l.bytes += n
	return true
}

func (l *load) release(credential string, slots, bytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(credential, -slots)
	l.bytes -= bytes
}

// park counts a call as waiting, and frees the slots that it holds meanwhile.
func (l *load) park(credential string, slots int) (resume func(), ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting >= maxWaiting {
		return nil, false
	}
	l.waiting++
	l.add(credential, -slots)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.waiting--
		l.add(credential, slots)
	}, true
}

// limitKey is what a caller's limits are counted under.
func (c *Caller) limitKey() string { return cmp.Or(c.Credential, c.Actor) }
