package forge

import (
	"context"
	"crypto/rsa"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/egress"
)

// tokenReuse is how long a token is handed out. It lasts an hour, but dies if
// the App is installed anew.
const tokenReuse = 5 * time.Minute

// app is GitHub, reached as an App.
type app struct {
	*github
	id  int
	key *rsa.PrivateKey

	mu     sync.Mutex // guards tokens
	tokens map[grant]installationToken
}

type grant struct {
	repo   string
	access Access
}

type installationToken struct {
	Token  string `json:"token"`
	minted time.Time
}

func (t installationToken) stale() bool { return time.Since(t.minted) > tokenReuse }

// tokenScope narrows a token. With no repositories it covers the installation's.
type tokenScope struct {
	Repositories []string          `json:"repositories,omitempty"`
	Permissions  map[string]string `json:"permissions"`
}

func newApp(address string, id int, pem string, network *egress.Network) (*app, error) {
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(pem))
	if err != nil {
		return nil, fault.New(fault.Invalid, "key: must be the App's private key, the whole .pem file, since office.yaml gives an app_id")
	}
	a := &app{github: newGitHub(address, network), id: id, key: key, tokens: map[grant]installationToken{}}
	a.token = a.tokenFor
	return a, nil
}

// asApp makes a request in the App's own name.
func (a *app) asApp(ctx context.Context, r request) (err error) {
	now := time.Now() // GitHub allows ten minutes, by its own clock.
	r.token, err = jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer: strconv.Itoa(a.id), IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), ExpiresAt: jwt.NewNumericDate(now.Add(5 * time.Minute)),
	}).SignedString(a.key)
	if err != nil {
		return err
	}
	return a.do(ctx, r)
}

func (a *app) Ping(ctx context.Context) error {
	return reachable(a.asApp(ctx, request{method: http.MethodGet, path: "/app", out: &struct{}{}}))
}

func (a *app) mint(ctx context.Context, installation int64, scope tokenScope) (t installationToken, err error) {
	err = a.asApp(ctx, request{method: http.MethodPost, path: fmt.Sprintf("/app/installations/%d/access_tokens", installation), in: scope, out: &t})
	if err != nil {
		// Whatever came of it, the request that needed the token was not sent.
		return t, fault.New(fault.Unavailable, "the GitHub App got no token: %v", err).
			Advise("The App needs to read and write contents and pull requests, and its installation must not be suspended.")
	}
	t.minted = time.Now()
	return t, nil
}

func (a *app) tokenFor(ctx context.Context, repo string, access Access) (string, error) {
	g := grant{strings.ToLower(repo), access}
	a.mu.Lock()
	t := a.tokens[g]
	a.mu.Unlock()
	if !t.stale() {
		return t.Token, nil
	}
	in, err := a.InstallationOf(ctx, repo)
	if fault.Is(err, fault.NotFound) && access == Read {
		return "", nil // It may be public.
	} else if err != nil {
		return "", err
	}
	_, name, _ := strings.Cut(repo, "/")
	level := [...]string{Read: "read", Write: "write"}[access]
	if t, err = a.mint(ctx, in.ID, tokenScope{[]string{name}, map[string]string{"contents": level, "pull_requests": level}}); err != nil {
		return "", err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.tokens, func(_ grant, t installationToken) bool { return t.stale() })
	a.tokens[g] = t
	return t.Token, nil
}

type wireInstallation struct {
	ID      int64 `json:"id"`
	Account struct {
		Login string `json:"login"`
	} `json:"account"`
	Suspended *time.Time `json:"suspended_at"`
}

func (w wireInstallation) installation() Installation {
	return Installation{w.ID, w.Account.Login, w.Suspended != nil}
}

func (a *app) Installations(ctx context.Context) ([]Installation, error) {
	return pages(githubPage, func(n int) (list []Installation, err error) {
		var page []wireInstallation
		err = a.asApp(ctx, request{method: http.MethodGet, path: fmt.Sprintf("/app/installations?per_page=%d&page=%d", githubPage, n), out: &page})
		for _, w := range page {
			list = append(list, w.installation())
		}
		return list, err
	})
}

func (a *app) Installation(ctx context.Context, id int64) (Installation, error) {
	return a.installation(ctx, fmt.Sprintf("/app/installations/%d", id), "the GitHub App has no such installation")
}

func (a *app) InstallationOf(ctx context.Context, repo string) (Installation, error) {
	if err := checkName(repo); err != nil {
		return Installation{}, err
	}
	return a.installation(ctx, "/repos/"+repo+"/installation", "the GitHub App is not installed on "+repo)
}

func (a *app) installation(ctx context.Context, path, missing string) (Installation, error) {
	var w wireInstallation
	err := a.asApp(ctx, request{method: http.MethodGet, path: path, out: &w})
	if fault.Is(err, fault.NotFound) {
		err = fault.New(fault.NotFound, "%s", missing).Advise("Install the App there, in GitHub's settings.")
	}
	return w.installation(), err
}

func (a *app) Repositories(ctx context.Context, installation int64) ([]Repository, error) {
	t, err := a.mint(ctx, installation, tokenScope{Permissions: map[string]string{"metadata": "read"}})
	if err != nil {
		return nil, err
	}
	return pages(githubPage, func(n int) ([]Repository, error) {
		var page struct {
			Repositories []Repository `json:"repositories"`
		}
		path := fmt.Sprintf("/installation/repositories?per_page=%d&page=%d", githubPage, n)
		err := a.do(ctx, request{method: http.MethodGet, path: path, token: t.Token, out: &page})
		return page.Repositories, err
	})
}
