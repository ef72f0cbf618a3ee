package soak_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// record is what daemons have acknowledged, and what went wrong on the way.
type record struct {
	// browsed counts the pages and forms, whose replies name no entry.
	browsed atomic.Int64

	mu sync.Mutex
	// calls has the action that each request id must have in the ledger.
	calls map[string]string
	// writes each read one write back.
	writes   []func(*life) error
	failures []error
}

func (r *record) acknowledge(request, action string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls[request] = action
}

func (r *record) remember(readBack func(*life) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writes = append(r.writes, readBack)
}

// expect remembers that a read must give a value at a path of its result.
func (r *record) expect(as credential, tool string, in args, path, want string) {
	r.remember(func(l *life) error {
		out, err := l.api(l.ctx, as, tool, in)
		if got := out.Get(path).String(); err == nil && got != want {
			return fmt.Errorf("%s %v has %.80q at %s, not %.80q", tool, in, got, path, want)
		}
		return err
	})
}

func (r *record) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.failures = append(r.failures, err)
	}
}

// requireNoFailure ends the test with the first few failures, if there are any.
func (o *office) requireNoFailure() {
	o.t.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, err := range o.failures[:min(len(o.failures), 20)] {
		o.t.Log(err)
	}
	require.Zero(o.t, len(o.failures), "failures")
}

// audit reads each acknowledged write back, finds each acknowledged call in the
// ledger, and verifies that. It returns how many entries have each action.
func (l *life) audit() (actions map[string]int) {
	const readers = 8
	acknowledged := len(l.calls) + int(l.browsed.Load())
	var all sync.WaitGroup
	for first := range readers {
		all.Go(func() {
			for i := first; i < len(l.writes); i += readers {
				l.fail(l.writes[i](l))
			}
		})
	}
	all.Wait()

	actions = map[string]int{}
	browsed, started := 0, map[string]bool{}
	for line := range strings.Lines(l.Run("ledger", "export")) {
		e := gjson.GetMany(line, "action", "target", "data.request_id", "data.ok")
		action, target, request, ok := e[0].Str, e[1].Str, e[2].Str, e[3].Bool()
		switch actions[action]++; {
		case ok && l.calls[request] == action:
			delete(l.calls, request)
		case ok && strings.HasPrefix(action, "web."):
			browsed++
		case action == "run.started":
			assert.False(l.t, started[target], "%s started twice", target)
			started[target] = true
		}
	}
	for request, action := range l.calls {
		l.fail(fmt.Errorf("%s was acknowledged as %s, and has no entry", action, request))
	}
	l.requireNoFailure()
	assert.GreaterOrEqual(l.t, browsed, int(l.browsed.Load()), "a page or a form has no entry")
	verdict := l.Run("ledger", "verify", "--json")
	require.True(l.t, gjson.Get(verdict, "ok").Bool(), verdict)
	l.t.Logf("%d calls and pages were acknowledged, and each has its entry; %d writes were read back; %d entries verify",
		acknowledged, len(l.writes), gjson.Get(verdict, "entries").Int())
	return actions
}
