// Package egress makes the connections whose address an office's people name.
// An office that is alone in its process may reach any. One that shares it may
// reach the internet, and the private hosts that whoever runs the process offers.
package egress

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/officed/officed/internal/address"
	"github.com/officed/officed/internal/httpx"
	"github.com/officed/officed/office/policy"
)

const connectTimeout = 30 * time.Second

// Refusal says why a connection is not allowed, and does not name its host.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// ErrNotOffered refuses a private address to an office that shares its process.
const ErrNotOffered Refusal = "the host has a private address, which a daemon of several offices offers only with --allow-host"

// Network is what an office may reach. Nil is that of an office that is alone.
type Network struct {
	offered   []policy.Host
	transport *http.Transport
}

// Shared returns the network of an office that shares its process.
func Shared(offered []policy.Host) *Network {
	n := &Network{offered: offered}
	n.transport = n.NewTransport()
	return n
}

// Dial connects to a host and port, if the network and each check let it. They
// see the address that is connected to, so a name cannot be pointed elsewhere afterwards.
func (n *Network) Dial(ctx context.Context, hostPort string, checks ...func(netip.Addr) error) (net.Conn, error) {
	if !n.offers(hostPort) {
		checks = append(slices.Clip(checks), PublicOr(ErrNotOffered))
	}
	dialer := net.Dialer{Timeout: connectTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		to, _ := netip.ParseAddrPort(resolved) // the zero address passes no check
		for _, check := range checks {
			if err := check(to.Addr()); err != nil {
				return err
			}
		}
		return nil
	}}
	return dialer.DialContext(ctx, "tcp", hostPort)
}

func (n *Network) offers(hostPort string) bool {
	if n == nil {
		return true
	}
	to, ok := policy.ParseHost(hostPort)
	return ok && slices.ContainsFunc(n.offered, func(h policy.Host) bool { return h.Allows(to.Name, to.Port) })
}

// PublicOr returns a check that refuses what is not on the internet, or is this machine's.
func PublicOr(refusal error) func(netip.Addr) error {
	return func(a netip.Addr) error {
		a = a.Unmap()
		own, err := net.InterfaceAddrs()
		if err != nil || !address.Public(a) || slices.ContainsFunc(own, func(o net.Addr) bool { return strings.HasPrefix(o.String(), a.String()+"/") }) {
			return refusal
		}
		return nil
	}
}

// NewTransport returns a transport with connections of its own. It uses the environment's proxy.
func (n *Network) NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:             http.ProxyFromEnvironment,
		DialContext:       func(ctx context.Context, _, hostPort string) (net.Conn, error) { return n.Dial(ctx, hostPort) },
		ForceAttemptHTTP2: true, TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: 90 * time.Second,
	}
}

// RoundTrip sends a request over the connections that the office's features share.
func (n *Network) RoundTrip(r *http.Request) (*http.Response, error) {
	if n == nil {
		return http.DefaultTransport.RoundTrip(r)
	}
	return n.transport.RoundTrip(r)
}

// Client follows no redirect, so that a credential goes only where it was sent.
func (n *Network) Client() *http.Client {
	return &http.Client{Transport: n, CheckRedirect: httpx.NoRedirects}
}
