package forge

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/egress"
)

// Gitea looks for conflicts in the background, and merges nothing meanwhile.
const (
	giteaChecking = "try again later"
	giteaPatience = 10 * time.Second
)

type gitea struct{ host }

func newGitea(address string, network *egress.Network) *gitea {
	return &gitea{host{api: api{address + "/api/v1", http.Header{"Accept": {"application/json"}}, network}, url: address, sizeParameter: "limit"}}
}

func (g *gitea) Ping(ctx context.Context) error { return g.ping(ctx, "/repos/search?limit=1") }

func (g *gitea) OpenPull(ctx context.Context, repo string, p NewPull) (Pull, error) {
	return g.openPull(ctx, g, repo, p)
}

func (g *gitea) FindPull(ctx context.Context, repo, head, base string) (Pull, error) {
	// This gives any one of the pull requests between the branches.
	var some wirePull
	err := g.call(ctx, repo, request{method: http.MethodGet, path: "/pulls/" + url.PathEscape(base) + "/" + url.PathEscape(head), out: &some})
	if fault.Is(err, fault.NotFound) {
		return Pull{}, errNoPull()
	} else if err != nil || some.State == Open {
		return some.pull(), err
	}
	open, err := g.listOpen(ctx, repo)
	for _, w := range open {
		if w.within(head, base) {
			return w.pull(), nil
		}
	}
	return some.pull(), err
}

func (g *gitea) MergePull(ctx context.Context, repo string, number int, commit, message string) error {
	return mergeAnyhow(func(said string) bool { return strings.Contains(said, "merge style") }, func(style string) error {
		in := map[string]string{"Do": style, "head_commit_id": commit, "MergeMessageField": message}
		r := request{method: http.MethodPost, path: pullPath(number) + "/merge", in: in}
		err := g.callPatiently(ctx, repo, r, giteaChecking, giteaPatience)
		if _, said := refused(err); strings.Contains(said, giteaChecking) {
			return fault.New(fault.Conflict, "the forge will not merge the pull request: it has conflicts, or is still being checked")
		}
		return err
	})
}
