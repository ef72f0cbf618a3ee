package tools

import (
	"sync"

	"golang.org/x/sync/semaphore"
)

// sharedBytes is memory of which each actor may hold only a share. One that
// floods, or reads its replies slowly, then waits behind itself alone.
type sharedBytes struct {
	all  *semaphore.Weighted
	each int64

	mu     sync.Mutex
	shares map[string]*share
}

type share struct {
	*semaphore.Weighted
	// wanted is what the actor holds and waits for. At zero the share is forgotten.
	wanted int64
}

// acquirer takes n of a semaphore, at once or after a wait, or gives up.
type acquirer func(s *semaphore.Weighted, n int64) bool

func newSharedBytes(all, each int64) *sharedBytes {
	return &sharedBytes{all: semaphore.NewWeighted(all), each: each, shares: map[string]*share{}}
}

func (b *sharedBytes) take(actor string, n int64, acquire acquirer) bool {
	own := b.want(actor, n)
	if acquire(own, n) {
		if acquire(b.all, n) {
			return true
		}
		own.Release(n)
	}
	b.want(actor, -n)
	return false
}

func (b *sharedBytes) release(actor string, n int64) {
	b.all.Release(n)
	b.want(actor, -n).Release(n)
}

func (b *sharedBytes) want(actor string, n int64) *semaphore.Weighted {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.shares[actor]
	if s == nil {
		s = &share{Weighted: semaphore.NewWeighted(b.each)}
		b.shares[actor] = s
	}
	if s.wanted += n; s.wanted == 0 {
		delete(b.shares, actor)
	}
	return s.Weighted
}
