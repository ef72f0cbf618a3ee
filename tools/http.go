package tools

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/httpx"
	"github.com/officed/officed/internal/stall"
)

const (
	// maxBody bounds a request that is not a stream.
	maxBody = 4 << 20
	// smallBody is the most that a request may hold in memory without asking for room.
	smallBody = 64 << 10
	// maxLinger and lingerTime bound what is discarded of a refused body.
	maxLinger  = 16 * maxBody
	lingerTime = 2 * time.Second

	headerRequestID = "X-Request-Id"
)

var (
	errNoToken    = Errorf(Unauthenticated, "the request has no bearer token in its Authorization header").Because("no_token")
	errTokenInURL = Errorf(Invalid, "a token must not be in the URL").
			Advise("Send it in the Authorization header, and replace it, since URLs are logged.").Because("token_in_url")
	errMethod   = Errorf(Invalid, "this endpoint takes only POST").Because("method")
	errTooLarge = Errorf(Limit, "the request's body is over %d bytes", maxBody).Advise("Send less at a time.").Because("too_large")
	errBody     = Errorf(Invalid, "the request's body ended early or came too slowly").Because("body")
	errRate     = Errorf(Limit, "this credential is over its rate limit").Advise("Wait for the time in Retry-After.").Because("rate_limit")
)

// exchange is one HTTP request, which may carry several calls.
type exchange struct {
	// Request has what those calls share.
	Request
	door *door
	w    http.ResponseWriter
	r    *http.Request
	// slots and bytes are what it holds of the door's load.
	slots, bytes int
	turn         turn
	// unread means that its body was refused while the client may still be sending.
	unread bool
	// batch means that it has several messages.
	batch bool
	// held is what it has of the door's room.
	held atomic.Int64
}

// receive checks a request's origin and credential and admits one call. It
// returns nil if it has answered with a refusal; otherwise, close the exchange.
// Its Table is the first of tables that accepts the credential.
func (d *door) receive(w http.ResponseWriter, r *http.Request, via Via, tables ...string) *exchange {
	x := &exchange{Request: Request{ID: newRequestID(), Via: via, Table: tables[0], Context: r.Context()}, door: d, w: w, r: r}
	w.Header()[headerRequestID] = []string{x.ID}
	if !d.life.enter() {
		x.turnAway(errClosed)
		return nil
	}
	if f := x.identify(tables); f != nil {
		x.turnAway(f)
	} else if x.reserve(1) {
		return x
	}
	x.close()
	return nil
}

func (x *exchange) close() {
	x.turn.end()
	if x.unread {
		x.linger()
	}
	x.door.load.release(x.Caller.limitKey(), x.slots, x.bytes)
	if held := x.held.Load(); held > 0 {
		x.door.room.bytes.release(x.Caller.Actor, held)
	}
	x.door.life.leave()
}

// linger sends the reply and discards the rest of the body. Many clients read
// nothing until they have sent all, and would see only a reset connection.
func (x *exchange) linger() {
	control := http.NewResponseController(x.w)
	if control.SetReadDeadline(time.Now().Add(lingerTime)) == nil && control.Flush() == nil {
		_, _ = io.CopyN(io.Discard, x.r.Body, maxLinger)
	}
}

// refuseBody readies the exchange to reply before its body has been read.
func (x *exchange) refuseBody(f *Error) ([]byte, *Error) {
	if x.unread = x.r.ProtoMajor == 1; x.unread {
		x.w.Header().Set("Connection", "close")
		_ = http.NewResponseController(x.w).EnableFullDuplex()
	}
	return nil, f
}

func (x *exchange) turnAway(f *Error) {
	x.door.turnAway(&x.Request, f)
	if x.Via == ViaGit {
		writeText(x.w, f)
		return
	}
	writeError(x.w, f)
}

func (x *exchange) identify(tables []string) *Error {
	d := x.door
	if f := d.origins.check(x.r); f != nil {
		return f
	}
	if hasTokenInURL(x.r) {
		return errTokenInURL
	}
	secret := Bearer(x.r.Header)
	if x.Via == ViaGit {
		secret = GitToken(x.r)
	}
	if secret == "" {
		return errNoToken
	}
	if f := d.admit(x.Context, Caller{}); f != nil {
		return f
	}
	return d.explain(&x.Request, protect(func() (err error) {
		for _, x.Table = range tables {
			if x.Caller, err = d.config.authenticate(x.Context, x.Table, secret); !fault.Is(err, Unauthenticated) {
				break
			}
		}
		return err
	}))
}

// Bearer returns the token in an Authorization header, or "".
func Bearer(h http.Header) string { return httpx.Bearer(h) }

func hasTokenInURL(r *http.Request) bool {
	if r.URL.RawQuery == "" {
		return false
	}
	for name := range r.URL.Query() {
		switch strings.ToLower(name) {
		case "access_token", "token", "api_key", "apikey", "key", "authorization":
			return true
		}
	}
	return false
}

