package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/officed/officed/internal/httpx"
	"github.com/officed/officed/office/egress"
	"github.com/officed/officed/office/policy"
)

// maxConnections bounds those of one program; more wait.
const maxConnections = 256

// server answers on the port that leads out of a sandbox: as the office, and as
// an HTTP proxy.
type server struct {
	spec    Spec
	network *egress.Network
	address string
	http    *http.Server
	forward *httputil.ReverseProxy
	close   func()
}

func newServer(spec Spec, machine Machine, address string) *server {
	s := &server{spec: spec, network: machine.Network(), address: address}
	ctx, cancel := context.WithCancel(context.Background())
	quiet := log.New(io.Discard, "", 0)
	transport := &http.Transport{
		DialContext:        func(ctx context.Context, _, address string) (net.Conn, error) { return s.dial(ctx, address) },
		DisableCompression: true, MaxIdleConns: 16,
	}
	// The request already names its host, and its query is not the proxy's to tidy.
	s.forward = httpx.Proxy(func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery })
	s.forward.Transport, s.forward.FlushInterval, s.forward.ErrorLog = transport, -1, quiet
	s.forward.ErrorHandler = func(w http.ResponseWriter, r *http.Request, err error) { s.fail(w, r.URL.Host, err) }
	s.http = &http.Server{Handler: s, ReadHeaderTimeout: time.Minute, ErrorLog: quiet, BaseContext: func(net.Listener) context.Context { return ctx }}
	s.close = func() {
		cancel()
		_ = s.http.Close()
		transport.CloseIdleConnections()
	}
	return s
}

func (s *server) serve(l net.Listener) {
	go func() { _ = s.http.Serve(netutil.LimitListener(l, maxConnections)) }()
}

// proxyVariables send programs to the proxy. Loopback is the sandbox's own,
// unless the policy names the machine's.
func (s *server) proxyVariables() map[string]string {
	direct := slices.DeleteFunc([]string{"localhost", "127.0.0.1", "::1"}, func(name string) bool {
		return slices.ContainsFunc(s.spec.Policy.Hosts, func(h policy.Host) bool { return h.Name == name })
	})
	env := map[string]string{"NODE_USE_ENV_PROXY": "1"}
	for name, value := range map[string]string{
		"http_proxy": "http://" + s.address, "https_proxy": "http://" + s.address, "no_proxy": strings.Join(append(direct, s.address), ","),
	} {
		env[name], env[strings.ToUpper(name)] = value, value
	}
	return env
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method != http.MethodConnect && (r.URL.Host == "" || r.URL.Host == s.address):
		s.spec.Office.ServeHTTP(w, r)
	case s.spec.Policy.None:
		// Anyone on the machine can reach this port, and the program needs no proxy.
		http.Error(w, "this is not a proxy", http.StatusForbidden)
	case r.Method == http.MethodConnect:
		s.tunnel(w, r)
	default:
		s.forward.ServeHTTP(w, r)
	}
}

const (
	errNotAllowed egress.Refusal = "the host is not among the agent's allowed_hosts"
	errPrivate    egress.Refusal = "the host has a private address, and allowed_hosts does not name it in full"
)

// dial connects to a host that the policy allows.
func (s *server) dial(ctx context.Context, address string) (net.Conn, error) {
	to, ok := policy.ParseHost(address)
	allowing := slices.DeleteFunc(slices.Clone(s.spec.Policy.Hosts), func(h policy.Host) bool { return !h.Allows(to.Name, to.Port) })
	if !ok || len(allowing) == 0 || strings.Contains(to.Name, "*") {
		return nil, errNotAllowed
	}
	var checks []func(netip.Addr) error
	if !slices.ContainsFunc(allowing, func(h policy.Host) bool { return h.Name == to.Name }) {
		checks = append(checks, egress.PublicOr(errPrivate))
	}
	return s.network.Dial(ctx, net.JoinHostPort(to.Name, strconv.Itoa(int(to.Port))), checks...)
}

func (s *server) fail(w http.ResponseWriter, host string, err error) {
	if why, ok := errors.AsType[egress.Refusal](err); ok {
		s.spec.Refused(host, string(why))
		http.Error(w, fmt.Sprintf("The sandbox refused a connection to %s: %s.", host, why), http.StatusForbidden)
		return
	}
	http.Error(w, fmt.Sprintf("The sandbox could not reach %s.", host), http.StatusBadGateway)
}

func (s *server) tunnel(w http.ResponseWriter, r *http.Request) {
	// A client may close its side once it has sent all, so only the box's end ends a tunnel.
	ctx := s.http.BaseContext(nil)
	far, err := s.dial(ctx, r.URL.Host)
	if err != nil {
		s.fail(w, r.URL.Host, err)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	defer context.AfterFunc(ctx, func() { _, _ = far.Close(), near.Close() })()
	_, _ = io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n")
	var sending sync.WaitGroup
	sending.Go(func() {
		_, _ = io.Copy(far, buffered)
		_ = far.(*net.TCPConn).CloseWrite()
	})
	_, _ = io.Copy(near, far)
	_, _ = near.Close(), far.Close()
	sending.Wait()
}
