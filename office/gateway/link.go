package gateway

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/secrets"
)

const (
	// idleTime is how long a session with a server outlasts its last call.
	idleTime = 10 * time.Minute
	// maxErrorBytes bounds what an error quotes of a server.
	maxErrorBytes = 2000
)

// link is an MCP session with a server, over connections of its own.
type link struct {
	route   route
	http    *http.Client
	session *mcp.ClientSession
	// hide and office redact the route's credentials, and the office's secrets.
	hide, office *secrets.Redactor

	// These are guarded by the pool's mutex.
	users int
	idle  *time.Timer
}

func (g *Gateway) newLink(r route) *link {
	return &link{route: r, http: r.client(), hide: secrets.Redacting(r.hidden...), office: g.redactor}
}

func (l *link) connect(ctx context.Context) error {
	// With no capabilities, a server can ask the office for nothing.
	client := mcp.NewClient(&mcp.Implementation{Name: "officed", Version: "1"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	transport := &mcp.StreamableClientTransport{Endpoint: l.route.URL, HTTPClient: l.http, DisableStandaloneSSE: true, MaxEventSize: -1}
	var err error
	if l.session, err = client.Connect(ctx, transport, nil); err != nil {
		l.http.CloseIdleConnections()
	}
	return err
}

func (l *link) close() {
	_ = l.session.Close() // a server that is not told forgets the session by itself
	l.http.CloseIdleConnections()
}

func (l *link) redact(s string) string { return l.office.Text(l.hide.Text(s)) }

// begin returns the context of one call or listing.
func (r route) begin(ctx context.Context) (context.Context, *exchange, context.CancelFunc) {
	ctx, abort := context.WithCancelCause(ctx)
	x := &exchange{abort: abort}
	late := fault.New(fault.Unavailable, "it did not answer within %s", r.Timeout).Because("upstream_timeout")
	ctx, stop := context.WithTimeoutCause(context.WithValue(ctx, exchangeKey{}, x), r.Timeout, late)
	return ctx, x, func() { stop(); abort(nil) }
}

// explain says why an exchange with a server failed, and whether it may have acted.
func (l *link) explain(ctx context.Context, server string, err error) error {
	x := exchangeIn(ctx)
	status := int(x.status.Load())
	turnedAway := status >= http.StatusBadRequest && status < http.StatusInternalServerError
	cause, known := errors.AsType[*fault.Error](context.Cause(ctx))
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	switch {
	case known:
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		cause = fault.New(fault.Unavailable, "it refused the office's credentials (HTTP %d)", status).
			Advise("An admin checks its headers, and the secrets that they name.").Because("upstream_credentials")
	case refused && refusal.Code == jsonrpc.CodeInvalidParams && x.sent.Load():
		cause, turnedAway = fault.New(fault.Invalid, "it refused the call: %q", l.quote(refusal.Message)).Because("upstream_refused"), true
	case status >= http.StatusBadRequest:
		cause = fault.New(fault.Unavailable, "it answered HTTP %d %s", status, http.StatusText(status)).Because("upstream_status")
	default:
		detail := strings.ReplaceAll(err.Error(), l.route.URL, server) // agents are not told its address
		cause = fault.New(fault.Unavailable, "its answer is not a result: %q", l.quote(detail)).Because("upstream_protocol")
	}
	f := *cause
	if f.Message = "the server " + server + " failed: " + f.Message; x.sent.Load() && !turnedAway {
		return f.MaybeApplied().Advise("The call may have taken effect. Check before you send it again.")
	}
	return &f
}

func (l *link) quote(s string) string { return text.Cut(l.redact(s), maxErrorBytes) }

// linkKey keeps agents' sessions apart, since a server may keep state in one.
type linkKey struct {
	server ID
	agent  people.ID
}

// pool keeps the sessions that were used lately.
type pool struct {
	mu      sync.Mutex
	links   map[linkKey]*link
	closed  bool
	closing sync.WaitGroup
}

// take returns the kept link with this very route, or nil.
func (p *pool) take(key linkKey, r route) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.links[key]
	if l == nil || !reflect.DeepEqual(l.route, r) {
		return nil
	}
	l.users++
	return l
}

// add keeps a new link in the place of any other, as if it had been taken.
func (p *pool) add(key linkKey, l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.evict(key)
	l.users = 1
	l.idle = time.AfterFunc(idleTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.links[key] == l && l.users == 0 {
			p.evict(key)
		}
	})
	if !p.closed {
		p.links[key] = l
	}
}

// release gives a link back. One that is not sound is not used again.
func (p *pool) release(key linkKey, l *link, sound bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l.users--
	switch {
	case p.links[key] != l:
		p.closeIfUnused(l)
	case sound:
		l.idle.Reset(idleTime)
	default:
		p.evict(key)
	}
}

// forget ends all sessions with a server.
func (p *pool) forget(server ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key := range p.links {
		if key.server == server {
			p.evict(key)
		}
	}
}

func (p *pool) evict(key linkKey) {
	if l := p.links[key]; l != nil {
		delete(p.links, key)
		p.closeIfUnused(l)
	}
}

func (p *pool) closeIfUnused(l *link) {
	switch l.idle.Stop(); {
	case l.users > 0:
	case p.closed:
		go l.close()
	default:
		p.closing.Go(l.close)
	}
}

// close ends all sessions, each once its calls have ended.
func (p *pool) close() {
	p.mu.Lock()
	for key := range p.links {
		p.evict(key)
	}
	p.closed = true
	p.mu.Unlock()
	p.closing.Wait()
}
