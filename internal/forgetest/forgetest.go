// Package forgetest is a stand-in for GitHub on loopback: the few calls of its
// API that the office makes, for a token or an App, and real repositories that
// git reaches over HTTP. It needs the git program.
//
//	hub := forgetest.New(t)
//	hub.Create("acme/api", forgetest.Private, map[string]string{"README.md": "API\n"})
//	// office.yaml: hub.Settings(""), and then forge_key_set with forgetest.Token.
package forgetest

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// Token may do anything, as the user Bot.
	Token = "ghp_forgetest0123456789abcdefghijklmnopq"
	Bot   = "office-bot"
	// Branch is every repository's default branch.
	Branch = "main"
)

// Visibility says who may read a repository.
type Visibility bool

// The visibilities.
const (
	Public  Visibility = false
	Private Visibility = true
)

// Server is a forge that lasts until its test ends.
type Server struct {
	// URL is the forge's url in office.yaml.
	URL string
	// Now, if set, is the clock by which the App's tokens are checked.
	Now func() time.Time

	t   testing.TB
	dir string
	mux *http.ServeMux

	mu            sync.Mutex // held for a whole request
	repos         map[string]*repository
	installations []*installation
	minted        map[string]Grant
	intercept     func(w http.ResponseWriter, r *http.Request, serve http.Handler)
}

type repository struct {
	id      int
	name    string
	private Visibility
	pulls   []*Pull
}

// New starts a forge with no repositories.
func New(t testing.TB) *Server {
	s := &Server{t: t, dir: t.TempDir(), mux: http.NewServeMux(), repos: map[string]*repository{}, minted: map[string]Grant{}}
	s.routeApp()
	s.routePulls()
	s.route("GET ", "", func(_ *http.Request, repo *repository) (int, any) { return http.StatusOK, s.showRepo(repo) })
	s.mux.HandleFunc("GET /api/v3/user", func(w http.ResponseWriter, r *http.Request) {
		if bearer(r) != Token {
			reply(w, http.StatusUnauthorized, says("Bad credentials"))
			return
		}
		reply(w, http.StatusOK, object{"login": Bot})
	})
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		intercept := s.intercept
		s.mu.Unlock()
		if intercept != nil {
			intercept(w, r, http.HandlerFunc(s.serve))
		} else {
			s.serve(w, r)
		}
	}))
	t.Cleanup(web.Close)
	s.URL = web.URL
	return s
}

// Settings returns the lines of office.yaml that name this forge. More keys can
// be appended, indented by two spaces. policyRepo may be "".
func (s *Server) Settings(policyRepo string) string {
	text := "forge:\n  kind: github\n  url: " + s.URL + "\n"
	if policyRepo != "" {
		text += "  policy_repo: " + policyRepo + "\n"
	}
	return text
}

// Intercept passes each request to fn, which may pass it on to serve. Nil ends that.
func (s *Server) Intercept(fn func(w http.ResponseWriter, r *http.Request, serve http.Handler)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = fn
}

// Fail answers every request with a status, until it is called with 0.
func (s *Server) Fail(status int) {
	if status == 0 {
		s.Intercept(nil)
		return
	}
	s.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		reply(w, status, says(http.StatusText(status)))
	})
}

// Create makes a repository. With no files it has no commit.
func (s *Server) Create(repo string, v Visibility, files map[string]string) {
	s.t.Helper()
	s.must(git(s.dir, "init", "-q", "--bare", "-b", Branch, s.Path(repo)))
	s.mu.Lock()
	s.repos[strings.ToLower(repo)] = &repository{id: len(s.repos) + 1, name: repo, private: v}
	s.mu.Unlock()
	if len(files) > 0 {
		s.Commit(repo, Branch, files)
	}
}

// Path returns the folder of a bare repository.
func (s *Server) Path(repo string) string { return filepath.Join(s.dir, strings.ToLower(repo)+".git") }

// Git runs git in a repository, and returns its output without the last newline.
func (s *Server) Git(repo string, args ...string) string {
	s.t.Helper()
	return s.must(git(s.Path(repo), args...))
}

// Commit pushes a commit to a branch, which starts from the default one if it
// is new, and returns its hash. "" removes a file.
func (s *Server) Commit(repo, branch string, files map[string]string) string {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	work := s.t.TempDir()
	s.must(git(work, "clone", "-q", s.Path(repo), "."))
	if _, err := git(work, "checkout", "-q", branch); err != nil {
		s.must(git(work, "checkout", "-q", "-B", branch))
	}
	for name, text := range files {
		path := filepath.Join(work, name)
		require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
		if text == "" {
			require.NoError(s.t, os.Remove(path))
		} else {
			require.NoError(s.t, os.WriteFile(path, []byte(text), 0o600))
		}
	}
	s.must(git(work, "add", "-A"))
	s.must(git(work, "commit", "-q", "-m", "Change files"))
	s.must(git(work, "push", "-q", "origin", branch))
	return s.must(git(work, "rev-parse", "HEAD"))
}

func (s *Server) must(out string, err error) string {
	s.t.Helper()
	require.NoError(s.t, err)
	return out
}

func gitEnv() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=Pat", "GIT_AUTHOR_EMAIL=pat@example.com", "GIT_COMMITTER_NAME=Pat", "GIT_COMMITTER_EMAIL=pat@example.com",
	}
}

func git(dir string, args ...string) (string, error) {
	var complaints strings.Builder
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, gitEnv(), &complaints
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, complaints.String())
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name, rest, isGit := strings.Cut(strings.ToLower(r.URL.Path), ".git/")
	if !isGit {
		s.mux.ServeHTTP(w, r)
		return
	}
	_, token, _ := r.BasicAuth()
	write := rest == "git-receive-pack" || r.URL.Query().Get("service") == "git-receive-pack"
	if status := s.admit(token, s.repos[name[1:]], write); status != http.StatusOK {
		if token == "" {
			status = http.StatusUnauthorized
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, http.StatusText(status), status)
		return
	}
	program, err := exec.LookPath("git")
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	// CGI has no chunks: without a length, git reads to the end. With one, it
	// spins for good on a request that was cut short.
	r.TransferEncoding, r.URL.Path = nil, name+".git/"+rest
	if r.ContentLength > 0 {
		r.ContentLength = -1
	}
	env := append(gitEnv(), "GIT_PROJECT_ROOT="+s.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER="+Bot)
	(&cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: env, Stderr: s.t.Output()}).ServeHTTP(w, r)
}

// admit returns the status for a token's use of a repository, which may be nil.
func (s *Server) admit(token string, repo *repository, write bool) int {
	grant, minted := s.minted[token]
	covered := token == Token || minted && repo != nil && grant.covers(repo.name)
	switch {
	case token != "" && token != Token && !minted:
		return http.StatusUnauthorized
	case repo == nil, repo.private == Private && !covered:
		return http.StatusNotFound
	case write && (!covered || minted && grant.Permissions["contents"] != "write"):
		return http.StatusForbidden
	}
	return http.StatusOK
}
