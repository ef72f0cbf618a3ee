package forge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/httpx"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/egress"
)

const (
	// Timeout bounds one request to a forge's API.
	Timeout  = 20 * time.Second
	maxReply = 16 << 20
	// maxPages bounds a list, at 5,000 items or more.
	maxPages   = 100
	maxMessage = 300
	mendKey    = "An admin stores a credential with `officed forge key`, or on the Forge page."
)

// api is the part of HTTP that the forges share.
type api struct {
	base    string
	header  http.Header
	network *egress.Network
}

// request is one call. in and out are JSON, and may be nil.
type request struct {
	method, path, token string
	in, out             any
}

// refusal is a reply that says no. It wraps the fault that callers see.
type refusal struct {
	status int
	said   string
	fault  *fault.Error
}

func (r *refusal) Error() string { return r.fault.Error() }
func (r *refusal) Unwrap() error { return r.fault }

// refused returns the status and the words with which a forge refused, if it did.
func refused(err error) (status int, said string) {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status, strings.ToLower(r.said)
	}
	return 0, ""
}

func (a api) do(ctx context.Context, r request) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	req, err := a.build(ctx, r)
	if err != nil {
		return err
	}
	resp, err := a.network.Client().Do(req)
	var body []byte
	if err == nil {
		defer resp.Body.Close()
		body, err = io.ReadAll(io.LimitReader(resp.Body, maxReply))
	}
	switch {
	case err != nil:
		return r.unanswered("the forge cannot be reached: %v", httpx.WithoutURL(err))
	case resp.StatusCode >= 500:
		return r.unanswered("the forge is failing: it answers %d", resp.StatusCode)
	case resp.StatusCode >= 300:
		return r.refusal(resp, body)
	case r.out != nil && json.Unmarshal(body, r.out) != nil:
		return r.unanswered("the forge's answer is not that of its kind of API")
	}
	return nil
}

func (a api) build(ctx context.Context, r request) (*http.Request, error) {
	var body []byte
	if r.in != nil {
		var err error
		if body, err = json.Marshal(r.in); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.method, a.base+r.path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = a.header.Clone()
	req.Header.Set("User-Agent", "officed")
	if r.in != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if r.token != "" {
		req.Header.Set("Authorization", "Bearer "+r.token)
	}
	return req, nil
}

func (r request) unanswered(format string, args ...any) error {
	f := fault.New(fault.Unavailable, format, args...).Advise("Check that the forge is up, and its kind and url in office.yaml.")
	if r.method != http.MethodGet {
		return f.MaybeApplied()
	}
	return f
}

func (r request) refusal(resp *http.Response, body []byte) error {
	said := strings.TrimSpace(gjson.GetBytes(body, "message").Str + " " + gjson.GetBytes(body, "errors.0.message").Str)
	if r.token != "" {
		said = strings.ReplaceAll(said, r.token, "[redacted]")
	}
	said = text.ForTerminal(text.Cut(cmp.Or(text.OneLine(said), http.StatusText(resp.StatusCode)), maxMessage))
	var f *fault.Error
	switch status := resp.StatusCode; {
	case status < 400:
		f = fault.New(fault.Unavailable, "the forge redirects the request, which the office does not follow").
			Advise("Use the forge's and the repository's present names in the policy.")
	case status == http.StatusNotFound:
		f = fault.New(fault.NotFound, "the forge has no such repository or pull request, or the office's credential does not see it")
	case status == http.StatusTooManyRequests, status == http.StatusForbidden && strings.Contains(strings.ToLower(said), "rate limit"):
		f = fault.New(fault.Unavailable, "the forge limits the office's requests: %s", said).Advise("Try again later.")
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		f = fault.New(fault.Unavailable, "the forge refuses the office's credential: %s", said).Advise(mendKey)
	default:
		f = fault.New(fault.Conflict, "the forge refuses: %s", said)
	}
	return &refusal{resp.StatusCode, said, f}
}

// pages reads a list to its end. page returns one page, counted from 1.
func pages[T any](size int, page func(n int) ([]T, error)) (all []T, err error) {
	for n := 1; n <= maxPages; n++ {
		items, err := page(n)
		if all = append(all, items...); err != nil || len(items) < size {
			return all, err
		}
	}
	return nil, fault.New(fault.Limit, "the forge lists more than %d items", len(all))
}
