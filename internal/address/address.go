// Package address holds the rules on email addresses and hosts that the
// office's policy and its senders share.
package address

import (
	"net/mail"
	"net/netip"
	"strings"
	"unicode"
)

// maxEmail is the longest address that SMTP carries, in bytes.
const maxEmail = 254

// Email returns the bare address in a text such as "Sam <sam@example.com>",
// with its domain in lower case. It refuses a list, and an address that would
// need quoting.
func Email(text string) (string, bool) {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return "", false
	}
	a, err := mail.ParseAddress(text)
	if err != nil || len(a.Address) > maxEmail || strings.ContainsFunc(a.Address, unseen) {
		return "", false
	}
	local, domain, _ := strings.Cut(a.Address, "@")
	bare := local + "@" + strings.ToLower(domain)
	return bare, (&mail.Address{Address: bare}).String() == "<"+bare+">" && !strings.ContainsAny(domain, "@[")
}

func unseen(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }

// Loopback reports whether a host's name or IP address means this machine.
func Loopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}
