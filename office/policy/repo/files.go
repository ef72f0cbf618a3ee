// Package repo keeps a policy's files on disk and their history in git.
//
// The working files are the policy, committed or not. Nothing here runs the git
// program, its hooks or its filters.
package repo

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/officed/officed/internal/durable"
	"github.com/officed/officed/internal/yamlfile"
	"github.com/officed/officed/office/policy"
)

// Folders are those of a policy that hold files, besides the top one.
var Folders = []string{policy.AgentsDir, policy.RolesDir, policy.SkillsDir}

// ErrBusy means that a program has the file open for writing, so it may be incomplete.
var ErrBusy = errors.New("a program still has the file open for writing")

// Load reads and validates the policy in a folder. If the files are at fault,
// the error is [policy.Problems].
func Load(dir string, o policy.Options) (*policy.Policy, error) {
	files, err := Read(dir)
	if err != nil {
		return nil, err
	}
	return policy.Parse(files, o)
}

// Read returns the working files. If some cannot be read, the error is [policy.Problems].
func Read(dir string) (policy.Files, error) {
	names, err := List(dir)
	if err != nil {
		return nil, err
	}
	files := make(policy.Files, len(names))
	var problems policy.Problems
	for _, name := range names {
		if data, err := ReadFile(dir, name); err != nil {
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

// List returns the paths of the working files.
func List(dir string) ([]string, error) {
	plain, others, err := ListByType(dir)
	return append(plain, others...), err
}

// ListByType is [List], with links and folders apart from plain files.
func ListByType(dir string) (plain, others []string, err error) {
	for _, folder := range append([]string{""}, Folders...) {
		entries, err := os.ReadDir(filepath.Join(dir, folder))
		if err != nil && (folder == "" || !errors.Is(err, fs.ErrNotExist)) {
			return nil, nil, fmt.Errorf("reading the policy: %w", err)
		}
		for _, e := range entries {
			if name := path.Join(folder, e.Name()); policy.IsFile(name) && e.Type().IsRegular() {
				plain = append(plain, name)
			} else if policy.IsFile(name) {
				others = append(others, name)
			}
		}
	}
	return plain, others, nil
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
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	return append([]byte{}, data...), err // without the buffer's spare room
}

// WriteFile replaces one working file, whole or not at all, and returns once
// that is durable. Nil contents remove it.
func WriteFile(dir, file string, data []byte) error {
	if !policy.ValidFile(file) {
		return fmt.Errorf("%q is not a file of a policy", file)
	}
	name := filepath.Join(dir, filepath.FromSlash(file))
	if data != nil {
		return durable.WriteFile(name, data)
	}
	if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return durable.SyncDir(filepath.Dir(name))
}
