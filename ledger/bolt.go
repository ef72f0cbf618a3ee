package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/officed/officed/internal/durable"
	"github.com/officed/officed/ledger/internal/boltcheck"
)

// stateBucket holds the callers' spaces, which keeps the root, rewritten by
// every commit, to one small page.
var stateBucket = []byte("state")

// boltStore is the default Store: one bbolt file, locked by one process.
type boltStore struct {
	path   string
	db     atomic.Pointer[bolt.DB]
	failed atomic.Bool // a commit failed or a compaction closed the file, and it has not been reopened since
	// renamed is the file that a compaction has put in place, until its folder is synced.
	renamed atomic.Pointer[string]
	// closeToRename says that the system moves or replaces no file that is open.
	closeToRename bool

	mu     sync.Mutex // held to reopen, replace or close
	closed bool
}

// OpenFileStore opens the default Store, a bbolt file, creating it if needed.
// [Open] does this itself; call it only to wrap or copy the store.
func OpenFileStore(path string) (Store, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := createBolt(path); err != nil {
			return nil, fmt.Errorf("ledger: create %s: %w", path, err)
		}
	}
	probe, err := inspectBolt(path, false)
	if err != nil {
		return nil, err
	}
	if err := probe.Close(); err != nil {
		return nil, err
	}
	s, err := openBoltStore(path, false)
	if err != nil {
		return nil, err
	}
	dropCompacted(path)
	return s, nil
}

func openBoltStore(path string, readOnly bool) (*boltStore, error) {
	db, err := openBolt(path, readOnly)
	if err != nil {
		return nil, err
	}
	s := &boltStore{path: path, closeToRename: runtime.GOOS == "windows"}
	s.db.Store(db)
	return s, nil
}

// inspectBolt opens the file for reading, unless it has damage that would crash bbolt.
func inspectBolt(path string, deep bool) (*boltStore, error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil, fmt.Errorf("%w: %s is missing or empty", ErrDamaged, path)
	}
	s, err := openBoltStore(path, true)
	if err != nil {
		return nil, err
	}
	db := s.db.Load()
	err = db.View(func(tx *bolt.Tx) error { return boltcheck.Check(path, db.Info().PageSize, tx.ID(), deep) })
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w: %s: %w", ErrDamaged, path, err), s.Close())
	}
	return s, nil
}

// createBolt builds the file under another name, so that a power cut leaves
// no half-made database. Linking, unlike renaming, cannot replace a rival's file.
func createBolt(path string) error {
	dir := filepath.Dir(path)
	if err := durable.MkdirAll(dir); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(f.Close(), durable.Restrict(f.Name())); err != nil {
		return err
	}
	db, err := bolt.Open(f.Name(), 0o600, &bolt.Options{PageSize: 4096})
	if err != nil {
		return err
	}
	if err := db.Close(); err != nil {
		return err
	}
	if err := os.Link(f.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return durable.SyncDir(dir)
}

// readerPatience is how long a writer waits for a reader's lock. bbolt leaves
// that lock to the closing of its file, so it outlives this process's own probe
// in any child that was forked meanwhile, until the child starts its program.
const readerPatience = time.Second

func openBolt(path string, readOnly bool) (*bolt.DB, error) {
	opts := &bolt.Options{Timeout: time.Nanosecond, ReadOnly: readOnly, NoStatistics: true}
	if !readOnly {
		opts.Timeout = readerPatience
	}
	if runtime.GOOS != "windows" && !readOnly {
		// Address space only. A remap would wait for every reader.
		opts.InitialMmapSize = 1 << (bits.UintSize/8 + 26)
	}
	db, err := openLocked(path, opts)
	if err == nil && !readOnly {
		// The last writer may have died before its final sync. What is read now may be signed.
		if err = db.Sync(); err != nil {
			err = errors.Join(err, db.Close())
		}
	}
	var errno syscall.Errno
	switch {
	case err == nil:
		return db, nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("%w: %s", ErrLocked, path)
	case errors.As(err, &errno):
		return nil, fmt.Errorf("ledger: open %s: %w", path, err)
	}
	return nil, fmt.Errorf("%w: %s: %w", ErrDamaged, path, err)
}

func (s *boltStore) Read(context.Context) (Snapshot, error) { return s.beginOpen(false) }

func (s *boltStore) Write(context.Context) (Batch, error) {
	if s.failed.Load() {
		if err := s.reopen(); err != nil {
			return nil, err
		}
	}
	return s.beginOpen(true)
}

// beginOpen opens the file again, or waits for that, if a failure or a compaction has closed it.
func (s *boltStore) beginOpen(write bool) (*boltTx, error) {
	tx, err := s.begin(write)
	if err == nil {
		return tx, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.reopenLocked(); err != nil {
		return nil, err
	}
	return s.begin(write)
}

// reopen drops what bbolt remembers of a failed commit and reads the file afresh.
func (s *boltStore) reopen() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reopenLocked()
}

func (s *boltStore) reopenLocked() error {
	if s.closed || !s.failed.Load() {
		return nil
	}
	if err := s.db.Load().Close(); err != nil {
		return err
	}
	db, err := openBolt(s.path, false)
	if err != nil {
		return err
	}
	s.db.Store(db)
	s.failed.Store(false)
	return nil
}

func (s *boltStore) begin(write bool) (*boltTx, error) {
	db := s.db.Load()
	tx, err := db.Begin(write)
	if db != s.db.Load() { // it was compacted meanwhile
		if err == nil {
			_ = tx.Rollback()
		}
		return s.begin(write)
	} else if err != nil {
		return nil, err
	}
	return &boltTx{store: s, tx: tx, now: time.Now()}, nil
}

func (s *boltStore) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.db.Load().Close()
}

