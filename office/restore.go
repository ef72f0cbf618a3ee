package office

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/backup"
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/erasure"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/grants"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/live"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/sandbox"
	"github.com/officed/officed/office/schedules"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/signin"
	"github.com/officed/officed/office/staff"
)

func (o *Office) composeBackups(cfg Config) {
	o.Backups = backup.New(o.Store, o.clock, o.Dir)
	o.Backups.Confined = cfg.Machine.Shared()
	o.goOnOne(o.Backups.Run)
	o.Backups.OnRepair(o.reloadPolicy)
	o.Backups.OnRepair(o.rebuildSandboxes)
	// What waits is given up first, as later steps queue emails and runs of their own.
	// Spend is carried over once the ended runs have forfeited their reservations.
	o.restorers = slices.Insert(o.restorers, 0,
		o.Outbox.Restored, approvals.Restored, o.Runs.Restored, budget.Restored, o.Calls.Restored,
		o.Invitations.Restored, grants.Restored, credentials.Restored, signin.Restored, schedules.Restored,
		proposals.Restored, backup.Restored, files.Restored,
	)
}

func (o *Office) reloadPolicy(ctx context.Context) error {
	if err := o.Policy.Reload(ctx); err != nil {
		return err
	}
	if problems := o.Policy.Problems(); len(problems) > 0 {
		return problems
	}
	return nil
}

func (o *Office) rebuildSandboxes(ctx context.Context) error {
	_, err := o.Sandbox.Repair(func(id people.ID) (files []sandbox.File, err error) {
		err = o.Store.View(ctx, func(v *session.View) error {
			if agent, ok := v.AgentByID(id); ok {
				files = staff.SandboxFiles(v, agent)
			}
			return nil
		})
		return files, err
	})
	return err
}

// Carried is what a restore found to have changed since its backup.
type Carried struct {
	// Stopped are the people who were suspended and the agents that were paused
	// by the restore, as they had since been stopped, removed or given less.
	Stopped []string
	// LastOwner is set if that would have suspended the only owner left.
	LastOwner string
	// Files are the policy's files that went back.
	Files []string
	// Erased are the erasures since. The caller gives each to [Office.EraseAgain].
	Erased []erasure.Past
}

// Restored makes safe an office that was just put back to a backup, and has not started.
func (o *Office) Restored(tx *session.Tx, r session.Restore, vocabulary policy.Options) (c Carried, _ error) {
	for _, step := range o.restorers {
		if err := step(tx, r); err != nil {
			return c, err
		}
	}
	if r.Later == nil {
		return c, nil
	}
	c.Erased = erasure.Since(tx, r)
	stored := live.Stored(r.Later)
	c.Files = slices.Sorted(maps.Keys(tx.Policy.Files().Changes(stored)))
	later, err := policy.Restore(stored, vocabulary)
	if err != nil {
		return c, err
	}
	for _, a := range toStop(tx, r, policy.Compare(later, tx.Policy, tx.Now())) {
		if agent, ok := tx.AgentByID(a.ID); ok {
			err = errors.Join(err, o.Runs.Pause(tx, agent))
		} else if tx.Store.Try(func() error { return credentials.Suspend(tx, a) }) != nil {
			c.LastOwner = a.Handle
			continue
		}
		c.Stopped = append(c.Stopped, a.Handle)
	}
	return c, err
}

// toStop returns the accounts that going back would give something: first those
// that were stopped or removed since, then those that only lost a permission.
func toStop(tx *session.Tx, r session.Restore, back policy.Difference) []*people.Account {
	gains := map[string]bool{}
	for _, change := range back.People {
		gains[change.Subject] = gains[change.Subject] || change.Gained
	}
	for _, change := range back.Agents {
		gains[change.Slug] = len(change.Gained()) > 0
	}
	var barred, lessened []*people.Account
	for _, a := range table.All(people.List(tx, "", "")) {
		switch later, known := people.Get(r.Later, a.ID); {
		case a.Stopped || !known:
		case later.Stopped || !later.Present():
			barred = append(barred, a)
		case gains[a.Handle]:
			lessened = append(lessened, a)
		}
	}
	return append(barred, lessened...)
}
