package scalebench

import (
	"syscall"
	"time"
)

// processorTime is what this process and its ended children have used.
func processorTime() (used time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // it fails only on a wrong argument
		used += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return used
}
