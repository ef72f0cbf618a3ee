package sandbox

import (
	"cmp"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/disk"
	"github.com/officed/officed/office/session"
)

// The bounds of a limit.
const (
	minMemoryMB, maxMemoryMB = 64, 1 << 24
	minCPUs, maxCPUs         = 0.1, 1024
	minDiskMB, maxDiskMB     = 1, 1 << 30
)

// Resources limit agents' programs.
type Resources struct {
	// MemoryMB and CPUs are for each run's program, with all that it starts. Zero
	// means half of the machine's memory, and all of its cores.
	MemoryMB int     `json:"memory_mb"`
	CPUs     float64 `json:"cpus"`
	// DiskMB is for each agent's folders. Zero means a quarter of the disk.
	DiskMB int `json:"disk_mb,omitzero"`
}

const resourcesKey = "office"

var resources = table.New("sandbox.resources", func(*Resources) string { return resourcesKey })

// ResourcesOf returns an office's limits.
func ResourcesOf(r ledger.Reader) Resources {
	if stored, ok := resources.Get(r, resourcesKey); ok {
		return *stored
	}
	return Resources{}
}

// SetResources sets the limits of the runs that start from now on.
func SetResources(tx *session.Tx, r Resources) error {
	switch {
	case r.MemoryMB != 0 && (r.MemoryMB < minMemoryMB || r.MemoryMB > maxMemoryMB):
		return fault.New(fault.Invalid, "memoryMb: must be from %d to %d, or 0 for half of the machine's", minMemoryMB, maxMemoryMB)
	case r.CPUs != 0 && (r.CPUs < minCPUs || r.CPUs > maxCPUs):
		return fault.New(fault.Invalid, "cpus: must be from %v to %v, or 0 for no limit", minCPUs, maxCPUs)
	case r.DiskMB != 0 && (r.DiskMB < minDiskMB || r.DiskMB > maxDiskMB):
		return fault.New(fault.Invalid, "diskMb: must be from %d to %d, or 0 for a quarter of the disk", minDiskMB, maxDiskMB)
	}
	resources.Put(tx.Store, &r)
	tx.Record("runtime.resources.set", "office:"+tx.WorkplaceID(), r)
	return nil
}

// Means is how a limit is enforced.
type Means string

// The means of enforcing a limit.
const (
	NotEnforced Means = "none"
	// Cgroup is the kernel's own accounting, and exact.
	Cgroup Means = "cgroup"
	// Watchdog measures memory ten times a second, and ends a program that stays above its limit.
	Watchdog Means = "watchdog"
	// Affinity keeps a program on some of the machine's cores.
	Affinity Means = "affinity"
)

// InForce is what a machine makes of some [Resources].
type InForce struct {
	Resources
	Memory, CPU Means
}

// InForce says which of some limits this machine enforces, and how, with the defaults filled in.
func (h *Host) InForce(r Resources) InForce {
	r.MemoryMB = cmp.Or(r.MemoryMB, h.memoryMB()/2)
	f := h.enforceable(r)
	f.DiskMB = cmp.Or(r.DiskMB, int(disk.Size(h.office)>>20/4))
	if f.MemoryMB == 0 {
		f.Memory = NotEnforced
	}
	if f.CPUs == 0 {
		f.CPU = NotEnforced
	}
	return f
}
