//go:build unix

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/officed/officed/office/sandbox/internal/warden"
)

// run has a warden carry out an order.
func (b *Box) run(ctx context.Context, order warden.Order, c Command) (Exit, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	line, far, err := socketPair()
	if err != nil {
		return Exit{}, err
	}
	defer line.Close()
	cmd, err := b.warden(ctx, far, c)
	if err != nil {
		return Exit{}, errors.Join(err, far.Close())
	}
	cmd.Env, cmd.Dir, cmd.SysProcAttr = []string{"GOMAXPROCS=1"}, "/", &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel, cmd.WaitDelay = line.CloseWrite, patience

	// bubblewrap dies with the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	drain, err := start(cmd, c)
	closeAll(cmd.ExtraFiles)
	if err != nil {
		b.host.forgetCheck()
		return Exit{}, err
	}
	release, err := b.instruct(ctx, line, cmd.Process.Pid, order, stop)
	if err != nil {
		_ = line.CloseWrite()
	}
	waitErr := cmd.Wait()
	var report warden.Report
	var overrun error
	if err == nil {
		_, err = io.ReadFull(line, report[:])
	}
	if release != nil {
		overrun = release()
	}
	drain()
	switch {
	case overrun != nil || ctx.Err() != nil:
		return Exit{}, cmp.Or(overrun, context.Cause(ctx))
	case err != nil:
		b.host.forgetCheck()
		return Exit{}, fmt.Errorf("the sandbox broke down: %w", errors.Join(waitErr, err))
	case report[0] == warden.NotStarted:
		return Exit{}, notStarted(order.Args[0], syscall.Errno(report[1]))
	case report[0] == warden.Signalled:
		return Exit{Signal: syscall.Signal(report[1])}, nil
	}
	return Exit{Code: int(report[1])}, nil
}

// instruct waits for the warden, serves its socket, limits it and gives it the
// order. release, unless nil, is that of [Box.limit].
func (b *Box) instruct(ctx context.Context, line *net.UnixConn, pid int, order warden.Order, stop context.CancelCauseFunc) (release func() error, err error) {
	context.AfterFunc(ctx, func() { _ = line.SetDeadline(time.Now()) })
	rights := make([]byte, syscall.CmsgSpace(4))
	_, n, _, _, err := line.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return nil, err
	}
	if !b.spec.Policy.None {
		l, err := listenerIn(rights[:n])
		if err != nil {
			return nil, err
		}
		b.server.serve(l)
		context.AfterFunc(ctx, func() { _ = l.Close() })
	}
	if release, err = b.limit(ctx, pid, stop); err == nil {
		_, err = line.Write(order.Encode())
	}
	return release, err
}

func listenerIn(rights []byte) (net.Listener, error) {
	messages, err := syscall.ParseSocketControlMessage(rights)
	if err != nil || len(messages) != 1 {
		return nil, errors.Join(errors.New("the warden sent no socket"), err)
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fds[0]), "listener")
	defer f.Close()
	return net.FileListener(f)
}

func socketPair() (near *net.UnixConn, far *os.File, err error) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	f, far := os.NewFile(uintptr(fds[0]), "warden"), os.NewFile(uintptr(fds[1]), "daemon")
	defer f.Close()
	conn, err := net.FileConn(f)
	if err != nil {
		return nil, nil, errors.Join(err, far.Close())
	}
	return conn.(*net.UnixConn), far, nil
}

// bareWarden returns the command of a warden that has no sandbox.
func bareWarden(ctx context.Context, self string, daemon *os.File) *exec.Cmd {
	cmd := exec.CommandContext(ctx, self, warden.Flag, warden.Outside)
	cmd.ExtraFiles = []*os.File{daemon}
	return cmd
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// onDisk returns the bytes that one name of a file takes.
func onDisk(info os.FileInfo) int64 {
	stat := info.Sys().(*syscall.Stat_t)
	if info.IsDir() || stat.Nlink == 0 {
		return stat.Blocks * 512
	}
	return stat.Blocks * 512 / int64(stat.Nlink)
}
