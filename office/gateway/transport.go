package gateway

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"github.com/officed/officed/internal/fault"
)

const (
	// maxReplyBytes bounds one HTTP response, once it is decompressed.
	maxReplyBytes = 4 << 20
	maxRedirects  = 3
)

var (
	errAddress = fault.New(fault.Forbidden, "its address is private, loopback or link-local").
			Advise("An owner can allow it under mcp_servers.allow_private in office.yaml.").Because("upstream_address")
	errRedirect = fault.New(fault.Unavailable, "it redirects to another origin, to another method, or more than %d times", maxRedirects).
			Advise("An admin registers the address that it redirects to.").Because("upstream_redirect")
	errTooLarge = fault.New(fault.Limit, "it sent more than %d MiB", maxReplyBytes>>20).Advise("Ask for less at once.").Because("upstream_size")
)

// exchange is what HTTP saw of one call or listing. The SDK does not pass such
// causes on, so they travel in the context.
type exchange struct {
	abort context.CancelCauseFunc
	// status is that of the latest response to a POST.
	status atomic.Int32
	// sent is set once a call's own request may have left.
	sent atomic.Bool
}

// sending returns the context of a call's own request.
func (x *exchange) sending(ctx context.Context) context.Context {
	x.status.Store(0)
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { x.sent.Store(true) }})
}

type exchangeKey struct{}

func exchangeIn(ctx context.Context) *exchange {
	if x, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		return x
	}
	return &exchange{abort: func(error) {}}
}

// client returns an HTTP client that holds to the route's rules. It has no proxy,
// since one would dial in its place.
func (r route) client() *http.Client {
	allowed := func(to netip.Addr) error {
		if !mayDial(to, r.AllowPrivate) {
			return errAddress
		}
		return nil
	}
	dial := func(ctx context.Context, _, hostPort string) (net.Conn, error) {
		return r.network.Dial(ctx, hostPort, allowed)
	}
	base := &http.Transport{
		DialContext: dial, TLSClientConfig: &tls.Config{RootCAs: r.roots(), MinVersion: tls.VersionTLS12}, ForceAttemptHTTP2: true,
		TLSHandshakeTimeout: r.Timeout, IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: 8, MaxResponseHeaderBytes: 64 << 10,
	}
	return &http.Client{Transport: &transport{base, r.Headers}, CheckRedirect: checkRedirect}
}

// roots returns nil for the system's alone.
func (r route) roots() *x509.CertPool {
	if r.RootCAs == "" {
		return nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM([]byte(r.RootCAs))
	return pool
}

// checkRedirect keeps the headers, which every request carries, to one origin.
func checkRedirect(req *http.Request, via []*http.Request) error {
	if first := via[0]; len(via) > maxRedirects || req.Method != first.Method || req.URL.Scheme != first.URL.Scheme || !strings.EqualFold(req.URL.Host, first.URL.Host) {
		exchangeIn(req.Context()).abort(errRedirect)
		return errRedirect
	}
	return nil
}

// transport adds a server's headers, and bounds what comes back.
type transport struct {
	*http.Transport
	headers map[string]string
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for name, value := range t.headers {
		req.Header.Set(name, value)
	}
	x := exchangeIn(req.Context())
	resp, err := t.Transport.RoundTrip(req)
	if err != nil {
		if cause := unreached(err); cause != nil {
			x.abort(cause)
		}
		return nil, err
	}
	if req.Method == http.MethodPost {
		x.status.Store(int32(resp.StatusCode)) //nolint:gosec // it has three digits
	}
	resp.Body = &boundedBody{http.MaxBytesReader(nil, resp.Body, maxReplyBytes), x}
	return resp, nil
}

// unreached explains an error that came before any request was sent, or returns nil.
func unreached(err error) *fault.Error {
	if errors.Is(err, errAddress) {
		return errAddress
	} else if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.New(fault.Unavailable, "its certificate is not trusted, has expired or is for another name").
			Advise("For a private authority, an owner adds its certificate under mcp_servers.root_cas in office.yaml.").Because("upstream_certificate")
	} else if _, ok := errors.AsType[*net.DNSError](err); ok {
		return fault.New(fault.Unavailable, "its host name could not be resolved").Because("upstream_unreachable")
	} else if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return fault.New(fault.Unavailable, "it could not be reached: %v", failed.Err).Because("upstream_unreachable")
	}
	return nil
}

type boundedBody struct {
	io.ReadCloser
	x *exchange
}

func (b *boundedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		b.x.abort(errTooLarge)
	}
	return n, err
}
