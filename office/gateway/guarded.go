package gateway

import (
	"net/http"

	"github.com/officed/officed/internal/httpx"
	"github.com/officed/officed/office/policy"
)

// Guarded returns an HTTP client for addresses that strangers name. It dials
// only public addresses and those that the rules allow, follows no redirect, and
// gives up after the rules' timeout.
func Guarded(rules policy.Gateway) *http.Client {
	client := route{Gateway: rules}.client()
	client.Timeout = rules.Timeout
	client.CheckRedirect = httpx.NoRedirects
	return client
}
