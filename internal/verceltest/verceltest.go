// Package verceltest is a stand-in for Vercel on a loopback port. It has one
// user in the team acme, which owns the projects site and shop.
//
//	v := verceltest.New(t)
//	o := officetest.New(t, officetest.Options{Files: map[string]string{"office.yaml": "name: Acme\n" + v.Settings()}})
//	o.As(officetest.Owner).Must("vercel_link", officetest.Args{"token": verceltest.Token})
package verceltest

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/oauth2"
)

// What the server accepts, and what it holds that must reach nobody.
const (
	Token        = "vcp-test-7c1e55a90b"
	ClientID     = "cl_test"
	ClientSecret = "app-secret-31f0c2d8"
	Private      = "private-9d41"
)

// Server is the stand-in.
type Server struct {
	URL string

	mu       sync.Mutex
	requests []string
	answers  map[string]http.HandlerFunc
	// live holds the tokens that work, and challenges the unspent codes.
	live       map[string]bool
	challenges map[string]string
}

// New starts a server that lasts until the test ends.
func New(t testing.TB) *Server {
	s := &Server{answers: map[string]http.HandlerFunc{}, live: map[string]bool{Token: true}, challenges: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	server.Config.SetKeepAlivesEnabled(false) // an idle connection would keep a synctest bubble from settling
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Settings returns the lines of office.yaml that lead to the server.
func (s *Server) Settings() string {
	return fmt.Sprintf("vercel: {base_url: %q, authorize_url: %q}\n", s.URL, s.URL+"/oauth/authorize")
}

// Answer makes a path give a status and a body. Status 0 makes it normal again.
func (s *Server) Answer(path string, status int, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.answers, path); status != 0 {
		s.answers[path] = func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/v2/user")
			send(w, status, body)
		}
	}
}

// Requests returns the method, path and query of each request so far.
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func send(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func project(name string) string {
	return fmt.Sprintf(`{"id":"prj_%s","name":%q,"accountId":"team_acme","framework":null,"env":[{"value":%q}],
		"link":{"type":"github","org":"acme","repo":%[2]q,"productionBranch":"main"}}`, name, name, Private)
}

const (
	team        = `{"id":"team_acme","slug":"acme","name":null,"inviteCode":"` + Private + `"}`
	lastPage    = `"pagination":{"count":1,"next":null,"prev":null}`
	deployments = `{"deployments":[
		{"uid":"dpl_1","projectId":"prj_site","url":"site-1.example.com","readyState":"READY","target":null,"createdAt":1798848000000,"meta":{"githubCommitRef":"hero"}},
		{"uid":"dpl_2","projectId":"prj_site","url":"site.example.com","readyState":"READY","target":"production","createdAt":1798848000000},
		{"uid":"dpl_3","projectId":"prj_shop","url":null,"readyState":"BUILDING","createdAt":1798848000000}],` + lastPage + `}`
)

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r.Method+" "+r.URL.RequestURI())
	path, query := r.URL.Path, r.URL.Query()
	name := strings.TrimPrefix(strings.TrimPrefix(path, "/v9/projects/"), "prj_")
	switch {
	case s.answers[path] != nil:
		s.answers[path](w, r)
	case path == "/oauth/authorize":
		code := rand.Text()
		s.challenges[code] = query.Get("code_challenge")
		http.Redirect(w, r, query.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": {query.Get("state")}}.Encode(), http.StatusFound)
	case path == "/login/oauth/token":
		s.issue(w, r)
	case !s.live[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]:
		send(w, http.StatusForbidden, `{"error":{"code":"forbidden","message":"`+Private+`"}}`)
	case path == "/v2/user":
		send(w, http.StatusOK, `{"user":{"id":"u1","username":"sam","email":"`+Private+`@example.com"}}`)
	case path == "/v2/teams":
		send(w, http.StatusOK, `{"teams":[`+team+`],`+lastPage+`}`)
	case path == "/v2/teams/acme":
		send(w, http.StatusOK, team)
	case path == "/v10/projects":
		send(w, http.StatusOK, `{"projects":[`+project("site")+`,`+project("shop")+`],`+lastPage+`}`)
	case name == "site", name == "shop":
		send(w, http.StatusOK, project(name))
	case path == "/v7/deployments":
		send(w, http.StatusOK, deployments)
	default:
		send(w, http.StatusNotFound, `{"error":{"code":"not_found","message":"`+Private+`"}}`)
	}
}

// issue takes each code and each refresh token once. The access token of a code
// is about to expire, and that of a refresh lasts an hour.
func (s *Server) issue(w http.ResponseWriter, r *http.Request) {
	code, refresh := r.PostFormValue("code"), r.PostFormValue("refresh_token")
	seconds := 3600
	if code != "" {
		seconds = 30
	}
	valid := s.live[refresh] || s.challenges[code] == oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier"))
	delete(s.challenges, code)
	delete(s.live, refresh)
	if r.PostFormValue("client_id") != ClientID || r.PostFormValue("client_secret") != ClientSecret {
		send(w, http.StatusUnauthorized, `{"error":"invalid_client"}`)
	} else if !valid {
		send(w, http.StatusBadRequest, `{"error":"invalid_grant","error_description":"`+Private+`"}`)
	} else {
		access, next := "vca_"+rand.Text(), "vcr_"+rand.Text()
		s.live[access], s.live[next] = true, true
		send(w, http.StatusOK, fmt.Sprintf(`{"access_token":%q,"refresh_token":%q,"token_type":"Bearer","expires_in":%d}`, access, next, seconds))
	}
}
