package policy

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/officed/officed/internal/address"
)

// ForgeKind is the software that hosts repositories.
type ForgeKind string

// The kinds of forge.
const (
	GitHub ForgeKind = "github"
	Gitea  ForgeKind = "gitea"
	// PlainGit is a remote for the policy alone, with no pull requests.
	PlainGit ForgeKind = "git"
)

// GitHubURL is the front page of the public GitHub.
const GitHubURL = "https://github.com"

// Forge is the key forge of office.yaml.
type Forge struct {
	Kind ForgeKind
	// URL is the forge's front page, or with [PlainGit] the repository's
	// address. It has no slash at its end.
	URL string
	// AppID is set if the office acts as a GitHub App.
	AppID int
	// PolicyRepo is "owner/name", or "" if the forge does not host the policy.
	PolicyRepo string
	// Branch holds the policy there, and AnchorsBranch the ledger's anchors.
	Branch, AnchorsBranch string
	// Public lets the policy be pushed to a repository that anyone can read.
	Public bool
}

// HostsPolicy reports whether the policy has a remote. f may be nil.
func (f *Forge) HostsPolicy() bool { return f != nil && (f.PolicyRepo != "" || f.Kind == PlainGit) }

// IsPolicyRepo reports whether a text names the policy's repository, in any
// spelling that a forge takes. f may be nil.
func (f *Forge) IsPolicyRepo(text string) bool {
	plain := func(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".git") }
	return f != nil && f.PolicyRepo != "" && plain(text) == plain(f.PolicyRepo)
}

// RepoName reports whether text is a repository's "owner/name".
func RepoName(text string) (string, bool) {
	return text, repoForm.MatchString(text) && !strings.HasSuffix(text, "/.") && !strings.HasSuffix(text, "/..")
}

// IsWebURL reports whether text is an address on the web with no password in it.
func IsWebURL(text string) bool {
	u, ok := address.Web(text)
	return ok && u.Hostname() != ""
}

// readRepo drops the ending that a clone's address has, and that no forge allows in a name.
func readRepo(v value) string {
	return checked(v, "a repository", "must be owner/name", func(s string) (string, bool) { return RepoName(strings.TrimSuffix(s, ".git")) })
}

var branchForm = regexp.MustCompile(`^\w+([-./]\w+)*$`)

func readBranch(v value) string {
	return checked(v, "a branch", "must be words joined by -, . or /", func(s string) (string, bool) {
		return s, branchForm.MatchString(s) && !strings.Contains(s+"/", ".lock/") && !strings.HasPrefix(s+"/", "proposal/") && s != "HEAD"
	})
}

var forgeMapping = newMapping(keys[Forge]{
	"kind": func(f *Forge, v value) { f.Kind = ForgeKind(v.OneOf(string(GitHub), string(Gitea), string(PlainGit))) },
	"url": func(f *Forge, v value) {
		// The text is never quoted, as it could hold a password.
		if f.URL = strings.TrimRight(v.Word(), "/"); f.URL != "" && (!IsWebURL(f.URL) || strings.ContainsAny(f.URL, "?#")) {
			v.Errorf("url must start with https:// or http://, and hold no password, query or fragment; store a credential with `officed forge key`")
		} else if strings.EqualFold(f.URL, GitHubURL) {
			f.URL = GitHubURL
		}
	},
	"app_id":         func(f *Forge, v value) { f.AppID = readCount(v) },
	"policy_repo":    func(f *Forge, v value) { f.PolicyRepo = readRepo(v) },
	"branch":         func(f *Forge, v value) { f.Branch = readBranch(v) },
	"anchors_branch": func(f *Forge, v value) { f.AnchorsBranch = readBranch(v) },
	"public":         func(f *Forge, v value) { f.Public = v.Bool() },
}, "kind")

func readForge(v value) *Forge {
	f := &Forge{Branch: "main", AnchorsBranch: "anchors"}
	fields := forgeMapping.read(f, v)
	if f.Kind == GitHub {
		f.URL = cmp.Or(f.URL, GitHubURL)
	} else if f.Kind != "" {
		fields.Require("url")
	}
	switch {
	case f.AppID != 0 && f.Kind != GitHub:
		fields.Get("app_id").Errorf("app_id is for the kind github")
	case f.PolicyRepo != "" && f.Kind == PlainGit:
		fields.Get("policy_repo").Errorf("with the kind git, url names the repository; leave policy_repo out")
	case f.Branch == f.AnchorsBranch:
		v.Errorf("branch and anchors_branch must differ")
	}
	return f
}
