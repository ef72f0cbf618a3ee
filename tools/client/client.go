// Package client calls an office's JSON API, with a method for each tool.
//
//	c, err := client.New(client.Config{URL: "https://office.example.com", Token: key})
//	status, err := c.Agent().AccountStatus(ctx, client.AgentAccountStatusInput{})
//
// A token belongs to one table. [Client.Do] calls any tool by name, an
// embedder's too.
//
// A client sends each call once. It never makes up an operation id, and never
// follows a redirect. A call that fails returns an [*Error], whose Outcome says
// whether a write may have been applied all the same.
//
// An optional input is left out while it is zero. Where zero is a value of its
// own, the field is a pointer.
package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/address"
	"github.com/officed/officed/internal/httpx"
	"github.com/officed/officed/internal/text"
)

const (
	apiPath = "/api/v1/"
	// maxReply bounds a reply that is not a stream.
	maxReply = 64 << 20

	headerArguments = "Officed-Arguments"
	headerResult    = "Officed-Result"
	headerRequestID = "X-Request-Id"
)

// Config says which office to call, and as whom.
type Config struct {
	// URL is the office's address, with the path that it is mounted under. Any
	// address within its API will do, such as an invitation's join URL.
	URL string
	// Token is a token, a key or an invitation's proof.
	Token string
	// Transport defaults to [http.DefaultTransport]. It must not retry.
	Transport http.RoundTripper
}

// Client calls one office with one token. It is safe for concurrent use. A call
// lasts as long as its context allows.
type Client struct {
	api, token string
	http       *http.Client
}

// New checks the configuration. It sends nothing.
func New(cfg Config) (*Client, error) {
	base := strings.TrimRight(strings.TrimSpace(cfg.URL), "/")
	u, ok := address.Base(base)
	if !ok {
		return nil, errors.New("the office's URL must be http:// or https://, a host, and at most a path")
	}
	if i := strings.LastIndex(base+"/", apiPath); i > len(u.Scheme+"://") {
		base = base[:i]
	}
	token := strings.TrimSpace(cfg.Token)
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return nil, errors.New("a token is one word of ASCII")
	}
	return &Client{base + apiPath, token, &http.Client{Transport: cfg.Transport, CheckRedirect: httpx.NoRedirects}}, nil
}

// Request is a call of any tool.
type Request struct {
	Table, Tool string
	// Args encodes as a JSON object. Nil means none.
	Args any
	// Content is the stream of a tool that takes an upload. It is not closed.
	Content io.Reader
	// Read says that the tool changes nothing, so that a lost reply is not uncertain.
	Read bool
}

// Reply is the answer to a call that succeeded.
type Reply struct {
	Result    jsontext.Value
	RequestID string
	// Content is the stream of a tool that gives a download, and must then be
	// closed. A stream that is cut short ends in an error other than [io.EOF].
	Content io.ReadCloser
}

// Do makes a call. Its error is an [*Error].
func (c *Client) Do(ctx context.Context, r Request) (*Reply, error) {
	req, err := c.request(ctx, r)
	if err != nil {
		return nil, unsent(err)
	}
	return c.call(req, r.Read)
}

// Table returns the name of the table that the token belongs to. It leaves no
// entry in the ledger.
func (c *Client) Table(ctx context.Context) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.api+"table", nil)
	if err != nil {
		return "", unsent(err)
	}
	reply, err := c.call(req, true)
	if err != nil {
		return "", err
	}
	out, err := decode[struct {
		Table string `json:"table"`
	}](reply, true)
	return out.Table, err
}

// OpenAPI returns the office's OpenAPI document, which has an embedder's tools too.
func (c *Client) OpenAPI(ctx context.Context) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.api+"openapi.json", nil)
	if err != nil {
		return nil, unsent(err)
	}
	resp, err := c.send(req, true)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	document, err := readReply(resp)
	if err != nil {
		return nil, lost(err, true).from(resp)
	}
	return document, nil
}

