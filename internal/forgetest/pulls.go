package forgetest

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

// Pull is a pull request.
type Pull struct {
	Number int    `json:"-"`
	Title  string `json:"title"`
	Body   string `json:"body"`
	Head   string `json:"head"`
	Base   string `json:"base"`
	// State is "open" or "closed". A merged one is closed, and has MergedBy.
	State    string `json:"-"`
	MergedBy string `json:"-"`

	commit, mergeCommit string
}

type object = map[string]any

func says(message string) object { return object{"message": message} }

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body) // The caller may have left.
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func (s *Server) repoOf(r *http.Request) *repository {
	return s.repos[strings.ToLower(r.PathValue("owner")+"/"+r.PathValue("repo"))]
}

// route serves a path below a repository to those who may use it.
func (s *Server) route(method, path string, handle func(*http.Request, *repository) (int, any)) {
	s.mux.HandleFunc(method+"/api/v3/repos/{owner}/{repo}"+path, func(w http.ResponseWriter, r *http.Request) {
		if status := s.admit(bearer(r), s.repoOf(r), r.Method != http.MethodGet); status != http.StatusOK {
			reply(w, status, says(http.StatusText(status)))
			return
		}
		status, body := handle(r, s.repoOf(r))
		reply(w, status, body)
	})
}

func (s *Server) routePull(method, path string, handle func(in map[string]string, repo *repository, p *Pull) (int, any)) {
	s.route(method, "/pulls/{number}"+path, func(r *http.Request, repo *repository) (int, any) {
		var in map[string]string
		if n, _ := strconv.Atoi(r.PathValue("number")); n < 1 || n > len(repo.pulls) {
			return http.StatusNotFound, says("Not Found")
		} else if r.Method != http.MethodGet && json.UnmarshalRead(r.Body, &in) != nil {
			return http.StatusBadRequest, says("Problems parsing JSON")
		} else {
			return handle(in, repo, repo.pulls[n-1])
		}
	})
}

func (s *Server) routePulls() {
	s.route("POST ", "/pulls", s.openPull)
	s.route("GET ", "/pulls", s.listPulls)
	s.routePull("GET ", "", func(_ map[string]string, repo *repository, p *Pull) (int, any) {
		return http.StatusOK, s.showPull(repo, p)
	})
	s.routePull("PATCH ", "", func(in map[string]string, repo *repository, p *Pull) (int, any) {
		p.State = in["state"]
		return http.StatusOK, s.showPull(repo, p)
	})
	s.routePull("PUT ", "/merge", func(in map[string]string, repo *repository, p *Pull) (int, any) {
		if s.refresh(repo, p); in["sha"] != "" && in["sha"] != p.commit {
			return http.StatusConflict, says("Head branch was modified. Review and try the merge again.")
		}
		if p.State != "open" || s.merge(repo, p, Bot, in["merge_method"]) != nil {
			return http.StatusMethodNotAllowed, says("Pull Request is not mergeable")
		}
		return http.StatusOK, object{"merged": true, "sha": p.mergeCommit, "message": "Pull Request successfully merged"}
	})
}

func (s *Server) showRepo(repo *repository) object {
	return object{"id": repo.id, "full_name": repo.name, "private": bool(repo.private), "default_branch": Branch, "html_url": s.URL + "/" + repo.name}
}

// refresh follows an open pull request's branch.
func (s *Server) refresh(repo *repository, p *Pull) {
	if p.State != "open" {
		return
	}
	tip, err := git(s.Path(repo.name), "rev-parse", "--verify", "refs/heads/"+p.Head)
	if err != nil {
		p.State = "closed"
		return
	}
	p.commit = tip
}

