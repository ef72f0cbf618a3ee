package gateway

import (
	"net/netip"
	"slices"

	"github.com/officed/officed/internal/address"
)

var (
	// globalIPv6 is all that IPv6 assigns to the public network.
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// nat64 addresses end in the IPv4 address that they reach.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
	// special lists what no server is at, beside what [address.Public] refuses.
	special = []netip.Prefix{
		netip.MustParsePrefix("192.0.2.0/24"),    // documentation
		netip.MustParsePrefix("198.51.100.0/24"), // documentation
		netip.MustParsePrefix("203.0.113.0/24"),  // documentation
		netip.MustParsePrefix("2001::/23"),       // protocol assignments
		netip.MustParsePrefix("2001:db8::/32"),   // documentation
	}
)

// mayDial reports whether an address is public, or in one of the allowed networks.
func mayDial(ip netip.Addr, allowed []netip.Prefix) bool {
	if ip = ip.WithZone("").Unmap(); nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	in := func(network netip.Prefix) bool { return network.Contains(ip) }
	public := address.Public(ip) && (ip.Is4() || in(globalIPv6)) && !slices.ContainsFunc(special, in)
	return public || slices.ContainsFunc(allowed, in)
}
