package forge

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/office/egress"
)

const (
	githubPage = 100
	// githubPatience is how long a pull request gets to catch up with a push.
	githubPatience = 2 * time.Second
)

type github struct{ host }

func newGitHub(address string, network *egress.Network) *github {
	header := http.Header{"Accept": {"application/vnd.github+json"}, "X-Github-Api-Version": {"2022-11-28"}}
	return &github{host{api: api{githubAPI(address), header, network}, url: address, sizeParameter: "per_page"}}
}

// githubAPI returns where a GitHub serves its API. Those that GitHub hosts give
// it a name of its own, and Enterprise Server a path.
func githubAPI(address string) string {
	if name, ok := strings.CutPrefix(address, "https://"); ok && !strings.Contains(name, "/") && (name == "github.com" || strings.HasSuffix(name, ".ghe.com")) {
		return "https://api." + name
	}
	return address + "/api/v3"
}

func (g *github) Ping(ctx context.Context) error { return g.ping(ctx, "/user") }

func (g *github) OpenPull(ctx context.Context, repo string, p NewPull) (Pull, error) {
	return g.openPull(ctx, g, repo, p)
}

func (g *github) FindPull(ctx context.Context, repo, head, base string) (Pull, error) {
	owner, _, _ := strings.Cut(repo, "/")
	query := url.Values{"state": {"all"}, "head": {owner + ":" + head}, "base": {base}, "per_page": {"100"}}
	var found []wirePull // newest first
	if err := g.call(ctx, repo, request{method: http.MethodGet, path: "/pulls?" + query.Encode(), out: &found}); err != nil {
		return Pull{}, err
	}
	if found = slices.DeleteFunc(found, func(w wirePull) bool { return !w.within(head, base) }); len(found) == 0 {
		return Pull{}, errNoPull()
	}
	if i := slices.IndexFunc(found, func(w wirePull) bool { return w.State == Open }); i >= 0 {
		return found[i].pull(), nil
	}
	return g.Pull(ctx, repo, found[0].Number) // A list does not say who merged.
}

// styleForbidden is said by a repository's settings, a protected branch or a ruleset.
var styleForbidden = regexp.MustCompile(`(is|are) not allowed|must not contain merge commits`)

func (g *github) MergePull(ctx context.Context, repo string, number int, commit, message string) error {
	return mergeAnyhow(styleForbidden.MatchString, func(style string) error {
		in := map[string]string{"merge_method": style, "sha": commit, "commit_message": message}
		return g.callPatiently(ctx, repo, request{method: http.MethodPut, path: pullPath(number) + "/merge", in: in}, "branch was modified", githubPatience)
	})
}
