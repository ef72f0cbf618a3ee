//go:build linux || darwin || freebsd

package disk

import "golang.org/x/sys/unix"

func space(dir string) (free, size uint64, err error) {
	var fs unix.Statfs_t
	err = unix.Statfs(dir, &fs)
	return uint64(max(fs.Bavail, 0)) * uint64(fs.Bsize), uint64(fs.Blocks) * uint64(fs.Bsize), err //nolint:gosec,unconvert // the types differ by system, and neither is negative
}
