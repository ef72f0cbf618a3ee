//go:build unix

package file

import (
	"time"

	"golang.org/x/sys/unix"
)

// stamp is what stat says of a file. It includes the inode's change time,
// which, unlike the modification time, no program can set back.
type stamp struct {
	device, inode uint64
	size          int64
	mtime, ctime  unix.Timespec
}

func stat(path string) (stamp, error) {
	var st unix.Stat_t
	err := unix.Stat(path, &st)
	//nolint:unconvert // the fields' types differ between systems
	return stamp{uint64(st.Dev), uint64(st.Ino), st.Size, st.Mtim, st.Ctim}, err
}

func (s stamp) equal(other stamp) bool { return s == other }

func (s stamp) changed() time.Time { return time.Unix(s.ctime.Unix()) }
