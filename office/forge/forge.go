// Package forge reaches the GitHub or Gitea that office.yaml names, with a
// credential that only the office holds.
//
// [Keeper.Forge] gives the configured [Forge] from within a transaction. Its
// methods use the network, so they are called outside any, as an effect's act.
//
// Their errors are [fault.Error]s that may be shown to anyone: not_found for a
// repository or pull request that the credential does not see, conflict for
// what the forge will not do, and unavailable for a forge that is down or
// refuses the credential. The outcome is uncertain if a write may have been made.
//
// One small client serves GitHub and Gitea, whose pull requests are nearly alike.
// Their SDKs would each need the same handling of refusals, redirects and unknown
// outcomes, and every program that has an office would link them.
package forge

import (
	"context"
	"net/http"

	"github.com/officed/officed/office/egress"
)

// Forge hosts repositories, which are named as "owner/name".
type Forge interface {
	// Ping returns nil if the forge answers, and takes the credential.
	Ping(ctx context.Context) error
	// Repository looks a repository up.
	Repository(ctx context.Context, repo string) (Repository, error)
	// Git says where and how git reaches a repository over HTTP.
	Git(ctx context.Context, repo string, access Access) (Remote, error)
	// OpenPull opens a pull request. If one is open for those branches already
	// it returns that one, so it may be repeated.
	OpenPull(ctx context.Context, repo string, p NewPull) (Pull, error)
	// FindPull returns the open pull request from one branch to another, or
	// else one that is closed or merged.
	FindPull(ctx context.Context, repo, head, base string) (Pull, error)
	// OpenPulls returns the numbers of the open pull requests.
	OpenPulls(ctx context.Context, repo string) ([]int, error)
	// Pull reads a pull request.
	Pull(ctx context.Context, repo string, number int) (Pull, error)
	// MergePull merges a pull request, if its branch is still at a commit. It
	// makes a merge commit, or else whatever the repository allows.
	MergePull(ctx context.Context, repo string, number int, commit, message string) error
	// ClosePull closes a pull request without merging it.
	ClosePull(ctx context.Context, repo string, number int) error
}

// App is a [Forge] that acts as a GitHub App. Each of its tokens is for one
// repository, and for reading alone unless it has to write.
type App interface {
	Forge
	// Installations lists the accounts that have installed the App.
	Installations(ctx context.Context) ([]Installation, error)
	// Installation returns one of them.
	Installation(ctx context.Context, id int64) (Installation, error)
	// InstallationOf returns the one that covers a repository.
	InstallationOf(ctx context.Context, repo string) (Installation, error)
	// Repositories lists those that an installation covers.
	Repositories(ctx context.Context, installation int64) ([]Repository, error)
}

// Installation is an account's grant of some repositories to an App.
type Installation struct {
	ID int64
	// Account is the user or organization.
	Account   string
	Suspended bool
}

// Repository is what the forge says of one.
type Repository struct {
	// Name is "owner/name", as the forge spells it.
	Name          string `json:"full_name"`
	DefaultBranch string `json:"default_branch"`
	Private       bool   `json:"private"`
	// URL is its page.
	URL string `json:"html_url"`
}

// Access is what a credential for git has to allow.
type Access int

// The kinds of access.
const (
	Read Access = iota
	Write
)

// Remote is a repository as git reaches it. Password is a secret, and must be
// sent to URL alone: follow no redirect. It is empty where none is stored.
type Remote struct {
	// URL ends in ".git" on a forge, and holds no credential.
	URL            string
	User, Password string
	Network        *egress.Network
}

// Authorize adds the credential, if there is one, to a request for r.URL.
func (r Remote) Authorize(req *http.Request) {
	if r.Password != "" {
		req.SetBasicAuth(r.User, r.Password)
	}
}

// String leaves the credential out.
func (r Remote) String() string { return r.URL }

// NewPull asks to merge the branch Head into Base, within one repository.
type NewPull struct {
	Head  string `json:"head"`
	Base  string `json:"base"`
	Title string `json:"title"`
	Body  string `json:"body"`
}

// PullState is how far a pull request has come.
type PullState string

// The states of a pull request.
const (
	Open   PullState = "open"
	Merged PullState = "merged"
	Closed PullState = "closed"
)

// Pull is a pull request.
type Pull struct {
	Number int
	// URL is its page.
	URL   string
	State PullState
	// Head and Base are branches, and Commit is the tip of Head.
	Head, Base, Commit string
	// MergedBy is a login on the forge, and MergeCommit the tip that the merge
	// gave Base. Both are set once it is merged.
	MergedBy, MergeCommit string
}
