package gateway

import (
	"net/netip"
	"slices"
)

var (
	// globalIPv6 is all that IPv6 assigns to the public network.
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// nat64 addresses end in the IPv4 address that they reach.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
	// special lists what is not public, though package netip takes it for that.
	special = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),    // shared by a carrier or a VPN
		netip.MustParsePrefix("168.63.129.16/32"), // a cloud's agent for its machines
		netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
		netip.MustParsePrefix("192.0.2.0/24"),     // documentation
		netip.MustParsePrefix("198.18.0.0/15"),    // benchmarks
		netip.MustParsePrefix("198.51.100.0/24"),  // documentation
		netip.MustParsePrefix("203.0.113.0/24"),   // documentation
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("2001::/23"),     // protocol assignments, Teredo among them
		netip.MustParsePrefix("2001:db8::/32"), // documentation
		netip.MustParsePrefix("2002::/16"),     // 6to4, which can wrap any IPv4 address
	}
)

// mayDial reports whether an address is public, or in one of the allowed networks.
func mayDial(ip netip.Addr, allowed []netip.Prefix) bool {
	if ip = ip.WithZone("").Unmap(); nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	in := func(network netip.Prefix) bool { return network.Contains(ip) }
	public := ip.IsGlobalUnicast() && !ip.IsPrivate() && (ip.Is4() || in(globalIPv6)) && !slices.ContainsFunc(special, in)
	return public || slices.ContainsFunc(allowed, in)
}
