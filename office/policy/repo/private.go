package repo

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-git/go-billy/v5"
)

// private makes files and folders that only their user can read, like the rest
// of an office's folder. The library's own are readable by everyone.
type private struct{ billy.Filesystem }

func (p private) MkdirAll(dir string, _ fs.FileMode) error {
	return os.MkdirAll(filepath.Join(p.Root(), dir), 0o700)
}

func (p private) Create(name string) (billy.File, error) {
	return p.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
}

func (p private) OpenFile(name string, flag int, mode fs.FileMode) (billy.File, error) {
	if flag&os.O_CREATE != 0 {
		if err := p.MkdirAll(filepath.Dir(name), 0); err != nil {
			return nil, err
		}
	}
	return p.Filesystem.OpenFile(name, flag, mode&0o700)
}

func (p private) TempFile(dir, prefix string) (billy.File, error) {
	if err := p.MkdirAll(dir, 0); err != nil {
		return nil, err
	}
	return p.Filesystem.TempFile(dir, prefix)
}

func (p private) Rename(from, to string) error {
	if err := p.MkdirAll(filepath.Dir(to), 0); err != nil {
		return err
	}
	return p.Filesystem.Rename(from, to)
}
