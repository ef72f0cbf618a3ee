package proposals

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/repo"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/upstream"
	"github.com/officed/officed/perms"
)

// Run settles each intent as it is recorded, until ctx ends.
func (d *Desk) Run(ctx context.Context) {
	d.store.Work(ctx, Topic, func(ctx context.Context) (time.Time, error) { return time.Time{}, d.Reconcile(ctx) })
}

// Reconcile settles every intent that has no outcome.
func (d *Desk) Reconcile(ctx context.Context) error {
	var ids []ID
	err := d.store.View(ctx, func(v *session.View) error {
		ids = table.All(byScope.Keys(v, table.Under(scopeKey(Opening, perms.Scope{}), scopeKey(Merging, perms.Scope{}))))
		return nil
	})
	for _, id := range ids {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		_, failure := d.settle(ctx, id)
		err = errors.Join(err, failure)
	}
	return err
}

// Settle makes a proposal's branch or carries out its merge, whichever was
// asked for, and returns the proposal once the outcome is recorded. It fails if
// that did not work. It must not be called inside a transaction.
func (d *Desk) Settle(ctx context.Context, id ID) (*Proposal, error) {
	p, err := d.settle(ctx, id)
	switch {
	case err != nil:
		d.store.Log.Error("a proposal has no outcome yet", "proposal", id, "error", err)
		return nil, fault.New(fault.Unavailable, "the office could not finish with proposal %s, and will try again", id).MaybeApplied()
	case p.Status == Failed:
		return p, fault.New(fault.Unavailable, "%s", p.Note)
	case p.Status == Open && p.Note != "":
		f := fault.New(cmp.Or(p.Refusal, fault.Conflict), "%s", p.Note)
		if p.Pull.unsettled() {
			return p, f.Advise("The office follows the forge, and finishes the merge if it was made there.").MaybeApplied()
		}
		if stop := stopsInstead[p.Kind]; stop != "" && p.Refusal == fault.Unavailable {
			return p, f.Advise("The proposal is still open, to merge when the forge is back. Until then %s takes effect at once, and needs no forge.", stop)
		}
		return p, f.Advise("The proposal is still open. Deal with that, then merge it again or close it.")
	case p.Status == Closed && p.Note == closedThere:
		return p, fault.New(fault.Conflict, "the proposal's pull request was closed on the forge")
	}
	return d.announce(ctx, p)
}

// stopsInstead names the tool that stands in for a removal which has to wait.
var stopsInstead = map[Kind]string{KindAgentRetire: "agent_pause", KindPersonRemove: "person_suspend"}

// Land settles a new proposal, and then merges it if an actor may. If they may
// not, it returns the open proposal.
func (d *Desk) Land(ctx context.Context, id ID, by session.Identity) (*Proposal, error) {
	p, err := d.Settle(ctx, id)
	if err != nil {
		return p, err
	}
	err = d.store.Update(ctx, "policy", func(tx *session.Tx) error {
		current, err := load(tx.View, id)
		if err != nil {
			return err
		}
		return d.Merge(tx.As(by), current)
	})
	if fault.Is(err, fault.Forbidden) {
		return p, nil
	} else if err == nil {
		p, err = d.Settle(ctx, id)
	}
	if f, ok := errors.AsType[*fault.Error](err); ok && f.Code == fault.Conflict {
		return p, f.Advise("The change is filed as proposal %s. Merge it again or close it.", id)
	}
	return p, err
}

// settle fails only if it leaves the intent without an outcome.
func (d *Desk) settle(ctx context.Context, id ID) (p *Proposal, err error) {
	ctx = context.WithoutCancel(ctx)
	for {
		// A call that joins one under way may find that it was for an earlier intent.
		if _, err, _ = d.settling.Do(string(id), func() (any, error) {
			return nil, d.alone(ctx, func(ctx context.Context) error { return d.step(ctx, id) })
		}); err != nil {
			return nil, err
		}
		err = d.store.View(ctx, func(v *session.View) (err error) { p, err = load(v, id); return err })
		if err != nil || p.Intent == nil {
			return p, err
		}
	}
}

func load(v *session.View, id ID) (*Proposal, error) {
	if p, ok := Get(v, id); ok {
		return p, nil
	}
	return nil, fmt.Errorf("proposal %s is not in the store", id)
}

// job is an intent, and what acting on it needs.
type job struct {
	*Proposal
	edit repo.Edit
	by   repo.Author
	// asked is false for a merge that a crash cut short.
	asked bool
}

func (d *Desk) step(ctx context.Context, id ID) error {
	var j job
	err := d.store.View(ctx, func(v *session.View) (err error) {
		if j.Proposal, err = load(v, id); err != nil || j.Intent == nil {
			return err
		}
		j.edit, j.by = ReviewOf(v, j.Proposal).edit(v.Policy, j.File), authorOf(j.Intent.identity(v).Me, j.Intent.Actor)
		return nil
	})
	switch {
	case err != nil || j.Intent == nil:
		return err
	case j.Status == Opening:
		return d.open(ctx, j)
	}
	if j.asked, err = d.takeAsked(ctx, id); err != nil {
		return err
	}
	return d.merge(ctx, j)
}

// authorOf names a person in a commit, or else an actor. a may be nil.
func authorOf(a *people.Account, actor string) repo.Author {
	if a != nil && a.Kind == people.Human {
		return repo.Author{Name: a.Name, Email: a.Handle}
	}
	return repo.Author{Name: actor}
}

func mergeMessage(p *Proposal) string { return "Merge: " + p.Title + "\n\nProposal: " + string(p.ID) }

