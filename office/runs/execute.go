package runs

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/officed/officed/internal/clock"
	"github.com/officed/officed/office/session"
)

// outcome is what a runner returned.
type outcome struct {
	reply string
	err   error
}

// leased is a job that a runner may work on until a time.
type leased struct {
	job    *Job
	runner Runner
	until  time.Time
}

func (d *dispatcher) start(l leased) {
	job := l.job
	ctx, cancel := context.WithCancelCause(d.working)
	job.cancel = cancel
	d.mu.Lock()
	d.jobs[job.ID] = job
	d.mu.Unlock()
	if d.store.Ledger.Shared() {
		d.wg.Go(func() { d.shareDraft(ctx, job.ID) })
	}
	d.wg.Go(func() {
		late := Stopped(Killed, "The run reached its time limit of %s. Ask for less at once, or raise the limit in the agent's file.", job.Agent.Limits.Duration)
		ctx, stop := context.WithDeadlineCause(ctx, l.until, late)
		defer stop()
		d.finish(job.ID, d.execute(ctx, job, l.runner))
	})
}

// windDown is how long a stopped runner gets to settle what it has spent.
const windDown = 500 * time.Millisecond

// execute waits for the runner, but not for one that ignores its context.
func (d *dispatcher) execute(ctx context.Context, job *Job, runner Runner) outcome {
	done := make(chan outcome, 1)
	go func() {
		defer func() {
			if p := recover(); p != nil {
				d.store.Log.Error("a runner panicked", "run", job.ID, "stack", string(debug.Stack()))
				done <- outcome{err: fmt.Errorf("the runner panicked: %v", p)}
			}
		}()
		if err := d.prepare(ctx, job); err != nil {
			done <- outcome{err: err}
			return
		}
		reply, err := runner.Run(ctx, job)
		done <- outcome{reply, err}
	}()
	select {
	case out := <-done:
		if out.err == nil || ctx.Err() == nil {
			return out
		}
	case <-ctx.Done():
		select {
		case <-done:
		case <-time.After(windDown):
		}
	}
	return outcome{err: context.Cause(ctx)}
}

// finish records an outcome, unless the run was ended meanwhile. While the
// store is down it tries again, until shutdown leaves the run to [Runs.FailOrphans].
func (d *dispatcher) finish(id ID, out outcome) {
	defer d.release(id)
	for first := true; ; first = false {
		err := d.store.Update(context.Background(), part, func(tx *session.Tx) error {
			run, ok := Get(tx, id)
			if !ok || run.Status != Running {
				return nil
			}
			if out.err == nil {
				return d.end(tx, run, Succeeded, "", out.reply)
			}
			stop, ok := errors.AsType[*Stop](out.err)
			if !ok {
				stop = Stopped(Failed, "The runner failed. The transcript has its error.")
				addEvent(tx, id, Event{Kind: EventError, Summary: "The runner returned an error.", Content: out.err.Error()})
			}
			stop = d.blame(tx.View, id, stop)
			return d.end(tx, run, stop.Status, stop.Reason, "")
		})
		if err == nil {
			return
		}
		if first {
			d.store.Log.Error("the end of a run could not be recorded", "run", id, "error", err)
		}
		if !clock.Sleep(d.working, time.Second) {
			return
		}
	}
}
