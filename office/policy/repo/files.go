// Package repo keeps a policy's files on disk and their history in git.
//
// The working files are the policy, committed or not. Nothing here runs the git
// program, its hooks or its filters.
package repo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/officed/officed/internal/durable"
	"github.com/officed/officed/internal/stamp"
	"github.com/officed/officed/internal/yamlfile"
	"github.com/officed/officed/office/policy"
)

// Folders are those of a policy that hold files, besides the top one.
var Folders = []string{policy.AgentsDir, policy.RolesDir, policy.SkillsDir}

// ErrBusy means that a program has the file open for writing, so it may be incomplete.
var ErrBusy = errors.New("a program still has the file open for writing")

// writerTime is how long [Read] waits for files that are busy.
const writerTime = 2 * time.Second

// Load reads and validates the policy in a folder. If the files are at fault,
// the error is [policy.Problems].
func Load(dir string, o policy.Options) (*policy.Policy, error) {
	files, err := Read(dir)
	if err != nil {
		return nil, err
	}
	return policy.Parse(files, o)
}

// Read returns the working files, and gives their writers a moment to finish. If
// some cannot be read, the error is [policy.Problems].
func Read(dir string) (policy.Files, error) {
	names, err := List(dir)
	if err != nil {
		return nil, err
	}
	files := make(policy.Files, len(names))
	var problems policy.Problems
	giveUp := time.Now().Add(writerTime)
	for _, name := range names {
		data, err := ReadFile(dir, name)
		for errors.Is(err, ErrBusy) && time.Now().Before(giveUp) {
			time.Sleep(writerTime / 100)
			data, err = ReadFile(dir, name)
		}
		if err != nil {
			problems = append(problems, Unreadable(name, err))
		} else if data != nil {
			files[name] = data
		}
	}
	return files, problems.Err()
}

// Unreadable words an error of [ReadFile] as a problem, without this machine's paths.
func Unreadable(file string, err error) policy.Problem {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot be read: %w", e.Err)
	}
	return policy.Problem{File: policy.Printable(file), Message: err.Error()}
}

// List returns the paths of the working files, in order.
func List(dir string) (names []string, err error) {
	err = visit(dir, func(_ *os.File, _, file string) { names = append(names, file) })
	slices.Sort(names)
	return names, err
}

// Stamps holds a stamp for each working file, by path. It is zero unless the
// file is a plain one, and any later change would show in it.
type Stamps map[string]stamp.Stamp

// Survey returns the stamps of the working files.
func Survey(dir string) (Stamps, error) {
	stamps, began := Stamps{}, time.Now()
	return stamps, visit(dir, func(folder *os.File, name, file string) {
		s, plain := stamp.In(folder, name)
		if !plain || !s.Vouches(began) {
			s = stamp.Stamp{}
		}
		stamps[file] = s
	})
}

// visit calls fn with each working file's folder, its name there, and its path.
func visit(dir string, fn func(folder *os.File, name, file string)) error {
	for _, in := range append([]string{""}, Folders...) {
		folder, err := os.Open(filepath.Join(dir, in) + string(filepath.Separator)) // so that it opens no pipe
		var names []string
		if err == nil {
			defer folder.Close()
			names, err = folder.Readdirnames(0)
		}
		if err != nil && (in == "" || !errors.Is(err, fs.ErrNotExist)) {
			return fmt.Errorf("reading the policy: %w", err)
		}
		for _, name := range names {
			if file := strings.TrimPrefix(in+"/"+name, "/"); policy.IsFile(file) {
				fn(folder, name, file)
			}
		}
	}
	return nil
}

// ReadFile returns one working file, or nil if there is none.
func ReadFile(dir, file string) ([]byte, error) {
	name := filepath.Join(dir, filepath.FromSlash(file))
	info, err := os.Lstat(name)
	if err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("must be a plain file, not a link or a folder")
	}
	f, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	release, err := keepWritersOut(f)
	if err != nil {
		return nil, err
	}
	defer release()
	// One byte too many is enough for the parser to refuse the file.
	limit := int64(policy.MaxFileSize)
	if file == policy.AccessFile {
		limit = yamlfile.MaxSize
	}
	var data bytes.Buffer
	if info != nil {
		data.Grow(int(min(info.Size(), limit)) + bytes.MinRead)
	}
	if _, err = data.ReadFrom(io.LimitReader(f, limit+1)); data.Available() > data.Len() {
		return append([]byte{}, data.Bytes()...), err // without the buffer's spare room
	}
	return slices.Clip(data.Bytes()), err
}

// WriteFile replaces one working file, whole or not at all, and returns once
// that is durable. Nil contents remove it.
func WriteFile(dir, file string, data []byte) error {
	if !policy.ValidFile(file) {
		return fmt.Errorf("%q is not a file of a policy", file)
	}
	name := filepath.Join(dir, filepath.FromSlash(file))
	if data != nil {
		return unforked(func() error { return durable.WriteFile(name, data) })
	}
	if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return durable.SyncDir(filepath.Dir(name))
}

// unforked calls write while this process starts no program. A child would inherit
// the open file, which would then be busy after write had closed it.
func unforked(write func() error) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return write()
}
