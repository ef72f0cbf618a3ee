package policy

import (
	"crypto/x509"
	"net/netip"
	"time"

	"github.com/officed/officed/internal/yamlfile"
)

// Gateway is the key "mcp_servers" of office.yaml: how custom MCP servers are reached.
type Gateway struct {
	// AllowPrivate lists the addresses that may be dialled though they are not public.
	AllowPrivate []netip.Prefix
	// RootCAs holds, as PEM, the certificates that are trusted beside the system's.
	RootCAs string
	// Timeout bounds one call, or one listing of a server's tools.
	Timeout time.Duration
}

var defaultGateway = Gateway{Timeout: 45 * time.Second}

const maxGatewaySeconds = 600

var gatewayMapping = newMapping(keys[Gateway]{
	"allow_private": func(g *Gateway, v value) {
		for _, item := range v.List() {
			g.AllowPrivate = append(g.AllowPrivate, readNetwork(item))
		}
	},
	"root_cas": func(g *Gateway, v value) {
		if g.RootCAs = v.Text(); !x509.NewCertPool().AppendCertsFromPEM([]byte(g.RootCAs)) {
			v.Errorf("root_cas must hold certificates in PEM, each from its line -----BEGIN CERTIFICATE----- on")
		}
	},
	"timeout_seconds": func(g *Gateway, v value) {
		seconds := readCount(v)
		if g.Timeout = time.Duration(seconds) * time.Second; seconds > maxGatewaySeconds {
			v.Errorf("timeout_seconds can be at most %d", maxGatewaySeconds)
		}
	},
})

func readNetwork(v value) netip.Prefix {
	text := v.Word()
	if ip, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen())
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		v.Errorf("%s is not an address such as 10.0.0.5, or a network such as 10.0.0.0/24", yamlfile.Quote(text))
	}
	return network
}
