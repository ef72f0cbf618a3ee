package web

import (
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/signin"
)

// The paths of OAuth's pages, below the server's URL.
const (
	OAuthPath     = "/oauth"
	AuthorizePath = OAuthPath + "/authorize"
	// resumePath, below an office's URL, leads through its sign-in to AuthorizePath.
	resumePath = "/consent"
)

// SignInCookie returns the name of the cookie that holds an office's sign-in.
func SignInCookie(o *office.Office) string { return "officed_" + digest(o.ID) }

// SignInURL returns where a browser signs in to an office, and then returns to
// the consent page with a query. linkCode is that of a sign-in link, or empty.
func SignInURL(o *office.Office, linkCode, query string) string {
	if linkCode == "" {
		return o.URL + resumePath + "?" + query
	}
	return o.URL + "/login/" + url.PathEscape(linkCode) + "?next=" + url.QueryEscape(resumePath+"?"+query)
}

// OfferOAuth joins the site to the consent page of its server. Call it before serving.
func (s *Site) OfferOAuth() {
	root := strings.TrimSuffix(s.base, office.PathPrefix+s.office.ID)
	if root != s.base {
		s.consentPath = root + OAuthPath
	}
	s.public("GET "+resumePath, func(w http.ResponseWriter, r *http.Request) {
		if _, err := s.identify(r); err != nil {
			s.refuse(w, r, err)
			return
		}
		if s.consentPath != "" { // the sign-in may be older than the server's use of OAuth
			s.setCookie(w, r, s.cookie, cookie(r, s.cookie), signin.BrowserLifetime)
		}
		w.Header().Set("Location", root+AuthorizePath+"?"+r.URL.RawQuery)
		w.WriteHeader(http.StatusSeeOther)
	})
}

// Consent is what the consent page shows. Without Workspaces it only offers to sign in.
type Consent struct {
	// Query is that of the authorization request.
	Query string
	// Client is the name that the app gives itself. Publisher is the host that
	// serves its metadata document, if it has one.
	Client, Publisher string
	// Redirect is where the browser goes next, and Destination that in a few words.
	Redirect, Destination string
	Scopes                []ConsentScope
	Workspaces            []ConsentWorkspace
	// Several means that the server has more than one office.
	Several bool
}

// ConsentScope is a scope on offer.
type ConsentScope struct {
	Name   string
	Chosen bool
}

// Meaning says what the scope allows.
func (c ConsentScope) Meaning() string {
	return map[string]string{
		credentials.ScopeWorkspaceRead:  "Read employees, tasks, memory and settings",
		credentials.ScopeWorkspaceWrite: "Create work, and configure employees",
		credentials.ScopeSecretsWrite:   "Store secrets and keys, and add MCP servers",
	}[c.Name]
}

// ConsentWorkspace is an office that the browser is signed in to.
type ConsentWorkspace struct {
	ID, Name, Email string
	// Member is false if the person's roles there allow no platform tool.
	Member, Chosen bool
}

// Action is the address of the page's forms, below [OAuthPath].
func (c Consent) Action() string { return strings.TrimPrefix(AuthorizePath, OAuthPath) + "?" + c.Query }

// Members returns the workspaces that can be allowed.
func (c Consent) Members() (members []ConsentWorkspace) {
	for _, w := range c.Workspaces {
		if w.Member {
			members = append(members, w)
		}
	}
	return members
}

// ConsentPages are OAuth's pages, which belong to no office.
type ConsentPages struct{ site *Site }

// NewConsentPages returns the pages of a server whose URL has a path.
func NewConsentPages(base string, log *slog.Logger) (ConsentPages, error) {
	templates, err := parsed()
	return ConsentPages{&Site{log: log, base: base + OAuthPath, templates: templates, renderers: newRenderers()}}, err
}

// Asset serves the stylesheet, script or image that the path's wildcard "name" names.
func (ConsentPages) Asset(w http.ResponseWriter, r *http.Request) { serveAsset(w, r) }

// Ask shows the consent page, with the failure of its form if there is one.
func (p ConsentPages) Ask(w http.ResponseWriter, r *http.Request, c Consent, failure error) {
	p.show(w, r, "Connect an app", "consent", c, failure)
}

// Refuse says why a request cannot be put to the person. back, if not empty,
// leads to the app.
func (p ConsentPages) Refuse(w http.ResponseWriter, r *http.Request, failure error, back string) {
	p.show(w, r, "The app cannot connect", "consent-refused", back, failure)
}

func (p ConsentPages) show(w http.ResponseWriter, r *http.Request, title, name string, data any, failure error) {
	harden(w.Header())
	// Browsers hold each redirect that follows a form to form-action, and an app
	// that opened the page in a popup needs it to keep its opener.
	w.Header().Set("Content-Security-Policy", strings.Replace(contentPolicy, "form-action 'self'; ", "", 1))
	w.Header().Del("Cross-Origin-Opener-Policy")
	page := struct {
		Data    any
		Problem string
	}{Data: data}
	if failure != nil {
		shown := p.site.explain(failure)
		if page.Problem = shown.Text(); shown.Status == http.StatusUnprocessableEntity {
			shown.Status = http.StatusBadRequest
		}
		w = withStatus{w, shown.Status}
	}
	r = r.Clone(r.Context())
	r.Header.Del("Cookie") // a flash is an office's
	p.site.plain(w, r, title, name, page, nil)
}

// withStatus answers with its own status in place of 200.
type withStatus struct {
	http.ResponseWriter
	status int
}

func (w withStatus) WriteHeader(status int) { w.ResponseWriter.WriteHeader(max(status, w.status)) }
