package ledger_test

import (
	"bytes"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// The disk is a small tmpfs that only the child process can see.
func TestAFullDiskFailsClosedAndRecovers(t *testing.T) {
	const cannot = "cannot mount a small disk"
	dir := os.Getenv(childDir)
	if dir == "" {
		cmd := child(t, t.TempDir())
		cmd.Args = append(cmd.Args, "-test.v")
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		out, err := cmd.CombinedOutput()
		if cmd.Process == nil || bytes.Contains(out, []byte(cannot)) {
			t.Skip(cannot, "without user namespaces")
		}
		require.NoError(t, err, "%s", out)
		return
	}
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"); err != nil {
		t.Skip(cannot, err)
	}
	ballast := filepath.Join(dir, "ballast")
	outgrow(t, dir,
		func() { require.NoError(t, os.WriteFile(ballast, make([]byte, 700<<10), 0o600)) },
		func() { require.NoError(t, os.Remove(ballast)) })
}
