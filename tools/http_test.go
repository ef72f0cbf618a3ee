package tools_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/tools"
)

// send posts as who, with headers given as name and value in turn.
func send(h http.Handler, who, target, body string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodPost, "http://localhost:7420"+target, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	if who != "" {
		r.Header.Set("Authorization", "Bearer secret-"+who)
	}
	for i := 0; i < len(headers); i += 2 {
		switch name, value := headers[i], headers[i+1]; name {
		case "Host":
			r.Host = value
		case "Method":
			r.Method = value
		default:
			r.Header.Set(name, value)
		}
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

const (
	auditPath = "/api/v1/notes/audit"
	auditCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"audit"}}`
)

func TestBothTransportsTurnStrangersAwayWithoutAnEntry(t *testing.T) {
	f := newFixture(t)
	for _, h := range []http.Handler{f.API(), f.MCP("notes")} {
		for name, c := range map[string]struct {
			w         *httptest.ResponseRecorder
			status    int
			challenge string
		}{
			"no token":      {send(h, "", auditPath, ""), 401, "Bearer"},
			"a cookie":      {send(h, "", auditPath, "", "Cookie", "token=secret-sam"), 401, "Bearer"},
			"basic":         {send(h, "", auditPath, "", "Authorization", "Basic secret-sam"), 401, "Bearer"},
			"unknown":       {send(h, "", auditPath, "", "Authorization", "bearer nope"), 401, `Bearer error="invalid_token"`},
			"in the URL":    {send(h, "sam", auditPath+"?access_token=secret-sam", ""), 400, ""},
			"GET, no token": {send(h, "", auditPath, "", "Method", "GET"), 401, "Bearer"},
			"preflight":     {send(h, "", auditPath, "", "Method", "OPTIONS", "Origin", "https://other.example"), 403, ""},
			"GET":           {send(h, "sam", auditPath, "", "Method", "GET"), 405, ""},
			"DELETE":        {send(h, "sam", auditPath, "", "Method", "DELETE"), 405, ""},
		} {
			assert.Equal(t, c.status, c.w.Code, name)
			assert.Equal(t, c.challenge, c.w.Header().Get("WWW-Authenticate"), name)
			assert.Equal(t, "application/json", c.w.Header().Get("Content-Type"), name)
			assert.NotEmpty(t, c.w.Header().Get("X-Request-ID"), name)
			assert.Empty(t, c.w.Header().Get("Access-Control-Allow-Origin"), name)
		}
	}
	require.NoError(t, f.Close())
	f.expect()
}

func TestHostAndOrigin(t *testing.T) {
	f := newFixture(t, func(c *config) { c.URL = "https://office.example.com/under" })
	for _, c := range []struct {
		host, origin string
		status       int
	}{
		{"office.example.com", "", 200},
		{"OFFICE.example.com:443", "https://office.example.com", 200},
		{"127.0.0.1:7420", "https://office.example.com:443", 200}, // a proxy that rewrites Host
		{"localhost:7420", "http://localhost:7420", 200},
		{"[::1]:7420", "", 200},
		{"other.example", "", 403},
		{"office.example.com.other.example", "", 403},
		{"localhost.other.example", "", 403},
		{"", "", 403},
		{"office.example.com", "http://office.example.com", 403},
		{"office.example.com", "https://office.example.com:8443", 403},
		{"office.example.com", "null", 403},
		{"localhost:7420", "http://localhost:3000", 403},
	} {
		headers := []string{"Host", c.host}
		if c.origin != "" {
			headers = append(headers, "Origin", c.origin)
		}
		for _, h := range []http.Handler{f.MCP("notes"), f.Protect(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))} {
			assert.Equal(t, c.status, send(h, "sam", "/", auditCall, headers...).Code, "%+v", c)
		}
	}
}

func TestRefusalsAreCountedOncePerCredentialPerMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, func(c *config) { c.RateLimit = 0.2 })
		api := f.API()
		f.dead.Store("lee", true)
		var statuses []int
		for range 4 {
			statuses = append(statuses, send(api, "sam", auditPath, "").Code, send(api, "lee", auditPath, "").Code)
		}
		assert.Equal(t, []int{200, 401, 200, 401, 429, 401, 429, 401}, statuses)
		assert.Equal(t, "5", send(api, "sam", auditPath, "").Header().Get("Retry-After"))
		assert.Equal(t, 403, send(api, "kim", auditPath, "").Code, "another credential has its own allowance")
		f.fresh()

		time.Sleep(5 * time.Second)
		f.full.Store(true)
		w := send(api, "sam", auditPath, "")
		assert.Equal(t, []any{503, "1"}, []any{w.Code, w.Header().Get("Retry-After")})
		f.expect()

		time.Sleep(55 * time.Second)
		synctest.Wait()
		assert.Equal(t, []entry{
			{"human:lee", "call.refused", "credential:tok_lee", map[string]any{"ok": false, "credential": "tok_lee", "count": 4., "reasons": map[string]any{"revoked": 4.}}},
			{"human:sam", "call.refused", "credential:tok_sam", map[string]any{"ok": false, "credential": "tok_sam", "count": 4., "reasons": map[string]any{"rate_limit": 3., "disk": 1.}}},
		}, f.fresh())

		send(api, "lee", auditPath, "")
		require.NoError(t, f.Close())
		f.expect("call.refused")
	})
}

func TestDefaultRateLimitCountsEachCallOfABatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFixture(t).MCP("notes")
		for range 5 {
			require.Equal(t, 200, send(h, "sam", "/", batch(100, "ping")).Code)
		}
		require.Equal(t, 429, send(h, "sam", "/", auditCall).Code)
		time.Sleep(time.Second)
		require.Equal(t, 200, send(h, "sam", "/", batch(50, "ping")).Code)
		require.Equal(t, 429, send(h, "sam", "/", auditCall).Code)
	})
}

func TestFullServerAnswers503AndWaitersHoldNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		f := newFixture(t, func(c *config) { c.MaxInFlight = 1 }, with(tool[struct{}, bool]{
			Name: "slow", Description: "Blocks.", Permission: "audit",
			Detached: func(*view, *struct{}) (func(context.Context) (bool, error), error) {
				return func(context.Context) (bool, error) { <-release; return true, nil }, nil
			},
		}))
		api := f.API()
		var wg sync.WaitGroup
		for _, call := range [][2]string{{"note_wait", published}, {"note_wait", published}, {"slow", ""}} {
			wg.Go(func() { assert.Equal(t, 200, send(api, "sam", "/notes/"+call[0], call[1]).Code) })
			synctest.Wait()
		}
		w := send(api, "kim", auditPath, "")
		assert.Equal(t, []any{503, "1"}, []any{w.Code, w.Header().Get("Retry-After")})
		close(release)
		wg.Wait()
		assert.Equal(t, 200, send(api, "sam", auditPath, "").Code)
	})
}

func TestSlowBodiesCannotShutOthersOut(t *testing.T) {
	for name, c := range map[string]struct {
		senders, sent int
		body          string // of a further call, which is refused
	}{
		"one credential has half of the slots": {senders: 40, sent: 1},
		"large bodies share their own room":    {senders: 16, sent: 64 << 10, body: strings.Repeat(" ", 100<<10)},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api := newFixture(t, func(c *config) { c.MaxInFlight = 80 }).API()
				stalled, resume := io.Pipe()
				var wg sync.WaitGroup
				for range c.senders {
					r := httptest.NewRequest(http.MethodPost, "http://localhost"+auditPath, io.MultiReader(strings.NewReader(strings.Repeat(" ", c.sent)), stalled))
					r.Header.Set("Authorization", "Bearer secret-sam")
					wg.Go(func() { api.ServeHTTP(httptest.NewRecorder(), r) })
				}
				synctest.Wait()
				assert.Equal(t, 503, send(api, "sam", auditPath, c.body).Code)
				assert.Equal(t, 200, send(api, "kim", "/notes/api_only", "").Code)
				resume.Close()
				wg.Wait()
				assert.Equal(t, 200, send(api, "sam", auditPath, c.body).Code)
			})
		})
	}
}

func TestOversizedBodyIsRefusedAndRecorded(t *testing.T) {
	var seen []tools.Observation
	f := newFixture(t, func(c *config) { c.Observe = func(o tools.Observation) { seen = append(seen, o) } })
	big := `{"id":"` + strings.Repeat("x", 4<<20) + `"}`
	assert.Equal(t, 413, send(f.API(), "sam", "/notes/note_get", big).Code)
	assert.Equal(t, "too_large", f.expect("api.notes.note_get").Data["reason"])
	assert.Equal(t, 413, send(f.MCP("notes"), "sam", "/", big).Code)
	assert.Equal(t, "too_large", f.expect("mcp.notes.unknown").Data["reason"])
	unsized := httptest.NewRequest(http.MethodPost, "http://localhost/notes/note_get", io.MultiReader(strings.NewReader(big)))
	unsized.Header.Set("Authorization", "Bearer secret-sam")
	w := httptest.NewRecorder()
	f.API().ServeHTTP(w, unsized)
	assert.Equal(t, 413, w.Code)
	require.Len(t, seen, 3)
	assert.Equal(t, []any{tools.ViaAPI, "note_get", tools.Limit}, []any{seen[0].Via, seen[0].Tool, seen[0].Code})
}

func TestAClientThatSendsAllBeforeItReadsSeesThe413(t *testing.T) {
	f := newFixture(t)
	server := httptest.NewServer(f.MCP("notes"))
	defer server.Close()
	big := strings.Repeat("x", 20<<20)
	for _, body := range []io.Reader{strings.NewReader(big), io.MultiReader(strings.NewReader(big))} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, body)
		require.NoError(t, err)
		req.Header.Set("Authorization", "Bearer secret-sam")
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
		require.NoError(t, err)
		require.NoError(t, req.Write(conn))
		resp, err := http.ReadResponse(bufio.NewReader(conn), req)
		require.NoError(t, err)
		assert.Equal(t, 413, resp.StatusCode)
		require.NoError(t, resp.Body.Close())
		require.NoError(t, conn.Close())
	}
}
