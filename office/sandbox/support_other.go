//go:build !linux

package sandbox

// Check reports that only Linux has a sandbox.
func Check() Support {
	return Support{Problem: "bubblewrap needs Linux", Mend: "Serve the office on Linux, or in a Linux virtual machine. " + orNone}
}

func (*Host) enforceable(Resources) InForce { return InForce{} }

func machineMemoryMB() int { return 0 }
