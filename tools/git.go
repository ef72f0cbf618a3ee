package tools

import (
	"cmp"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/officed/officed/internal/stall"
)

// GitRequest is one request of git's smart HTTP protocol, from a caller who has
// been let in. It makes one call, by [GitRequest.Call] or [GitRequest.Reject].
type GitRequest struct {
	// Body may take any time but may not stall. It may be read from any
	// goroutine, and fails once the request has been served.
	Body io.Reader
	// Reply is the same for the response.
	Reply io.Writer

	x     *exchange
	table *table
}

// Git returns a handler that checks a request's origin, credential and rate as
// every endpoint does, and has serve turn it into a call of a table. The token
// may also be the password of basic authentication.
func (g *Gate) Git(table string, serve func(http.ResponseWriter, *http.Request, *GitRequest)) http.Handler {
	t := g.tables[table]
	if t == nil {
		return NotFoundHandler()
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := g.receive(w, r, ViaGit, table)
		if x == nil {
			return
		}
		defer x.close()
		if !x.admit() {
			return
		}
		x.turn.end() // a transfer goes at its client's pace
		control := http.NewResponseController(w)
		body := &lent{r: incoming{stall.Body(w, r.Body)}}
		defer func() {
			body.takeBack()
			_ = control.SetWriteDeadline(time.Time{})
		}()
		h := w.Header()
		h["Cache-Control"], h["X-Content-Type-Options"] = noStore, noSniff
		serve(w, r, &GitRequest{Body: body, Reply: outgoing{w, control}, x: x, table: t})
	})
}

// GitToken returns a request's bearer token, or what git sends in its place.
func GitToken(r *http.Request) string {
	user, password, _ := r.BasicAuth()
	return cmp.Or(Bearer(r.Header), password, user)
}

// Call calls a tool. content is for one that takes an [Upload].
func (r *GitRequest) Call(tool string, args []byte, content io.Reader) (Result, *Error) {
	c := r.x.newCall()
	c.upload = Upload{content, -1}
	if f := c.serve(r.table, tool, args); f != nil {
		return Result{RequestID: c.ID}, f
	}
	return c.result, nil
}

// Reject records that the request was meant for a tool and could not be
// understood. It returns the failure to reply with.
func (r *GitRequest) Reject(tool string, why error) *Error {
	c := r.x.newCall()
	if r.table.byName[tool] != nil {
		c.Tool = tool
	}
	return c.conclude(why)
}

// Fail replies with a failure as plain text, which git shows unless it has
// begun to transfer.
func (r *GitRequest) Fail(f *Error) { writeText(r.x.w, f) }

func writeText(w http.ResponseWriter, f *Error) {
	if f.Code == Unauthenticated {
		w.Header().Set("WWW-Authenticate", `Basic realm="officed"`)
	}
	http.Error(w, f.Message+"\n"+f.Recovery, statusOf(f))
}

// lent is a request's body in the hands of those who may outlive its handler,
// as an HTTP client does.
type lent struct {
	mu sync.Mutex
	r  io.Reader // nil once taken back
}

func (l *lent) Read(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.r == nil {
		return 0, errBody
	}
	return l.r.Read(p)
}

func (l *lent) takeBack() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.r = nil
}
