// Package live keeps the policy files in force.
//
// The files on disk are the input. A change is validated, then stored in the
// ledger's store and recorded in one transaction, so each transaction sees the
// policy that was in force for it. An invalid file is recorded and left out.
package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/repo"
	"github.com/officed/officed/perms/file"
)

// Topic is notified on the ledger when a policy is loaded or rejected.
const Topic = "policy"

// Config says where the policy is and who to tell. Ledger and Dir are required.
type Config struct {
	Ledger *ledger.Ledger
	// Dir is the folder that holds office.yaml.
	Dir     string
	Options policy.Options
	Logger  *slog.Logger
	// OnLoad runs in the transaction that puts after in force, and can fail it.
	// before is the policy that was stored, or nil the first time.
	OnLoad func(tx *ledger.Tx, before, after *policy.Policy) error
	// Unwatched leaves out the watcher, for short commands and for tests under
	// testing/synctest. Files other than access.yaml then wait for [Policy.Reload].
	Unwatched bool
	// Lenient lets the stored policy stand in for invalid files from the start, as it does later on.
	Lenient bool
	// Cache is a private file that makes the next start on a large policy quicker. It may be "".
	Cache string
	// Hold calls fn under a lease that one replica has at a time. A shared ledger needs it.
	Hold func(ctx context.Context, lease string, fn func(context.Context) error) error
}

// Policy is the policy in force. It is safe for concurrent use.
type Policy struct {
	cfg      Config
	recent   atomic.Pointer[[]version] // newest first
	access   atomic.Pointer[file.Detector]
	problems atomic.Pointer[policy.Problems]
	stop     func() error

	mu       sync.Mutex // held for a whole load; guards what follows
	detected []byte     // access.yaml as the detector last saw it
	surveyed surveyed   // at the start, or at the last reload
	waiting  reading    // the working files that are not in force
}

// Open puts the files in force, and starts to watch them. If they are invalid,
// the error wraps [policy.Problems], but see [Config.Lenient].
func Open(ctx context.Context, cfg Config) (*Policy, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	l := &Policy{cfg: cfg, stop: func() error { return nil }, surveyed: surveyed{policy: new(policy.Policy)}}
	l.recent.Store(new([]version))
	l.problems.Store(new(policy.Problems))
	l.resetDetector()
	if cfg.Unwatched {
		return l, l.alone(ctx, l.start)
	}
	// Watch first, so that no change falls between reading and watching.
	w, err := newWatcher(l)
	if err != nil {
		return nil, err
	}
	if err := l.alone(ctx, l.start); err != nil {
		_ = w.events.Close()
		return nil, err
	}
	l.stop = w.start(context.WithoutCancel(ctx))
	return l, nil
}

func (l *Policy) start(ctx context.Context) error {
	invalid := l.startFromFiles(ctx)
	if !l.cfg.Lenient || !errors.As(invalid, new(policy.Problems)) {
		return invalid
	}
	var last version
	if err := l.cfg.Ledger.View(ctx, func(r ledger.Reader) (err error) {
		last.id = string(r.Get(stateSpace, versionKey))
		last.policy, err = policy.Parse(storedFiles(r), l.cfg.Options)
		return err
	}); err != nil {
		return invalid
	}
	l.remember(last)
	return l.loadHeld(ctx, nil, settleTime)
}

func (l *Policy) startFromFiles(ctx context.Context) error {
	var id string
	var stored policy.Files
	if err := l.cfg.Ledger.View(ctx, func(r ledger.Reader) error {
		id, stored = string(r.Get(stateSpace, versionKey)), storedFiles(r)
		return nil
	}); err != nil {
		return err
	}
	stamps, err := repo.Survey(l.cfg.Dir)
	if err != nil {
		return l.unusable(err)
	}
	if p := l.fromCache(stamps, stored); p != nil {
		l.surveyed = surveyed{stamps, p}
		l.remember(version{id, p})
		return nil
	}
	p, err := repo.Load(l.cfg.Dir, l.cfg.Options)
	if err != nil {
		return l.unusable(err)
	}
	l.surveyed = surveyed{stamps, p}
	l.cache(stamps, p)
	return l.startWith(ctx, p, version{id: id}, stored)
}

func (l *Policy) unusable(why error) error {
	return fmt.Errorf("the policy in %s cannot be used:\n%w", l.cfg.Dir, why)
}

// startWith puts the policy of the working files in place of the stored one, which is not parsed yet.
func (l *Policy) startWith(ctx context.Context, after *policy.Policy, before version, stored policy.Files) (err error) {
	files := after.Files()
	if len(stored.Changes(files)) == 0 {
		l.remember(version{before.id, after})
		return nil
	}
	if before.id != "" {
		if before.policy, err = policy.Restore(stored, l.cfg.Options); err != nil {
			return fmt.Errorf("reading the stored policy: %w", err)
		}
		if len(before.policy.Agents()) > 0 && l.lacksAgentsFolder() {
			return l.unusable(policy.Problems{noAgentsFolder})
		}
		if len(before.policy.Leavers(after)) > 0 {
			time.Sleep(settleTime)
			if again, err := repo.Read(l.cfg.Dir); err != nil || len(files.Changes(again)) > 0 {
				return l.startFromFiles(ctx)
			}
		}
	}
	return l.store(ctx, before, after, nil)
}

// Dir returns the folder of the files.
func (l *Policy) Dir() string { return l.cfg.Dir }

// Problems says what is wrong with the files that are not in force.
func (l *Policy) Problems() policy.Problems { return *l.problems.Load() }

// Refresh returns once any saved change to access.yaml is in force or rejected.
// While there is none, it costs one stat. It must not be called inside a transaction.
func (l *Policy) Refresh(ctx context.Context) error {
	return l.access.Load().Sync(func(data []byte, _ error) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.detected = data
		return l.load(ctx, []string{policy.AccessFile}, settleTime)
	})
}

// Reload looks at all files again. An invalid file is no error: see [Policy.Problems].
func (l *Policy) Reload(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.load(ctx, nil, settleTime)
}

// Change calls write, which replaces one file whole, and puts the result in
// force at once. Nothing else loads meanwhile, so write must not call l.Refresh,
// l.Reload or l.Sync.
func (l *Policy) Change(ctx context.Context, file string, write func() error) error {
	return l.ChangeAll(ctx, []string{file}, write)
}

// ChangeAll is [Policy.Change] for several files, which come into force together.
func (l *Policy) ChangeAll(ctx context.Context, files []string, write func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.alone(ctx, func(ctx context.Context) error {
		if err := write(); err != nil {
			return err
		}
		return l.loadWritten(ctx, append([]string{}, files...))
	})
}

// loadWritten loads files that this process has just written. It succeeds only
// once it has read them, since what follows a change counts on it.
func (l *Policy) loadWritten(ctx context.Context, files []string) error {
	for giveUp := time.Now().Add(5 * settleTime); ; time.Sleep(settleStep) {
		err := l.loadHeld(ctx, files, 0)
		if err != nil || !slices.ContainsFunc(l.waiting.busy(), func(file string) bool { return slices.Contains(files, file) }) {
			return err
		} else if time.Now().After(giveUp) {
			return fmt.Errorf("a changed policy file is not in force yet: %w", repo.ErrBusy)
		}
	}
}

// Close stops watching. The policy in force can still be read.
func (l *Policy) Close() error { return l.stop() }
