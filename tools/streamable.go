package tools

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxBatch bounds the messages in one JSON-RPC batch.
const maxBatch = 100

var (
	errMalformed = Errorf(Invalid, "the request is not a valid MCP message").Because("malformed")
	errBatch     = Errorf(Invalid, "a batch has at most %d messages, and no more than the rate limit's burst", maxBatch).Because("batch")
	acceptBoth   = []string{"application/json, text/event-stream"}
)

// streamable serves an SDK server statelessly, with JSON replies, behind a door.
type streamable struct {
	door  *door
	table string
	sdk   http.Handler
}

func newStreamable(d *door, table string, server *mcp.Server) *streamable {
	return &streamable{d, table, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true,
		// The door has checked the host, in a way that works behind a proxy, and the size.
		DisableLocalhostProtection: true, MaxRequestBodyBytes: -1,
	})}
}

// post is an exchange that the SDK is handling. It holds the SDK's reply back,
// so that what the SDK refused can be recorded first.
type post struct {
	*exchange
	// reached counts the messages that got as far as the server's middleware.
	reached  atomic.Int32
	contents contents
	status   int
	reply    *bytes.Buffer
}

var replies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// recycle keeps a reply's buffer for another, unless it is a rare large one.
func recycle(reply *bytes.Buffer) {
	if reply.Reset(); reply.Cap() <= 128<<10 {
		replies.Put(reply)
	}
}

type postKey struct{ door *door }

// arrive returns the post in which a message came through this door, if it did,
// and counts the message.
func (d *door) arrive(ctx context.Context) *post {
	p, _ := ctx.Value(postKey{d}).(*post)
	if p != nil {
		p.reached.Add(1)
	}
	return p
}

func (p *post) Header() http.Header    { return p.w.Header() }
func (p *post) WriteHeader(status int) { p.status = status }

// Write takes a JSON reply whole, as the SDK writes it.
func (p *post) Write(b []byte) (int, error) {
	p.contents.fill(p.reply, b)
	return len(b), nil
}

func (s *streamable) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := s.door.receive(w, r, ViaMCP, s.table)
	if x == nil {
		return
	}
	defer x.close()
	if !x.isPost() {
		return
	}
	body, f := x.readBody()
	var messages, calls int
	if f == nil {
		messages, calls, f = countMessages(body)
	}
	if f == nil && (messages > maxBatch || s.door.rates != nil && messages > s.door.rates.burst) {
		f = errBatch
	}
	if f == nil && messages > 1 && !x.reserve(messages-1) || !x.admit() {
		return
	}
	if f != nil {
		x.turn.end()
		writeError(w, x.newCall().conclude(f))
		return
	}
	x.batch = messages > 1
	p := &post{exchange: x, status: http.StatusOK, reply: replies.Get().(*bytes.Buffer)}
	defer recycle(p.reply)
	s.sdk.ServeHTTP(p, p.forward(body))
	x.turn.end()
	if p.status != http.StatusAccepted && int(p.reached.Load()) < calls {
		dropped := errMalformed
		if x.Context.Err() != nil {
			dropped = errLeft
		}
		if f := x.newCall().conclude(dropped); f != dropped && p.reached.Load() == 0 {
			writeError(w, f)
			return
		}
	}
	p.send(body)
}

// forward returns the request as the SDK gets it: without the secret, and
// accepting both media types, which many clients forget to.
func (p *post) forward(body []byte) *http.Request {
	r := p.r.WithContext(context.WithValue(p.Context, postKey{p.door}, p))
	r.Header = make(http.Header, len(p.r.Header)+1)
	for name, values := range p.r.Header {
		if name != "Authorization" && name != "Cookie" {
			r.Header[name] = values
		}
	}
	r.Header["Accept"] = acceptBoth
	r.Body = io.NopCloser(bytes.NewReader(body))
	return r
}

// sdkUnknownMethod starts the SDK's refusal of a method that it does not know.
const sdkUnknownMethod = "JSON RPC not handled"

// send passes the SDK's reply on. The SDK refuses some requests in plain text,
// which clients fail to show, so that becomes a JSON-RPC error.
func (p *post) send(request jsontext.Value) {
	switch contentType := p.Header().Get("Content-Type"); {
	case contentType == typeJSON[0]:
		writeJSON(p.w, p.status, p.reply.Bytes())
	case p.status >= http.StatusBadRequest:
		status, code, message := p.status, jsonrpc.CodeInvalidRequest, string(bytes.TrimSpace(p.reply.Bytes()))
		var id any
		if !request.IsValid(jsontext.AllowDuplicateNames(true)) {
			code = jsonrpc.CodeParseError
		} else if strings.HasPrefix(message, sdkUnknownMethod) {
			// A client may try a method of an extension, and go on without it.
			decoded, _ := jsonrpc.DecodeMessage(request)
			if call, ok := decoded.(*jsonrpc.Request); ok && call.IsCall() {
				status, code, id = http.StatusOK, jsonrpc.CodeMethodNotFound, call.ID.Raw()
			}
		}
		reply, _ := json.Marshal(map[string]any{ // strings and numbers always encode
			"jsonrpc": "2.0", "id": id, "error": map[string]any{"code": code, "message": message},
		}, resultOptions)
		writeJSON(p.w, status, reply)
	default:
		p.w.WriteHeader(p.status)
		_, _ = p.w.Write(p.reply.Bytes())
	}
}

// countMessages returns how many messages a body holds, up to one more than a
// batch may, and how many of them expect a reply. A batch that cannot be
// counted is refused, so that none passes for a single message.
func countMessages(body []byte) (messages, calls int, _ *Error) {
	if jsontext.Value(body).Kind() != '[' {
		return 1, 1, nil
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, _ = dec.ReadToken() // the bracket
	for messages <= maxBatch && dec.PeekKind() != ']' {
		raw, err := dec.ReadValue()
		if err != nil {
			return 0, 0, errMalformed
		}
		var message struct {
			ID jsontext.Value `json:"id"`
		}
		if messages++; json.Unmarshal(raw, &message, dec.Options()) != nil || message.ID != nil {
			calls++
		}
	}
	return max(messages, 1), max(calls, 1), nil
}
