package sandbox

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/sandbox/internal/warden"
)

// maxTasks bounds the processes and threads of one sandbox.
const maxTasks = 2048

// machineMemoryMB returns the machine's memory, or what the daemon's cgroup has of it.
func machineMemoryMB() int {
	total, _ := memlimit.FromSystem()
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	return int(total >> 20)
}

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
		go watch(ctx, tree[0], b.limits.MemoryMB, stop)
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

func overran(memoryMB int) error {
	return fault.New(fault.Limit, "The program used more than its %d MB of memory, and was ended.", memoryMB).
		Advise("An admin can raise memoryMb with set_workspace_runtime_resources.")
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

// watch stops the processes below one when they hold too much memory twice in a
// row. Once is not enough: a child shares all of its parent's until it starts a program.
func watch(ctx context.Context, pid, limitMB int, stop context.CancelCauseFunc) {
	for was := false; pause(ctx, watchEvery); {
		// The first sum is cheap, and counts a shared page once for each process.
		tree := warden.Descendants(pid)
		is := heldKB(tree, false) > limitMB<<10 && heldKB(tree, true) > limitMB<<10
		if was && is {
			stop(overran(limitMB))
			return
		}
		was = is
	}
}

// heldKB sums the memory of some processes that no file on disk backs.
func heldKB(pids []int, exact bool) (total int) {
	for _, pid := range pids {
		kb := 0
		if exact {
			kb = sumOf(fmt.Sprintf("/proc/%d/smaps_rollup", pid), "Pss_Anon:", "Pss_Shmem:", "SwapPss:")
		}
		if kb == 0 { // a process can close that file to others
			kb = sumOf(fmt.Sprintf("/proc/%d/status", pid), "RssAnon:", "RssShmem:", "VmSwap:")
		}
		total += kb
	}
	return total
}

// sumOf adds up the numbers behind some names in a file of the kernel's. A file that is gone gives 0.
func sumOf(file string, names ...string) (sum int) {
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 1 && slices.Contains(names, fields[0]) {
			n, _ := strconv.Atoi(fields[1])
			sum += n
		}
	}
	return sum
}
