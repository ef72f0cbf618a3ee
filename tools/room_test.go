package tools_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/tools"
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

// slowReader takes no reply until it is released.
type slowReader struct {
	*httptest.ResponseRecorder
	release <-chan struct{}
}

func (r slowReader) Write(p []byte) (int, error) {
	<-r.release
	return len(p), nil
}

func TestSomeoneWhoReadsLargeRepliesSlowlyHoldsUpNobodyElse(t *testing.T) {
	large := strings.Repeat("a", 2<<20)
	for name, big := range map[string]tool[struct{}, string]{
		"read": {Read: func(*view, *struct{}) (string, error) { return large, nil }},
		"detached": {Detached: func(*view, *struct{}) (func(context.Context) (string, error), error) {
			return func(context.Context) (string, error) { return large, nil }, nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				big.Name, big.Description, big.Permission, big.Target = "big", "Is large.", "note.read", tools.Anywhere[*view, struct{}]()
				api := newFixture(t, with(big)).API()
				release := make(chan struct{})
				slowly := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					api.ServeHTTP(slowReader{w.(*httptest.ResponseRecorder), release}, r)
				})
				var calls sync.WaitGroup
				for range 20 {
					calls.Go(func() { assert.Equal(t, http.StatusOK, send(slowly, "kim", "/notes/big", "").Code) })
				}
				synctest.Wait()

				start := time.Now()
				assert.Greater(t, send(api, "sam", "/notes/big", "").Body.Len(), len(large))
				assert.Zero(t, time.Since(start))
				close(release)
				calls.Wait()
			})
		})
	}
}
