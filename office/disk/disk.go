// Package disk says when the disk under an office is nearly full.
package disk

import (
	"cmp"
	"log/slog"
	"sync/atomic"
	"time"
)

// DefaultFloor is the free space that an office keeps for its admins, in bytes.
const DefaultFloor = 256 << 20

// freshness is how long one look at the disk stands.
const freshness = time.Second

// Size returns the bytes of the disk that holds a folder, or 0 if the system does not say.
func Size(dir string) uint64 {
	_, size, _ := space(dir)
	return size
}

// Floor watches the free space in a folder. It is safe for concurrent use.
type Floor struct {
	dir   string
	bytes int64
	log   *slog.Logger
	start time.Time
	// due is the time since start at which to look again.
	due atomic.Int64
	low atomic.Bool
}

// NewFloor returns a floor of some bytes. Zero means [DefaultFloor], and negative none.
func NewFloor(dir string, bytes int64, log *slog.Logger) *Floor {
	f := &Floor{dir: dir, bytes: cmp.Or(bytes, DefaultFloor), log: log, start: time.Now()}
	f.Low()
	return f
}

// Tight reports whether free space is within [DefaultFloor] of the floor, and asks
// the system each time. Agents' programs stop there, so that they leave the office working.
func (f *Floor) Tight() bool {
	free, _, err := space(f.dir)
	return f.bytes > 0 && err == nil && free < uint64(f.bytes)+DefaultFloor
}

// Low reports whether less than the floor is free. It asks the system at most
// once a second. A disk that gives no answer is not low.
func (f *Floor) Low() bool {
	now, due := int64(time.Since(f.start)), f.due.Load()
	if f.bytes > 0 && now >= due && f.due.CompareAndSwap(due, now+int64(freshness)) {
		free, _, err := space(f.dir)
		low := err == nil && free < uint64(f.bytes)
		switch was := f.low.Swap(low); {
		case low && !was:
			f.log.Error("the disk is nearly full, so only admins and owners are admitted", "free_bytes", free, "floor_bytes", f.bytes)
		case was && !low:
			f.log.Info("the disk has room again, and everyone is admitted", "free_bytes", free)
		}
	}
	return f.low.Load()
}
