//go:build !unix

package file

import (
	"io/fs"
	"os"
	"time"
)

// stamp is what stat says of a file.
type stamp struct {
	size  int64
	mode  fs.FileMode
	mtime time.Time
}

func stat(path string) (stamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}, err
	}
	return stamp{info.Size(), info.Mode(), info.ModTime().UTC()}, nil
}

func (s stamp) equal(other stamp) bool { return s == other }

func (s stamp) changed() time.Time { return s.mtime }
