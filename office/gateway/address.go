package gateway

import (
	"net/netip"
	"slices"

	"github.com/officed/officed/internal/address"
)

// nat64 addresses end in the IPv4 address that they reach.
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// mayDial reports whether an address is public, or in one of the allowed networks.
func mayDial(ip netip.Addr, allowed []netip.Prefix) bool {
	if ip = ip.WithZone("").Unmap(); nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	return address.Public(ip) || slices.ContainsFunc(allowed, func(network netip.Prefix) bool { return network.Contains(ip) })
}
