package repo

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// keepWritersOut takes a read lease, which the kernel grants only while nobody
// has the file open for writing. Where it grants none at all, as on another
// user's file, the read goes ahead without.
func keepWritersOut(f *os.File) (release func(), err error) {
	fd := f.Fd()
	if _, err := unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_RDLCK); errors.Is(err, unix.EAGAIN) && leasesAreLocal(fd) {
		return nil, ErrBusy
	}
	return func() { _, _ = unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_UNLCK) }, nil
}

// leasesAreLocal is false on network file systems, which also refuse a lease
// because their server gave none.
func leasesAreLocal(fd uintptr) bool {
	var fs unix.Statfs_t
	if unix.Fstatfs(int(fd), &fs) != nil {
		return false
	}
	kind := uint32(fs.Type)
	return kind != unix.NFS_SUPER_MAGIC && kind != unix.CIFS_SUPER_MAGIC && kind != unix.SMB2_SUPER_MAGIC
}
