package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/officed/officed/internal/durable"
)

// compactBatch is how many bytes of a compacted copy are held in memory.
const compactBatch = 16 << 20

// CompactingStore is a Store that can give up the bytes of what was deleted.
type CompactingStore interface {
	Store
	// Compact loses no commit, wherever it fails. Other calls may wait for it.
	Compact(ctx context.Context) error
}

// Compact rewrites the store, so that its files hold nothing that was deleted or
// overwritten before the call. That takes room for a second copy, and writers wait
// meanwhile. It fails with [errors.ErrUnsupported] if the store is no [CompactingStore].
func (l *Ledger) Compact(ctx context.Context) error {
	if s, ok := l.store.(CompactingStore); ok {
		return s.Compact(ctx)
	}
	return fmt.Errorf("ledger: compact this kind of store: %w", errors.ErrUnsupported)
}

// compactPaths returns the file behind any links, and where its copy is made.
func compactPaths(path string) (file, next string, err error) {
	file, err = filepath.EvalSymlinks(path)
	return file, filepath.Join(filepath.Dir(file), ".new-"+filepath.Base(file)), err
}

// dropCompacted removes the copy that a crash left. The caller has the file's lock.
func dropCompacted(path string) {
	if _, next, err := compactPaths(path); err == nil {
		_ = os.Remove(next) // there is seldom one
	}
}

// Compact copies the file while it holds the writer lock, and renames the copy
// over it. The copy is locked before that, and the old file until after, unless
// both have to be closed for it.
func (s *boltStore) Compact(ctx context.Context) error {
	if err := cmp.Or(ctx.Err(), s.reopen()); err != nil {
		return err
	}
	old, err := s.replace()
	if reopened := s.reopen(); err == nil && reopened != nil {
		return errors.Join(reopened, old.Close())
	} else if err != nil {
		return fmt.Errorf("ledger: %s is as it was, as its compacted copy could not be made, which takes as much room again: %w", s.path, err)
	}
	return errors.Join(s.syncName(), old.Close()) // which waits for its readers
}

func (s *boltStore) replace() (old *bolt.DB, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	writer, err := s.begin(true)
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	file, next, err := compactPaths(s.path)
	if err != nil {
		return nil, err
	}
	dropCompacted(s.path)
	defer dropCompacted(s.path)
	if err := createBolt(next); err != nil {
		return nil, err
	}
	db, err := openBolt(next, false)
	if err != nil {
		return nil, err
	}
	db.NoSync, db.AllocSize = true, 64<<10
	err = guard(func() error { return bolt.Compact(db, s.db.Load(), compactBatch) })
	if db.NoSync = false; err == nil {
		err = db.Sync()
	}
	if err == nil && s.closeToRename {
		if err := db.Close(); err != nil {
			return nil, err
		}
		// Whoever begins from now on finds a closed file, and waits for s.mu to open it.
		s.failed.Store(true)
		old = s.db.Swap(db)
		writer.Close()
		if err := old.Close(); err != nil {
			return nil, err
		}
		return old, durable.Rename(next, file) // the commit point
	}
	if err == nil {
		err = os.Rename(next, file) // the commit point
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s.renamed.Store(&file)
	return s.db.Swap(db), nil
}

// syncName makes the last compaction's rename durable, before which nothing may be committed.
func (s *boltStore) syncName() error {
	file := s.renamed.Load()
	if file == nil {
		return nil
	}
	if err := durable.SyncDir(filepath.Dir(*file)); err != nil {
		return err
	}
	s.renamed.CompareAndSwap(file, nil)
	return nil
}

// openLocked is [bolt.Open] that takes a file for locked if it was replaced while
// it was being opened: its compactor has let go of that one, and holds the new.
func openLocked(path string, opts *bolt.Options) (*bolt.DB, error) {
	var file *os.File
	opts.OpenFile = func(name string, flag int, mode fs.FileMode) (_ *os.File, err error) {
		file, err = os.OpenFile(name, flag, mode)
		return file, err
	}
	db, err := bolt.Open(path, 0o600, opts)
	if err != nil {
		return nil, err
	}
	opened, err1 := file.Stat()
	named, err2 := os.Stat(path)
	if err = cmp.Or(err1, err2); err == nil && os.SameFile(opened, named) {
		return db, nil
	}
	return nil, errors.Join(cmp.Or(err, bolterrors.ErrTimeout), db.Close())
}
