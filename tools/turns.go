package tools

import (
	"container/list"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// There are enough turns for commits to be shared well, and few enough that
	// nothing else in the process waits long for a core.
	turnsPerCore = 32
	// A request is refused at once if its wait would be over likelyWait, and in
	// any case once it has waited for longestWait.
	likelyWait  = 2 * time.Second
	longestWait = 5 * time.Second
	// paceMemory is about how many turns the pace is averaged over. A commit ends many at once.
	paceMemory = 256
)

// turns bounds the requests that are being worked on. The rest wait in one line
// for each credential, and the lines are served in rotation. So a credential
// that floods waits behind itself, and is the one to be refused.
type turns struct {
	mu    sync.Mutex
	free  int
	lines map[string]*line
	// rotation holds each *line, the next to be served first.
	rotation list.List
	// pace is the time from one turn to the next while there are lines, and
	// moved is when that was last counted from.
	pace  time.Duration
	moved time.Time
}

// line is never empty.
type line struct {
	credential string
	place      *list.Element
	// waiting holds a channel for each request, which is closed to give it a turn.
	waiting list.List
}

func newTurns() *turns {
	return &turns{free: turnsPerCore * runtime.GOMAXPROCS(0), lines: map[string]*line{}}
}

// turn is a request's right to be worked on. The zero value is none.
type turn struct{ of atomic.Pointer[turns] }

func (t *turn) held() bool { return t.of.Load() != nil }

// end passes the turn on, if it is still held. A request ends its turn before it
// waits for anything but the store.
func (t *turn) end() {
	if t == nil {
		return
	}
	if of := t.of.Swap(nil); of != nil {
		of.pass()
	}
}

// await fills in a turn, or returns why not. Nil turns need no wait.
func (ts *turns) await(ctx context.Context, credential string, t *turn) *Error {
	if ts == nil {
		return nil
	}
	l, place, f := ts.join(credential)
	if place != nil {
		timer := time.NewTimer(longestWait)
		defer timer.Stop()
		select {
		case <-place.Value.(chan struct{}):
			// Go runs a goroutine that another woke before those that the network did. Without
			// this, turns would pass from hand to hand while nothing new is let in or shed.
			runtime.Gosched()
		case <-timer.C:
			f = ts.leave(l, place, errFull)
		case <-ctx.Done():
			f = ts.leave(l, place, errLeft)
		}
	}
	if f == nil {
		t.of.Store(ts)
	}
	return f
}

// join takes a free turn, or returns a place in a line, or refuses.
func (ts *turns) join(credential string) (*line, *list.Element, *Error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.free > 0 {
		ts.free--
		return nil, nil, nil
	}
	if len(ts.lines) == 0 {
		if time.Since(ts.moved) > likelyWait { // an earlier rush says nothing of this one
			ts.pace = 0
		}
		ts.moved = time.Now()
	}
	l := ts.lines[credential]
	if l == nil {
		l = &line{credential: credential}
		l.place, ts.lines[credential] = ts.rotation.PushBack(l), l
	} else if time.Duration(l.waiting.Len()*len(ts.lines))*ts.pace > likelyWait {
		return nil, nil, errFull
	}
	return l, l.waiting.PushBack(make(chan struct{})), nil
}

// leave gives up a place and returns why, unless its turn has just come.
func (ts *turns) leave(l *line, place *list.Element, why *Error) *Error {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	select {
	case <-place.Value.(chan struct{}):
		return nil
	default:
		ts.remove(l, place)
		return why
	}
}

func (ts *turns) remove(l *line, place *list.Element) {
	if l.waiting.Remove(place); l.waiting.Len() == 0 {
		ts.rotation.Remove(l.place)
		delete(ts.lines, l.credential)
	}
}

func (ts *turns) pass() {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if len(ts.lines) == 0 {
		ts.free++
		return
	}
	now := time.Now()
	ts.pace, ts.moved = ts.pace+(now.Sub(ts.moved)-ts.pace)/paceMemory, now
	l := ts.rotation.Front().Value.(*line)
	ts.rotation.MoveToBack(l.place)
	next := l.waiting.Front()
	close(next.Value.(chan struct{}))
	ts.remove(l, next)
}