// reserve counts n more calls against the rate limit and the server's load. If
// either is exceeded it answers, and returns false.
func (x *exchange) reserve(n int) bool {
	if wait := x.door.rates.take(x.Caller.limitKey(), n); wait > 0 {
		x.w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
		x.turnAway(errRate)
		return false
	}
	if !x.door.load.take(x.Caller.limitKey(), n) {
		x.turnAway(errFull)
		return false
	}
	x.slots += n
	return true
}

// isPost answers any other method with 405. That follows authentication, since
// clients learn from the 401 that they need a token.
func (x *exchange) isPost() bool {
	if x.r.Method != http.MethodPost {
		x.w.Header().Set("Allow", http.MethodPost)
		writeError(x.w, errMethod)
	}
	return x.r.Method == http.MethodPost
}

// admit waits for the request's turn, and asks the embedder about the caller.
// It answers if either fails. End the turn before writing to the client.
func (x *exchange) admit() bool {
	f := x.door.turns.await(x.Context, x.Caller.limitKey(), &x.turn)
	if f == nil {
		f = x.door.admit(x.Context, x.Caller)
	}
	if f != nil {
		x.turn.end()
		x.turnAway(f)
	}
	return f == nil
}

func (x *exchange) readBody() ([]byte, *Error) {
	if x.r.ContentLength > maxBody {
		return x.refuseBody(errTooLarge)
	}
	// A writer without deadlines leaves slow clients to its server's timeouts.
	control := http.NewResponseController(x.w)
	_ = control.SetReadDeadline(time.Now().Add(stall.Limit))
	var body bytes.Buffer
	body.Grow(int(min(max(x.r.ContentLength, 0), smallBody)) + bytes.MinRead)
	n, err := body.ReadFrom(io.LimitReader(x.r.Body, smallBody))
	if n == smallBody && err == nil {
		size := cmp.Or(max(int(x.r.ContentLength), 0), maxBody)
		if !x.door.load.takeBytes(x.Caller.limitKey(), size) {
			return x.refuseBody(errFull)
		}
		x.bytes = size
		body.Grow(max(int(x.r.ContentLength)-smallBody, 0) + bytes.MinRead)
		_, err = body.ReadFrom(http.MaxBytesReader(x.w, x.r.Body, maxBody-smallBody))
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return x.refuseBody(errTooLarge)
	} else if err != nil {
		return nil, errBody
	}
	_ = control.SetReadDeadline(time.Time{})
	return body.Bytes(), x.holdBody(body.Bytes())
}

func (x *exchange) newCall() *call {
	c := x.door.newCall(x.Context, x.ID, x.Caller, x.Via, x.Table)
	c.slots, c.turn, c.exchange = 1, &x.turn, x
	return c
}

var statuses = map[Code]int{
	Invalid:          http.StatusBadRequest,
	Unauthenticated:  http.StatusUnauthorized,
	Forbidden:        http.StatusForbidden,
	ApprovalRequired: http.StatusForbidden,
	NotFound:         http.StatusNotFound,
	Conflict:         http.StatusConflict,
	Limit:            http.StatusUnprocessableEntity,
	Unavailable:      http.StatusServiceUnavailable,
}

func statusOf(f *Error) int {
	switch f {
	case errMethod:
		return http.StatusMethodNotAllowed
	case errTooLarge, errValues:
		return http.StatusRequestEntityTooLarge
	case errRate:
		return http.StatusTooManyRequests
	}
	return cmp.Or(statuses[f.Code], http.StatusInternalServerError)
}

func writeError(w http.ResponseWriter, f *Error) {
	switch {
	case f == errNoToken:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case f.Code == Unauthenticated:
		w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
	case f.Code == Unavailable:
		w.Header().Set("Retry-After", "1")
	}
	writeJSON(w, statusOf(f), errorJSON(f))
}

// The values of headers that never vary.
var (
	typeJSON = []string{"application/json"}
	noStore  = []string{"no-store"}
	noSniff  = []string{"nosniff"}
)

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	h := w.Header()
	h["Content-Type"], h["Cache-Control"], h["X-Content-Type-Options"] = typeJSON, noStore, noSniff
	h["Content-Length"] = []string{strconv.Itoa(len(body))}
	w.WriteHeader(status)
	_, _ = w.Write(body) // the call is recorded; a client that has left needs nothing more
}

func errorJSON(f *Error) []byte {
	raw, _ := json.Marshal(map[string]*Error{"error": f}, resultOptions) // strings always encode
	return raw
}

// NotFoundHandler answers 404 in JSON. Mount it at /.well-known/ and around the MCP
// endpoints: some clients take an HTML 404 there as a sign to start OAuth.
func NotFoundHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		writeError(w, Errorf(NotFound, "nothing is served at this path").Advise("Check the endpoint's URL."))
	})
}
