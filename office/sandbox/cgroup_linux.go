package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	cgroupMount = "/sys/fs/cgroup"
	// cpuPeriod is in microseconds.
	cpuPeriod = 100_000
)

// cgroups returns the cgroup in which the host may make others, or "".
func (h *Host) cgroups() string {
	dir := cmp.Or(h.machine.Cgroup, delegated())
	if dir == "" || unix.Access(dir, unix.W_OK) != nil {
		return ""
	}
	// A group that holds processes cannot pass controllers down.
	processes, err := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
	if controls(dir, "cgroup.subtree_control") || controls(dir, "cgroup.controllers") && err == nil && len(processes) == 0 {
		return dir
	}
	return ""
}

// delegated returns the group above the daemon's own, if systemd has marked it as
// the service's to manage: Delegate=yes, with DelegateSubgroup=.
func delegated() string {
	own, _ := os.ReadFile("/proc/self/cgroup")
	path, ok := strings.CutPrefix(strings.TrimSpace(string(own)), "0::")
	// The group above a unit's own is systemd's.
	if !ok || path == "/" || strings.HasSuffix(path, ".service") || strings.HasSuffix(path, ".scope") {
		return ""
	}
	dir := filepath.Dir(filepath.Join(cgroupMount, path))
	if _, err := unix.Getxattr(dir, "user.delegate", nil); err != nil {
		return ""
	}
	return dir
}

// controls reports whether a file of a cgroup lists both controllers.
func controls(dir, file string) bool {
	text, _ := os.ReadFile(filepath.Join(dir, file))
	listed := strings.Fields(string(text))
	return slices.Contains(listed, "memory") && slices.Contains(listed, "cpu")
}

// confine moves a process into a new group with some limits. release removes the
// group, and says whether the kernel ended its processes for their memory.
func confine(parent string, r Resources, pid int) (release func() error, err error) {
	if parent == "" {
		return nil, errors.New("the cgroup for sandboxes is gone")
	}
	if !controls(parent, "cgroup.subtree_control") {
		if err := os.WriteFile(filepath.Join(parent, "cgroup.subtree_control"), []byte("+memory +cpu"), 0o600); err != nil {
			return nil, err
		}
	}
	dir, err := os.MkdirTemp(parent, "run-")
	if err != nil {
		return nil, err
	}
	write := func(file, value string) error { return os.WriteFile(filepath.Join(dir, file), []byte(value), 0o600) }
	if r.MemoryMB > 0 {
		err = errors.Join(write("memory.max", strconv.Itoa(r.MemoryMB)+"M"), write("memory.oom.group", "1"))
		// A kernel without swap has no such file, and refuses to make one.
		if swapErr := write("memory.swap.max", "0"); !errors.Is(swapErr, fs.ErrPermission) {
			err = errors.Join(err, swapErr)
		}
	}
	if r.CPUs > 0 {
		err = errors.Join(err, write("cpu.max", fmt.Sprintf("%.0f %d", r.CPUs*cpuPeriod, cpuPeriod)))
	}
	if err == nil {
		err = write("cgroup.procs", strconv.Itoa(pid))
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return func() error {
		defer os.RemoveAll(dir)
		if r.MemoryMB > 0 && numbersIn(filepath.Join(dir, "memory.events"))["oom_kill"] > 0 {
			return overran(r.MemoryMB)
		}
		return nil
	}, nil
}
