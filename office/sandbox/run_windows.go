package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/officed/officed/office/sandbox/internal/warden"
)

// run starts a program in a job object, whose processes Windows ends when the
// daemon closes it or dies. Only agents with sandbox: none get here.
func (*Box) run(ctx context.Context, order warden.Order, c Command) (Exit, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return Exit{}, err
	}
	defer windows.CloseHandle(job)
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return Exit{}, err
	}
	cmd := exec.CommandContext(ctx, order.Args[0], order.Args[1:]...)
	cmd.Dir, cmd.Env = order.Dir, order.Env
	drain, err := start(cmd, c)
	if err != nil {
		return Exit{}, notStarted(order.Args[0], err)
	}
	var joined error
	err = cmd.Process.WithHandle(func(process uintptr) { joined = windows.AssignProcessToJobObject(job, windows.Handle(process)) })
	if err = errors.Join(err, joined); err != nil {
		_ = cmd.Process.Kill()
	}
	_ = cmd.Wait() // the state has the status
	_ = windows.TerminateJobObject(job, 1)
	drain()
	return Exit{Code: cmd.ProcessState.ExitCode()}, err
}

func onDisk(info fs.FileInfo) int64 { return info.Size() }
