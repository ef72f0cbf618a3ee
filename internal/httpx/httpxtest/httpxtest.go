// Package httpxtest holds the HTTP that the tests of several packages share.
package httpxtest

import "net/http"

// Bearer is a transport that adds itself to each request, as its token.
type Bearer string

// RoundTrip implements [http.RoundTripper].
func (token Bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}
