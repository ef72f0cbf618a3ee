package policy

import (
	"net/url"

	"github.com/officed/officed/internal/address"
)

// Vercel is the key "vercel" of office.yaml: where that service is reached.
type Vercel struct {
	// BaseURL is its API, and AuthorizeURL the page on which people sign in.
	BaseURL, AuthorizeURL string
}

var defaultVercel = Vercel{BaseURL: "https://api.vercel.com", AuthorizeURL: "https://vercel.com/oauth/authorize"}

var vercelMapping = newMapping(keys[Vercel]{
	"base_url":      func(s *Vercel, v value) { s.BaseURL = readSecureURL(v) },
	"authorize_url": func(s *Vercel, v value) { s.AuthorizeURL = readSecureURL(v) },
})

// readSecureURL reads an address that credentials can be sent to.
func readSecureURL(v value) string {
	text := readBaseURL(v)
	if u, err := url.Parse(text); err == nil && u.Scheme == "http" && !address.ExactLoopback(u.Hostname()) {
		v.Errorf("this address must start with https://, unless it is on this machine")
	}
	return text
}
