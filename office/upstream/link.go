package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/live"
	"github.com/officed/officed/office/policy/repo"
	"github.com/officed/officed/office/session"
)

// Link is one visit to the policy's remote. It is for one goroutine.
type Link struct {
	Settings policy.Forge
	State    State
	// Forge is nil for a plain git remote.
	Forge forge.Forge

	// The rest is set by [Link.Look].
	Remote repo.Remote
	Repo   *repo.Repo
	Tips   repo.Tips

	store  *session.Store
	keeper *forge.Keeper
	policy *live.Policy
}

// Open returns nil if the policy has no remote. It does not use the network.
func Open(ctx context.Context, store *session.Store, keeper *forge.Keeper, inForce *live.Policy) (l *Link, err error) {
	err = store.View(ctx, func(v *session.View) error {
		if settings := v.Policy.Office.Forge; settings.HostsPolicy() {
			l = &Link{Settings: *settings, State: *StateOf(v), store: store, keeper: keeper, policy: inForce}
		}
		return nil
	})
	return l, err
}

// errMoved ends a visit to a remote that office.yaml no longer names.
var errMoved = &Trouble{Cause: Blocked, Message: "office.yaml has just named another forge", Mend: "Try again."}

func (l *Link) connect(ctx context.Context) error {
	var remote forge.Remote
	err := l.store.View(ctx, func(v *session.View) (err error) {
		switch now := v.Policy.Office.Forge; {
		case now == nil || *now != l.Settings:
			return errMoved
		case now.Kind == policy.PlainGit:
			remote, err = l.keeper.Plain(v)
		default:
			l.Forge, err = l.keeper.Forge(v)
		}
		return err
	})
	if err == nil && l.Settings.PolicyRepo != "" {
		remote, err = l.Forge.Git(ctx, l.Settings.PolicyRepo, forge.Write)
	}
	l.Remote = repo.Remote(remote)
	return err
}

// Look lists the remote's branches, and fetches the policy's if it has moved.
// It changes nothing that is in force.
func (l *Link) Look(ctx context.Context, open func() (*repo.Repo, error)) (err error) {
	if err = l.connect(ctx); err != nil {
		return err
	}
	if l.Tips, err = l.Remote.Tips(ctx); err != nil {
		return err
	}
	if l.Repo, err = open(); err != nil {
		return err
	}
	name := l.Settings.Branch
	if branch, _ := l.Repo.Head(); branch != name {
		return &Trouble{
			Cause: Blocked, Message: "the policy folder does not have the branch " + name + " checked out",
			Mend: fmt.Sprintf("In the policy folder, run `git switch %s`, or `git branch -m %[1]s` to rename the branch that is.", name),
		}
	}
	if l.Tip() != "" {
		l.Tips[name], err = l.Repo.Fetch(ctx, l.Remote, name, l.Tip())
	}
	return err
}

// Tip returns the commit of the policy's branch on the remote, or "" if it has none.
func (l *Link) Tip() string { return l.Tips[l.Settings.Branch] }

func (l *Link) head() string { _, commit := l.Repo.Head(); return commit }

// Has reports whether a commit's changes have arrived here.
func (l *Link) Has(commit string) (bool, error) { return l.Repo.Contains(l.head(), commit) }

type moved struct {
	From   string `json:"from,omitzero"`
	Commit string `json:"commit"`
}

// Pull puts the remote's new commits in force, all or none. superseded are the
// edits of proposals that those have merged.
func (l *Link) Pull(ctx context.Context, superseded []repo.Edit) error {
	tip := l.Tip()
	if tip == "" {
		return nil
	}
	if err := l.checkHistory(); err != nil {
		return err
	}
	if err := l.catchUp(ctx); err != nil {
		return err
	}
	had, err := l.Has(tip)
	if err != nil {
		return err
	}
	// The branch may have moved with no load after it: in a pull that failed, or by hand.
	unloaded := l.State.Pulling != "" || had && l.State.Commit != tip
	if !had {
		// From here nothing waits on the network, and stopping halfway helps nobody.
		if err := l.apply(context.WithoutCancel(ctx), superseded); err != nil {
			return l.explain(err)
		}
	}
	if unloaded {
		if err := l.policy.Reload(ctx); err != nil {
			return err
		}
	}
	return l.agree(ctx)
}

