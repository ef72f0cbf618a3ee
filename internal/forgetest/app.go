package forgetest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"
)

// AppID is the id of the forge's one App, for app_id in office.yaml.
const AppID = 4242

var appKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
})

// AppKey returns the App's private key, as GitHub hands it out.
func AppKey() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(appKey())}))
}

type installation struct {
	id      int64
	account string
	repos   []string
	removed bool
}

// Grant is what an installation's token allows.
type Grant struct {
	// Repositories are "owner/name".
	Repositories []string          `json:"repositories"`
	Permissions  map[string]string `json:"permissions"`

	installation int64
}

func (g Grant) covers(repo string) bool {
	return slices.ContainsFunc(g.Repositories, func(name string) bool { return strings.EqualFold(name, repo) })
}

// Install installs the App on some repositories of one account, and returns the installation's id.
func (s *Server) Install(account string, repos ...string) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	in := &installation{id: int64(len(s.installations) + 101), account: account, repos: repos}
	s.installations = append(s.installations, in)
	return in.id
}

// Uninstall removes an installation, and revokes its tokens.
func (s *Server) Uninstall(id int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, in := range s.installations {
		in.removed = in.removed || in.id == id
	}
	maps.DeleteFunc(s.minted, func(_ string, g Grant) bool { return g.installation == id })
}

// Minted returns the installations' tokens, and what each allows.
func (s *Server) Minted() map[string]Grant {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.minted)
}

func (in *installation) show() object {
	return object{"id": in.id, "app_id": AppID, "account": object{"login": in.account}, "suspended_at": nil}
}

// page returns the part of a list that a request asks for.
func page(r *http.Request, list []object) []object {
	size, _ := strconv.Atoi(r.URL.Query().Get("per_page"))
	n, _ := strconv.Atoi(r.URL.Query().Get("page"))
	if size == 0 {
		size = 30
	}
	start := min(max(n-1, 0)*size, len(list))
	return list[start:min(start+size, len(list))]
}

// asApp serves a path to the App, with the installations that the path names.
func (s *Server) asApp(pattern string, handle func(*http.Request, []*installation) (int, any)) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		_, err := jwt.Parse(bearer(r), func(*jwt.Token) (any, error) { return &appKey().PublicKey, nil },
			jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(strconv.Itoa(AppID)), jwt.WithExpirationRequired(), jwt.WithIssuedAt(), jwt.WithTimeFunc(s.Now))
		if err != nil {
			reply(w, http.StatusUnauthorized, says("A JSON web token could not be decoded"))
			return
		}
		id, repo := r.PathValue("id"), r.PathValue("repo")
		named := slices.DeleteFunc(slices.Clone(s.installations), func(in *installation) bool {
			return in.removed || id != "" && id != strconv.FormatInt(in.id, 10) ||
				repo != "" && !Grant{Repositories: in.repos}.covers(r.PathValue("owner")+"/"+repo)
		})
		if len(named) == 0 && id+repo != "" {
			reply(w, http.StatusNotFound, says("Not Found"))
			return
		}
		status, body := handle(r, named)
		reply(w, status, body)
	})
}

func (s *Server) routeApp() {
	one := func(_ *http.Request, named []*installation) (int, any) { return http.StatusOK, named[0].show() }
	s.asApp("GET /api/v3/app", func(*http.Request, []*installation) (int, any) { return http.StatusOK, object{"id": AppID} })
	s.asApp("GET /api/v3/app/installations/{id}", one)
	s.asApp("GET /api/v3/repos/{owner}/{repo}/installation", one)
	s.asApp("POST /api/v3/app/installations/{id}/access_tokens", s.mint)
	s.asApp("GET /api/v3/app/installations", func(r *http.Request, all []*installation) (int, any) {
		var list []object
		for _, in := range all {
			list = append(list, in.show())
		}
		return http.StatusOK, page(r, list)
	})
	s.mux.HandleFunc("GET /api/v3/installation/repositories", func(w http.ResponseWriter, r *http.Request) {
		grant, ok := s.minted[bearer(r)]
		if !ok {
			reply(w, http.StatusUnauthorized, says("Bad credentials"))
			return
		}
		var list []object
		for _, name := range grant.Repositories {
			list = append(list, s.showRepo(s.repos[strings.ToLower(name)]))
		}
		reply(w, http.StatusOK, object{"total_count": len(list), "repositories": page(r, list)})
	})
}

func (s *Server) mint(r *http.Request, named []*installation) (int, any) {
	in := named[0]
	grant := Grant{installation: in.id}
	if json.UnmarshalRead(r.Body, &grant) != nil {
		return http.StatusBadRequest, says("Problems parsing JSON")
	}
	for i, name := range grant.Repositories {
		if grant.Repositories[i] = in.account + "/" + name; !(Grant{Repositories: in.repos}).covers(grant.Repositories[i]) {
			return http.StatusUnprocessableEntity, says("There is at least one repository that does not exist or is not accessible to the parent installation.")
		}
	}
	if len(grant.Repositories) == 0 {
		grant.Repositories = in.repos
	}
	token := "ghs_" + rand.Text()
	s.minted[token] = grant
	return http.StatusCreated, object{"token": token, "expires_at": time.Now().Add(time.Hour).UTC().Format(time.RFC3339)}
}
