package file

import (
	"crypto/sha256"
	"sync"
	"sync/atomic"
	"time"

	"github.com/officed/officed/internal/yamlfile"
)

const (
	// A second write within one tick of the file system's clock leaves the
	// timestamps as they were. These bound that tick, for systems that do and
	// do not keep fractions of a second.
	fineTick   = 100 * time.Millisecond
	coarseTick = 3 * time.Second

	// A changed file must lie still for this long, so that one that is being
	// saved in place is not taken for a shorter one.
	quiet       = 20 * time.Millisecond
	maxAttempts = 50
)

// Detector tells when a file's content has changed. It is safe for concurrent
// use, and meant to be asked on every call: while the file is unchanged that
// costs one stat and takes no lock.
type Detector struct {
	path string
	// trusted is the stamp of the content that was last loaded. It is nil
	// while that stamp is too fresh to vouch for it, and during a load.
	trusted atomic.Pointer[stamp]
	// begun counts the looks at the content that have started.
	begun atomic.Uint64

	mu     sync.Mutex // held through each look and its load; guards the rest
	done   uint64     // the latest look that succeeded
	loaded identity
}

// identity tells two readings of a file apart. The zero one matches none.
type identity struct {
	sum [sha256.Size]byte
	err string
}

// NewDetector returns a detector whose first [Detector.Sync] loads the file.
func NewDetector(path string) *Detector { return &Detector{path: path} }

// Sync calls load if the file differs from what load last accepted. When it
// returns nil, every change that was saved before the call has been loaded,
// by this goroutine or by one that it waited for.
//
// Load gets the content, or the reason that the file cannot be read. It should
// return nil once it has dealt with either, be it by rejecting the file. If it
// returns an error, so does Sync, and the next Sync calls load again. Loads
// never overlap, and must not call Sync.
func (d *Detector) Sync(load func(data []byte, readErr error) error) error {
	if d.unchanged() {
		return nil
	}
	arrived := d.begun.Load()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.done > arrived {
		return nil // a look that began after this call has served it too
	}
	look := d.begun.Add(1)
	d.trusted.Store(nil)
	r := d.readSettled()
	if r.identity != d.loaded {
		d.loaded = identity{} // a load that fails or panics may have done half its work
		if err := load(r.data, r.err); err != nil {
			return err
		}
		d.loaded = r.identity
	}
	d.done = look
	if r.err == nil && r.steady && r.age > r.stamp.tick() {
		d.trusted.Store(&r.stamp)
	}
	return nil
}

func (d *Detector) unchanged() bool {
	trusted := d.trusted.Load()
	if trusted == nil {
		return false
	}
	now, err := stat(d.path)
	return err == nil && now.equal(*trusted) && d.trusted.Load() == trusted
}

// reading is one look at the file.
type reading struct {
	data     []byte
	err      error
	identity identity
	stamp    stamp
	age      time.Duration // of the stamp, when the look began
	steady   bool          // the stamp was the same after the look
}

// readSettled reads the file, and again for as long as it is being written.
func (d *Detector) readSettled() reading {
	for attempt := 1; ; attempt++ {
		r := read(d.path)
		recent := r.age >= 0 && r.age < quiet
		if r.err != nil || r.identity == d.loaded || r.steady && !recent || attempt == maxAttempts {
			return r
		}
		if recent {
			time.Sleep(quiet - r.age)
		}
	}
}

func read(path string) (r reading) {
	began := time.Now()
	before, statErr := stat(path)
	if r.data, r.err = yamlfile.Load(path); r.err != nil {
		r.identity.err = r.err.Error()
		return r
	}
	after, err := stat(path)
	r.identity.sum = sha256.Sum256(r.data)
	r.stamp, r.age = before, began.Sub(before.changed())
	r.steady = statErr == nil && err == nil && before.equal(after)
	return r
}

func (s stamp) tick() time.Duration {
	if s.changed().Nanosecond() == 0 {
		return coarseTick
	}
	return fineTick
}
