package oauth

import (
	"errors"
	"maps"
	"net/http"
	"strings"
	"time"

	httphelper "github.com/zitadel/oidc/v3/pkg/http"
	"github.com/zitadel/oidc/v3/pkg/oidc"
)

// bodyTimeout is how long a request's body may take to arrive.
const bodyTimeout = 30 * time.Second

// The errors that package oidc has no constructor for.
const (
	errorRedirectURI = "invalid_redirect_uri"
	errorMetadata    = "invalid_client_metadata"
	errorUnavailable = "temporarily_unavailable"
)

// anyOrigin opens an endpoint that reads no cookie to clients that are web pages.
func anyOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		if r.Method == http.MethodOptions {
			w.Header().Set("Access-Control-Allow-Headers", "Authorization, *")
			w.WriteHeader(http.StatusNoContent)
			return
		}
		r = r.Clone(r.Context())
		r.Header.Del("Origin")
		next.ServeHTTP(w, r)
	})
}

func only(method string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == method {
			next(w, r)
			return
		}
		w.Header().Set("Allow", method)
		httphelper.MarshalJSONWithStatus(w, oidc.ErrInvalidRequest().WithDescription("this endpoint takes only %s", method), http.StatusMethodNotAllowed)
	}
}

// bound limits the size of a request's body, and the time that it takes.
func bound(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
	if r.Method == http.MethodPost {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout)) // or the server's own timeouts hold
	}
}

// replying serves an endpoint that answers in JSON. Any error but an [*oidc.Error]
// is the server's own, and is logged and not shown.
func (s *server) replying(status int, answer func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		bound(w, r)
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		reply, err := answer(r)
		if err == nil {
			httphelper.MarshalJSONWithStatus(w, reply, status)
			return
		}
		refusal, meant := errors.AsType[*oidc.Error](err)
		refused := http.StatusBadRequest
		switch {
		case !meant:
			s.log.Error("an OAuth request failed", "error", err)
			refusal, refused = &oidc.Error{ErrorType: errorUnavailable, Description: "the server failed, and its log says why"}, http.StatusServiceUnavailable
		case refusal.ErrorType == errorUnavailable:
			refused = http.StatusTooManyRequests
		}
		if refused != http.StatusBadRequest {
			w.Header().Set("Retry-After", "1")
		}
		httphelper.MarshalJSONWithStatus(w, refusal, refused)
	}
}

// decode reads a query or a form, in which only resource may repeat. Names that
// are not in lower case are unknown. The decoder would take them for those that
// are, and so could read one request in two ways: when it is shown, and when it is allowed.
func (s *server) decode(into any, values map[string][]string) error {
	values = maps.Clone(values)
	maps.DeleteFunc(values, func(name string, _ []string) bool { return strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_") != "" })
	for name, given := range values {
		if len(given) > 1 && name != "resource" {
			return oidc.ErrInvalidRequest().WithDescription("a parameter is given more than once")
		}
	}
	if s.forms.Decode(into, values) != nil {
		return oidc.ErrInvalidRequest().WithDescription("a parameter has a value of the wrong type")
	}
	return nil
}
