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
	// One part in keptPart of a pool is for those who hold none: 24 of the default slots.
	keptPart = 42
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

// pool is something that credentials share. However many flood, there is room
// for one that does not.
type pool struct {
	// The last of what is free is kept for credentials that hold none.
	free, kept int
	// halves means that a credential may hold no more than it leaves free.
	halves bool
	held   map[string]int
}

func (p *pool) take(credential string, n int) bool {
	held, left := p.held[credential], p.free-n
	if left < 0 || held > 0 && (left < p.kept || p.halves && left < held+n) {
		return false
	}
	p.add(credential, n)
	return true
}

func (p *pool) add(credential string, n int) {
	if n == 0 {
		return
	}
	p.free -= n
	if p.held[credential] += n; p.held[credential] == 0 {
		delete(p.held, credential)
	}
}

// load counts the calls in progress, the calls that wait, and large bodies.
type load struct {
	mu                    sync.Mutex
	slots, waiting, bytes pool
}

func newLoad(slots int, rateLimited bool) *load {
	of := func(size int) pool { return pool{size, size / keptPart, rateLimited, map[string]int{}} }
	return &load{slots: of(slots), waiting: of(maxWaiting), bytes: of(maxBytesInFlight)}
}

// take gives a credential n slots, if they are free.
func (l *load) take(credential string, n int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.slots.take(credential, n)
}

// takeBytes makes room for a large body, if there is any.
func (l *load) takeBytes(credential string, n int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bytes.take(credential, n)
}

func (l *load) release(credential string, slots, bytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.slots.add(credential, -slots)
	l.bytes.add(credential, -bytes)
}

// park counts a call as waiting, and frees the slots that it holds meanwhile.
func (l *load) park(credential string, slots int) (resume func(), ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.waiting.take(credential, 1) {
		return nil, false
	}
	l.slots.add(credential, -slots)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.waiting.add(credential, -1)
		l.slots.add(credential, slots)
	}, true
}

// limitKey is what a caller's limits are counted under.
func (c *Caller) limitKey() string { return cmp.Or(c.Credential, c.Actor) }
