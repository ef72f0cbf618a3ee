package file

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/officed/officed/internal/stamp"
	"github.com/officed/officed/internal/yamlfile"
)

const (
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
	trusted atomic.Pointer[stamp.Stamp]
	// begun counts the looks at the content that have started.
	begun atomic.Uint64

	mu     sync.Mutex // held through each look and its load; guards the rest
	done   uint64     // the latest look that succeeded
	loaded *reading   // nil before the first load
}

// NewDetector returns a detector whose first [Detector.Sync] loads the file.
func NewDetector(path string) *Detector { return &Detector{path: path} }

// Sync calls load if the file differs from what load last accepted. When it
// returns nil, every change that was saved before the call has been loaded,
// by this goroutine or by one that it waited for.
//
// Load gets the content, which it must not change, or why it cannot be read. It should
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
	if !r.same(d.loaded) {
		d.loaded = nil // a load that fails or panics may have done half its work
		if err := load(r.data, r.err); err != nil {
			return err
		}
		d.loaded = &r
	}
	d.done = look
	if r.err == nil && r.steady && r.stamp.Vouches(r.began) {
		d.trusted.Store(new(r.stamp))
	}
	return nil
}

func (d *Detector) unchanged() bool {
	trusted := d.trusted.Load()
	if trusted == nil {
		return false
	}
	now, err := stamp.Of(d.path)
	return err == nil && now == *trusted && d.trusted.Load() == trusted
}

// reading is one look at the file.
type reading struct {
	data   []byte
	err    error
	stamp  stamp.Stamp
	began  time.Time
	steady bool // the stamp was the same after the look
}

// same reports whether two looks found the same, where other may be nil.
func (r *reading) same(other *reading) bool {
	return other != nil && bytes.Equal(r.data, other.data) && fmt.Sprint(r.err) == fmt.Sprint(other.err)
}

// readSettled reads the file, and again for as long as it is being written.
func (d *Detector) readSettled() reading {
	for attempt := 1; ; attempt++ {
		r := read(d.path)
		age := r.stamp.Age(r.began)
		recent := age >= 0 && age < quiet
		if r.err != nil || r.same(d.loaded) || r.steady && !recent || attempt == maxAttempts {
			return r
		}
		if recent {
			time.Sleep(quiet - age)
		}
	}
}

func read(path string) (r reading) {
	r.began = time.Now()
	before, statErr := stamp.Of(path)
	if r.data, r.err = yamlfile.Load(path); r.err != nil {
		return r
	}
	after, err := stamp.Of(path)
	r.stamp, r.steady = before, statErr == nil && err == nil && before == after
	return r
}
