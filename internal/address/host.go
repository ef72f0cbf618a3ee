package address

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Web parses an http or https URL that has a host, and no user or password.
func Web(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	return u, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil
}

// Base is [Web] for a URL to which paths are added: it has no query or fragment.
func Base(text string) (*url.URL, bool) {
	u, ok := Web(text)
	return u, ok && !strings.ContainsAny(text, "?#")
}

// Loopback reports whether a host's name or IP address means this machine.
func Loopback(host string) bool { return strings.EqualFold(host, "localhost") || ExactLoopback(host) }

// ExactLoopback is [Loopback] that takes the name in lower case only.
func ExactLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// reserved lists what is not the internet, though package netip takes it for
// that, and the ranges that carry an IPv4 address within an IPv6 one.
var reserved = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),    // shared by a carrier or a VPN
	netip.MustParsePrefix("168.63.129.16/32"), // a cloud's agent for its machines
	netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
	netip.MustParsePrefix("192.0.2.0/24"),     // documentation, as are the next two
	netip.MustParsePrefix("198.51.100.0/24"),
	netip.MustParsePrefix("203.0.113.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"), // benchmarks
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("2001::/23"),     // protocol assignments, such as Teredo
	netip.MustParsePrefix("2001:db8::/32"), // documentation
	netip.MustParsePrefix("2002::/16"),     // 6to4
}

// globalIPv6 is all that IPv6 assigns to the internet.
var globalIPv6 = netip.MustParsePrefix("2000::/3")

// Public reports whether an address is outside the private, local and reserved networks.
func Public(ip netip.Addr) bool {
	ip = ip.Unmap()
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && (ip.Is4() || globalIPv6.Contains(ip)) &&
		!slices.ContainsFunc(reserved, func(network netip.Prefix) bool { return network.Contains(ip) })
}
