package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/ledger"
)

// Config is what a gate is made from. Ledger, Authority and Tables are needed.
type Config[V, T Session] struct {
	Ledger    *ledger.Ledger
	Authority Authority[V, T]
	Tables    []Table[V, T]
	// Name and Version are what MCP clients are told. Name defaults to "officed".
	Name, Version string
	// Target is what an entry names if its call found no one record: a list, or a
	// refusal of bad arguments. It defaults to "server:" and the Name.
	Target string
	// URL is the public address, if the server is reached by a name other than
	// localhost. Requests for any other host or from any other origin get 403.
	URL string
	// RateLimit is the calls a second that one credential may make over HTTP,
	// with a burst of ten seconds' worth. Zero means 50, and negative no limit.
	RateLimit float64
	// MaxInFlight is how many calls over HTTP may be in progress, apart from
	// those that wait. Further ones get 503. Zero means 1,024. The last few are
	// kept for credentials with no call in progress. While there is a rate limit,
	// one credential may have half of what the others leave.
	MaxInFlight int
	// Logger gets the errors that callers see only as internal. Nil means
	// [slog.Default].
	Logger *slog.Logger
	// Observe, if set, is told of each call and each request turned away.
	Observe func(Observation)
}

// Observation is one call, or one request turned away, for metrics. None of
// its strings holds a caller's text.
type Observation struct {
	RequestID string
	Via       Via
	// Tool is empty for a request that was turned away.
	Table, Tool string
	// Code is empty for success.
	Code     Code
	Reason   string
	Duration time.Duration
}

// Gate checks, runs and records calls. It is safe for concurrent use.
type Gate struct {
	*door
	tables        map[string]*table
	order         []*table
	name, version string
}

// engine is the part of a gate that knows the embedder's session types.
type engine[V, T Session] struct {
	*door
	authority           Authority[V, T]
	table               Table[V, T]
	common, commonWrite input
}

// NewGate checks every declaration, and reports all that are wrong.
func NewGate[V, T Session](cfg Config[V, T]) (*Gate, error) {
	if cfg.Ledger == nil || cfg.Authority == nil {
		return nil, errors.New("a gate needs a Ledger and an Authority")
	}
	cfg.Name = cmp.Or(cfg.Name, "officed")
	d, err := newDoor(doorConfig{
		ledger: cfg.Ledger, logger: cfg.Logger, observe: cfg.Observe,
		url: cfg.URL, rateLimit: cfg.RateLimit, maxInFlight: cfg.MaxInFlight,
		target:       cmp.Or(cfg.Target, "server:"+cfg.Name),
		authenticate: cfg.Authority.Authenticate, admit: cfg.Authority.Admit,
	})
	if err != nil {
		return nil, err
	}
	d.turns = newTurns()
	g := &Gate{door: d, tables: map[string]*table{}, name: cfg.Name, version: cfg.Version}
	var errs []error
	for _, decl := range cfg.Tables {
		t, err := (&engine[V, T]{door: d, authority: cfg.Authority, table: decl}).compile()
		if _, taken := g.tables[decl.Name]; taken {
			err = fmt.Errorf("table %q is declared twice", decl.Name)
		}
		errs = append(errs, err)
		g.tables[decl.Name], g.order = t, append(g.order, t)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return g, nil
}

// Result is a call's output.
type Result struct {
	// JSON is the output as transports send it under "result".
	JSON jsontext.Value
	// Value is the tool's Out, also when an interceptor replayed the result.
	Value any
	// RequestID is set for a failed call too.
	RequestID string
	// Download has Content, which the receiver must close, if the tool streams.
	Download Download
}

// Call makes a call in process, for a caller that is already authenticated. It
// is checked and recorded like any other, but not rate limited. Only one by
// [ViaWeb] waits its turn under load, and may be shed. The error is an [*Error].
func (g *Gate) Call(ctx context.Context, caller Caller, via Via, table, tool string, args []byte) (Result, error) {
	return g.Upload(ctx, caller, via, table, tool, args, nil, 0)
}

// Upload is Call for a tool that takes an [Upload]. The length is -1 if it is
// not known.
func (g *Gate) Upload(ctx context.Context, caller Caller, via Via, table, tool string, args []byte, content io.Reader, length int64) (Result, error) {
	c := g.newCall(ctx, newRequestID(), caller, via, table)
	c.upload = Upload{content, length}
	if via == ViaWeb {
		c.slots, c.turn = 1, new(turn)
		leave, f := g.queue(&c.Request, c.turn)
		if f != nil {
			return Result{RequestID: c.ID}, f
		}
		defer leave()
	}
	return g.inProcess(c, tool, args)
}

func (g *Gate) inProcess(c *call, tool string, args []byte) (Result, error) {
	t, err := g.enter(&c.Request)
	if err != nil {
		return Result{RequestID: c.ID}, err
	}
	defer g.life.leave()
	if f := c.serve(t, tool, args); f != nil {
		return Result{RequestID: c.ID}, f
	}
	return c.result, nil
}

// queue gives a browser's request the slot and the turn that an exchange would have.
func (g *Gate) queue(r *Request, t *turn) (leave func(), f *Error) {
	key := r.Caller.limitKey()
	if !g.load.take(key, 1) {
		g.turnAway(r, errFull)
		return nil, errFull
	}
	leave = func() { t.end(); g.load.release(key, 1, 0) }
	if f := g.turns.await(r.Context, key, t); f != nil {
		leave()
		g.turnAway(r, f)
		return nil, f
	}
	return leave, nil
}

// enter admits a request made in process. On success the caller must leave.
func (g *Gate) enter(r *Request) (*table, error) {
	t := g.tables[r.Table]
	if t == nil {
		return nil, Errorf(NotFound, "no such table of tools")
	}
	if !g.life.enter() {
		return nil, errClosed
	}
	if f := g.admit(r.Context, r.Caller); f != nil {
		g.turnAway(r, f)
		g.life.leave()
		return nil, f
	}
	return t, nil
}

// List returns the tools that the caller could use on some scope.
func (g *Gate) List(ctx context.Context, caller Caller, via Via, table string) ([]Info, error) {
	r := &Request{ID: newRequestID(), Caller: caller, Via: via, Table: table, Context: ctx}
	t, err := g.enter(r)
	if err != nil {
		return nil, err
	}
	defer g.life.leave()
	tools, err := t.list(r)
	if err != nil {
		return nil, g.explain(r, err)
	}
	return infos(tools), nil
}

// Tools returns all the tools of a table, in the order of declaration.
func (g *Gate) Tools(table string) []Info {
	if t := g.tables[table]; t != nil {
		return infos(t.tools)
	}
	return nil
}

// Tool returns one tool of a table.
func (g *Gate) Tool(table, name string) (Info, bool) {
	if t := g.tables[table]; t != nil && t.byName[name] != nil {
		return t.byName[name].Info, true
	}
	return Info{}, false
}

// Tables returns the names of the tables, in the order of declaration.
func (g *Gate) Tables() []string {
	names := make([]string, len(g.order))
	for i, t := range g.order {
		names[i] = t.name
	}
	return names
}

func infos(tools []*tool) []Info {
	out := make([]Info, len(tools))
	for i, t := range tools {
		out[i] = t.Info
	}
	return out
}
