//go:build unix

package stamp

import (
	"os"

	"golang.org/x/sys/unix"
)

// Of returns the stamp of a file, or of the one that a link leads to.
func Of(path string) (Stamp, error) {
	var st unix.Stat_t
	err := unix.Stat(path, &st)
	return from(&st), err
}

// In returns the stamp of a plain file in an open folder, and false for anything else.
func In(folder *os.File, name string) (Stamp, bool) {
	var st unix.Stat_t
	err := unix.Fstatat(int(folder.Fd()), name, &st, unix.AT_SYMLINK_NOFOLLOW)
	return from(&st), err == nil && st.Mode&unix.S_IFMT == unix.S_IFREG
}

//nolint:unconvert,gosec // the fields' types differ between systems, and are only compared
func from(st *unix.Stat_t) Stamp {
	return Stamp{uint64(st.Dev), uint64(st.Ino), uint64(st.Size), uint64(st.Mode), st.Mtim.Nano(), st.Ctim.Nano()}
}
