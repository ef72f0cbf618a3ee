//go:build !unix

package stamp

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Of returns the stamp of a file, or of the one that a link leads to.
func Of(path string) (Stamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Stamp{}, err
	}
	return from(info), nil
}

// In returns the stamp of a plain file in an open folder, and false for anything else.
func In(folder *os.File, name string) (Stamp, bool) {
	info, err := os.Lstat(filepath.Join(folder.Name(), name))
	if err != nil {
		return Stamp{}, false
	}
	return from(info), info.Mode().IsRegular()
}

func from(info fs.FileInfo) Stamp {
	modified := info.ModTime().UnixNano()
	return Stamp{Size: uint64(info.Size()), Mode: uint64(info.Mode()), Modified: modified, Changed: modified}
}
