package sandbox

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// auditArchs are the little-endian systems on which socket is a call of its own.
var auditArchs = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "riscv64": unix.AUDIT_ARCH_RISCV64}

// Where the kernel's struct seccomp_data has the call, the architecture and the first argument.
const (
	callAt, archAt, firstArgumentAt = 0, 4, 16
	// x32Calls marks the calls of a second ABI of amd64.
	x32Calls = 0x40000000
)

// filter returns a seccomp program that closes what namespaces leave open: vsock,
// which reaches a virtual machine's host, and io_uring and other ABIs, which
// would get around that. A pinned program cannot choose its cores either, and none
// can take the whole disk in one call, between two looks at it. It is
// empty on an architecture that it does not know.
func filter(pinned bool) ([]byte, error) {
	arch, known := auditArchs[runtime.GOARCH]
	if !known {
		return nil, nil
	}
	var program []bpf.Instruction
	load := func(at uint32) { program = append(program, bpf.LoadAbsolute{Off: at, Size: 4}) }
	returnIf := func(test bpf.JumpTest, value, result uint32) {
		program = append(program, bpf.JumpIf{Cond: test, Val: value, SkipFalse: 1}, bpf.RetConstant{Val: result})
	}
	const absent = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	load(archAt)
	returnIf(bpf.JumpNotEqual, arch, absent)
	load(callAt)
	returnIf(bpf.JumpGreaterOrEqual, x32Calls, absent)
	returnIf(bpf.JumpEqual, unix.SYS_IO_URING_SETUP, absent)
	returnIf(bpf.JumpEqual, unix.SYS_FALLOCATE, unix.SECCOMP_RET_ERRNO|uint32(unix.EOPNOTSUPP))
	if pinned {
		returnIf(bpf.JumpEqual, unix.SYS_SCHED_SETAFFINITY, unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM))
	}
	returnIf(bpf.JumpNotEqual, unix.SYS_SOCKET, unix.SECCOMP_RET_ALLOW)
	load(firstArgumentAt)
	returnIf(bpf.JumpEqual, unix.AF_VSOCK, unix.SECCOMP_RET_ERRNO|uint32(unix.EACCES))
	raw, err := bpf.Assemble(append(program, bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}))
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.LittleEndian, raw)
}
