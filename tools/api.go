package tools

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"path"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/officed/officed/internal/stall"
	"github.com/officed/officed/internal/text"
)

// The headers that carry JSON beside a stream.
const (
	// HeaderArguments holds the arguments of a tool whose request is a stream.
	HeaderArguments = "Officed-Arguments"
	// HeaderResult holds the result of a tool whose reply is a stream.
	HeaderResult = "Officed-Result"
)

// API returns the JSON API. It reads only the end of the path, so it can be
// mounted under any prefix, usually /api/v1/:
//
//	POST <table>/<tool>   the arguments in, {"result": ...} or {"error": ...} out
//	GET  openapi.json     the OpenAPI document, which needs no token
//	GET  table            {"result": {"table": ...}}, the table that accepts the token
func (g *Gate) API() http.Handler {
	document := sync.OnceValue(g.openAPI)
	describe := g.Protect(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, document()) }))
	notFound := NotFoundHandler()
	offered := slices.DeleteFunc(g.Tables(), func(name string) bool { return !allows(g.tables[name].only, ViaAPI) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		dir, name := path.Split(path.Clean(r.URL.Path))
		switch t := g.tables[path.Base(dir)]; {
		case name == "openapi.json" && (r.Method == http.MethodGet || r.Method == http.MethodHead):
			describe.ServeHTTP(w, r)
		case name == "table" && r.Method == http.MethodGet && len(offered) > 0:
			g.serveTable(w, r, offered)
		case t == nil || !allows(t.only, ViaAPI):
			notFound.ServeHTTP(w, r)
		default:
			if x := g.receive(w, r, ViaAPI, t.name); x != nil {
				defer x.close()
				x.serveAPI(t, name)
			}
		}
	})
}

// serveTable tells a token's table. It is no call, and leaves no entry; a dead
// token is turned away and counted as anywhere else.
func (g *Gate) serveTable(w http.ResponseWriter, r *http.Request, offered []string) {
	if x := g.receive(w, r, ViaAPI, offered...); x != nil {
		defer x.close()
		writeJSON(w, http.StatusOK, fmt.Appendf(nil, `{"result":{"table":%q}}`, x.Table))
	}
}

func (x *exchange) serveAPI(t *table, name string) {
	if !x.isPost() {
		return
	}
	c, tool := x.newCall(), t.byName[name]
	var args []byte
	var f *Error
	if tool != nil && tool.Uploads {
		args = []byte(x.r.Header.Get(HeaderArguments))
		c.upload = Upload{incoming{stall.Body(x.w, x.r.Body)}, x.r.ContentLength}
	} else {
		args, f = x.readBody()
	}
	if !x.admit() {
		return
	}
	if f == nil {
		f = c.serve(t, name, args)
	} else {
		if tool != nil {
			c.Tool = tool.Name
		}
		f = c.conclude(f)
	}
	x.turn.end()
	switch {
	case f != nil:
		writeError(x.w, f)
	case c.result.Download.Content != nil:
		x.sendDownload(c.result)
	default:
		writeJSON(x.w, http.StatusOK, c.reply)
	}
}

// incoming is an upload whose failure is the caller's.
type incoming struct{ body io.Reader }

func (in incoming) Read(p []byte) (int, error) {
	n, err := in.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = errBody
	}
	return n, err
}

// outgoing is a download that may take any time, but may not stall.
type outgoing struct {
	w       io.Writer
	control *http.ResponseController
}

func (out outgoing) Write(p []byte) (int, error) {
	_ = out.control.SetWriteDeadline(time.Now().Add(stall.Limit))
	return out.w.Write(p)
}

// sendDownload always sends an attachment of no particular type, so that no
// browser runs what a user stored.
func (x *exchange) sendDownload(result Result) {
	d, h := result.Download, x.w.Header()
	defer d.Content.Close()
	h["Cache-Control"], h["X-Content-Type-Options"] = noStore, noSniff
	h.Set("Content-Type", "application/octet-stream")
	h.Set("Content-Disposition", "attachment")
	if d.Filename != "" {
		h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.Filename}))
	}
	if d.Length > 0 {
		h.Set("Content-Length", strconv.FormatInt(d.Length, 10))
	}
	h.Set(HeaderResult, HeaderJSON(result.JSON))
	out := outgoing{x.w, http.NewResponseController(x.w)}
	if _, err := io.CopyBuffer(out, struct{ io.Reader }{d.Content}, make([]byte, 256<<10)); err != nil {
		x.door.logger.Warn("a download was cut short", "request", x.ID, "error", err)
		panic(http.ErrAbortHandler) // so that the client cannot take a part for the whole
	}
	_ = out.control.SetWriteDeadline(time.Time{})
}

// HeaderJSON returns the same JSON in printable ASCII on one line, as
// [HeaderArguments] and [HeaderResult] hold it.
func HeaderJSON(raw []byte) string { return text.HeaderJSON(string(raw)) }
