package proposals

import (
	"cmp"
	"errors"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/policy/repo"
	"github.com/officed/officed/office/session"
)

// merge carries out a merge on the remote, and takes the result from there, so
// that the remote's branch is never behind what a merge put in force. Its point
// of no return is the remote's merge.
func (t *trip) merge(j job) error {
	trouble := t.sync()
	p, err := t.reload(j.ID)
	if err != nil || p.Status != Merging {
		return err
	}
	switch pull := p.pullAt(t.State.Address); {
	case !t.current || pull == nil || pull.State != forge.Open:
		trouble = cmp.Or(trouble, error(fault.New(fault.Conflict, "its pull request has just changed on the forge")))
	case !j.asked:
		trouble = errInterrupted
	default:
		j.Proposal = p
		if trouble = t.askToMerge(j); trouble == nil || uncertain(trouble) {
			trouble = cmp.Or(trouble, t.sync(), error(fault.New(fault.Unavailable, "the forge has yet to show the merge")))
		}
	}
	return t.desk.reopen(t.caller, j, trouble)
}

func uncertain(err error) bool {
	f, ok := errors.AsType[*fault.Error](err)
	return ok && f.Outcome == fault.Uncertain
}

func (t *trip) reload(id ID) (p *Proposal, err error) {
	err = t.desk.store.View(t.caller, func(v *session.View) (err error) { p, err = load(v, id); return err })
	return p, err
}

// askToMerge judges the merge again, now that the remote's policy is the one
// in force, and has the remote make it.
func (t *trip) askToMerge(j job) error {
	p := j.Proposal
	if tip := t.Tips[p.Branch]; tip != "" && tip != p.Commit && tip != p.Pull.Pushed {
		return fault.New(fault.Conflict, "the branch %s has commits on the forge that were not reviewed here; review and merge them there", p.Branch)
	}
	if err := t.desk.recheck(t.ctx, &j); err != nil {
		return err
	}
	if err := t.pushBranch(p); err != nil {
		return err
	}
	err := t.change(p, func(tx *session.Tx) error {
		if p.Status != Merging {
			return errInterrupted
		}
		p.Pull.Pushed, p.Pull.Asked = p.Commit, p.Intent
		save(tx.As(p.Intent.identity(tx)), p, "forge.pull.merging", p.Commit)
		return nil
	})
	if err != nil {
		return err
	}
	if err = t.mergeBranch(p, j.edit, j.by); err == nil || uncertain(err) {
		return err
	}
	return cmp.Or(t.change(p, func(tx *session.Tx) error {
		p.Pull.Asked = nil
		save(tx, p, "forge.pull.not_merged", "")
		return nil
	}), err)
}

func (t *trip) mergeBranch(p *Proposal, e repo.Edit, by repo.Author) error {
	if t.Forge != nil {
		return t.Forge.MergePull(t.ctx, t.Settings.PolicyRepo, p.Pull.Number, p.Commit, "Proposal: "+string(p.ID)+"\nMerged-by: "+p.Intent.Actor)
	}
	commit, err := t.Repo.MergeOf(p.Commit, e, by, mergeMessage(p))
	if err != nil {
		return err
	}
	return t.Send(t.ctx, t.Settings.Branch, t.Tip(), commit)
}