type boltTx struct {
	store *boltStore
	tx    *bolt.Tx
	now   time.Time

	state     *bolt.Bucket
	last      *bolt.Bucket // the bucket of lastSpace
	lastSpace string
}

func (t *boltTx) Now() time.Time { return t.now }

func (t *boltTx) Close() { _ = t.tx.Rollback() } // fails only after a commit

// bucket returns nil for a space that was never written.
func (t *boltTx) bucket(space string) *bolt.Bucket {
	if t.last != nil && space == t.lastSpace {
		return t.last
	}
	t.last, t.lastSpace = nil, space
	if isOwnSpace(space) {
		t.last = t.tx.Bucket([]byte(space))
		return t.last
	}
	if t.state == nil {
		t.state = t.tx.Bucket(stateBucket)
	}
	if t.state != nil {
		t.last = t.state.Bucket([]byte(space))
	}
	return t.last
}

func (t *boltTx) createBucket(space string) (*bolt.Bucket, error) {
	if isOwnSpace(space) {
		return t.tx.CreateBucket([]byte(space))
	}
	state, err := t.tx.CreateBucketIfNotExists(stateBucket)
	if err != nil {
		return nil, err
	}
	return state.CreateBucket([]byte(space))
}

func (t *boltTx) Spaces() (spaces []string, err error) {
	add := func(name []byte) error {
		spaces = append(spaces, string(name))
		return nil
	}
	err = t.tx.ForEach(func(name []byte, b *bolt.Bucket) error {
		if isOwnSpace(string(name)) {
			return add(name)
		}
		return b.ForEachBucket(add)
	})
	return spaces, err
}

func (t *boltTx) Get(space, key string) ([]byte, error) {
	b := t.bucket(space)
	if b == nil {
		return nil, nil
	}
	return b.Get([]byte(key)), nil
}

func (t *boltTx) Scan(space string, r Range, yield func(key, value []byte) bool) error {
	b := t.bucket(space)
	if b == nil {
		return nil
	}
	low, high := r.Bounds()
	c := b.Cursor()
	if !r.Reverse {
		for k, v := c.Seek([]byte(low)); k != nil && (high == "" || string(k) < high) && yield(k, v); {
			k, v = c.Next()
		}
		return nil
	}
	for k, v := seekBelow(c, high); k != nil && string(k) >= low && yield(k, v); {
		k, v = c.Prev()
	}
	return nil
}

func seekBelow(c *bolt.Cursor, high string) (key, value []byte) {
	if high != "" {
		if k, _ := c.Seek([]byte(high)); k != nil {
			return c.Prev()
		}
	}
	return c.Last()
}

func (t *boltTx) Commit(writes []Write, _ []string) error {
	if len(writes) == 0 {
		return nil
	}
	if err := t.store.syncName(); err != nil {
		return unavailable(err)
	}
	for _, w := range writes {
		if err := t.apply(w); err != nil {
			return fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
	}
	// Grow the file in step with its size, not by 16 MiB from the start.
	t.tx.DB().AllocSize = int(min(max(t.tx.Size()/16, 64<<10), 16<<20))
	if err := guard(t.tx.Commit); err != nil {
		t.store.failed.Store(true)
		return err
	}
	return nil
}

func (t *boltTx) apply(w Write) (err error) {
	b := t.bucket(w.Space)
	switch {
	case w.Value == nil && b == nil:
		return nil
	case w.Value == nil:
		return b.Delete([]byte(w.Key))
	case b == nil:
		if b, err = t.createBucket(w.Space); err != nil {
			return err
		}
	}
	if isOwnSpace(w.Space) {
		b.FillPercent = 1 // their keys only ever ascend
	}
	return b.Put([]byte(w.Key), w.Value)
}
