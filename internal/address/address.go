// Package address holds the rules on email addresses, URLs and hosts that
// several packages share.
package address

import (
	"net/mail"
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
