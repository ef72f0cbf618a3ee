package warden

import (
	"os"
	"strconv"
	"syscall"
)

const (
	prSetChildSubreaper      = 36
	keyctlJoinSessionKeyring = 1
	// yield is how much nicer than the daemon a program is. It gets a third of the share of a busy core.
	yield = 5
)

// adopt makes orphans fall to the warden. In a sandbox they do already; there it
// closes itself to the program, and leaves the daemon's kernel keyring. If the
// machine runs out of memory, the kernel ends a program before the daemon, and
// on a busy core the daemon comes first.
func adopt(inside bool) error {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // fails where /proc is read-only
	// The kernel gives 20 less the niceness. It is that of this thread, which starts the program.
	if priority, err := syscall.Getpriority(syscall.PRIO_PROCESS, 0); err == nil {
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, 0, 20-priority+yield) // a service's filter may forbid it
	}
	if !inside {
		return prctl(prSetChildSubreaper, 1)
	}
	_, _, _ = syscall.RawSyscall(syscall.SYS_KEYCTL, keyctlJoinSessionKeyring, 0, 0) // fails where there are no keyrings
	return prctl(syscall.PR_SET_DUMPABLE, 0)
}

func prctl(option, value uintptr) error {
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, option, value, 0); errno != 0 {
		return errno
	}
	return nil
}

// Descendants lists the processes below one, parents before their children.
func Descendants(root int) []int {
	children := childrenOf
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		children = everyChild()
	}
	found, seen := []int{root}, map[int]bool{root: true}
	for i := 0; i < len(found); i++ {
		for _, child := range children(found[i]) {
			if !seen[child] {
				found, seen[child] = append(found, child), true
			}
		}
	}
	return found[1:]
}

func childrenOf(pid int) (children []int) {
	dir := "/proc/" + strconv.Itoa(pid) + "/task/"
	threads, _ := os.ReadDir(dir)
	for _, thread := range threads {
		list, _ := os.ReadFile(dir + thread.Name() + "/children")
		for _, word := range split(list, ' ') {
			if child, err := strconv.Atoi(word); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}

// everyChild reads all processes, for a kernel that does not list a thread's children.
func everyChild() func(pid int) []int {
	entries, _ := os.ReadDir("/proc")
	children := map[int][]int{}
	for _, e := range entries {
		pid, err := strconv.Atoi(e.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + e.Name() + "/stat")
		// The state and the parent follow the name, which may hold anything.
		parts := split(stat, ')')
		if fields := split([]byte(parts[len(parts)-1]), ' '); len(fields) > 2 {
			parent, _ := strconv.Atoi(fields[2])
			children[parent] = append(children[parent], pid)
		}
	}
	return func(pid int) []int { return children[pid] }
}
