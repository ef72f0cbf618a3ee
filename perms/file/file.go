// Package file keeps a [perms.Policy] in step with a file on disk.
//
// The file is checked for change on each call, so a role that is taken away is
// gone for the very next decision. There is no goroutine, and nothing to close.
package file

import (
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/officed/officed/perms"
)

// File is a policy file that reloads. While it is invalid or unreadable, its
// last good version stays in force. It is safe for concurrent use.
type File struct {
	catalog  *perms.Catalog
	name     string
	detector *Detector
	state    atomic.Pointer[state]
	onReload atomic.Pointer[func(Reload)]
}

type state struct {
	policy   *perms.Policy
	problems perms.Problems
}

// Reload is what became of a change to the file.
type Reload struct {
	// Before was in force, and After is from now on. [perms.Diff] compares
	// them. They are the same if the file was rejected.
	Before, After *perms.Policy
	// Problems says why the file was rejected, if it was.
	Problems perms.Problems
}

// Open loads the policy file at path. It fails if the file cannot be read, or,
// with [perms.Problems], if it is invalid.
func Open(catalog *perms.Catalog, path string) (*File, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := &File{catalog: catalog, name: path, detector: NewDetector(abs)}
	f.OnReload(nil)
	err = f.detector.Sync(func(data []byte, err error) error {
		policy, err := f.parse(data, err)
		f.state.Store(&state{policy: policy})
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Policy returns the policy in force, after loading any change to the file.
func (f *File) Policy() *perms.Policy { return f.current().policy }

// Check is [perms.Policy.Check] on the policy in force, at the present time.
func (f *File) Check(subject string, p perms.Permission, t perms.Target) perms.Decision {
	return f.Policy().Check(subject, p, t, time.Now())
}

// Problems returns what is wrong with the file as it is now, or nil if it is
// the policy in force.
func (f *File) Problems() perms.Problems { return slices.Clone(f.current().problems) }

// OnReload has report called once for each change to the file, before any
// caller sees the outcome. Report must not call f. With nil, the default, a
// rejected file is logged to [slog.Default].
func (f *File) OnReload(report func(Reload)) {
	if report == nil {
		report = logRejection
	}
	f.onReload.Store(&report)
}

func logRejection(r Reload) {
	if len(r.Problems) > 0 {
		slog.Warn("the policy file is invalid; its last good version stays in force", "problems", r.Problems.Error())
	}
}

func (f *File) current() *state {
	_ = f.detector.Sync(f.reload) // reload returns no error
	return f.state.Load()
}

func (f *File) reload(data []byte, readErr error) error {
	r := Reload{Before: f.state.Load().policy}
	var err error
	if r.After, err = f.parse(data, readErr); err != nil {
		r.After = r.Before
		if !errors.As(err, &r.Problems) {
			r.Problems = perms.Problems{{File: f.name, Message: err.Error()}}
		}
	}
	(*f.onReload.Load())(r)
	f.state.Store(&state{r.After, r.Problems})
	return nil
}

func (f *File) parse(data []byte, readErr error) (*perms.Policy, error) {
	if readErr != nil {
		return nil, readErr
	}
	return f.catalog.Parse(f.name, data)
}
