package sandbox

import (
	"context"
	"math"
	"math/rand/v2"

	"golang.org/x/sys/unix"

	"github.com/officed/officed/office/sandbox/internal/warden"
)

// maxTasks bounds the processes and threads of one sandbox.
const maxTasks = 2048

func (h *Host) enforceable(r Resources) InForce {
	if h.cgroups() != "" {
		return InForce{r, Cgroup, Cgroup}
	}
	r.CPUs = min(math.Ceil(r.CPUs), float64(len(cores())))
	return InForce{r, Watchdog, Affinity}
}

// limit holds a warden that has not yet started its program to the box's limits.
// pid is the warden, or the bubblewrap above it. release is for when it has
// exited, and says whether the kernel ended it for its memory.
func (b *Box) limit(ctx context.Context, pid int, stop context.CancelCauseFunc) (release func() error, err error) {
	release = func() error { return nil }
	tree := append(warden.Descendants(pid), pid)
	if !b.spec.Policy.None {
		if err := limitTasks(tree[0]); err != nil {
			return release, err
		}
	}
	if b.limits.Memory == Cgroup || b.limits.CPU == Cgroup {
		return confine(b.host.cgroups(), b.limits.Resources, tree[0])
	}
	if b.limits.Memory == Watchdog {
		go b.watchMemory(ctx, tree[0], stop)
	}
	if b.limits.CPU == Affinity {
		err = pin(tree[0], int(b.limits.CPUs))
	}
	return release, err
}

// limitTasks holds a sandbox to maxTasks. The kernel counts them by user namespace.
func limitTasks(pid int) error {
	var was unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &was); err != nil {
		return err
	}
	n := min(was.Cur, maxTasks)
	return unix.Prlimit(pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: n, Max: n}, nil)
}

// cores lists those on which the daemon may run.
func cores() (all []int) {
	var set unix.CPUSet
	_ = unix.SchedGetaffinity(0, &set) // leaves none on a machine with too many to list
	for core := 0; len(all) < set.Count(); core++ {
		if set.IsSet(core) {
			all = append(all, core)
		}
	}
	return all
}

// pin keeps a process, and what it starts, on n cores. Runs are spread at random.
func pin(pid, n int) error {
	all := cores()
	var set unix.CPUSet
	for _, i := range rand.Perm(len(all))[:min(n, len(all))] {
		set.Set(all[i])
	}
	return unix.SchedSetaffinity(pid, &set)
}
