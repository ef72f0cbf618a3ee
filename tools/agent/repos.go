package agent

import (
	"context"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/repos"
	"github.com/officed/officed/office/repos/gitwire"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// The tools that git's requests become.
const (
	toolGitRefs  = "git_refs"
	toolGitFetch = "git_fetch"
	toolGitPush  = "git_push"
)

// RepoInput names a repository.
type RepoInput struct {
	Repo string `json:"repo" required:"true" max:"210" doc:"The repository, as owner/name."`
}

func (in RepoInput) repo() string { return in.Repo }

// PullRequestInput is the input of repos_open_pull_request.
type PullRequestInput struct {
	RepoInput `json:",embed"`
	Head      string `json:"head" required:"true" max:"255" doc:"The branch that you pushed."`
	Base      string `json:"base" max:"255" doc:"The branch to merge it into. Absent for the default branch."`
	Title     string `json:"title" required:"true" min:"1" max:"250" doc:"What the change does, in one line."`
	Body      string `json:"body" max:"30000" doc:"What a reviewer needs to know, in Markdown."`
}

// PullRequest is an open pull request.
type PullRequest struct {
	Number int    `json:"number"`
	URL    string `json:"url"`
	Head   string `json:"head"`
	Base   string `json:"base"`
}

// Repository is one that the caller reaches.
type Repository struct {
	Repo     repos.Name `json:"repo"`
	Writable bool       `json:"writable"`
	CloneURL string     `json:"cloneUrl" doc:"Your key is git's password. In a sandbox, use the same path below $OFFICED_URL."`
}

type gitRefsInput struct {
	RepoInput `json:",embed"`
	Service   gitwire.Service `json:"service" required:"true" enum:"git-upload-pack,git-receive-pack" record:"true" doc:"Whether a fetch or a push follows."`
	V2        bool            `json:"v2" doc:"Whether git speaks the protocol's second version."`
}

type gitFetchInput struct {
	tools.Upload
	RepoInput `json:",embed"`
	V2        bool `json:"v2" doc:"Whether git speaks the protocol's second version."`
}

type gitPushInput struct {
	tools.Upload
	RepoInput    `json:",embed"`
	gitwire.Push `json:",embed"`
}

type gitStream struct{ tools.Download }

type gitPushed struct {
	Applied int             `json:"applied" doc:"How many refs the forge moved."`
	Report  *gitwire.Report `json:"-"`
}

func onRepo[In interface{ repo() string }](o *office.Office) kit.Finder[In] {
	return kit.Finder[In]{Public: true, Find: func(v *kit.View, in *In) (tools.Target, error) {
		r, err := o.Repos.Find(v, (*in).repo())
		return tools.Target{ID: r.Repo.Target(), In: perms.Anywhere()}, err
	}}
}

func repoTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[PageInput, List[Repository]]{
			Name:        "repos_list",
			Title:       "Your repositories",
			Description: "Lists the repositories that git reaches for you through the office.",
			Permission:  policy.CapReposRead,
			Target:      kit.Own[PageInput](),
			Read: func(v *kit.View, in *PageInput) (List[Repository], error) {
				var all []Repository
				if me, ok := v.AgentByID(v.MyID()); ok {
					for _, r := range o.Repos.Of(v, me, v.Thread) {
						all = append(all, Repository{r.Repo, r.Level == repos.Write, o.URL + repos.PathPrefix + string(r.Repo) + ".git"})
					}
				}
				return pageOf(v, "repos", in, all, func(r Repository) string { return string(r.Repo) })
			},
		},
		kit.Tool[PullRequestInput, PullRequest]{
			Name:        "repos_open_pull_request",
			Title:       "Open a pull request",
			Description: "Opens a pull request from a branch that you pushed. If one is open for that branch already, you get that one.",
			Permission:  policy.CapReposWrite,
			Target:      onRepo[PullRequestInput](o),
			Outside:     true,
			Idempotent:  true,
			Effect: func(tx *kit.Tx, in *PullRequestInput) (kit.Act[PullRequest], error) {
				tx.Redoable()
				p, err := o.Repos.Propose(tx.View, in.Repo, forge.NewPull{Head: in.Head, Base: in.Base, Title: in.Title, Body: in.Body})
				return func(ctx context.Context) (kit.Finish[PullRequest], error) {
					pull, err := p.Open(ctx)
					if err != nil {
						return nil, err
					}
					return func(tx *kit.Tx) (PullRequest, error) {
						p.Record(tx, pull)
						return PullRequest{pull.Number, pull.URL, pull.Head, pull.Base}, nil
					}, nil
				}, err
			},
		},
	}
}

// gitTools are reached only by [Git].
func gitTools(o *office.Office) []kit.Declaration {
	only := []tools.Via{tools.ViaGit}
	return []kit.Declaration{
		kit.Tool[gitRefsInput, gitStream]{
			Name:        toolGitRefs,
			Title:       "List a repository's refs",
			Description: "The first request of each fetch and push. Before a push, the repository must be among the agent's write_repos.",
			Permission:  policy.CapReposRead,
			Target:      onRepo[gitRefsInput](o),
			Only:        only,
			Detached: func(v *kit.View, in *gitRefsInput) (func(context.Context) (gitStream, error), error) {
				return relayed(o.Repos.Advertise(v, in.Repo, in.Service, in.V2))
			},
		},
		kit.Tool[gitFetchInput, gitStream]{
			Name:        toolGitFetch,
			Title:       "Fetch",
			Description: "Each further request of a clone or a fetch.",
			Permission:  policy.CapReposRead,
			Target:      onRepo[gitFetchInput](o),
			Only:        only,
			Detached: func(v *kit.View, in *gitFetchInput) (func(context.Context) (gitStream, error), error) {
				return relayed(o.Repos.Fetch(v, in.Repo, in.V2, in.Content))
			},
		},
		kit.Tool[gitPushInput, gitPushed]{
			Name:        toolGitPush,
			Title:       "Push",
			Description: "Creates, moves or deletes branches of the agent's own.",
			Permission:  policy.CapReposWrite,
			Target:      onRepo[gitPushInput](o),
			Only:        only,
			Outside:     true,
			Effect: func(tx *kit.Tx, in *gitPushInput) (kit.Act[gitPushed], error) {
				p, err := o.Repos.BeginPush(tx.View, in.Repo, &in.Push)
				return func(ctx context.Context) (kit.Finish[gitPushed], error) {
					err := p.Send(ctx, in.Content)
					return func(tx *kit.Tx) (gitPushed, error) { return gitPushed{p.Record(tx), p.Report}, nil }, err
				}, err
			},
		},
	}
}

func relayed(relay repos.Relay, err error) (func(context.Context) (gitStream, error), error) {
	return func(ctx context.Context) (gitStream, error) {
		answer, err := relay(ctx)
		return gitStream{tools.Download{Content: answer}}, err
	}, err
}
