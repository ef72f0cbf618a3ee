package sandbox_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/sandbox"
)

// stubborn ignores signals, and leaves a daemon that does. All hold the lock file.
const stubborn = `trap '' TERM INT HUP; exec 9>lock; flock 9; (setsid sleep 600 >/dev/null 2>&1 &); echo ready; `

// lock takes the lock that stubborn holds, which succeeds once all its processes are gone.
func (f *fixture) lock(how int) error {
	file, err := os.Open(filepath.Join(f.host.Folder("ada", sandbox.Overseers), "lock"))
	require.NoError(f.t, err)
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|how)
}

func TestNoProcessOutlivesItsProgram(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		assert.Equal(t, "ready", f.sh(stubborn))
		assert.NoError(t, f.lock(syscall.LOCK_NB))
	})
}

func TestNoProcessOutlivesAKill(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		ctx, kill := context.WithCancelCause(t.Context())
		killed, c := errors.New("killed"), shell(stubborn+"sleep 600")
		c.Stdout = writerFunc(func([]byte) {
			assert.ErrorIs(t, f.lock(syscall.LOCK_NB), syscall.EWOULDBLOCK)
			assert.Equal(t, 1, f.host.Running())
			kill(killed)
		})
		// Input that never ends must not hold the run up.
		c.Stdin, _ = io.Pipe()
		_, _, err := f.run(ctx, c)
		assert.ErrorIs(t, err, killed)
		assert.NoError(t, f.lock(syscall.LOCK_NB))
		assert.Zero(t, f.host.Running())
	})
}

func TestNoProcessOutlivesTheDaemon(t *testing.T) {
	const officeVariable = "SANDBOX_TEST_OFFICE"
	inBothModes(t, func(t *testing.T, f *fixture) {
		if office := os.Getenv(officeVariable); office != "" {
			f.host = sandbox.New(office, sandbox.Machine{})
			c := shell(stubborn + "sleep 600")
			c.Stdout = os.Stdout
			f.must(c)
			return
		}
		daemon := exec.Command(os.Args[0], "-test.run", t.Name())
		daemon.Env = append(os.Environ(), officeVariable+"="+f.office, "TMPDIR="+t.TempDir())
		out, err := daemon.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, daemon.Start())
		line, _ := bufio.NewReader(out).ReadString('\n')
		assert.Equal(t, "ready\n", line)
		assert.ErrorIs(t, f.lock(syscall.LOCK_NB), syscall.EWOULDBLOCK)
		require.NoError(t, daemon.Process.Kill())
		assert.Error(t, daemon.Wait())
		assert.NoError(t, f.lock(0))
	})
}

func TestHowAProgramEndedIsTold(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		for script, want := range map[string]string{"exit 137": "exited with status 137", "kill -9 $$": "was ended by signal 9 (killed)"} {
			_, exit, err := f.run(t.Context(), shell(script))
			require.NoError(t, err)
			assert.Equal(t, want, exit.String())
		}
		f.spec.Files = []sandbox.File{{"scripts/odd", "#!/no/such/interpreter\n"}, {"scripts/plain", "no first line"}}
		for _, program := range []string{"no-such-program", "/no/such/program", "scripts/none", "scripts/odd", "scripts/plain"} {
			_, _, err := f.run(t.Context(), sandbox.Command{Args: []string{program}})
			assert.True(t, fault.Is(err, fault.NotFound), "%s: %v", program, err)
			assert.ErrorContains(t, err, filepath.Base(program))
		}
	})
}

func TestWithoutASandboxOnlyAnAgentThatDoesWithoutRuns(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	for said, problem := range map[string]string{"": "not installed", "bwrap: Unknown option --size": "too old", "bwrap: No permissions": "namespaces"} {
		if os.Remove(bin + "/bwrap"); said != "" {
			write(t, bin+"/bwrap", "#!/bin/sh\necho "+said+" >&2; exit 1")
		}
		f := newBareFixture(t, false)
		_, _, err := f.run(t.Context(), shell("echo ran"))
		refusal, ok := errors.AsType[*fault.Error](err)
		require.True(t, ok, err)
		assert.Equal(t, fault.Unavailable, refusal.Code)
		assert.Contains(t, refusal.Message, problem)
		assert.Contains(t, refusal.Recovery, "sandbox: none")
		f.spec.Policy.None = true
		assert.Equal(t, "ran", f.sh("echo ran"))
	}
}

func TestWithoutACgroupLimitsStillHold(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		f.spec.Resources = sandbox.Resources{MemoryMB: 64, CPUs: 0.5}
		assert.Equal(t, "1", f.sh("nproc"))
		// tail holds its one line for as long as its input is open.
		_, _, err := f.run(t.Context(), shell(`(head -c 100000000 /dev/zero; sleep 30) | tail -n 1 >/dev/null`))
		assert.True(t, fault.Is(err, fault.Limit), err)
	})
}

func TestASandboxCannotLoosenItself(t *testing.T) {
	f := newFixture(t)
	f.spec.Resources.CPUs = 1
	assert.Empty(t, f.sh(`for try in 'taskset ffff true' 'unshare -U true' 'cat /proc/1/environ'; do $try >/dev/null 2>&1 && echo $try; done`))
	need(t, "/usr/bin/python3")
	assert.Contains(t, f.sh(`/usr/bin/python3 -c 'import socket; socket.socket(socket.AF_VSOCK)'`), "Permission denied")
}

func TestACgroupIsMadeForEachProgram(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		// A folder stands in for the kernel.
		parent := filepath.Dir(write(t, t.TempDir()+"/cgroup.controllers", "cpu memory pids\n"))
		write(t, parent+"/cgroup.procs", "")
		f.host, f.spec.Resources = sandbox.New(f.office, sandbox.Machine{Cgroup: parent}), sandbox.Resources{MemoryMB: 256, CPUs: 0.5, DiskMB: 64}
		assert.Equal(t, sandbox.InForce{Resources: f.spec.Resources, Memory: sandbox.Cgroup, CPU: sandbox.Cgroup}, f.host.InForce(f.spec.Resources))

		read := func(path string) string {
			text, _ := os.ReadFile(path)
			return string(text)
		}
		input, end := io.Pipe()
		c := shell("echo started; cat")
		c.Stdin, c.Stdout = input, writerFunc(func([]byte) {
			defer end.Close()
			groups, _ := filepath.Glob(parent + "/run-*")
			if assert.Len(t, groups, 1) {
				g := groups[0]
				assert.Equal(t, []string{"256M", "0", "50000 100000"}, []string{read(g + "/memory.max"), read(g + "/memory.swap.max"), read(g + "/cpu.max")})
				assert.True(t, strings.HasPrefix(strings.SplitN(read("/proc/"+read(g+"/cgroup.procs")+"/cmdline"), "\x00", 2)[1], "--officed-warden"))
				write(t, g+"/memory.events", "oom 1\noom_kill 2\n")
			}
		})
		_, _, err := f.run(t.Context(), c)
		assert.True(t, fault.Is(err, fault.Limit), err)
		assert.Equal(t, "+memory +cpu", read(parent+"/cgroup.subtree_control"))
		groups, _ := filepath.Glob(parent + "/run-*")
		assert.Empty(t, groups)
	})
}
