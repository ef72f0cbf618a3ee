package backup

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The folders of an office that a backup holds.
const (
	AnchorsDir = "anchors"
	KeysDir    = "keys"
	policyDir  = "policy"
)

var folders = []string{AnchorsDir, KeysDir, policyDir}

// walk visits a file or a folder within dir, and all below it. It follows links,
// as reading the policy does, and leaves out what is half written or has just gone.
func walk(dir, name string, above []fs.FileInfo, visit func(name string, info fs.FileInfo) error) error {
	info, err := os.Stat(filepath.Join(dir, name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return visit(name, info)
	case !info.IsDir() || slices.ContainsFunc(above, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return nil
	}
	if err := visit(name, info); err != nil {
		return err
	}
	entries, err := os.ReadDir(filepath.Join(dir, name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, e := range entries {
		below := name + "/" + e.Name()
		if strings.HasPrefix(e.Name(), ".new-") || strings.HasPrefix(below, policyDir+"/.git/") && strings.HasSuffix(below, ".lock") {
			continue
		}
		if err := walk(dir, below, append(above, info), visit); err != nil {
			return err
		}
	}
	return nil
}

// withFile opens a file that was just listed. If it goes or changes in size, the moment has passed.
func withFile(dir, name string, use func(*os.File) error) error {
	f, err := os.Open(filepath.Join(dir, name))
	if err == nil {
		defer f.Close()
		err = use(f)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errUnsettled
	}
	return err
}

func (a archive) addFolders(dir string) error {
	for _, folder := range folders {
		err := walk(dir, folder, nil, func(name string, info fs.FileInfo) error {
			if info.IsDir() {
				return a.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o700, ModTime: a.made})
			}
			return withFile(dir, name, func(f *os.File) error { return a.add(name, int64(0o600|info.Mode()&0o100), info.Size(), f) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// fingerprint changes whenever the keys or the policy's repository do.
func fingerprint(dir string) (string, error) {
	sum := sha256.New()
	for _, folder := range []string{KeysDir, policyDir} {
		err := walk(dir, folder, nil, func(name string, info fs.FileInfo) error {
			// A git object is named by its content.
			if fmt.Fprintf(sum, "%q", name); info.IsDir() || strings.HasPrefix(name, policyDir+"/.git/objects/") {
				return nil
			}
			return withFile(dir, name, func(f *os.File) error {
				_, err := io.Copy(sum, f)
				return err
			})
		})
		if err != nil {
			return "", err
		}
	}
	return string(sum.Sum(nil)), nil
}
