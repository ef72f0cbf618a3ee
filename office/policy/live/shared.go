package live

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/durable"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/repo"
)

// Replicas may each have a folder of their own, and one that has fallen behind
// must not put an older policy back. So a folder notes which files were in force
// when it last loaded. Before it loads again, it takes over from the store each
// file that has changed there since. Only the rest can be its own news.

// notedKey is set once any folder has such a note. From then on, one without is behind.
const notedKey = "noted"

// A folder writes its note after the commit. So that a death in between does not
// make its own files pass for another's, it first writes down the id of the version
// that it offers, and sourcesSpace says which version last changed each file.
const (
	offerFile    = "offered"
	sourcesSpace = "policy.sources"
)

func source(versionID string, data []byte) string { return versionID + " " + digest(data) }

// note holds the digest of each file.
type note map[string]string

func noteOf(files policy.Files) note {
	n := note{}
	for file, data := range files {
		n[file] = digest(data)
	}
	return n
}

func digest(data []byte) string {
	if data == nil {
		return ""
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

// aside names a file that belongs to the folder, and that git does not see.
func (l *Policy) aside(name string) string {
	if info, err := os.Stat(filepath.Join(l.cfg.Dir, ".git")); err == nil && info.IsDir() {
		return filepath.Join(l.cfg.Dir, ".git", "officed", name)
	}
	return filepath.Join(l.cfg.Dir, ".officed", name)
}

// alone calls load while no other replica loads, on a folder that is not behind.
func (l *Policy) alone(ctx context.Context, load func(context.Context) error) error {
	if !l.cfg.Ledger.Shared() {
		return load(ctx)
	}
	return l.cfg.Hold(ctx, "policy.load", func(ctx context.Context) error {
		before, err := l.catchUp(ctx)
		if err != nil {
			return err
		}
		if err := load(ctx); err != nil {
			return err
		}
		stored, noted, err := l.stored(ctx)
		if err == nil {
			err = l.writeNote(before, stored)
		}
		if err != nil || noted {
			return err
		}
		return l.cfg.Ledger.Update(ctx, func(tx *ledger.Tx) error {
			tx.Bookkeeping()
			tx.Put(stateSpace, notedKey, nil)
			return nil
		})
	})
}

// CatchUp brings the folder up to a policy that was loaded from another replica's.
func (l *Policy) CatchUp(ctx context.Context) error {
	if !l.cfg.Ledger.Shared() {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.alone(ctx, func(context.Context) error { return nil })
}

func (l *Policy) stored(ctx context.Context) (files policy.Files, noted bool, err error) {
	err = l.cfg.Ledger.View(ctx, func(r ledger.Reader) error {
		files, noted = storedFiles(r), r.Get(stateSpace, notedKey) != nil
		return nil
	})
	return files, noted, err
}

// catchUp returns the folder's note as it leaves it.
func (l *Policy) catchUp(ctx context.Context) (note, error) {
	// The note comes first. After a stall between the two, a newer one would have old files written back.
	text, noNote := os.ReadFile(l.aside("in-force.json"))
	stored, noted, err := l.stored(ctx)
	if err != nil || !noted {
		return nil, err
	}
	var last note
	files := slices.Collect(maps.Keys(stored))
	if err = noNote; err == nil {
		err = json.Unmarshal(text, &last)
		files = slices.AppendSeq(files, maps.Keys(last))
	} else if errors.Is(err, fs.ErrNotExist) {
		var present []string
		present, err = repo.List(l.cfg.Dir)
		files = append(files, present...)
	}
	if err != nil {
		return nil, err
	}
	if last != nil {
		files = slices.DeleteFunc(files, func(file string) bool { return last[file] == digest(stored[file]) })
		if files, err = l.withoutOwn(ctx, files, stored); err != nil {
			return nil, err
		}
	}
	for _, file := range files {
		if err := l.takeOver(file, stored[file], last[file]); err != nil {
			return nil, err
		}
	}
	return noteOf(stored), l.writeNote(last, stored)
}

// offer writes down the id of a version that this folder is about to store.
func (l *Policy) offer(versionID string) error {
	if !l.cfg.Ledger.Shared() {
		return nil
	}
	return durable.WriteFile(l.aside(offerFile), []byte(versionID))
}

// withoutOwn drops the files that are stored as this folder last offered them.
func (l *Policy) withoutOwn(ctx context.Context, files []string, stored policy.Files) ([]string, error) {
	if len(files) == 0 {
		return nil, nil
	}
	offered, err := os.ReadFile(l.aside(offerFile))
	if errors.Is(err, fs.ErrNotExist) {
		return files, nil
	} else if err != nil {
		return nil, err
	}
	err = l.cfg.Ledger.View(ctx, func(r ledger.Reader) error {
		files = slices.DeleteFunc(files, func(file string) bool {
			return string(r.Get(sourcesSpace, file)) == source(string(offered), stored[file])
		})
		return nil
	})
	return files, err
}

// takeOver writes a stored file into the folder, and keeps any edit that it replaces.
func (l *Policy) takeOver(file string, stored []byte, lastDigest string) error {
	working, err := repo.ReadFile(l.cfg.Dir, file)
	if err != nil || policy.Same(working, stored) {
		return err
	}
	if working != nil && digest(working) != lastDigest {
		kept := l.aside(filepath.Join("replaced", filepath.FromSlash(file)))
		if err := durable.WriteFile(kept, working); err != nil {
			return err
		}
		l.cfg.Logger.Warn("a policy file here gave way to the one that another replica put in force", "file", file, "kept", kept)
	}
	return repo.WriteFile(l.cfg.Dir, file, stored)
}

func (l *Policy) writeNote(last note, stored policy.Files) error {
	next := noteOf(stored)
	if maps.Equal(last, next) {
		return nil
	}
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	return durable.WriteFile(l.aside("in-force.json"), text)
}
