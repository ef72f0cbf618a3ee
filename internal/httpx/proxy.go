package httpx

import (
	"io"
	"net/http/httputil"
)

// Proxy returns a reverse proxy that does not cut a quick reply short.
//
// A transport reads a body once more after sending its last byte, and a server
// closes that body when the reply starts. If the server is first, the read fails
// and the transport drops the connection in the middle of the reply.
func Proxy(rewrite func(*httputil.ProxyRequest)) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if r.Out.Body != nil {
			r.Out.Body = io.NopCloser(io.MultiReader(r.Out.Body)) // which remembers the end
		}
		rewrite(r)
	}}
}
