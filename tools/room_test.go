package tools_test

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestOnlyDetachedReadsWithSmallResultsAllRunAtOnce(t *testing.T) {
	const callers = 400
	for _, small := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			var running atomic.Int32
			release := make(chan struct{})
			api := newFixture(t, func(c *config) { c.RateLimit = -1 }, with(tool[struct{}, bool]{
				Name: "slow", Description: "Blocks.", Permission: "audit", Small: small,
				Detached: func(*view, *struct{}) (func(context.Context) (bool, error), error) {
					return func(context.Context) (bool, error) {
						running.Add(1)
						<-release
						return true, nil
					}, nil
				},
			})).API()
			var calls sync.WaitGroup
			for range callers {
				calls.Go(func() { assert.Equal(t, http.StatusOK, send(api, "sam", "/notes/slow", "").Code) })
			}
			synctest.Wait()
			assert.Equal(t, small, running.Load() == callers)
			close(release)
			calls.Wait()
		})
	}
}
