package repos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/repos/gitwire"
	"github.com/officed/officed/office/session"
)

// Proposal is a pull request that is about to be opened.
type Proposal struct {
	link *link
	pull forge.NewPull
}

// Propose checks a pull request of the acting agent's. With no Base it is for
// the default branch.
func (d *Desk) Propose(v *session.View, repo string, p forge.NewPull) (*Proposal, error) {
	l, err := d.connect(v, repo, forge.Write)
	p.Head, p.Base = strings.TrimPrefix(p.Head, "refs/heads/"), strings.TrimPrefix(p.Base, "refs/heads/")
	switch p.Title = text.OneLine(p.Title); {
	case err != nil:
		return nil, err
	case !gitwire.ValidBranch(p.Head):
		return nil, fault.New(fault.Invalid, "head: must be the name of a branch of this repository")
	case p.Base != "" && !gitwire.ValidBranch(p.Base):
		return nil, fault.New(fault.Invalid, "base: must be the name of a branch of this repository")
	case p.Title == "":
		return nil, fault.New(fault.Invalid, "title: must not be blank")
	}
	// The forge shows the office's account as the author.
	p.Body = strings.TrimSpace(fmt.Sprintf("Opened by the agent `%s`.\n\n%s", v.Me.Handle, p.Body))
	return &Proposal{l, p}, nil
}

// Open opens the pull request, or returns the one that is open for its branches.
func (p *Proposal) Open(ctx context.Context) (forge.Pull, error) {
	f, repo := p.link.forge, string(p.link.repo)
	found, err := p.link.branches(ctx, p.pull.Head)
	if err != nil {
		return forge.Pull{}, err
	}
	if found.Tips[p.pull.Head] == "" {
		return forge.Pull{}, fault.New(fault.Conflict, "%s has no branch %s", repo, p.pull.Head).Advise("Push the branch first.")
	}
	if p.pull.Base = cmp.Or(p.pull.Base, found.Default); p.pull.Base == p.pull.Head {
		return forge.Pull{}, fault.New(fault.Invalid, "head: must be another branch than base")
	}
	pull, err := f.OpenPull(ctx, repo, p.pull)
	if failure, ok := errors.AsType[*fault.Error](err); ok && failure.Outcome == fault.Uncertain {
		if pull, err = f.FindPull(ctx, repo, p.pull.Head, p.pull.Base); err != nil || pull.State != forge.Open {
			return forge.Pull{}, failure.Advise("Call again later. If the pull request was opened, you are given that one.")
		}
	}
	return pull, err
}

// Record records the pull request that [Proposal.Open] returned.
func (p *Proposal) Record(tx *session.Tx, pull forge.Pull) {
	tx.Record("repo.pull_request", p.link.repo.Target(), struct {
		Number int           `json:"number"`
		Run    session.RunID `json:"run,omitzero"`
	}{pull.Number, tx.Run})
}