func (l *Link) apply(ctx context.Context, superseded []repo.Edit) error {
	in, err := l.Repo.Incoming(l.Tip(), superseded)
	if err != nil {
		return err
	}
	return l.policy.ChangeAll(ctx, slices.Collect(maps.Keys(in.Policy)), func() error {
		err := l.store.View(ctx, func(v *session.View) error {
			_, problems := v.Policy.With(in.Policy)
			return problems.Err()
		})
		if err == nil {
			err = l.Repo.Check(in, l.State.Commit, l.State.Pulling)
		}
		if err == nil && l.State.Pulling != l.Tip() {
			err = l.update(ctx, func(tx *session.Tx, s *State) {
				s.Pulling = l.Tip()
				tx.Record("forge.pulling", forge.Target, moved{l.head(), l.Tip()})
			})
		}
		if err != nil {
			return err
		}
		return l.Repo.Apply(in)
	})
}

// agree records that the remote's tip is in force here.
func (l *Link) agree(ctx context.Context) error {
	if l.State.Commit == l.Tip() && l.State.Pulling == "" {
		return nil
	}
	return l.update(ctx, func(tx *session.Tx, s *State) {
		action := "forge.pulled"
		if s.Pushing == l.Tip() {
			action = "forge.pushed"
		}
		tx.Record(action, forge.Target, moved{s.Commit, l.Tip()})
		s.Commit, s.Agreed, s.Pushing, s.Pulling = l.Tip(), tx.Now(), "", ""
	})
}

func (l *Link) tracking() string { return repo.Tracking + "/" + l.Settings.Branch }

// checkHistory refuses a remote that has dropped commits, until a person has
// made the policy folder follow it. Following unasked could retire agents, and
// pushing would undo what someone meant.
func (l *Link) checkHistory() error {
	last := l.State.Commit
	if last == "" {
		return nil
	}
	if kept, err := l.Repo.Contains(l.Tip(), last); err != nil || kept {
		return err
	}
	old, err1 := l.Has(last)
	followed, err2 := l.Has(l.Tip())
	if err := errors.Join(err1, err2); err != nil || followed && !old {
		return err
	}
	return &Trouble{
		Cause: Diverged, Message: "the forge's branch " + l.Settings.Branch + " has lost commits that are in force here, as after a forced push",
		Mend: fmt.Sprintf("To follow the forge, run `git switch -C %s %s` in the policy folder. To keep what is in force, push that folder to the forge yourself.",
			l.Settings.Branch, l.tracking()),
	}
}

// explain words why the remote's commits cannot come into force.
func (l *Link) explain(err error) error {
	const waits = "the forge has changes that are not in force, because "
	if problems, ok := errors.AsType[policy.Problems](err); ok {
		t := &Trouble{Cause: Invalid, Message: waits + "they make the policy invalid", Mend: "Mend or revert them on the forge. The Forge page names the files and lines."}
		for _, p := range problems[:min(len(problems), maxDetails)] {
			t.Details = append(t.Details, p.String())
		}
		return t
	}
	clash, ok := errors.AsType[*repo.Clash](err)
	if !ok {
		return err
	}
	t := &Trouble{
		Cause: Blocked, Message: waits + "they would overwrite uncommitted edits in the policy folder",
		Mend: fmt.Sprintf("Discard those edits, or commit them and run `git merge %s` there. The Forge page names the files.", l.tracking()),
	}
	if clash.Committed {
		t.Cause, t.Message = Diverged, waits+"commits in the policy folder change the same files"
		t.Mend = fmt.Sprintf("Run `git merge --allow-unrelated-histories %s` there, and commit the result. The Forge page names the files.", l.tracking())
	}
	for _, file := range clash.Files[:min(len(clash.Files), maxDetails)] {
		t.Details = append(t.Details, policy.Printable(file))
	}
	return t
}

// Begin commits the files in force, if the remote has never had the policy, so
// that it gets all of it. Later edits are left for people to commit.
func (l *Link) Begin(ctx context.Context) error {
	if l.State.Commit != "" {
		return nil
	}
	var files policy.Files
	if err := l.store.View(ctx, func(v *session.View) error { files = v.Policy.Files(); return nil }); err != nil {
		return err
	}
	return l.Repo.CommitAll(files)
}

// Push sends the commits that the remote lacks. It follows a [Link.Pull] that succeeded.
func (l *Link) Push(ctx context.Context) error {
	head, tip := l.head(), l.Tip()
	if head == tip {
		return nil
	}
	if l.State.Pushing != head {
		err := l.update(ctx, func(tx *session.Tx, s *State) {
			s.Pushing = head
			tx.Record("forge.pushing", forge.Target, moved{tip, head})
		})
		if err != nil {
			return err
		}
	}
	if err := l.Send(ctx, l.Settings.Branch, tip, head); err != nil {
		return err
	}
	l.Tips[l.Settings.Branch] = head
	if _, err := l.Repo.Fetch(ctx, l.Remote, l.Settings.Branch, head); err != nil {
		return err
	}
	return l.agree(ctx)
}
