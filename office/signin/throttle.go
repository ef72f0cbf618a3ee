package signin

import (
	"hash/maphash"
	"maps"
	"sync"
	"time"
)

// mostThrottled bounds a throttle's memory. While it is full, new keys wait.
const mostThrottled = 100_000

// Throttle limits how often something happens under each key. It is safe for
// concurrent use.
type Throttle struct {
	every, ahead time.Duration
	seed         maphash.Seed

	mu sync.Mutex
	// rested holds when each key has its whole burst again.
	rested map[uint64]time.Time
	swept  time.Time
}

// NewThrottle allows each key a burst, and then one more for each interval.
func NewThrottle(every time.Duration, burst int) *Throttle {
	return &Throttle{every: every, ahead: time.Duration(burst) * every, seed: maphash.MakeSeed(), rested: map[uint64]time.Time{}}
}

// Take spends one turn and returns 0, or returns how long until there is one.
func (t *Throttle) Take(key string) time.Duration {
	now, k := time.Now(), maphash.String(t.seed, key)
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Sub(t.swept) > time.Minute {
		maps.DeleteFunc(t.rested, func(_ uint64, at time.Time) bool { return at.Before(now) })
		t.swept = now
	}
	rested, known := t.rested[k]
	if !known && len(t.rested) >= mostThrottled {
		return time.Minute
	}
	debt := max(0, rested.Sub(now)) + t.every
	if debt > t.ahead {
		return debt - t.ahead
	}
	t.rested[k] = now.Add(debt)
	return 0
}

// refund gives back a turn that was taken.
func (t *Throttle) refund(key string) {
	k := maphash.String(t.seed, key)
	t.mu.Lock()
	defer t.mu.Unlock()
	if rested, ok := t.rested[k]; ok {
		t.rested[k] = rested.Add(-t.every)
	}
}
