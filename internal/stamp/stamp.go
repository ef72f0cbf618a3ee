// Package stamp tells by stat alone that a file has not changed.
package stamp

import (
	"encoding/binary"
	"time"
)

// A second write within one tick of the file system's clock leaves the
// timestamps as they were. These bound that tick, for systems that do and
// do not keep fractions of a second.
const (
	fineTick   = 100 * time.Millisecond
	coarseTick = 3 * time.Second
)

// Stamp is what stat says of a file. Stamps compare with ==.
type Stamp struct {
	Device, Inode, Size uint64
	Mode                uint64
	// Modified and Changed are in Unix nanoseconds. On Unix, Changed is the
	// inode's change time, which no program can set back.
	Modified, Changed int64
}

// Age returns how long before now the file last changed.
func (s Stamp) Age(now time.Time) time.Duration { return now.Sub(time.Unix(0, s.Changed)) }

// Vouches reports whether s, which was taken no earlier than began, would be
// another after any later change to the file.
func (s Stamp) Vouches(began time.Time) bool {
	if s.Changed%int64(time.Second) == 0 {
		return s.Age(began) > coarseTick
	}
	return s.Age(began) > fineTick
}

// Append adds an encoding of s, of a fixed length, to b.
func (s Stamp) Append(b []byte) []byte {
	for _, field := range [...]uint64{s.Device, s.Inode, s.Size, s.Mode, uint64(s.Modified), uint64(s.Changed)} { //nolint:gosec // only the bits matter
		b = binary.BigEndian.AppendUint64(b, field)
	}
	return b
}
