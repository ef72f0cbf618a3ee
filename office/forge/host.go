package forge

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/officed/officed/internal/clock"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/policy"
)

// host does what GitHub and Gitea do alike.
type host struct {
	api
	url string
	// sizeParameter names the size of a page in a query.
	sizeParameter string
	// token returns the credential for a repository, or "" to read as anyone may.
	token func(ctx context.Context, repo string, access Access) (string, error)
}

func checkName(repo string) error {
	if _, ok := policy.RepoName(repo); !ok {
		return fault.New(fault.Invalid, "repo: must be owner/name")
	}
	return nil
}

// call makes a request whose path is below a repository's.
func (h *host) call(ctx context.Context, repo string, r request) (err error) {
	access := Write
	if r.method == http.MethodGet {
		access = Read
	}
	if err := checkName(repo); err != nil {
		return err
	}
	if r.token, err = h.token(ctx, repo, access); err != nil {
		return err
	}
	r.path = "/repos/" + repo + r.path
	return h.do(ctx, r)
}

// callPatiently repeats a request for a while, as long as it is refused in some words.
func (h *host) callPatiently(ctx context.Context, repo string, r request, words string, patience time.Duration) error {
	for end := time.Now().Add(patience); ; {
		err := h.call(ctx, repo, r)
		if _, said := refused(err); !strings.Contains(said, words) || time.Now().After(end) {
			return err
		}
		if !clock.Sleep(ctx, time.Second/2) {
			return err
		}
	}
}

// ping reads a path that any credential may read, and that a wrong one may not.
func (h *host) ping(ctx context.Context, path string) error {
	token, err := h.token(ctx, "", Write)
	if err != nil {
		return err
	}
	return reachable(h.do(ctx, request{method: http.MethodGet, path: path, token: token, out: &struct{}{}}))
}

// reachable words the failure of a request that names no repository.
func reachable(err error) error {
	if fault.Is(err, fault.NotFound) {
		return fault.New(fault.Unavailable, "there is no forge of that kind, or no such App, at the url").Advise("Check forge in office.yaml.")
	}
	return err
}

func (h *host) Repository(ctx context.Context, repo string) (Repository, error) {
	var out struct {
		Repository
		// Internal is Gitea's word for one that is hidden because its owner is.
		Internal bool `json:"internal"`
	}
	err := h.call(ctx, repo, request{method: http.MethodGet, out: &out})
	if err == nil && out.DefaultBranch == "" {
		err = fault.New(fault.Unavailable, "the forge names no default branch for %s", repo)
	}
	out.Private = out.Private || out.Internal
	return out.Repository, err
}

func (h *host) Git(ctx context.Context, repo string, access Access) (Remote, error) {
	if err := checkName(repo); err != nil {
		return Remote{}, err
	}
	// GitHub wants this user's name with an App's token. Otherwise any will do.
	token, err := h.token(ctx, repo, access)
	return Remote{h.url + "/" + repo + ".git", "x-access-token", token, h.network}, err
}

// wirePull is a pull request as both forges write it.
type wirePull struct {
	Number   int        `json:"number"`
	URL      string     `json:"html_url"`
	State    PullState  `json:"state"`
	MergedAt *time.Time `json:"merged_at"`
	MergedBy struct {
		Login string `json:"login"`
	} `json:"merged_by"`
	MergeCommit string  `json:"merge_commit_sha"`
	Head        wireRef `json:"head"`
	Base        wireRef `json:"base"`
}

type wireRef struct {
	Ref  string `json:"ref"`
	SHA  string `json:"sha"`
	Repo struct {
		ID int64 `json:"id"`
	} `json:"repo"`
}

// within reports whether it is between two branches of one repository. Anyone
// can give a fork's branch the same name.
func (w wirePull) within(head, base string) bool {
	return w.Head.Repo.ID == w.Base.Repo.ID && w.Head.Ref == head && w.Base.Ref == base
}

func (w wirePull) pull() Pull {
	p := Pull{Number: w.Number, State: w.State, Head: w.Head.Ref, Base: w.Base.Ref, Commit: w.Head.SHA}
	if policy.IsWebURL(w.URL) {
		p.URL = w.URL
	}
	// An open one has a merge commit too, on GitHub: that of a trial.
	if w.MergedAt != nil {
		p.State, p.MergedBy, p.MergeCommit = Merged, w.MergedBy.Login, w.MergeCommit
	}
	return p
}

func pullPath(number int) string { return fmt.Sprintf("/pulls/%d", number) }

func (h *host) Pull(ctx context.Context, repo string, number int) (Pull, error) {
	var w wirePull
	err := h.call(ctx, repo, request{method: http.MethodGet, path: pullPath(number), out: &w})
	return w.pull(), err
}

// pullsPerPage is the most that Gitea lists at once, unless it is set otherwise.
const pullsPerPage = 50

func (h *host) listOpen(ctx context.Context, repo string) ([]wirePull, error) {
	return pages(pullsPerPage, func(n int) (page []wirePull, err error) {
		path := fmt.Sprintf("/pulls?state=open&%s=%d&page=%d", h.sizeParameter, pullsPerPage, n)
		err = h.call(ctx, repo, request{method: http.MethodGet, path: path, out: &page})
		return page, err
	})
}

func (h *host) OpenPulls(ctx context.Context, repo string) (numbers []int, err error) {
	open, err := h.listOpen(ctx, repo)
	for _, w := range open {
		numbers = append(numbers, w.Number)
	}
	return numbers, err
}

func (h *host) ClosePull(ctx context.Context, repo string, number int) error {
	return h.call(ctx, repo, request{method: http.MethodPatch, path: pullPath(number), in: map[string]PullState{"state": Closed}})
}

// openPull is OpenPull for a forge that is built on h.
func (h *host) openPull(ctx context.Context, f Forge, repo string, p NewPull) (Pull, error) {
	var w wirePull
	err := h.call(ctx, repo, request{method: http.MethodPost, path: "/pulls", in: p, out: &w})
	if fault.Is(err, fault.Conflict) {
		if found, failure := f.FindPull(ctx, repo, p.Head, p.Base); failure == nil && found.State == Open {
			return found, nil
		}
	}
	return w.pull(), err
}

// mergeAnyhow tries each way to merge until one is allowed. Both forges answer
// 405, and say so, if a repository has turned one off.
func mergeAnyhow(notAllowed func(said string) bool, merge func(style string) error) (err error) {
	for _, style := range []string{"merge", "squash", "rebase"} {
		err = merge(style)
		if status, said := refused(err); status != http.StatusMethodNotAllowed || !notAllowed(said) {
			break
		}
	}
	return err
}

func errNoPull() error { return fault.New(fault.NotFound, "there is no pull request for that branch") }
