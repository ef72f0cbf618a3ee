package tools_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/httpx/httpxtest"
	"github.com/officed/officed/tools"
)

func TestAPIGivesTheSameRepliesAsMCP(t *testing.T) {
	f := newFixture(t)
	s := dial(t, f.MCP("notes"), "secret-kim", eras[0])
	for status, args := range map[int]map[string]any{
		200: {"id": "atlas/plan", "text": "x"},
		400: {"id": "atlas/plan"},
		403: {"id": "borealis/plan", "text": "x"},
		404: {"id": "cygnus/plan", "text": "x"},
		409: {"id": "atlas/plan", "text": "conflict"},
		500: {"id": "atlas/plan", "text": "panic"},
	} {
		_, want := callTool(t, s, "note_put", args)
		body, _ := json.Marshal(args)
		w := send(f.API(), "kim", "/under/api/v1/notes/note_put", string(body))
		assert.Equal(t, []any{status, want}, []any{w.Code, w.Body.String()})
		entries := f.fresh()
		last := entries[len(entries)-1]
		assert.Equal(t, []any{"api.notes.note_put", w.Header().Get("X-Request-ID")}, []any{last.Action, last.Data["request_id"]})
	}
	for _, path := range []string{"/api/v1/other/audit", "/api/v1/", "/api/v1/notes/nothing"} {
		w := send(f.API(), "kim", path, "")
		assert.Equal(t, 404, w.Code)
		assert.Contains(t, w.Body.String(), `"not_found"`)
	}
	f.expect("api.notes.unknown")
}

type upload struct {
	tools.Upload
	Name string `json:"name" required:"true"`
}

type size struct {
	Bytes int64 `json:"bytes"`
	Fail  bool  `json:"fail,omitzero"`
}

type download struct {
	tools.Download
	Name string `json:"name"`
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

var streams = with(
	tool[upload, string]{
		Name: "up", Description: "Counts bytes.", Permission: "audit",
		Effect: func(_ *tx, in *upload) (tools.Act[*tx, string], error) {
			return func(context.Context) (tools.Finish[*tx, string], error) {
				n, err := io.Copy(io.Discard, in.Content)
				return func(*tx) (string, error) { return fmt.Sprint(in.Name, " ", n), nil }, err
			}, nil
		},
	},
	tool[size, download]{
		Name: "down", Description: "Sends zeros.", Permission: "audit",
		Detached: func(_ *view, in *size) (func(context.Context) (download, error), error) {
			content := io.LimitReader(zeros{}, in.Bytes)
			if in.Fail {
				content = io.MultiReader(content, iotest.ErrReader(errors.New("bad sector")))
			}
			return func(context.Context) (download, error) {
				return download{tools.Download{Content: io.NopCloser(content), Filename: "a\r\nb.html"}, "é😀"}, nil
			}, nil
		},
	},
)

func postStream(t *testing.T, url string, body io.Reader, arguments string) *http.Response {
	r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, body)
	require.NoError(t, err)
	r.Header.Set(tools.HeaderArguments, tools.HeaderJSON([]byte(arguments)))
	reply, err := httpxtest.Bearer("secret-sam").RoundTrip(r)
	require.NoError(t, err)
	return reply
}

func TestStreamsTakeConstantMemory(t *testing.T) {
	n := int64(128 << 20)
	if os.Getenv("OFFICED_FULL") != "" {
		n = 2 << 30
	}
	f := newFixture(t, streams)
	server := httptest.NewServer(f.API())
	defer server.Close()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)

	up := postStream(t, server.URL+"/notes/up", io.LimitReader(zeros{}, n), "{\n\"name\":\"é😀\"}")
	defer up.Body.Close()
	text, _ := io.ReadAll(up.Body)
	assert.Equal(t, fmt.Sprintf(`{"result":"é😀 %d"}`, n), string(text))

	down := postStream(t, server.URL+"/notes/down", strings.NewReader(fmt.Sprintf(`{"bytes":%d}`, n)), "")
	defer down.Body.Close()
	f.expect("call.started", "api.notes.up", "api.notes.down")
	got, err := io.Copy(io.Discard, down.Body)
	require.NoError(t, err)
	assert.Equal(t, n, got)
	assert.Equal(t, `{"name":"\u00e9\ud83d\ude00"}`, down.Header.Get(tools.HeaderResult))
	assert.Equal(t, "attachment; filename*=utf-8''a%0D%0Ab.html", down.Header.Get("Content-Disposition"))

	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(16<<20))
}

func TestBrokenStreamsNeverPassForWholeOnes(t *testing.T) {
	f := newFixture(t, streams)
	server := httptest.NewServer(f.API())
	defer server.Close()

	down := postStream(t, server.URL+"/notes/down", strings.NewReader(`{"bytes":100000,"fail":true}`), "")
	defer down.Body.Close()
	_, err := io.Copy(io.Discard, down.Body)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)

	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	fmt.Fprint(conn, "POST /notes/up HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer secret-sam\r\n"+
		"Officed-Arguments: {\"name\":\"a\"}\r\nContent-Length: 100\r\n\r\nonly this")
	require.NoError(t, conn.(*net.TCPConn).CloseWrite())
	up, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer up.Body.Close()
	assert.Equal(t, 400, up.StatusCode)
	assert.Equal(t, "body", f.expect("api.notes.down", "call.started", "api.notes.up").Data["reason"])
}

func TestStreamsInProcess(t *testing.T) {
	f := newFixture(t, streams)
	result, err := f.Upload(t.Context(), as("sam"), tools.ViaWeb, "notes", "up", []byte(`{"name":"a"}`), strings.NewReader("abc"), 3)
	require.NoError(t, err)
	assert.Equal(t, "a 3", result.Value)
	_, err = f.call("sam", "up", `{"name":"a"}`)
	failure(t, err, tools.Invalid)
	_, err = f.Call(t.Context(), as("sam"), tools.ViaMCP, "notes", "down", nil)
	failure(t, err, tools.NotFound)
}

func TestOpenAPIDescribesWhatTheAPIOffers(t *testing.T) {
	f := newFixture(t, streams, func(c *config) {
		c.Tables = append(c.Tables, table{Name: "pages", Only: []tools.Via{tools.ViaWeb}, Tools: notebook[:1]})
	})
	w := send(f.API(), "", "/api/v1/openapi.json", "", "Method", "GET")
	var document struct {
		Paths map[string]struct {
			Post struct {
				RequestBody struct {
					Content map[string]map[string]jsontext.Value `json:"content"`
				} `json:"requestBody"`
			} `json:"post"`
		} `json:"paths"`
	}
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &document))
	require.Len(t, document.Paths, len(f.Tools("notes")))
	for _, info := range f.Tools("notes") {
		content := document.Paths["/notes/"+info.Name].Post.RequestBody.Content
		if info.Uploads {
			assert.Contains(t, content, "application/octet-stream")
		} else {
			assert.JSONEq(t, string(info.InputSchema), string(content["application/json"]["schema"]))
		}
	}
	assert.Equal(t, 404, send(f.API(), "sam", "/pages/note_get", "").Code)
	assert.Panics(t, func() { f.MCP("pages") })
}
