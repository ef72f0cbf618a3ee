package upstream

import (
	"context"

	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
)

// catchUp checks out the commit that another replica has agreed on with the
// remote. Its files are in force, and so in this folder already, where they would
// pass for edits that a later commit clashes with. What it cannot do, it leaves
// for the pull to report.
func (l *Link) catchUp(ctx context.Context) error {
	if !l.store.Ledger.Shared() || l.State.Commit == "" {
		return nil
	}
	if has, err := l.Has(l.State.Commit); err != nil || has {
		return err
	}
	in, trouble := l.Repo.Incoming(l.State.Commit, nil)
	fits := trouble == nil
	return l.policy.ChangeAll(ctx, nil, func() error {
		err := l.store.View(ctx, func(v *session.View) error {
			fits = fits && l.Repo.Check(in) == nil && isInForce(v.Policy, in.Policy)
			return nil
		})
		if err != nil || !fits {
			return err
		}
		return l.Repo.Apply(in)
	})
}

func isInForce(p *policy.Policy, files policy.Files) bool {
	for file, data := range files {
		if !policy.Same(p.File(file), data) {
			return false
		}
	}
	return true
}
