// Package httpx holds the small pieces of HTTP that several clients and servers share.
package httpx

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// NoRedirects is an [http.Client.CheckRedirect] that follows none, so that a
// credential goes only where it was sent.
func NoRedirects(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// WithoutURL returns why a request failed, without the URL that a client puts before it.
func WithoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}

// Bearer returns the token in an Authorization header, or "".
func Bearer(h http.Header) string {
	scheme, secret, _ := strings.Cut(h.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}

// Flushing returns a writer to w, which flushes the reply after each write.
func Flushing(w io.Writer, reply http.ResponseWriter) io.Writer {
	return flushing{w, http.NewResponseController(reply)}
}

type flushing struct {
	w       io.Writer
	control *http.ResponseController
}

func (f flushing) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	_ = f.control.Flush() // A writer that cannot flush still delivers, and a broken one fails the next write.
	return n, err
}
