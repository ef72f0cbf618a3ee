package tools

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/officed/officed/ledger"
)

var (
	errClosed = Errorf(Unavailable, "the server is shutting down").Because("shutdown")
	errFull   = Errorf(Unavailable, "the server is full").Because("full")
	errLeft   = Errorf(Unavailable, "the caller left before the reply").Because("left")
)

type doorConfig struct {
	ledger       *ledger.Ledger
	logger       *slog.Logger
	observe      func(Observation)
	url          string
	rateLimit    float64
	maxInFlight  int
	authenticate func(ctx context.Context, table, secret string) (Caller, error)
	admit        func(context.Context, Caller) error
	// target is that of an entry whose call found no record.
	target string
	// closed, if set, runs at the end of Shutdown.
	closed func() error
}

// door is what a Gate and a Guard share: letting requests in, turning them
// away, and stopping. A request passes four bounds, in this order:
//
//   - rates, on the calls a second of its credential;
//   - load, on the requests in progress, which refuses at once;
//   - room, on the memory for large bodies and replies, for which it waits;
//   - turns, on the requests being worked on, for which credentials wait in rotation.
type door struct {
	config  doorConfig
	ledger  *ledger.Ledger
	logger  *slog.Logger
	origins origins
	rates   *rates
	load    *load
	// turns is nil for a Guard, which cannot tell when a tool waits.
	turns   *turns
	room    room
	refused refusals
	life    life
	// outage limits the lines about a store that is down, which every request would add.
	outage rate.Sometimes
}

func newDoor(cfg doorConfig) (*door, error) {
	origins, err := newOrigins(cfg.url)
	if err != nil {
		return nil, err
	}
	d := &door{
		config: cfg, ledger: cfg.ledger, logger: cmp.Or(cfg.logger, slog.Default()), origins: origins,
		outage: rate.Sometimes{Interval: time.Second}, rates: newRates(cmp.Or(cfg.rateLimit, defaultRate)),
	}
	d.load, d.room = newLoad(cmp.Or(cfg.maxInFlight, defaultMaxInFlight), d.rates != nil), newRoom()
	d.refused.ledger, d.refused.logger = d.ledger, d.logger
	d.life.draining, d.life.drain = context.WithCancel(context.Background())
	d.life.aborted, d.life.abort = context.WithCancel(context.Background())
	return d, nil
}

// explain returns what the caller may be told of err, and logs the rest.
func (d *door) explain(r *Request, err error) *Error {
	if err == nil {
		return nil
	}
	f, complete := classify(err)
	if !complete && r.Context != nil && r.Context.Err() != nil && errors.Is(err, r.Context.Err()) {
		return errLeft
	}
	log := func() { d.logger.Error("call failed", "request", r.ID, "table", r.Table, "tool", r.Tool, "error", err) }
	switch {
	case complete:
	case f.Code == Unavailable:
		d.outage.Do(log)
	default:
		log()
	}
	return f
}

// admit asks the embedder whether to let a call in.
func (d *door) admit(ctx context.Context, caller Caller) *Error {
	return d.explain(&Request{Context: ctx}, protect(func() error { return d.config.admit(ctx, caller) }))
}

func (d *door) observe(r *Request, f *Error, took time.Duration) {
	if d.config.observe == nil {
		return
	}
	o := Observation{RequestID: r.ID, Via: r.Via, Table: r.Table, Tool: r.Tool, Duration: took}
	if f != nil {
		o.Code, o.Reason = f.Code, f.Reason
	}
	d.config.observe(o)
}

// turnAway accounts for a request that will have no entry of its own. Only a
// known credential reaches the ledger, so that strangers cannot fill the disk.
func (d *door) turnAway(r *Request, f *Error) {
	if r.Caller.Credential != "" {
		d.refused.count(r.Caller, cmp.Or(f.Reason, string(f.Code)))
	}
	d.observe(&Request{ID: r.ID, Via: r.Via, Table: r.Table}, f, 0)
}

// Drain makes every call that waits, now or later, reply at once. Call it when
// an HTTP server starts to shut down, as with http.Server.RegisterOnShutdown.
func (d *door) Drain() { d.life.drain() }

// Shutdown refuses new calls, waits for those in progress, and records the
// refusals counted so far. If ctx ends first, it cancels the effects in progress
// and returns ctx's error. Close the ledger afterwards.
func (d *door) Shutdown(ctx context.Context) error {
	d.Drain()
	var err error
	select {
	case <-d.life.close():
	case <-ctx.Done():
		d.life.abort()
		err = ctx.Err()
	}
	err = errors.Join(err, d.refused.close())
	if d.config.closed != nil {
		err = errors.Join(err, d.config.closed())
	}
	return err
}

// Close is Shutdown with ten seconds to wait.
func (d *door) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return d.Shutdown(ctx)
}

// life tracks the requests in progress, so that shutdown can wait for them.
type life struct {
	draining, aborted context.Context
	drain, abort      context.CancelFunc

	mu     sync.Mutex
	active int
	idle   chan struct{} // made by close, and closed when nothing is active
}

func (l *life) enter() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.idle != nil {
		return false
	}
	l.active++
	return true
}

func (l *life) leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.active--; l.active == 0 && l.idle != nil {
		close(l.idle)
	}
}

func (l *life) close() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.idle == nil {
		if l.idle = make(chan struct{}); l.active == 0 {
			close(l.idle)
		}
	}
	return l.idle
}
