package web

import (
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/signin"
	"github.com/officed/officed/tools"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Site serves the pages of one office.
type Site struct {
	office *office.Office
	gate   *tools.Gate
	log    *slog.Logger
	// base is the path of the office's URL, with no slash at its end.
	base   string
	cookie string
	// consentPath, if set, is outside base and gets a copy of the sign-in's cookie.
	consentPath string

	// mux holds all but the pages of those who are signed in, which are in pages.
	mux, pages *http.ServeMux
	patterns   []string // of pages
	handler    http.Handler
	templates  *template.Template
	renderers  renderers
	requests   *signin.Throttle
	streams    streams
	// forms has room for the bytes of the large forms that are being handled.
	forms *semaphore.Weighted
	// faults are those of routes that name a tool or a template wrongly.
	faults []error
}

// New returns the pages of an office.
func New(o *office.Office, gate *tools.Gate, log *slog.Logger) (*Site, error) {
	public, err := url.Parse(o.URL)
	if err != nil {
		return nil, err
	}
	s := &Site{
		office: o, gate: gate, log: log, base: public.EscapedPath(),
		mux: http.NewServeMux(), pages: http.NewServeMux(), renderers: newRenderers(),
		forms:    semaphore.NewWeighted(formRoom),
		requests: signin.NewThrottle(time.Second/50, 500), streams: streams{open: map[string]int{}, draining: make(chan struct{})},
	}
	if s.templates, err = parsed(); err != nil {
		return nil, err
	}
	// Cookies ignore ports, so offices on one host need names of their own.
	s.cookie = SignInCookie(o)
	s.mux.HandleFunc("GET /static/{name}", serveAsset)
	s.mux.HandleFunc("GET /live", s.serveLive)
	s.mux.HandleFunc("/", s.servePage)
	s.routes()
	origins := http.NewCrossOriginProtection()
	s.faults = append(s.faults, origins.AddTrustedOrigin(public.Scheme+"://"+public.Host))
	s.handler = gate.Protect(origins.Handler(s.mux))
	return s, errors.Join(s.faults...)
}

// Serve answers a request whose path, below the office's URL, is inner.
func (s *Site) Serve(w http.ResponseWriter, r *http.Request, inner string) {
	harden(w.Header())
	r = r.WithContext(r.Context())
	r.URL = &url.URL{Path: path.Clean("/" + inner), RawQuery: r.URL.RawQuery} // or the mux would redirect
	s.handler.ServeHTTP(w, r)
}

// harden sets the headers of every page.
func harden(h http.Header) {
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
}

// asksForHTML reports whether a request names HTML, as a browser's does.
func asksForHTML(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "text/html") }

// acceptsHTML also holds for a client that takes anything, such as curl.
func acceptsHTML(r *http.Request) bool {
	accept := r.Header.Get("Accept")
	return asksForHTML(r) || accept == "" || strings.Contains(accept, "*/*")
}

// public registers a handler that needs no sign-in, under a method and a
// pattern. It answers with [Site.plain].
func (s *Site) public(pattern string, h http.HandlerFunc) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if !acceptsHTML(r) {
			tools.NotFoundHandler().ServeHTTP(w, r)
			return
		}
		r.Body = http.MaxBytesReader(w, r.Body, maxPublicFormBytes)
		if r.Method == http.MethodPost && r.ParseForm() != nil {
			s.refuse(w, r, errPublicForm)
			return
		}
		h(w, r)
	})
}

// redirect sends the browser to a path of the site.
func (s *Site) redirect(w http.ResponseWriter, to string) {
	w.Header().Set("Location", s.base+localPath(to))
	w.WriteHeader(http.StatusSeeOther)
}

// localPath returns a path and query that stay within the site, or else "/".
func localPath(to string) string {
	u, err := url.Parse(to)
	if err != nil || u.Scheme != "" || u.Host != "" || !strings.HasPrefix(u.Path, "/") {
		return "/"
	}
	return (&url.URL{Path: path.Clean(u.Path), RawQuery: u.RawQuery, Fragment: u.Fragment}).String()
}

// setCookie deletes the cookie if it has no lifetime.
func (s *Site) setCookie(w http.ResponseWriter, r *http.Request, name, value string, lifetime time.Duration) {
	c := &http.Cookie{
		Name: name, Value: url.QueryEscape(value), Path: s.base, MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.TLS != nil || strings.HasPrefix(s.office.URL, "https:"),
	}
	if c.Path == "" {
		c.Path = "/"
	}
	if lifetime == 0 {
		c.MaxAge = -1
	}
	http.SetCookie(w, c)
	if name == s.cookie && s.consentPath != "" {
		c.Path = s.consentPath
		http.SetCookie(w, c)
	}
}

func cookie(r *http.Request, name string) string {
	c, err := r.Cookie(name)
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(c.Value)
	return value
}

// flash leaves a message for the next page.
func (s *Site) flash(w http.ResponseWriter, r *http.Request, message string) {
	if message != "" {
		s.setCookie(w, r, s.cookie+"_flash", message, time.Minute)
	}
}

func (s *Site) takeFlash(w http.ResponseWriter, r *http.Request) string {
	message := cookie(r, s.cookie+"_flash")
	if message != "" {
		s.setCookie(w, r, s.cookie+"_flash", "", 0)
	}
	return message
}
