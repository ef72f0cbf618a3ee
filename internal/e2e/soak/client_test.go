package soak_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// refusal is an answer other than success.
type refusal struct {
	status           int
	retryAfter, body string
	// code is the office's, if the body has one.
	code string
}

func (r *refusal) Error() string { return fmt.Sprintf("%d %.400s", r.status, r.body) }

func asRefusal(err error) (*refusal, bool) { return errors.AsType[*refusal](err) }

func refusedAs(err error, code string) bool {
	r, ok := asRefusal(err)
	return ok && r.code == code
}

// open sends a request, and returns a reply that is a success or a redirect.
func (l *life) open(ctx context.Context, path string, header http.Header, body []byte) (*http.Response, error) {
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	req, err := http.NewRequestWithContext(ctx, method, l.process.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = header
	client := http.Client{Transport: l.transport, Timeout: patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	res, err := client.Do(req)
	if err != nil || res.StatusCode < http.StatusBadRequest {
		return res, err
	}
	defer res.Body.Close()
	said, err := io.ReadAll(res.Body)
	if err != nil {
		return nil, err
	}
	if _, main, isPage := bytes.Cut(said, []byte(`role="alert"`)); isPage {
		said = main
	}
	return nil, &refusal{res.StatusCode, res.Header.Get("Retry-After"), string(said), gjson.GetBytes(said, "error.code").Str}
}

// send is open, with the whole of the reply.
func (l *life) send(ctx context.Context, path string, header http.Header, body []byte) (http.Header, []byte, error) {
	res, err := l.open(ctx, path, header, body)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	defer res.Body.Close()
	reply, err := io.ReadAll(res.Body)
	return res.Header, reply, err
}

func (c credential) header() http.Header {
	return http.Header{"Authorization": {"Bearer " + c.token}, "Content-Type": {"application/json"}}
}

func encode(value any) []byte {
	encoded, _ := json.Marshal(value) // the tests' arguments all encode
	return encoded
}

// exchange calls a tool of the JSON API with any body, and notes its acknowledgement.
func (l *life) exchange(ctx context.Context, as credential, tool string, header http.Header, body []byte) ([]byte, error) {
	header, reply, err := l.send(ctx, "/api/v1/"+as.table+"/"+tool, header, body)
	if err == nil {
		l.acknowledge(header.Get("X-Request-Id"), "api."+as.table+"."+tool)
	}
	return reply, err
}

func (l *life) api(ctx context.Context, as credential, tool string, in args) (gjson.Result, error) {
	reply, err := l.exchange(ctx, as, tool, as.header(), encode(in))
	return gjson.GetBytes(reply, "result"), err
}

var endpoints = map[string]string{"human": "/mcp/human", "agent": "/mcp", "platform": "/mcp/platform"}

func (l *life) mcp(ctx context.Context, as credential, tool string, in args) (gjson.Result, error) {
	message := args{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": args{"name": tool, "arguments": in}}
	header, reply, err := l.send(ctx, endpoints[as.table], as.header(), encode(message))
	if err != nil {
		return gjson.Result{}, err
	}
	result := gjson.GetBytes(reply, "result.structuredContent.result")
	if !result.Exists() {
		code := gjson.Get(gjson.GetBytes(reply, "result.content.0.text").Str, "error.code").Str
		return result, fmt.Errorf("%s: %w", tool, &refusal{status: http.StatusOK, body: string(reply), code: code})
	}
	l.acknowledge(header.Get("X-Request-Id"), "mcp."+as.table+"."+tool)
	return result, nil
}

func (l *life) must(as credential, tool string, in args) gjson.Result {
	l.t.Helper()
	out, err := l.api(l.ctx, as, tool, in)
	require.NoError(l.t, err)
	return out
}

// browser is the cookie of a sign-in, which holds on any port.
type browser string

func (b browser) header() http.Header {
	return http.Header{"Accept": {"text/html"}, "Content-Type": {"application/x-www-form-urlencoded"}, "Cookie": {string(b)}}
}

// visit views a page or, with fields, sends a form. It returns the page, or where it leads.
func (l *life) visit(ctx context.Context, as browser, path string, fields url.Values) (string, error) {
	var body []byte
	if fields != nil {
		body = append([]byte{}, fields.Encode()...)
	}
	header, html, err := l.send(ctx, path, as.header(), body)
	to := header.Get("Location")
	if strings.HasPrefix(to, "/login") {
		return "", &refusal{status: http.StatusSeeOther, body: path + " leads to " + to}
	} else if err == nil {
		l.browsed.Add(1)
	}
	return cmp.Or(to, string(html)), err
}

// signIn returns a new browser of the owner's.
func (l *life) signIn() browser {
	link, err := url.Parse(l.Run("login-link", "--for", owner))
	require.NoError(l.t, err)
	header, _, err := l.send(l.ctx, link.Path, browser("").header(), []byte{})
	require.NoError(l.t, err)
	cookie, _, _ := strings.Cut(header.Get("Set-Cookie"), ";")
	return browser(cookie)
}
