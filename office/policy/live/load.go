package live

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/officed/officed/internal/clock"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/repo"
	"github.com/officed/officed/perms/file"
)

const (
	// settleTime is how long a person or an agent must stay out of the files
	// before they are removed. Editors and git take a file away, or leave it half
	// written, for a moment, and removal cannot be undone.
	settleTime = 400 * time.Millisecond
	settleStep = 25 * time.Millisecond
)

var noAgentsFolder = policy.Problem{
	File: policy.AgentsDir + "/", Message: "the folder is missing; put it back, or make an empty one to retire every agent",
}

// reading is the working files that differ from those in force.
type reading struct {
	changes    policy.Files
	unreadable map[string]error
}

func (r reading) names() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(r.changes)), maps.Keys(r.unreadable))
}

// busy returns the files that are being written.
func (r reading) busy() (files []string) {
	for file, err := range r.unreadable {
		if errors.Is(err, repo.ErrBusy) {
			files = append(files, file)
		}
	}
	return files
}

// attempt is what would come of loading the files as they are.
type attempt struct {
	reading
	next     *policy.Policy
	problems policy.Problems
}

// load puts some files in force, or all if files is nil, along with any that
// were rejected and now fit. It waits up to settle for a writer to finish, and
// that long before each removal. The caller holds l.mu.
func (l *Policy) load(ctx context.Context, files []string, settle time.Duration) error {
	return l.alone(ctx, func(ctx context.Context) error { return l.loadHeld(ctx, files, settle) })
}

func (l *Policy) loadHeld(ctx context.Context, files []string, settle time.Duration) error {
	for {
		var current version
		if err := l.cfg.Ledger.View(ctx, func(r ledger.Reader) error { current = l.versionIn(r); return nil }); err != nil {
			return err
		}
		a, err := l.settled(ctx, current.policy, files, settle)
		if err != nil {
			return err
		}
		news := slices.DeleteFunc(slices.Clone(a.problems), func(p policy.Problem) bool { return slices.Contains(l.Problems(), p) })
		if err := l.store(ctx, current, a.next, news); errors.Is(err, errOvertaken) {
			continue
		} else if err != nil {
			return err
		}
		if len(news) > 0 {
			l.cfg.Logger.Error("a policy file is invalid; its last good version stays in force",
				"problems", news[:min(len(news), maxListed)].Error())
		} else if len(a.problems) == 0 && len(l.Problems()) > 0 {
			l.cfg.Logger.Info("the policy files are valid again")
		}
		l.waiting = a.reading
		l.problems.Store(&a.problems)
		return nil
	}
}

// settled reads the files until what they say can be trusted.
func (l *Policy) settled(ctx context.Context, current *policy.Policy, files []string, settle time.Duration) (attempt, error) {
	start, absentSince := time.Now(), map[string]time.Time{}
	for {
		a, err := l.attempt(current, files)
		if err != nil {
			return a, err
		}
		now, stillAbsent := time.Now(), map[string]time.Time{}
		wait := now.Sub(start) < settle && slices.ContainsFunc(a.busy(), func(file string) bool { return l.waiting.unreadable[file] == nil })
		if a.next != current {
			for _, who := range current.Leavers(a.next) {
				since, known := absentSince[who]
				if !known {
					since = now
				}
				stillAbsent[who], wait = since, wait || now.Sub(since) < settle
			}
		}
		if absentSince = stillAbsent; !wait {
			return a, nil
		}
		if !clock.Sleep(ctx, settleStep) {
			return a, ctx.Err()
		}
	}
}

func (l *Policy) attempt(current *policy.Policy, files []string) (a attempt, err error) {
	if files == nil {
		if files, err = l.survey(current); err != nil {
			return a, err
		}
	}
	files = slices.Concat(files, l.waiting.names())
	slices.Sort(files)
	a.reading = l.read(current, slices.Compact(files))
	changes := maps.Clone(a.changes)
	if len(current.Agents()) > 0 && len(changes) > 0 && l.lacksAgentsFolder() {
		maps.DeleteFunc(changes, func(file string, _ []byte) bool { dir, _ := policy.Locate(file); return dir == policy.AgentsDir })
		a.problems = append(a.problems, noAgentsFolder)
	}
	for _, file := range slices.Sorted(maps.Keys(a.unreadable)) {
		a.problems = append(a.problems, repo.Unreadable(file, a.unreadable[file]))
	}
	next, problems := current.With(changes)
	a.next, a.problems = next, append(a.problems, problems...)
	maps.DeleteFunc(a.changes, func(file string, data []byte) bool { return policy.Same(data, next.File(file)) })
	return a, nil
}

func (l *Policy) read(current *policy.Policy, files []string) reading {
	r := reading{policy.Files{}, map[string]error{}}
	for _, file := range files {
		data, err := repo.ReadFile(l.cfg.Dir, file)
		if err != nil {
			r.unreadable[file] = err
		} else if !policy.Same(data, current.File(file)) {
			r.changes[file] = data
		}
		// The detector reports changes from what it last saw, which is no longer what was last loaded.
		if file == policy.AccessFile && (errors.Is(err, repo.ErrBusy) || err == nil && !policy.Same(data, l.detected)) {
			l.resetDetector()
		}
	}
	return r
}

func (l *Policy) resetDetector() {
	l.access.Store(file.NewDetector(filepath.Join(l.cfg.Dir, policy.AccessFile)))
}

func (l *Policy) lacksAgentsFolder() bool {
	_, err := os.Stat(filepath.Join(l.cfg.Dir, policy.AgentsDir))
	return err != nil
}