func (s *Server) showPull(repo *repository, p *Pull) object {
	s.refresh(repo, p)
	out := object{
		"number": p.Number, "state": p.State, "title": p.Title, "body": p.Body, "html_url": fmt.Sprintf("%s/%s/pull/%d", s.URL, repo.name, p.Number),
		"head": object{"ref": p.Head, "sha": p.commit, "repo": s.showRepo(repo)}, "base": object{"ref": p.Base, "repo": s.showRepo(repo)},
		"merged": p.MergedBy != "", "merged_at": nil, "merged_by": nil, "merge_commit_sha": nil,
	}
	if p.MergedBy != "" {
		out["merged_at"], out["merged_by"], out["merge_commit_sha"] = time.Now().UTC().Format(time.RFC3339), object{"login": p.MergedBy}, p.mergeCommit
	}
	return out
}

func (s *Server) openPull(r *http.Request, repo *repository) (int, any) {
	invalid := func(why string) (int, any) {
		return http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{says(why)}}
	}
	p := &Pull{Number: len(repo.pulls) + 1, State: "open"}
	if json.UnmarshalRead(r.Body, p) != nil || p.Title == "" {
		return invalid("title is missing")
	}
	if slices.ContainsFunc(repo.pulls, func(o *Pull) bool { return o.State == "open" && o.Head == p.Head && o.Base == p.Base }) {
		return invalid("A pull request already exists for " + p.Head + ".")
	}
	if ahead, err := git(s.Path(repo.name), "rev-list", "refs/heads/"+p.Base+"..refs/heads/"+p.Head); err != nil || ahead == "" {
		return invalid("No commits between " + p.Base + " and " + p.Head)
	}
	repo.pulls = append(repo.pulls, p)
	return http.StatusCreated, s.showPull(repo, p)
}

func (s *Server) listPulls(r *http.Request, repo *repository) (int, any) {
	query, list := r.URL.Query(), []object{}
	_, head, _ := strings.Cut(query.Get("head"), ":")
	for _, p := range slices.Backward(repo.pulls) {
		if s.refresh(repo, p); (head == "" || head == p.Head) && (query.Get("state") == "all" || p.State == "open") {
			shown := s.showPull(repo, p)
			delete(shown, "merged")
			delete(shown, "merged_by")
			list = append(list, shown)
		}
	}
	return http.StatusOK, page(r, list)
}

func (s *Server) merge(repo *repository, p *Pull, by, style string) error {
	work, err := os.MkdirTemp(s.dir, "merge")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	title := fmt.Sprintf("%s (#%d)", p.Title, p.Number)
	steps := map[string][][]string{
		"merge":  {{"merge", "--no-ff", "-m", title, p.commit}},
		"squash": {{"merge", "--squash", p.commit}, {"commit", "-m", title}},
		"rebase": {{"-c", "user.name=GitHub", "cherry-pick", "-x", "HEAD.." + p.commit}},
	}[style]
	if steps == nil {
		return fmt.Errorf("%q is no way to merge", style)
	}
	for _, args := range slices.Concat([][]string{{"clone", "-b", p.Base, s.Path(repo.name), "."}}, steps, [][]string{{"push", "origin", p.Base}}) {
		if _, err := git(work, args...); err != nil {
			return err
		}
	}
	p.State, p.MergedBy = "closed", by
	p.mergeCommit, err = git(work, "rev-parse", "HEAD")
	return err
}

// Pulls returns a repository's pull requests, oldest first.
func (s *Server) Pulls(repo string) (pulls []Pull) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.repos[strings.ToLower(repo)]
	for _, p := range r.pulls {
		s.refresh(r, p)
		pulls = append(pulls, *p)
	}
	return pulls
}

// Merge merges a pull request as a user, by "merge", "squash" or "rebase".
func (s *Server) Merge(repo string, number int, by, style string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.repos[strings.ToLower(repo)]
	s.refresh(r, r.pulls[number-1])
	require.NoError(s.t, s.merge(r, r.pulls[number-1], by, style))
}

// Close closes a pull request without merging it.
func (s *Server) Close(repo string, number int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repos[strings.ToLower(repo)].pulls[number-1].State = "closed"
}
