package main

import (
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Go lets its heap grow to twice what is in use, whatever the process may have.
// So the collector is told of a cap, unless GOMEMLIMIT has told it already.
func init() {
	_, _ = memlimit.Set(memlimit.WithProvider(memlimit.ApplyFallback(fromDataLimit, memlimit.FromCgroup))) // without one, nothing changes
}

// fromDataLimit leaves a wide margin, since ulimit -d also counts what Go has given back.
func fromDataLimit() (uint64, error) {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_DATA, &limit) != nil || int64(limit.Cur) < 0 {
		return 0, memlimit.ErrNoLimit
	}
	return limit.Cur * 6 / 10, nil
}
