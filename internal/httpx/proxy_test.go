package httpx_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/httpx"
)

// lateTransport makes its last read of a request's body in the middle of the reply.
type lateTransport struct{}

func (lateTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if _, err := io.CopyN(io.Discard, r.Body, r.ContentLength); err != nil {
		return nil, err
	}
	reply := io.MultiReader(strings.NewReader(strings.Repeat("a", 10_000)), r.Body, strings.NewReader("end"))
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(reply)}, nil
}

func TestAReplyThatOvertakesTheEndOfItsRequestArrivesWhole(t *testing.T) {
	proxy := httpx.Proxy(func(*httputil.ProxyRequest) {})
	proxy.Transport = lateTransport{}
	front := httptest.NewServer(proxy)
	defer front.Close()

	reply, err := front.Client().Post(front.URL, "application/json", strings.NewReader("{}"))
	require.NoError(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	assert.Len(t, body, 10_003)
}
