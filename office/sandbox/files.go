package sandbox

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/officed/officed/office/people"
)

const (
	// lockFile, beside an agent's folders, is locked while they are prepared.
	lockFile            = "lock"
	lockWait, lockPause = 5 * time.Second, 2 * time.Millisecond
)

// File is a custom file of an agent, at a path such as scripts/report.py.
type File struct{ Path, Content string }

// within calls do with a folder, made if need be, out of which no link leads.
func within(dir string, do func(*os.Root) error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	return errors.Join(do(root), root.Close())
}

// replace writes a file, so that a program that reads it sees the old or the new.
func replace(root *os.Root, name string, content []byte) error {
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	fresh := "." + rand.Text()
	if err := root.WriteFile(fresh, content, 0o700); err != nil {
		return err
	}
	return root.Rename(fresh, name)
}

// project makes an agent's folders, with exactly these custom files. They lie
// beside the working folder, which links to them: a sandbox cannot change them,
// and nothing is written or mounted through a path that the agent controls.
func (h *Host) project(agent people.ID, a Audience, files []File) error {
	h.projecting.Lock()
	defer h.projecting.Unlock()
	dir, theirs := h.agentDir(agent), h.audienceDir(agent, a)
	for _, own := range []string{filepath.Join(theirs, workDir), filepath.Join(theirs, homeDir)} {
		// The agent may have taken away its own right to enter, but cannot replace the folder.
		if err := errors.Join(os.MkdirAll(own, 0o700), os.Chmod(own, 0o700)); err != nil {
			return err
		}
	}
	if a != Overseers && len(files) > 0 {
		// With no sandbox, nothing mounts the custom files beside this working folder.
		if err := os.Symlink(filepath.Join("..", "..", filesDir), filepath.Join(theirs, filesDir)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	// Replicas may share the folder. One that stalls with the lock is waited for only so long.
	lock := flock.New(filepath.Join(dir, lockFile))
	defer lock.Close()
	waiting, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	_, _ = lock.TryLockContext(waiting, lockPause)
	err := errors.Join(
		within(filepath.Join(dir, filesDir), func(root *os.Root) error { return mirror(root, files) }),
		within(filepath.Join(theirs, workDir), func(work *os.Root) error { return link(work, files) }),
		sweep(filepath.Join(dir, extraDir)),
	)
	if err != nil {
		return err
	}
	synced := filepath.Join(h.office, Dir, syncedFile)
	if os.Chtimes(synced, time.Time{}, time.Now()) == nil {
		return nil
	}
	return os.WriteFile(synced, nil, 0o600)
}

// extraName names the folder of a run's extra files by the run's deadline, as
// other processes may have runs of the same agent.
func extraName(until time.Time) string {
	if until.IsZero() {
		until = time.Now().Add(24 * time.Hour)
	}
	return fmt.Sprintf("%d-%s", until.Unix(), rand.Text())
}

// sweep removes the extra files of runs whose deadline has passed.
func sweep(dir string) (err error) {
	entries, _ := os.ReadDir(dir) // there is none until a run has extra files
	for _, e := range entries {
		deadline, _, _ := strings.Cut(e.Name(), "-")
		if until, _ := strconv.ParseInt(deadline, 10, 64); until < time.Now().Unix() {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, e.Name())))
		}
	}
	return err
}

func mirror(root *os.Root, files []File) error {
	kinds := map[string]fs.FileMode{".": fs.ModeDir}
	for _, f := range files {
		kinds[f.Path] = 0
		for dir := path.Dir(f.Path); dir != "."; dir = path.Dir(dir) {
			kinds[dir] = fs.ModeDir
		}
	}
	err := fs.WalkDir(root.FS(), ".", func(name string, d fs.DirEntry, err error) error {
		if kind, wanted := kinds[name]; err != nil || wanted && kind == d.Type() {
			return err
		}
		if err := root.RemoveAll(name); err != nil || !d.IsDir() {
			return err
		}
		return fs.SkipDir
	})
	for _, f := range files {
		if old, readErr := root.ReadFile(f.Path); err == nil && (readErr != nil || !bytes.Equal(old, []byte(f.Content))) {
			err = replace(root, f.Path, []byte(f.Content))
		}
	}
	return err
}

// link gives the working folder a link to each top folder of the custom files.
// What the agent keeps under such a name is moved aside, not lost.
func link(work *os.Root, files []File) error {
	wanted := map[string]bool{"scripts": false, "skills": false}
	for _, f := range files {
		top, _, _ := strings.Cut(f.Path, "/")
		wanted[top] = true
	}
	var errs []error
	for name, want := range wanted {
		target := filepath.Join("..", filesDir, name)
		switch current, _ := work.Readlink(name); {
		case want == (current == target):
		case !want:
			errs = append(errs, work.Remove(name))
		default:
			if err := work.Rename(name, name+".own-"+rand.Text()[:6]); !errors.Is(err, fs.ErrNotExist) {
				errs = append(errs, err)
			}
			errs = append(errs, work.Symlink(target, name))
		}
	}
	return errors.Join(errs...)
}
