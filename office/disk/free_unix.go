//go:build linux || darwin || freebsd

package disk

import "golang.org/x/sys/unix"

func space(dir string) (free, size uint64, err error) {
	var fs unix.Statfs_t
	err = unix.Statfs(dir, &fs)
	return usable(uint64(max(fs.Bavail, 0))*uint64(fs.Bsize), uint64(max(fs.Ffree, 0)), uint64(fs.Files)), uint64(fs.Blocks) * uint64(fs.Bsize), err //nolint:gosec,unconvert // the types differ by system, and neither is negative
}

// inodeBytes is the room that one free inode counts as.
const inodeBytes = 64 << 10

// usable lowers the free bytes of a disk that empty files have left with under a tenth
// of its inodes. Some disks count none, or make a small number up.
func usable(bytes, freeInodes, inodes uint64) uint64 {
	if freeInodes < min(inodes/10, bytes/inodeBytes) {
		return freeInodes * inodeBytes
	}
	return bytes
}
