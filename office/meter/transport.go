package meter

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/http/httptrace"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/officed/officed/internal/clock"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

const (
	maxRequestBytes = 32 << 20
	// attempts is how often a request is sent to a provider that is failing, and
	// paidAttempts where each is charged.
	attempts     = 4
	paidAttempts = 2
	firstBackoff = 500 * time.Millisecond
	// maxWait is the longest pause that a run waits out.
	maxWait = time.Minute
	// maxSilence is how long a provider may send nothing.
	maxSilence = 10 * time.Minute
)

// Only these headers pass the meter. The rest could carry a credential, or
// name another account to bill.
var (
	requestHeaders = []string{"Accept", "User-Agent", "Anthropic-Version", "Anthropic-Beta", "X-Openai-Internal-Codex-Responses-Lite"}
	replyHeaders   = []string{"Content-Type", "Request-Id", "X-Request-Id"}
)

// transport carries the requests of one run.
type transport struct {
	meter *Meter
	run   runs.ID
}

// Transport implements [runs.Meter]. A request's path is the provider's name
// and then its API's own, as in /anthropic/v1/messages. Any answer but a reply
// comes back as an error that wraps a [*runs.Stop], and may be a [*Failure].
func (m *Meter) Transport(run runs.ID) http.RoundTripper { return transport{m, run} }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	c, err := t.read(req)
	if err != nil {
		return nil, err
	}
	return c.carry(req)
}

// carry sends a request until it is served or there is no more to try.
func (c *call) carry(req *http.Request) (*http.Response, error) {
	for attempt := 1; ; attempt++ {
		resp, err := c.attempt(req, attempt)
		if !errors.Is(err, errAgain) {
			return resp, err
		}
	}
}

// read turns a request into a call whose cost has a ceiling, or says why not.
func (t transport) read(req *http.Request) (*call, error) {
	body, err := bodyOf(req)
	if err != nil {
		return nil, err
	}
	provider, path, _ := strings.Cut(strings.TrimPrefix(req.URL.Path, "/"), "/")
	d := dialectAt("/" + path)
	if d == nil || req.Method != http.MethodPost {
		return nil, errNotCarried
	}
	return t.meter.newCall(req, t.run, provider, d, body)
}

var errNotCarried = runs.Stopped(runs.Failed, "The meter carries only POST requests for Anthropic Messages, OpenAI Chat Completions and OpenAI Responses.")

// dialectAt returns the dialect of a path below a provider, or nil.
func dialectAt(path string) *dialect {
	for _, d := range dialects {
		if strings.TrimPrefix(d.path, version) == strings.TrimPrefix(path, version) {
			return d
		}
	}
	return nil
}

func bodyOf(req *http.Request) ([]byte, error) {
	var body bytes.Buffer
	if req.Body != nil {
		body.Grow(int(min(max(req.ContentLength, 0), maxRequestBytes)) + bytes.MinRead)
		if _, err := body.ReadFrom(http.MaxBytesReader(nil, req.Body, maxRequestBytes)); errors.Join(err, req.Body.Close()) != nil {
			return nil, runs.Stopped(runs.Failed, "A model request could not be read, or was larger than %d MiB.", maxRequestBytes>>20)
		}
	}
	return body.Bytes(), nil
}

func (m *Meter) newCall(req *http.Request, run runs.ID, provider string, d *dialect, body []byte) (_ *call, err error) {
	c := &call{Meter: m, run: run, provider: provider, dialect: d, path: d.path, allowance: allowanceOf(req.Context()), left: req.Context().Done()}
	if d.api == policy.APIAnthropic && req.URL.Query().Get("beta") == "true" {
		c.query = "?beta=true"
	}
	toOpenAI, err := m.isOpenAI(req.Context(), provider, d)
	if err != nil {
		return nil, err
	}
	if c.request, err = d.parse(toOpenAI, body); err != nil {
		f := failure(Rejected, "A model request was not sent, since the most that it could cost is not known. The transcript says why.")
		f.Detail = err.Error()
		return nil, f
	}
	c.least = max(c.least, min(c.allowance.Least, c.most))
	return c, nil
}

// openAIHosts serve OpenAI's own API, whatever the policy calls the provider.
var openAIHosts = regexp.MustCompile(`(?i)^https://([\w-]+\.)?(api\.openai|openai\.azure)\.com([:/]|$)`)

func (m *Meter) isOpenAI(ctx context.Context, provider string, d *dialect) (is bool, err error) {
	if provider == openAI || d.api == policy.APIAnthropic {
		return provider == openAI, nil
	}
	err = m.store.View(ctx, func(v *session.View) error {
		is = openAIHosts.MatchString(v.Policy.Office.Providers[provider].BaseURL)
		return nil
	})
	return is, err
}

