package meter

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/officed/officed/office/egress"
	"github.com/officed/officed/office/runs"
)

const maxErrorBytes = 16 << 10

// FailureKind says what might still work after a [Failure].
type FailureKind int

// The kinds of failure.
const (
	// Rejected means that the provider will not take the request as it is.
	Rejected FailureKind = iota
	// TooLong means that it might take a shorter conversation.
	TooLong
	// Unavailable means that it serves no request now, though another provider might.
	Unavailable
)

// Failure is a request that a provider did not serve, after any retries.
type Failure struct {
	// Stop ends the run, if it has nothing else to try.
	*runs.Stop
	Kind FailureKind
	// HTTPStatus is the provider's, or zero if it gave none.
	HTTPStatus int
	// Detail is what the provider or the network said, without the key. It may
	// repeat the prompt.
	Detail string

	// retry says that the same request may work later, and limited that the
	// provider wants all requests to wait. after is how long, if it said.
	retry, limited bool
	after          time.Duration
}

// Unwrap returns the [runs.Stop].
func (f *Failure) Unwrap() error { return f.Stop }

var (
	spentQuota = regexp.MustCompile(`insufficient_quota|billing_error|spend_limit_reached|credit balance is too low|reached your specified (\w+ )?API usage limits`)
	tooLong    = regexp.MustCompile(`(?i)prompt is too long|context[_ ](length|window|size|limit)|maximum prompt length|maximum number of tokens allowed`)
	// aboveRate is said of one request that is larger than a minute's allowance, so that no wait helps.
	aboveRate = regexp.MustCompile(`Request too large for`)
)

func failure(kind FailureKind, format string, args ...any) *Failure {
	return &Failure{Stop: runs.Stopped(runs.Failed, format, args...), Kind: kind}
}

// unreachable is the failure of a request that got no answer.
func (c *call) unreachable(err error) *Failure {
	if errors.Is(err, egress.ErrNotOffered) {
		return failure(Unavailable, "The provider %s was not asked: %v.", c.provider, egress.ErrNotOffered)
	}
	f := failure(Unavailable, "The provider %s gave no answer. Check the network and its base_url, and ask again.", c.provider)
	f.Detail, f.retry = err.Error(), true
	return f
}

// turnedDown reads an answer that is not a reply.
func (c *call) turnedDown(t *ticket, resp *http.Response) (f *Failure) {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes)) // The status says enough.
	if t.key != "" {
		body = bytes.ReplaceAll(body, []byte(t.key), []byte("[key]"))
	}
	status := resp.StatusCode
	said := fmt.Sprintf("The provider %s answered with status %d", c.provider, status)
	switch {
	case status == http.StatusPaymentRequired || status/100 == 4 && spentQuota.Match(body):
		f = failure(Unavailable, "%s: the quota is used up.", said)
		f.limited = true
	case status == http.StatusTooManyRequests && aboveRate.Match(body):
		f = failure(TooLong, "%s: one request to %s is above the account's limit of tokens a minute. Send less, or have that limit raised.", said, t.Model)
	case status == http.StatusTooManyRequests:
		f = failure(Unavailable, "%s: too many requests. Ask again later.", said)
		f.limited, f.retry = true, true
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		f = failure(Unavailable, "%s: it does not accept the key. Store a valid one with `officed model key %s`, and ask again.", said, c.provider)
	case status == http.StatusNotFound || status/100 == 3:
		f = failure(Unavailable, "%s: it does not offer %s at its base_url. Check both.", said, t.Model)
	case status >= 500 || status == http.StatusRequestTimeout:
		f = failure(Unavailable, "%s: it is failing or overloaded. Ask again later, or give the agent a fallback_model.", said)
		f.retry = true
	case status == http.StatusRequestEntityTooLarge || tooLong.Match(body):
		f = failure(TooLong, "%s: the conversation is too long for %s. Send less, or choose a model with a larger window.", said, t.Model)
	default:
		f = failure(Rejected, "%s: it rejects the request. The transcript has its answer.", said)
	}
	f.HTTPStatus, f.Detail, f.after = status, string(body), retryAfter(resp.Header, time.Now())
	return f
}

// mayBeBilled reports whether a status is a gateway's timeout, behind which the
// model may have gone on.
func mayBeBilled(status int) bool { return status == http.StatusGatewayTimeout || status == 524 }

// retryAfter returns how long a provider asks to be left alone, or zero.
func retryAfter(h http.Header, now time.Time) time.Duration {
	seconds, err := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64)
	if seconds /= 1000; err != nil {
		seconds, err = strconv.ParseFloat(h.Get("Retry-After"), 64)
	}
	if err != nil {
		at, err := http.ParseTime(h.Get("Retry-After"))
		if err != nil {
			return 0
		}
		seconds = at.Sub(now).Seconds()
	}
	if math.IsNaN(seconds) {
		return 0
	}
	return max(time.Duration(min(max(seconds, 0), maxHold.Seconds())*float64(time.Second)), time.Millisecond)
}
