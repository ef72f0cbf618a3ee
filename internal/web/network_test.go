package web

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAClientOnAPrivateNetworkCannotNameAnotherAddress(t *testing.T) {
	for url, want := range map[string]string{"http://office/": "192.0.2.7/32", "https://office/": "10.0.0.2/32"} {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, url, nil)
		r.RemoteAddr = "10.0.0.2:4000"
		r.Header.Set("X-Forwarded-For", "192.0.2.7")
		assert.Equal(t, want, network(r), url)
	}
}
