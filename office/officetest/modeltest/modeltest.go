// Package modeltest is a scripted model server, for tests of agents that would
// otherwise cost money. It speaks Anthropic Messages, OpenAI Chat Completions
// and OpenAI Responses, streamed or plain.
//
//	server := modeltest.New(t, modeltest.InTurn(
//		modeltest.Calling("mail_list", "{}"),
//		modeltest.Reply{Text: "No mail."},
//	))
//	o := server.Office(officetest.Options{})
//	sent := o.As(officetest.Owner).Must("agent_chat", officetest.Args{"slug": "ada", "message": "Any mail?"})
package modeltest

import (
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runners/model"
	"github.com/officed/officed/office/runs"
)

// Key is what [Server.Office] stores for both built-in providers.
const Key = "test-key-4f1c9a7e"

// Script answers a request. It is called for many requests at once.
type Script func(*Request) Reply

// InTurn gives each reply once, in order, and then the last again and again.
func InTurn(replies ...Reply) Script {
	var n atomic.Int64
	return func(*Request) Reply { return replies[min(int(n.Add(1)), len(replies))-1] }
}

// Reply is what the model does.
type Reply struct {
	// Reasoning is sent as the API's opaque record of the model's thinking.
	Reasoning string
	Text      string
	Calls     []Call
	// Custom makes the calls those of the Responses API's custom tools, which take free text.
	Custom bool
	// Usage is what the reply reports. If it is zero, that is a token for each
	// four bytes of the request, and ten of output.
	Usage Usage
	// AtLimit says that the output reached its allowance.
	AtLimit bool
	// NoUsage leaves the usage out, and Cut drops the connection before the end.
	NoUsage, Cut bool

	// Status, if it is set, is sent with Header and Text in place of a reply.
	Status int
	Header http.Header
	// Refusal, if it is set, is the code of an error with which a stream opens,
	// after the status 200. Text is its message.
	Refusal string
}

// Call is a tool call. Args is sent as it is, even if it is not JSON. In the
// Responses API, Name may be "namespace.name".
type Call struct{ Name, Args string }

// Calling returns a reply that calls one tool.
func Calling(name, args string) Reply { return Reply{Calls: []Call{{name, args}}} }

// Usage counts tokens. No token is in two of the counts.
type Usage struct{ Input, Output, CacheRead, CacheWrite int }

// Server is a scripted provider. It is an [http.Handler].
type Server struct {
	t      testing.TB
	script Script

	mu       sync.Mutex
	requests []*Request // guarded by mu
}

// New returns a server that follows a script.
func New(t testing.TB, script Script) *Server { return &Server{t: t, script: script} }

// Requests returns what the server was asked, oldest first.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The caller has left.
	}
	req, err := parse(r, body)
	if err != nil {
		s.t.Errorf("the scripted model got a request that it cannot read: %v", err)
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	s.requests = append(s.requests, req)
	n := len(s.requests)
	s.mu.Unlock()
	send(w, req, s.script(req), n)
}

// Listen puts the server on a loopback port until the test ends, and returns
// an address that serves as the base_url of any provider.
func (s *Server) Listen() string {
	web := httptest.NewServer(s)
	s.t.Cleanup(web.Close)
	return web.URL
}

// Transport reaches the server in memory, whatever address it is asked for. It
// works in a testing/synctest bubble.
func (s *Server) Transport() http.RoundTripper {
	l := &pipes{conns: make(chan net.Conn), closed: make(chan struct{})}
	web := &httptest.Server{Listener: l, Config: &http.Server{Handler: s}} //nolint:gosec // It has no socket.
	web.Start()
	s.t.Cleanup(web.Close)
	return &http.Transport{DialContext: l.dial, DialTLSContext: l.dial}
}

// Office opens a temporary office that has the model runtime, and whose
// requests all come to this server. Both built-in providers have [Key]. Unless
// opts has a file for her, ada runs on the default model.
func (s *Server) Office(opts officetest.Options) *officetest.Office {
	s.t.Helper()
	files := map[string]string{"agents/ada.yaml": officetest.Agent("Ada", "engineering", policy.RuntimeModel)}
	runners := map[string]runs.Runner{policy.RuntimeModel: model.Runner{}}
	maps.Copy(files, opts.Files)
	maps.Copy(runners, opts.Config.Runners)
	opts.Files, opts.Config.Runners = files, runners
	if opts.Config.ModelTransport == nil {
		opts.Config.ModelTransport = s.Transport()
	}
	o := officetest.New(s.t, opts)
	for _, provider := range []string{"anthropic", "openai"} {
		o.As(officetest.Owner).Must("model_key_set", officetest.Args{"provider": provider, "key": Key})
	}
	return o
}

// pipes is a listener whose connections are in memory.
type pipes struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.conns <- far:
		return near, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipes) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (*pipes) Addr() net.Addr { return &net.UnixAddr{Name: "memory", Net: "pipe"} }
