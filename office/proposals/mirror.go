package proposals

import (
	"cmp"
	"slices"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/policy/repo"
	"github.com/officed/officed/office/session"
)

// read finds out which of the proposals the remote has merged or closed.
func (t *trip) read(list []*Proposal) (first error) {
	for _, p := range list {
		if p.openingAt(t.State.Address) {
			if err := t.find(p); err != nil {
				return err
			}
		}
	}
	list = slices.DeleteFunc(slices.Clone(list), func(p *Proposal) bool {
		pull := p.pullAt(t.State.Address)
		return pull == nil || pull.State != forge.Open
	})
	var open []int
	if t.Forge != nil && len(list) > 1 {
		if open, first = t.Forge.OpenPulls(t.ctx, t.Settings.PolicyRepo); first != nil {
			return first
		}
	}
	for _, p := range list {
		if slices.Contains(open, p.Pull.Number) && p.Pull.Asked == nil {
			continue
		}
		there, err := t.readOne(p)
		if err == nil {
			err = t.learn(p, there)
		}
		if first = cmp.Or(first, err); fault.Is(err, fault.Unavailable) {
			return err
		}
	}
	return first
}

func (t *trip) readOne(p *Proposal) (forge.Pull, error) {
	if t.Forge != nil {
		there, err := t.Forge.Pull(t.ctx, t.Settings.PolicyRepo, p.Pull.Number)
		// One that was deleted, or merged into some other branch, will never come into force.
		if fault.Is(err, fault.NotFound) || there.State == forge.Merged && there.Base != t.Settings.Branch {
			return forge.Pull{State: forge.Closed}, nil
		}
		return there, err
	}
	if t.Tip() == "" || t.Tip() == t.State.Commit && p.Pull.Asked == nil {
		return forge.Pull{State: forge.Open}, nil
	}
	if merged, err := t.Repo.Contains(t.Tip(), p.Pull.Pushed); err != nil || !merged {
		return forge.Pull{State: forge.Open}, err
	}
	return forge.Pull{State: forge.Merged, Commit: cmp.Or(t.Tips[p.Branch], p.Pull.Pushed), MergeCommit: t.Tip()}, nil
}

// learn records what the remote says of a proposal.
func (t *trip) learn(p *Proposal, there forge.Pull) error {
	if there.State == forge.Open && p.Pull.Asked == nil {
		return nil
	}
	return t.change(p, func(tx *session.Tx) error {
		switch p.Pull.State = there.State; there.State {
		case forge.Merged:
			p.Pull.MergedBy, p.Pull.MergeCommit, p.Pull.Amended = there.MergedBy, there.MergeCommit, there.Commit != p.Commit
			save(tx, p, "forge.pull.merged", there.MergeCommit)
		case forge.Closed:
			p.Pull.Asked = nil
			if save(tx, p, "forge.pull.closed", ""); p.Pending() {
				p.Note, p.Self, p.Refusal = closedThere, false, ""
				return t.desk.decide(tx, p, Closed, "policy.closed", "")
			}
			finish(tx.Store, p)
		default:
			if p.Pull.Asked = nil; p.Status == Open {
				p.Note, p.Self = "the forge did not carry out the last merge", false
			}
			save(tx, p, "forge.pull.not_merged", "")
		}
		return nil
	})
}

// landed returns those of the proposals whose merge is in the remote's tip as it was fetched.
func (t *trip) landed(list []*Proposal) (landed []*Proposal, err error) {
	for _, p := range list {
		if pull := p.pullAt(t.State.Address); pull != nil && pull.State == forge.Merged && t.Tip() != "" {
			if ok, err := t.Repo.Contains(t.Tip(), pull.MergeCommit); err != nil {
				return nil, err
			} else if ok {
				landed = append(landed, p)
			}
		}
	}
	return landed, nil
}

// superseded returns the edits that the remote has merged. What one started
// from was shown to its reviewers, so it may go even if it was never committed.
func (t *trip) superseded(list []*Proposal) (edits []repo.Edit, err error) {
	if list, err = t.landed(list); err != nil || len(list) == 0 {
		return nil, err
	}
	err = t.desk.store.View(t.ctx, func(v *session.View) error {
		for _, p := range list {
			edits = append(edits, ReviewOf(v, p).edit(v.Policy, p.File))
		}
		return nil
	})
	return edits, err
}

func (t *trip) concludeAll(list []*Proposal) error {
	list, err := t.landed(list)
	for _, p := range list {
		err = cmp.Or(err, t.conclude(p))
	}
	return err
}

// conclude records a merge on the remote whose change is in force, even that
// of a proposal which was closed here meanwhile.
func (t *trip) conclude(p *Proposal) error {
	merged, err := t.Repo.FileAt(p.Pull.MergeCommit, p.File)
	if err != nil {
		return err
	}
	err = t.change(p, func(tx *session.Tx) error {
		if p.Note, p.Refusal = "", ""; p.Pull.Amended {
			amend(tx, p, merged)
		}
		if asked := p.Pull.Asked; asked != nil {
			tx = tx.As(asked.identity(tx))
		}
		p.Self, p.Pull.Asked = p.Pull.Asked != nil && p.setOffBy(tx.View), nil
		return t.desk.decide(tx, p, Merged, "policy.merged", p.Pull.MergeCommit)
	})
	if err != nil {
		return err
	}
	t.desk.asked.Delete(p.ID)
	// A branch that is left behind does no harm.
	if t.Tips[p.Branch] == p.Commit {
		_ = t.Remote.Delete(t.ctx, p.Branch, p.Commit)
	}
	return t.Repo.Drop(p.Branch, p.Commit)
}

// mirror opens or closes a pull request, as its proposal calls for.
func (t *trip) mirror(p *Proposal) error {
	switch pull := p.pullAt(t.State.Address); {
	case p.Pending() && pull == nil:
		return t.publish(p)
	case p.Pending() || pull == nil || pull.State != forge.Open:
		return nil
	case t.Forge != nil:
		// It may have been merged since it was read, which closing must not hide.
		err := t.Forge.ClosePull(t.ctx, t.Settings.PolicyRepo, pull.Number)
		there, unread := t.readOne(p)
		if unread != nil || there.State == forge.Open {
			return cmp.Or(err, unread)
		}
		return t.learn(p, there)
	}
	return t.learn(p, forge.Pull{State: forge.Closed})
}
