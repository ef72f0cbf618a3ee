package web

import (
	"cmp"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/signin"
)

func (s *Site) signInRoutes() {
	s.public("GET /login", func(w http.ResponseWriter, r *http.Request) {
		if _, err := s.identify(r); err == nil {
			s.redirect(w, r.URL.Query().Get("next"))
			return
		}
		s.showLogin(w, r, r.URL.Query().Get("next"), nil)
	})
	s.public("POST /login", s.signInByPassword)
	s.public("GET /login/{code}", s.offerLink)
	s.public("POST /login/{code}", func(w http.ResponseWriter, r *http.Request) {
		secret, err := s.office.SignIn.ByLink(r.Context(), r.PathValue("code"), browserLabel(r))
		if err != nil {
			s.refuseLink(w, r, err)
			return
		}
		s.welcome(w, r, secret, r.PostFormValue("next"))
	})
	s.public("POST /logout", func(w http.ResponseWriter, r *http.Request) {
		if err := s.office.SignIn.Leave(r.Context(), cookie(r, s.cookie)); err != nil {
			s.refuse(w, r, err)
			return
		}
		s.setCookie(w, r, s.cookie, "", 0)
		s.flash(w, r, "You are signed out.")
		s.redirect(w, "/login")
	})
}

// showLogin offers the ways to sign in, which lead on to next.
func (s *Site) showLogin(w http.ResponseWriter, r *http.Request, next string, failure error) {
	provider, err := s.office.SignIn.ProviderName(r.Context())
	s.plain(w, r, "Sign in", "login", struct{ Next, Provider string }{next, provider}, cmp.Or(failure, err))
}

func (s *Site) signInByPassword(w http.ResponseWriter, r *http.Request) {
	secret, err := s.office.SignIn.ByPassword(r.Context(), signin.Attempt{
		Email: r.PostFormValue("email"), Password: r.PostFormValue("password"), Address: network(r), Label: browserLabel(r),
		Mark: cookie(r, s.cookie+"_known"),
	})
	if err != nil {
		s.showLogin(w, r, r.PostFormValue("next"), err)
		return
	}
	s.welcome(w, r, secret, r.PostFormValue("next"))
}

// offerLink spends nothing, as chat programs open links to preview them.
func (s *Site) offerLink(w http.ResponseWriter, r *http.Request) {
	person, err := s.office.SignIn.PeekLink(r.Context(), r.PathValue("code"))
	if err != nil {
		s.refuseLink(w, r, err)
		return
	}
	s.plain(w, r, "Sign in", "login-link", struct {
		Person *people.Account
		Code   string
	}{person, r.PathValue("code")}, nil)
}

func (s *Site) refuseLink(w http.ResponseWriter, r *http.Request, err error) {
	if !fault.Is(err, fault.Unauthenticated) {
		s.refuse(w, r, err)
		return
	}
	_, signedOut := s.identify(r)
	s.plain(w, r, "This link no longer works", "login-spent", signedOut == nil, err)
}

// markLifetime is the longest that browsers keep a cookie.
const markLifetime = 400 * 24 * time.Hour

// remember marks a signed-in browser as its person's, for when it next sends a password.
func (s *Site) remember(w http.ResponseWriter, r *http.Request) {
	if mark, err := s.office.SignIn.Mark(r.Context(), cookie(r, s.cookie)); err == nil && mark != cookie(r, s.cookie+"_known") {
		s.setCookie(w, r, s.cookie+"_known", mark, markLifetime)
	}
}

func (s *Site) welcome(w http.ResponseWriter, r *http.Request, secret, to string) {
	s.setCookie(w, r, s.cookie, secret, signin.BrowserLifetime)
	s.redirect(w, to)
}

// network returns where a request comes from. One IPv6 customer has a whole /64.
func network(r *http.Request) string {
	from, _ := netip.ParseAddrPort(r.RemoteAddr) // all that have no address count as one
	addr := from.Addr().Unmap()
	// A proxy adds its own client last. What comes before that is anyone's word. So is all
	// of it where the daemon serves TLS itself, as its private network then holds clients.
	proxy := addr.IsLoopback() || r.TLS == nil && (!addr.IsGlobalUnicast() || addr.IsPrivate())
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	if client, err := netip.ParseAddr(strings.TrimSpace(hops[len(hops)-1])); err == nil && proxy {
		addr = client.Unmap()
	}
	prefix, _ := addr.Prefix(min(64, addr.BitLen()))
	return prefix.String()
}

// browserLabel names a browser in fixed words, never in the request's own.
func browserLabel(r *http.Request) string {
	first := func(fallback string, marks ...string) string {
		for i := 0; i < len(marks); i += 2 {
			if strings.Contains(r.UserAgent(), marks[i]) {
				return marks[i+1]
			}
		}
		return fallback
	}
	return first("A browser", "Edg", "Edge", "Firefox/", "Firefox", "FxiOS/", "Firefox", "Chrome/", "Chrome", "CriOS/", "Chrome", "Safari/", "Safari") +
		first("", "iPhone", " on iPhone", "iPad", " on iPad", "Android", " on Android", "Windows", " on Windows", "Mac OS", " on macOS", "Linux", " on Linux")
}