func (d *Desk) repo() (*repo.Repo, error) {
	d.opening.Lock()
	defer d.opening.Unlock()
	return repo.Open(d.policy().Dir())
}

// outcome records what came of an intent in the name of whoever had it, unless
// the proposal has moved on.
func (d *Desk) outcome(ctx context.Context, j job, record func(*session.Tx, *Proposal) error) error {
	return d.store.Update(ctx, "policy", func(tx *session.Tx) error {
		p, err := load(tx.View, j.ID)
		if err != nil || p.Status != j.Status {
			return err
		}
		return record(tx.As(p.Intent.identity(tx)), p)
	})
}

// open makes the branch. Making it again after a crash does no harm.
func (d *Desk) open(ctx context.Context, j job) error {
	var commit string
	r, failure := d.repo()
	if failure == nil {
		commit, failure = r.Branch(j.Branch, j.edit, j.by, j.Title)
	}
	return d.outcome(ctx, j, func(tx *session.Tx, p *Proposal) error {
		if failure != nil {
			p.Note = "the branch could not be made: " + d.explain(p, failure)
			return d.decide(tx, p, Failed, "policy.failed", "")
		}
		p.Status, p.Commit, p.Intent = Open, commit, nil
		save(tx, p, "policy.proposed", commit)
		return nil
	})
}

// explain keeps this machine's paths from the caller.
func (d *Desk) explain(p *Proposal, err error) string {
	if f, ok := errors.AsType[*fault.Error](err); ok {
		return f.Message
	}
	d.store.Log.Error("the policy's repository failed", "proposal", p.ID, "error", err)
	return "the policy's repository failed; the office's log says how"
}

var errInterrupted = fault.New(fault.Conflict, "the merge was interrupted before it changed anything")

// merge is made on the policy's remote, once that has the policy.
func (d *Desk) merge(ctx context.Context, j job) error {
	d.turn <- struct{}{}
	defer func() { <-d.turn }()
	link, err := upstream.Open(ctx, d.store, d.keeper, d.policy())
	if err != nil {
		return err
	} else if link == nil || link.State.Commit == "" {
		return d.mergeHere(ctx, j)
	}
	limited, cancel := context.WithTimeout(ctx, visitLimit)
	defer cancel()
	return (&trip{Link: link, desk: d, ctx: limited, caller: ctx}).merge(j)
}

// mergeHere has one point of no return: the moment that the working file is replaced.
func (d *Desk) mergeHere(ctx context.Context, j job) error {
	var refusal error
	err := d.policy().Change(ctx, j.File, func() error {
		if !j.asked {
			refusal = errInterrupted
		} else if refusal = d.recheck(ctx, &j); refusal != nil {
			return nil
		} else if refusal = repo.WriteFile(d.policy().Dir(), j.File, j.edit.After); refusal == nil {
			return nil
		}
		// After a failure or a crash, the file says whether the change was made.
		if working, err := repo.ReadFile(d.policy().Dir(), j.File); err == nil && policy.Same(working, j.edit.After) {
			refusal = nil
		}
		return nil
	})
	if err != nil {
		return err
	}
	if refusal == nil {
		return d.conclude(ctx, j)
	}
	return d.reopen(ctx, j, refusal)
}

// reopen records a merge that is not in force.
func (d *Desk) reopen(ctx context.Context, j job, why error) error {
	return d.outcome(ctx, j, func(tx *session.Tx, p *Proposal) error {
		p.Status, p.Intent, p.Self, p.Note, p.Refusal = Open, nil, false, d.explain(p, why), ""
		if fault.Is(why, fault.Unavailable) {
			p.Refusal = fault.Unavailable
		}
		if p.Pull.unsettled() {
			save(tx, p, "policy.unsettled", "")
		} else {
			save(tx, p, "policy.not_merged", "")
		}
		return nil
	})
}

// recheck judges the merge again now that no other change can come between,
// and brings the job's edit up to date.
func (d *Desk) recheck(ctx context.Context, j *job) error {
	var pl *plan
	err := d.store.View(ctx, func(v *session.View) (err error) {
		v.Identity = j.Intent.identity(v)
		pl, err = judge(v, j.Proposal)
		return err
	})
	if err != nil {
		return err
	}
	r, err := d.repo()
	if err != nil {
		return err
	}
	if tip, err := r.Tip(j.Branch); err != nil {
		return err
	} else if tip != j.Commit && tip != "" {
		return fault.New(fault.Conflict, "the branch %s has commits that were not reviewed", j.Branch)
	}
	if err := r.Ready(pl.Edit); err != nil || policy.Same(pl.Before, j.edit.Before) {
		return err
	}
	// The file will be compared with these contents after a crash.
	j.edit = pl.Edit
	return d.outcome(ctx, *j, func(tx *session.Tx, p *Proposal) error {
		ReviewOf(tx, p).put(tx.Store, pl.Edit)
		save(tx, p, "policy.rebased", "")
		return nil
	})
}

// conclude commits a change that is in force. The files are the policy,
// committed or not, so a failure of git does not undo it.
func (d *Desk) conclude(ctx context.Context, j job) error {
	var commit string
	r, failure := d.repo()
	if failure == nil {
		commit, failure = r.Commit(j.edit, j.Commit, j.by, mergeMessage(j.Proposal))
	}
	if failure == nil {
		failure = r.Drop(j.Branch, j.Commit)
	}
	return d.outcome(ctx, j, func(tx *session.Tx, p *Proposal) error {
		if failure != nil {
			p.Note = "the change is in force, but may not be committed: " + d.explain(p, failure)
		}
		return d.decide(tx, p, Merged, "policy.merged", commit)
	})
}
