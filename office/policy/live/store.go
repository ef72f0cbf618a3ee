package live

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/policy"
)

const (
	stateSpace = "policy"
	versionKey = "version"
	filesSpace = "policy.files"

	// keptVersions are held in memory, for snapshots that began before a load.
	keptVersions = 3
)

var errOvertaken = errors.New("another load changed the stored policy")

// version is a policy and the id under which it is stored.
type version struct {
	id     string
	policy *policy.Policy
}

// In returns the policy in force for a snapshot or a transaction.
func (l *Policy) In(r ledger.Reader) *policy.Policy { return l.versionIn(r).policy }

func (l *Policy) versionIn(r ledger.Reader) version {
	id, recent := r.Get(stateSpace, versionKey), *l.recent.Load()
	for _, v := range recent {
		if v.id == string(id) {
			return v
		}
	}
	p, err := policy.Parse(storedFiles(r), l.cfg.Options)
	if err != nil {
		r.Fail(fmt.Errorf("reading the stored policy: %w", err))
		return recent[0]
	}
	v := version{string(id), p}
	l.remember(v)
	return v
}

func (l *Policy) remember(v version) {
	for {
		old := l.recent.Load()
		recent := append([]version{v}, (*old)[:min(len(*old), keptVersions-1)]...)
		if l.recent.CompareAndSwap(old, &recent) {
			return
		}
	}
}

func storedFiles(r ledger.Reader) policy.Files {
	files := policy.Files{}
	for file, data := range r.Scan(filesSpace, ledger.Range{}) {
		files[file] = append([]byte{}, data...)
	}
	return files
}

// store puts after in force, unless it is already, and records rejected files.
func (l *Policy) store(ctx context.Context, before version, after *policy.Policy, rejected policy.Problems) error {
	if after == before.policy && len(rejected) == 0 {
		return nil
	}
	var write func(*ledger.Tx) error
	if after != before.policy {
		next := version{rand.Text(), after}
		if err := l.offer(next.id); err != nil {
			return err
		}
		write = l.prepare(before, next)
	}
	return l.cfg.Ledger.Update(ctx, func(tx *ledger.Tx) error {
		tx.Notify(Topic)
		if len(rejected) > 0 {
			tx.Append(rejectedEvent(rejected))
		}
		if write == nil {
			return nil
		}
		return write(tx)
	})
}

// prepare does the slow part of a load, and returns the part that holds up other writers.
func (l *Policy) prepare(before, next version) func(*ledger.Tx) error {
	after := next.policy
	changes, diff := cmp.Or(before.policy, new(policy.Policy)).Changes(after), policy.Compare(before.policy, after, time.Now())
	event := loadedEvent(changes, diff)
	return func(tx *ledger.Tx) error {
		if string(tx.Get(stateSpace, versionKey)) != before.id {
			return errOvertaken
		}
		// Later functions of the same commit already see this version. Its id is never used again if it fails.
		l.remember(next)
		tx.Put(stateSpace, versionKey, []byte(next.id))
		for file, data := range changes {
			if data == nil {
				tx.Delete(filesSpace, file)
			} else {
				tx.Put(filesSpace, file, data)
			}
			if l.cfg.Ledger.Shared() {
				tx.Put(sourcesSpace, file, []byte(source(next.id, data)))
			}
		}
		tx.Append(event)
		if l.cfg.OnLoad == nil {
			return nil
		}
		return l.cfg.OnLoad(tx, before.policy, after)
	}
}
