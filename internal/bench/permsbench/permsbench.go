// Package permsbench times one permission decision in perms, cedar-go and Casbin.
//
// All answer the same random requests about the same organisation, on one
// goroutine, and every answer is compared with the right one. None caches
// whole decisions, since a cached one outlives an expired or revoked grant.
package permsbench

import (
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/officed/officed/internal/bench/measure"
)

var engines = []struct {
	name  string
	build func(*world) (decider, error)
}{
	{"perms", newPerms},
	{"cedar-go, a policy for each role", newCedar},
	{"cedar-go, roles flattened and the one policy picked by the caller", newSlicedCedar},
	{"Casbin, roles with domains", newCasbin},
}

// Run prints a Markdown table. A quick run only shows that the suite works.
func Run(w io.Writer, quick bool) error {
	sizes, d := []int{1000, 100_000}, 3*time.Second
	if quick {
		sizes, d = []int{1000}, 10*time.Millisecond
	}
	results := measure.NewTable(w, "One decision", "People", "Time", "Allocations", "perms is faster by")
	defer results.End()
	for _, people := range sizes {
		world := newWorld(people)
		var ours cost
		for i, engine := range engines {
			decide, err := engine.build(world)
			if err != nil {
				return fmt.Errorf("%s: %w", engine.name, err)
			}
			c, err := timeDecisions(decide, world.requests, d)
			if err != nil {
				return fmt.Errorf("%s: %w", engine.name, err)
			}
			if i == 0 {
				ours = c
			}
			results.Row(engine.name, measure.Count(people), measure.Count(c.nanoseconds)+" ns",
				fmt.Sprintf("%.1f", c.allocations), measure.Ratio(c.nanoseconds, ours.nanoseconds))
		}
	}
	return nil
}

// cost is that of one decision.
type cost struct{ nanoseconds, allocations float64 }

// timeDecisions makes one pass over the requests to warm up, and then times
// passes for the given time. It returns the cost in the median pass.
func timeDecisions(decide decider, requests []request, d time.Duration) (cost, error) {
	if err := answerAll(decide, requests); err != nil {
		return cost{}, err
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	passes, err := measure.Load(1, d, func(int, int) error { return answerAll(decide, requests) })
	if err != nil {
		return cost{}, err
	}
	runtime.ReadMemStats(&after)
	n := float64(len(requests))
	return cost{float64(passes.Percentile(50)) / n, float64(after.Mallocs-before.Mallocs) / n / float64(len(passes.Latencies))}, nil
}

func answerAll(decide decider, requests []request) error {
	for i := range requests {
		if r := &requests[i]; decide(r) != r.allowed {
			return fmt.Errorf("wrong answer to %+v", *r)
		}
	}
	return nil
}
