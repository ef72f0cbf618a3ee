package sandbox

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/sandbox/internal/warden"
)

// machineMemoryMB returns the machine's memory, or what the daemon's cgroup has of it.
func machineMemoryMB() int {
	total, _ := memlimit.FromSystem()
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	return int(total >> 20)
}

func overran(memoryMB int) error {
	return fault.New(fault.Limit, "The program used more than its %d MB of memory, and was ended.", memoryMB).
		Advise("An admin can raise memoryMb with set_workspace_runtime_resources.")
}

func crowded(poolMB int) error {
	return fault.New(fault.Limit, "The agents' programs together used more than %d MB of memory. This one used the most, and was ended.", poolMB).
		Advise("Try again when fewer run, or lower max_concurrent_runs in office.yaml.")
}

// watchMemory stops the processes below a warden when they hold too much memory twice
// in a row. Once is not enough: a child shares all of its parent's until it starts a program.
// All programs together have three quarters of the machine's, or more if one alone may.
func (b *Box) watchMemory(ctx context.Context, pid int, stop context.CancelCauseFunc) {
	defer b.host.holding.Delete(pid)
	limitMB := b.limits.MemoryMB
	poolMB := max(limitMB, b.host.memoryMB()/4*3)
	excess := func(kb int) error {
		if most := b.host.holdsMost(pid, kb, poolMB<<10); kb > limitMB<<10 {
			return overran(limitMB)
		} else if most {
			return crowded(poolMB)
		}
		return nil
	}
	for was := false; pause(ctx, watchEvery); {
		tree, filesKB := warden.Descendants(pid), 0
		if !b.spec.Policy.None && len(tree) > 0 {
			filesKB = inMemoryKB(tree[0])
		}
		// The first sum is cheap, and counts a shared page once for each process.
		err := excess(heldKB(tree, filesKB, false))
		if err != nil {
			err = excess(heldKB(tree, filesKB, true))
		}
		if was && err != nil {
			stop(err)
			return
		}
		was = err != nil
	}
}

// holdsMost notes what a program holds, and reports whether it is the largest of some that overfill a pool.
func (h *Host) holdsMost(pid, kb, poolKB int) bool {
	h.holding.Store(pid, kb)
	total := 0
	for _, held := range h.holding.Range {
		if held.(int) > kb {
			return false
		}
		total += held.(int)
	}
	return total > poolKB
}

// inMemoryKB returns the size of the files that a process's sandbox keeps in memory.
func inMemoryKB(pid int) (kb int) {
	for _, dir := range []string{"tmp", "dev/shm"} {
		var fs unix.Statfs_t
		err := unix.Statfs(fmt.Sprintf("/proc/%d/root/%s", pid, dir), &fs)
		// read_paths may show the machine's folder in its place.
		if block := uint64(fs.Bsize); err == nil && fs.Blocks*block == tmpBytes { //nolint:gosec // a size is not negative
			kb += int((fs.Blocks - fs.Bfree) * block >> 10) //nolint:gosec // at most tmpBytes
		}
	}
	return kb
}

// heldKB sums the memory of some processes that no file on disk backs. What they
// share may be their files in memory, so only the larger of the two counts.
func heldKB(pids []int, filesKB int, exact bool) int {
	var own, shared int
	for _, pid := range pids {
		var kb map[string]int
		if exact {
			kb = numbersIn(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		}
		if kb["Pss_Anon:"] == 0 { // a process can close that file to others
			kb = numbersIn(fmt.Sprintf("/proc/%d/status", pid))
		}
		own += kb["Pss_Anon:"] + kb["SwapPss:"] + kb["RssAnon:"] + kb["VmSwap:"]
		shared += kb["Pss_Shmem:"] + kb["RssShmem:"]
	}
	return own + max(shared, filesKB)
}

// numbersIn returns the number behind each name in a file of the kernel's. A file that is gone has none.
func numbersIn(file string) map[string]int {
	text, _ := os.ReadFile(file)
	numbers := map[string]int{}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			numbers[fields[0]], _ = strconv.Atoi(fields[1])
		}
	}
	return numbers
}
