package egress_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/office/egress"
)

func TestOnlyTheInternetIsPublic(t *testing.T) {
	public := egress.PublicOr(egress.ErrNotOffered)
	for address := range strings.FieldsSeq(`127.0.0.2 0.0.0.0 0.1.2.3 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255
		:: ::1 fe80::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: fec0::1 ::a00:1 2001::1 203.0.113.77 2001:db8::77`) {
		assert.Error(t, public(netip.MustParseAddr(address)), address)
	}
	for _, address := range []string{"203.0.114.77", "2001:db9::77"} {
		assert.NoError(t, public(netip.MustParseAddr(address)), address)
	}
}
