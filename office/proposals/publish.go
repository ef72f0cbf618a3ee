package proposals

import (
	"context"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/repo"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/upstream"
)

// publish pushes a proposal's branch, and opens its pull request.
func (t *trip) publish(p *Proposal) (err error) {
	if !p.openingAt(t.State.Address) {
		err = t.change(p, func(tx *session.Tx) error {
			if p.Pending() { // It may have been closed since the visit began.
				p.Pull = &Pull{Address: t.State.Address, State: pullOpening}
				save(tx, p, "forge.pull.opening", p.Commit)
			}
			return nil
		})
		if err != nil || !p.Pending() {
			return err
		}
	}
	if t.Tips[p.Branch] == "" {
		err = t.pushBranch(p)
	}
	var there forge.Pull
	if err == nil && t.Forge != nil {
		there, err = t.openPull(p)
	}
	if err != nil {
		return err
	}
	return t.opened(p, there)
}

func (t *trip) opened(p *Proposal, there forge.Pull) error {
	return t.change(p, func(tx *session.Tx) error {
		p.Pull = &Pull{Address: t.State.Address, Pushed: p.Commit, Number: there.Number, URL: there.URL, State: forge.Open}
		save(tx, p, "forge.pull.opened", p.Commit)
		return nil
	})
}

// find looks for what a publish with no outcome may have made.
func (t *trip) find(p *Proposal) (err error) {
	var there forge.Pull
	found := t.Tips[p.Branch] != ""
	if t.Forge != nil {
		there, err = t.Forge.FindPull(t.ctx, t.Settings.PolicyRepo, p.Branch, t.Settings.Branch)
		found = err == nil
	}
	switch {
	case found:
		return t.opened(p, there)
	case err != nil && !fault.Is(err, fault.NotFound):
		return err
	case p.Pending():
		return nil
	}
	return t.change(p, func(tx *session.Tx) error {
		p.Pull = nil
		save(tx, p, "forge.pull.not_opened", "")
		finish(tx.Store, p)
		return nil
	})
}

func (t *trip) openPull(p *Proposal) (forge.Pull, error) {
	ask := forge.NewPull{Head: p.Branch, Base: t.Settings.Branch, Title: p.Title}
	err := t.desk.store.View(t.ctx, func(v *session.View) error { ask.Body = pullBody(v, p, t.desk.url); return nil })
	if err != nil {
		return forge.Pull{}, err
	}
	return t.Forge.OpenPull(t.ctx, t.Settings.PolicyRepo, ask)
}

// pushBranch brings a proposal's branch on the remote up to date. It makes the
// branch anew if another process made it, or if its file has moved on under it.
func (t *trip) pushBranch(p *Proposal) error {
	var e repo.Edit
	var by repo.Author
	var stale bool
	err := t.desk.store.View(t.ctx, func(v *session.View) error {
		e = ReviewOf(v, p).edit(v.Policy, p.File)
		stale = !policy.Same(v.Policy.File(p.File), e.Before)
		author, _ := people.Get(v, p.Author)
		by = authorOf(author, people.Handle(v, p.Author))
		return nil
	})
	if err != nil {
		return err
	}
	// One that is stale keeps its branch, where the forge shows the conflict.
	if fits, err := t.Repo.Fits(p.Commit, e); err != nil {
		return err
	} else if !fits && (!stale || !t.Repo.Holds(p.Commit)) {
		if err := t.remake(p, e, by); err != nil {
			return err
		}
	}
	if t.Tips[p.Branch] == p.Commit {
		return nil
	}
	if err := t.Send(t.ctx, p.Branch, t.Tips[p.Branch], p.Commit); err != nil {
		return err
	}
	t.Tips[p.Branch] = p.Commit
	return nil
}

func (t *trip) remake(p *Proposal, e repo.Edit, by repo.Author) error {
	commit, err := t.Repo.Branch(p.Branch, e, by, p.Title)
	if err != nil {
		return err
	}
	return t.change(p, func(tx *session.Tx) error {
		p.Commit = commit
		save(tx, p, "policy.rebased", commit)
		return nil
	})
}

// announce gives a new proposal its pull request, if the forge answers soon.
// Otherwise [Desk.Follow] does later.
func (d *Desk) announce(ctx context.Context, p *Proposal) (_ *Proposal, err error) {
	missing := func(ctx context.Context) (missing bool) {
		err = d.store.View(ctx, func(v *session.View) (err error) {
			p, err = load(v, p.ID)
			missing = err == nil && p.Status == Open && p.pullAt(upstream.AddressOf(v.Policy.Office.Forge)) == nil && v.Policy.Office.Forge.HostsPolicy()
			return err
		})
		return missing
	}
	if ctx = context.WithoutCancel(ctx); missing(ctx) {
		limited, cancel := context.WithTimeout(ctx, callerLimit)
		defer cancel()
		_ = d.visit(limited, func(t *trip) error { // The trouble is stored, and shown with the proposal.
			if !missing(ctx) {
				return nil
			}
			return t.sync()
		})
		missing(ctx)
	}
	return p, err
}
