// Package repos is how agents reach the forge's repositories: git's requests
// pass through the office, which adds the forge's credential, and so does the
// opening of a pull request.
//
// An agent reads its read_repos and write_repos, and pushes to the latter, but
// only branches of its own: those that it created, and that nobody else has
// moved since. It never writes a default branch, or the policy's repository.
package repos

import (
	"slices"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// Name is "owner/name" in lower case, as forges take no notice of case.
type Name string

// ParseName reads a repository's name, with or without ".git".
func ParseName(text string) (Name, error) {
	name := strings.TrimSuffix(strings.ToLower(text), ".git")
	// A forge may strip a second ".git", and so serve another repository.
	if _, ok := policy.RepoName(name); !ok || strings.HasSuffix(name, ".git") {
		return "", fault.New(fault.Invalid, "repo: must be owner/name").Because("repo")
	}
	return Name(name), nil
}

// Target names the repository in the ledger.
func (n Name) Target() string { return "repo:" + string(n) }

// Is reports whether a text names the repository.
func (n Name) Is(text string) bool {
	other, err := ParseName(text)
	return err == nil && other == n
}

// HoldsPolicy reports whether it is the repository of the office's policy.
func (n Name) HoldsPolicy(v *session.View) bool { return v.Policy.Office.Forge.IsPolicyRepo(string(n)) }

// Level is how far an agent reaches a repository.
type Level int

// The levels, each with all of those before it.
const (
	None Level = iota
	// Public reads as anyone may, without the office's credential.
	Public
	Read
	Write
)

// Desk holds the rules of one office.
type Desk struct {
	forges *forge.Keeper
	// Lends reports whether an agent's coding sessions may read a repository
	// that its file does not list. It may be nil.
	Lends func(*session.View, session.Agent, Name) bool
}

// New returns the desk of an office.
func New(forges *forge.Keeper, r *runs.Runs) *Desk {
	d := &Desk{forges: forges}
	r.BriefMore(d.brief)
	r.OnLaunch(setUpGit)
	return d
}

// Reach is a repository, and how far an agent reaches it.
type Reach struct {
	Repo  Name
	Level Level
}

// Of returns by name what an agent reaches from a thread.
func (d *Desk) Of(v *session.View, a session.Agent, t session.Thread) (all []Reach) {
	names := slices.Concat(a.ReadRepos, a.WriteRepos)
	if c, ok := runs.CastingOf(v, t); ok {
		names = []string{c.Repo}
	}
	for _, text := range names {
		if name, err := ParseName(text); err == nil {
			all = append(all, Reach{name, d.level(v, a, t, name)})
		}
	}
	slices.SortFunc(all, func(a, b Reach) int { return strings.Compare(string(a.Repo), string(b.Repo)) })
	return slices.Compact(all)
}

func (d *Desk) level(v *session.View, a session.Agent, t session.Thread, repo Name) Level {
	c, inSession := runs.CastingOf(v, t)
	if t.Kind == runs.CastKind && (!inSession || !repo.Is(c.Repo)) {
		return None
	}
	switch writes := slices.ContainsFunc(a.WriteRepos, repo.Is); {
	case inSession && !HasForge(v.Policy):
		return Public
	case writes && !repo.HoldsPolicy(v):
		return Write
	case writes, slices.ContainsFunc(a.ReadRepos, repo.Is), inSession && d.Lends != nil && d.Lends(v, a, repo):
		return Read
	case inSession:
		return Public
	}
	return None
}

// Find returns how far the acting agent reaches a repository. Its refusal is
// the same whether or not the repository exists.
func (d *Desk) Find(v *session.View, text string) (Reach, error) {
	repo, err := ParseName(text)
	if err != nil {
		return Reach{}, err
	}
	if a, ok := v.AgentByID(v.MyID()); ok {
		if level := d.level(v, a, v.Thread, repo); level != None {
			return Reach{repo, level}, nil
		}
	}
	if v.Thread.Kind == runs.CastKind {
		return Reach{}, fault.New(fault.Forbidden, "a coding session reaches only its own repository, and only while it lasts").
			Advise("Work in the repository that the session was started for.").Because("session_repo")
	}
	return Reach{}, fault.New(fault.Forbidden, "%s is not among your read_repos or write_repos", repo).
		Advise("Ask your manager to add it to your file.").Because("read_repos")
}

// connect is [Desk.Find] for an act that takes some access, with the forge to use.
func (d *Desk) connect(v *session.View, text string, access forge.Access) (*link, error) {
	r, err := d.Find(v, text)
	switch {
	case err != nil:
		return nil, err
	case access == forge.Write && r.Repo.HoldsPolicy(v):
		return nil, fault.New(fault.Forbidden, "%s holds the office's policy, which no agent writes", r.Repo).
			Advise("Ask a person to propose the change.").Because("policy_repo")
	case access == forge.Read && r.Level == Public:
		return &link{repo: r.Repo, anonymous: PublicRemote(v, r.Repo)}, nil
	case access == forge.Write && r.Level < Write && HasForge(v.Policy):
		return nil, fault.New(fault.Forbidden, "%s is not among your write_repos", r.Repo).
			Advise("Ask your manager to add it to your file.").Because("write_repos")
	}
	f, err := d.forges.Forge(v)
	if err != nil {
		return nil, err
	}
	return &link{forge: f, repo: r.Repo, access: access}, nil
}

// HasForge reports whether a policy names a forge that hosts repositories.
func HasForge(p *policy.Policy) bool {
	return p.Office.Forge != nil && p.Office.Forge.Kind != policy.PlainGit
}

// home returns the front page of the office's forge, or else GitHub's.
func home(p *policy.Policy) string {
	if HasForge(p) {
		return p.Office.Forge.URL
	}
	return policy.GitHubURL
}

// PublicRemote returns a repository as anyone reaches it, on the office's forge,
// or on GitHub if it has none.
func PublicRemote(v *session.View, repo Name) *forge.Remote {
	return &forge.Remote{URL: home(v.Policy) + "/" + string(repo) + ".git", Network: v.Network()}
}
