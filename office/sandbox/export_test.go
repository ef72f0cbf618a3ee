package sandbox

// SetMemoryMB makes the host take the machine for one with so much memory.
func (h *Host) SetMemoryMB(mb int) { h.memoryMB = func() int { return mb } }

// SizeOf is what the disk limit counts of a folder.
var SizeOf = sizeOf
