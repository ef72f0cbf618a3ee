package tools

import (
	"context"
)

// maxPageReads bounds a page view's entry.
const maxPageReads = 32

// Page makes the reads of one page view. It is for one goroutine.
type Page struct {
	gate    *Gate
	request Request
	turn    turn
	first   *call
	failure *Error // of first
	others  []pageRead
}

// pageRead is how a page view's entry shows each read after the first.
type pageRead struct {
	Tool   string `json:"tool"`
	Target string `json:"target,omitzero"`
	Code   Code   `json:"code,omitzero"`
	Reason string `json:"reason,omitzero"`
}

// Page runs the reads of one page view, and records them as one entry: that of
// the first read, with the page's name and the other reads in its notes. Send
// nothing that load has read until Page returns nil, for only then is the entry
// durable. Page returns the error of load, or else that of the ledger.
func (g *Gate) Page(ctx context.Context, caller Caller, name string, load func(*Page) error) (err error) {
	if !g.life.enter() {
		return errClosed
	}
	defer g.life.leave()
	p := &Page{gate: g, request: Request{ID: newRequestID(), Caller: caller, Via: ViaWeb, Context: ctx}}
	leave, f := g.queue(&p.request, &p.turn)
	if f != nil {
		return f
	}
	defer leave()
	defer func() { // a page that panics has still read
		if f := p.record(name); f != nil {
			err = f
		}
	}()
	return load(p)
}

// Call makes one read, with its own check and snapshot. It never waits, and
// refuses a write, an effect and a download. A page makes at most 32.
func (p *Page) Call(table, tool string, args []byte) (Result, error) {
	if len(p.others)+1 >= maxPageReads {
		return Result{RequestID: p.request.ID}, Errorf(Limit, "a page makes at most %d reads", maxPageReads)
	}
	c := p.gate.newCall(p.request.Context, p.request.ID, p.request.Caller, ViaWeb, table)
	c.instead, c.turn = p.add, &p.turn
	result, err := p.gate.inProcess(c, tool, args)
	if !p.turn.held() { // a detached read gave it up, and the rest of the view needs one
		if f := p.gate.turns.await(c.Context, c.Caller.limitKey(), &p.turn); f != nil {
			return Result{RequestID: p.request.ID}, f
		}
	}
	return result, err
}

func (p *Page) add(c *call, f *Error) {
	if p.first == nil {
		p.first, p.failure = c, f
		return
	}
	read := pageRead{Tool: c.Table + "." + c.Tool, Target: c.target.recordedID()}
	if f != nil {
		read.Code, read.Reason = f.Code, f.Reason
	}
	p.others = append(p.others, read)
}

func (p *Page) record(name string) *Error {
	c := p.first
	if c == nil {
		return nil
	}
	c.Note("page", name)
	if p.others != nil {
		c.Note("reads", p.others)
	}
	if err := p.gate.ledger.Append(c.lasting, c.entry(p.failure)); err != nil {
		return c.unrecorded(nil, err)
	}
	return nil
}

// ReadUnrecorded makes a read that is checked like any other but leaves no
// entry. It is for keeping up to date a page whose view was recorded. It never
// waits, and refuses a write, an effect and a download.
func (g *Gate) ReadUnrecorded(ctx context.Context, caller Caller, table, tool string, args []byte) (Result, error) {
	c := g.newCall(ctx, newRequestID(), caller, ViaWeb, table)
	c.instead = func(*call, *Error) {}
	return g.inProcess(c, tool, args)
}
