package session

import (
	"context"
	"sync"
	"time"

	"github.com/officed/officed/internal/clock"
)

// Renew calls renew at intervals, to keep a lease, until ctx ends or stop returns.
func Renew(ctx context.Context, every time.Duration, renew func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for clock.Sleep(ctx, every) {
			renew(ctx)
		}
	})
	return func() {
		cancel()
		renewing.Wait()
	}
}
