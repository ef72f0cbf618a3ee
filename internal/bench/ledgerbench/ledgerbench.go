// Package ledgerbench measures the ledger beside Tessera's POSIX driver, and beside itself at other sizes.
package ledgerbench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/klog/v2"

	"github.com/officed/officed/internal/bench/measure"
	"github.com/officed/officed/ledger"
)

type bench struct {
	ctx                  context.Context
	w                    io.Writer
	dir                  string
	turn                 time.Duration // how long one side runs at a time
	small, medium, large int           // entries
}

// Run prints the ledger's tables. A full run needs 5 GB in the temporary folder, which must be on a real disk.
func Run(w io.Writer, quick bool) error {
	dir, err := os.MkdirTemp("", "ledgerbench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	klog.SetSlogLogger(slog.New(slog.DiscardHandler)) // Tessera's log
	defer klog.ClearLogger()
	b := &bench{context.Background(), w, dir, time.Second, 100_000, 1_000_000, 10_000_000}
	if quick {
		b.turn, b.small, b.medium, b.large = 100*time.Millisecond, 2_000, 20_000, 200_000
	}
	for _, step := range []func() error{b.appends, b.disk, b.verify, b.scale} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

var tools = []string{"agent_get", "agents_list", "agent_chat", "run_get", "runs_list", "mail_send", "approvals_list", "office_overview"}

// event is a busy office's i-th call: 1,000 people, 200 agents, and a new run in every fourth. Its line is about 290 bytes.
func event(i int) ledger.Event {
	e := ledger.Event{
		Actor:  fmt.Sprintf("human:p%d@example.com", i*7919%1000),
		Action: "mcp.human." + tools[i/3%len(tools)],
		Target: fmt.Sprintf("agent:a%d", i*31%200),
		Data:   jsontext.Value(fmt.Sprintf(`{"ok":true,"request":"%016x","credential":"laptop"}`, i)),
	}
	if i%4 == 0 {
		e.Actor, e.Action, e.Target = e.Target, "run.started", fmt.Sprintf("run:r%d", i)
	}
	return e
}

// samples gives a pool of events, and their lines for Tessera, so that neither side is timed making them.
func samples() (events []ledger.Event, lines [][]byte, err error) {
	for i := range 1 << 14 {
		e := event(i)
		line, err := ledger.Entry{
			Seq: uint64(100_000 + i), Time: time.Now(), Actor: e.Actor, Action: e.Action, Target: e.Target,
			Data: e.Data.(jsontext.Value), Prev: fmt.Sprintf("%064x", i),
		}.MarshalJSON()
		if err != nil {
			return nil, nil, err
		}
		events, lines = append(events, e), append(lines, line)
	}
	return events, lines, nil
}

func (b *bench) path(parts ...any) string { return filepath.Join(b.dir, fmt.Sprint(parts...)) }

// with opens the ledger in dir for the length of fn.
func with(dir string, fn func(*ledger.Ledger) error) error {
	l, err := ledger.Open(ledger.Config{Dir: dir})
	if err != nil {
		return err
	}
	return errors.Join(fn(l), l.Close())
}

// needle is the rare event. Every filled ledger holds 50 of them, evenly spread.
var needle = ledger.Event{Actor: "human:rare@example.com", Action: "token.revoked", Target: "token:rare"}

// filled returns the folder of a ledger with so many entries, filling it on first use.
func (b *bench) filled(size int) (string, error) {
	dir := b.path("filled", size)
	return dir, with(dir, func(l *ledger.Ledger) error {
		for next := int(l.Head().Seq); next < size; next = int(l.Head().Seq) {
			events := make([]ledger.Event, min(4096, size-next))
			for i := range events {
				if events[i] = event(next + i); (next+i)%(size/50) == 7 {
					events[i] = needle
				}
			}
			if err := l.Append(b.ctx, events...); err != nil {
				return err
			}
		}
		return nil
	})
}

// alternate gives two sides three turns each, so that a drifting machine affects both alike.
func alternate(ours, theirs func() (measure.Result, error)) (a, b measure.Result, err error) {
	for range 3 {
		for _, side := range []struct {
			run func() (measure.Result, error)
			sum *measure.Result
		}{{ours, &a}, {theirs, &b}} {
			r, err := side.run()
			if err != nil {
				return a, b, err
			}
			*side.sum = side.sum.Plus(r)
		}
	}
	return a, b, nil
}
