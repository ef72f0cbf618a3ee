package sandbox

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/people"
)

const (
	// watchEvery is how often a program's memory and the disk's free space are measured.
	watchEvery = 100 * time.Millisecond
	// restFactor makes the pause after a count of an agent's files this many times as long as the count.
	restFactor = 20
)

const freeSpace = "Free some space on the office's disk. Agents' own files are in its folder " + Dir + "."

// StopWhile keeps programs from running while tight says that the disk is nearly
// full. Call it before the first [Host.Open].
func (h *Host) StopWhile(tight func() bool) { h.tight = tight }

// admit refuses a program for which the disk has no room. Only an agent that was
// last found over its limit waits for its files to be counted.
func (h *Host) admit(agent people.ID, diskMB int) error {
	if h.tight() {
		return fault.New(fault.Unavailable, "The disk is too full for an agent's program.").Advise(freeSpace)
	}
	if _, was := h.overfull.Load(agent); was && h.exceeds(agent, diskMB) {
		return overfull(fault.Unavailable, agent, diskMB)
	}
	return nil
}

func overfull(code fault.Code, agent people.ID, diskMB int) error {
	return fault.New(code, "The agent's working folders and homes hold more than its %d MB of disk.", diskMB).
		Advise("An admin can raise diskMb with set_workspace_runtime_resources, also to let it tidy up. Its files are in %s/%s in the office's folder.", Dir, agent)
}

// watchDisk stops a program before the disk is too full for the office.
func (h *Host) watchDisk(ctx context.Context, stop context.CancelCauseFunc) {
	for !h.tight() {
		if !pause(ctx, watchEvery) {
			return
		}
	}
	stop(fault.New(fault.Limit, "The disk was nearly full, so the program was ended.").Advise(freeSpace))
}

// watchFolders stops a program whose agent holds more than its share of the disk.
func (h *Host) watchFolders(ctx context.Context, agent people.ID, diskMB int, stop context.CancelCauseFunc) {
	for began := time.Now(); !h.exceeds(agent, diskMB); began = time.Now() {
		if !pause(ctx, max(watchEvery, restFactor*time.Since(began))) {
			return
		}
	}
	stop(overfull(fault.Limit, agent, diskMB))
}

// pause reports whether some time passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// exceeds counts an agent's files against a limit, once for all of its runs that ask meanwhile.
func (h *Host) exceeds(agent people.ID, diskMB int) bool {
	if diskMB == 0 {
		return false
	}
	held, _, _ := h.counting.Do(string(agent), func() (any, error) { return sizeOf(h.agentDir(agent)), nil })
	over := held.(int64) > int64(diskMB)<<20
	if over {
		h.overfull.Store(agent, true)
	} else {
		h.overfull.Delete(agent)
	}
	return over
}

// sizeOf returns the bytes of disk that a folder takes. Programs change it meanwhile, so it skips what is gone.
func sizeOf(dir string) int64 {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0
	}
	defer root.Close()
	return sizeIn(root, ".")
}

func sizeIn(root *os.Root, dir string) (bytes int64) {
	entries, _ := os.ReadDir(filepath.Join(root.Name(), dir))
	for _, e := range entries {
		info, err := e.Info()
		if err != nil {
			continue
		}
		if bytes += onDisk(info); info.IsDir() {
			name := filepath.Join(dir, e.Name())
			restore := unlock(root, name, info.Mode())
			bytes += sizeIn(root, name)
			restore()
		}
	}
	return bytes
}

// unlock opens a folder that a program has closed to its own user, which is the daemon's too.
func unlock(root *os.Root, name string, was fs.FileMode) (restore func()) {
	open := was | 0o500
	if open == was || root.Chmod(name, open) != nil {
		return func() {}
	}
	return func() {
		if info, err := root.Lstat(name); err == nil && info.Mode() == open { // or else the program has changed it since
			_ = root.Chmod(name, was)
		}
	}
}