var errAgain = errors.New("the request is to be sent again")

// attempt reserves and sends a request once.
func (c *call) attempt(req *http.Request, attempt int) (*http.Response, error) {
	ctx := req.Context()
	t, err := c.reserve(ctx)
	if err != nil {
		return nil, err
	}
	c.allowance.Granted = t.output
	resp, f, how := c.send(req, t)
	if f == nil {
		return resp, nil
	}
	wait := f.after
	if f.retry || wait > 0 {
		backoff := firstBackoff << min(attempt-1, 16)
		wait = max(wait, backoff+rand.N(backoff/4)) //nolint:gosec // Jitter.
	}
	held := f.limited || f.retry && wait > maxWait
	err = c.close(t, how, tokens{}, func(tx *session.Tx) {
		if run, ok := runs.Get(tx, c.run); ok && held {
			impose(tx, c.provider, run, wait)
		}
	})
	switch {
	case err != nil:
		return nil, err
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case held:
		return nil, errAgain // The next reservation meets the hold.
	case !f.retry || attempt >= attempts || how == interrupted && attempt >= paidAttempts:
		return nil, f
	}
	if !clock.Sleep(ctx, wait) {
		return nil, context.Cause(ctx)
	}
	return nil, errAgain
}

// send returns a reply that settles the ticket, or else a failure and how the
// caller is to settle it.
func (c *call) send(req *http.Request, t *ticket) (*http.Response, *Failure, ending) {
	ctx, cancel := context.WithCancel(req.Context())
	stall := time.AfterFunc(maxSilence, cancel)
	release := func() { stall.Stop(); cancel() }
	// Only a request that is known to have had no connection cannot have been billed.
	var dialling atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { dialling.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { dialling.Store(false) },
	})
	resp, err := c.post(ctx, req.Header, t)
	if err != nil {
		release()
		if !dialling.Load() {
			return nil, c.unreachable(err), interrupted
		}
		return nil, c.unreachable(err), declined
	}
	if unmask(resp); resp.StatusCode/100 != 2 {
		defer release()
		defer resp.Body.Close()
		if mayBeBilled(resp.StatusCode) {
			return nil, c.turnedDown(t, resp), interrupted
		}
		return nil, c.turnedDown(t, resp), declined
	}
	if t.probe {
		c.served(ctx)
	}
	resp.Header, resp.Request = only(resp.Header, replyHeaders), req
	resp.Body = &reply{call: c, ticket: t, body: resp.Body, stall: stall, release: release}
	return resp, nil, ""
}

// version is the part of a path that Anthropic's SDKs add to a base_url, and
// that OpenAI's expect to find in it. People write both kinds in both ways.
const version = "/v1"

func (c *call) post(ctx context.Context, header http.Header, t *ticket) (*http.Response, error) {
	if strings.HasPrefix(c.dialect.path, version) {
		return c.postTo(ctx, strings.TrimSuffix(t.base, version), header, t)
	}
	resp, err := c.postTo(ctx, t.base, header, t)
	if err != nil || resp.StatusCode != http.StatusNotFound || strings.HasSuffix(t.base, version) {
		return resp, err
	}
	_ = resp.Body.Close() // Nothing is wanted of it.
	return c.postTo(ctx, t.base+version, header, t)
}

func (c *call) postTo(ctx context.Context, base string, header http.Header, t *ticket) (*http.Response, error) {
	body := c.rest
	if c.path != countPath {
		body = c.body(t.output)
	}
	out, err := http.NewRequestWithContext(ctx, http.MethodPost, base+c.path+c.query, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	out.Header = only(header, requestHeaders)
	out.Header.Set("Content-Type", "application/json")
	switch {
	case t.key == "":
	case c.dialect.api == policy.APIAnthropic:
		out.Header.Set("X-Api-Key", t.key)
	default:
		out.Header.Set("Authorization", "Bearer "+t.key)
	}
	return c.upstream.RoundTrip(out)
}

// served lets a provider's queued runs start, now that it works again.
func (c *call) served(ctx context.Context) {
	// Should this fail, the next request that is served does it.
	_ = c.store.Update(ctx, part, func(tx *session.Tx) error {
		if HeldUntil(tx, c.provider).IsZero() {
			lift(tx, c.provider)
		}
		return nil
	})
}

func only(h http.Header, names []string) http.Header {
	kept := make(http.Header, len(names))
	for _, name := range names {
		if values, ok := h[name]; ok {
			kept[name] = values
		}
	}
	return kept
}
