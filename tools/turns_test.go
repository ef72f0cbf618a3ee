package tools_test

import (
	"context"
	"net/http"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/tools"
)

// costly returns a tool whose calls take a time each, one after another, as on one core.
func costly(cost time.Duration) tool[struct{}, bool] {
	core := make(chan struct{}, 1)
	return tool[struct{}, bool]{
		Name: "costly", Description: "Takes time.", Permission: "audit",
		Read: func(*view, *struct{}) (bool, error) {
			core <- struct{}{}
			time.Sleep(cost)
			<-core
			return true, nil
		},
	}
}

func TestAFloodIsShedAtOnceAndWaitsBehindItself(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2)) // which sets the number of turns
	const cost, length = 10 * time.Millisecond, 8 * time.Second
	for name, call := range map[string]func(*fixture) bool{
		"API": func(f *fixture) bool { return send(f.API(), "sam", "/notes/costly", "").Code == http.StatusOK },
		"form": func(f *fixture) bool {
			_, err := f.Call(context.Background(), as("sam"), tools.ViaWeb, "notes", "costly", nil)
			return err == nil
		},
		"page": func(f *fixture) bool {
			return nil == f.Page(context.Background(), as("sam"), "page", func(p *tools.Page) error {
				_, err := p.Call("notes", "costly", nil)
				return err
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, func(c *config) { c.RateLimit = -1 }, with(costly(cost)))
				var wg sync.WaitGroup
				var mu sync.Mutex
				var served, shedAtOnce, shedLate int
				for range length / (cost / 4) {
					wg.Go(func() {
						began := time.Now()
						ok := call(f)
						mu.Lock()
						defer mu.Unlock()
						switch took := time.Since(began); {
						case ok:
							served++
							assert.Less(t, took, 6*time.Second)
						case took == 0:
							shedAtOnce++
						default:
							shedLate++
						}
					})
					time.Sleep(cost / 4)
				}
				began := time.Now()
				assert.Equal(t, http.StatusOK, send(f.API(), "kim", "/notes/api_only", "").Code)
				assert.Less(t, time.Since(began), time.Second)
				wg.Wait()
				assert.GreaterOrEqual(t, served, int(length/cost))
				assert.Greater(t, shedAtOnce, 10*shedLate)
				assert.True(t, call(f))
			})
		})
	}
}

func TestCallsThatWaitHoldNoTurnAndLeaveSlotsToOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		api := newFixture(t, func(c *config) { c.RateLimit = -1 }, with(tool[struct{}, bool]{
			Name: "slow", Description: "Blocks.", Permission: "audit",
			Effect: func(*tx, *struct{}) (tools.Act[*tx, bool], error) {
				return func(context.Context) (tools.Finish[*tx, bool], error) {
					<-release
					return func(*tx) (bool, error) { return true, nil }, nil
				}, nil
			},
		})).API()
		var wg sync.WaitGroup
		for _, call := range [][2]string{{"note_wait", published}, {"slow", ""}} {
			for range 1000 {
				wg.Go(func() { assert.Equal(t, http.StatusOK, send(api, "sam", "/notes/"+call[0], call[1]).Code) })
			}
			synctest.Wait()
		}
		assert.Equal(t, http.StatusServiceUnavailable, send(api, "sam", auditPath, "").Code)
		assert.Equal(t, http.StatusOK, send(api, "kim", "/notes/api_only", "").Code)
		close(release)
		wg.Wait()
	})
}