func (c *Client) request(ctx context.Context, r Request) (*http.Request, error) {
	if r.Args == nil {
		r.Args = struct{}{}
	}
	args, err := json.Marshal(r.Args)
	if err != nil {
		return nil, err
	}
	address := c.api + url.PathEscape(r.Table) + "/" + url.PathEscape(r.Tool)
	if r.Content != nil {
		return uploadRequest(ctx, address, args, r.Content)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(args))
	if err == nil {
		req.Header.Set("Content-Type", "application/json")
	}
	return req, err
}

func uploadRequest(ctx context.Context, address string, args []byte, content io.Reader) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, io.NopCloser(content))
	if err != nil {
		return nil, err
	}
	req.ContentLength = lengthOf(content)
	req.Header.Set("Content-Type", "application/octet-stream")
	req.Header.Set(headerArguments, text.HeaderJSON(string(args)))
	req.Header.Set("Expect", "100-continue") // so that a refusal comes before the content is spent
	return req, nil
}

// lengthOf returns what is left of a stream, or 0 if that is not known. With it
// the office refuses at once what would not fit.
func lengthOf(content io.Reader) int64 {
	switch c := content.(type) {
	case interface{ Len() int }:
		return int64(c.Len())
	case *os.File:
		info, statErr := c.Stat()
		at, seekErr := c.Seek(0, io.SeekCurrent)
		if cmp.Or(statErr, seekErr) == nil && info.Mode().IsRegular() {
			return max(info.Size()-at, 0)
		}
	}
	return 0
}

// send returns a response with status 200.
func (c *Client) send(req *http.Request, read bool) (*http.Response, error) {
	if err := req.Context().Err(); err != nil {
		return nil, lost(err, true)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, lost(err, read || neverConnected(err))
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		return nil, refusal(resp, read).from(resp)
	}
	return resp, nil
}

func (c *Client) call(req *http.Request, read bool) (*Reply, error) {
	req.Header.Set("Authorization", "Bearer "+c.token)
	resp, err := c.send(req, read)
	if err != nil {
		return nil, err
	}
	id := resp.Header.Get(headerRequestID)
	if result := jsontext.Value(resp.Header.Get(headerResult)); result.IsValid() {
		return &Reply{result, id, resp.Body}, nil
	}
	defer resp.Body.Close()
	var envelope struct {
		Result jsontext.Value `json:"result"`
	}
	body, err := readReply(resp)
	if err == nil && (json.Unmarshal(body, &envelope) != nil || envelope.Result == nil) {
		err = errors.New("the reply is not an office's")
	}
	if err != nil {
		return nil, lost(err, read).from(resp)
	}
	return &Reply{Result: envelope.Result, RequestID: id}, nil
}

func readReply(resp *http.Response) ([]byte, error) {
	return io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxReply))
}

func decode[Out any](reply *Reply, read bool) (out Out, _ error) {
	if err := json.Unmarshal(reply.Result, &out); err != nil {
		failure := lost(err, read)
		failure.RequestID = reply.RequestID
		return out, failure
	}
	return out, nil
}

// invoke is the body of a tool's method.
func invoke[Out any](ctx context.Context, c *Client, r Request) (out Out, _ error) {
	reply, err := c.Do(ctx, r)
	if err != nil {
		return out, err
	}
	return decode[Out](reply, r.Read)
}

// upload is invoke for a tool that takes a stream.
func upload[Out any](ctx context.Context, c *Client, r Request) (out Out, _ error) {
	if r.Content == nil {
		return out, unsent(errors.New("the content is nil"))
	}
	return invoke[Out](ctx, c, r)
}

// download is invoke for a tool that gives a stream.
func download[Out any](ctx context.Context, c *Client, r Request) (out Out, _ io.ReadCloser, _ error) {
	reply, err := c.Do(ctx, r)
	if err != nil {
		return out, nil, err
	}
	if reply.Content == nil {
		return out, nil, lost(errors.New("the reply has no stream"), r.Read)
	}
	if out, err = decode[Out](reply, r.Read); err != nil {
		_ = reply.Content.Close()
		return out, nil, err
	}
	return out, reply.Content, nil
}
