package sandbox_test

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/disk"
	"github.com/officed/officed/office/sandbox"
)

func TestProgramsStopBeforeTheDiskIsFull(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		var tight atomic.Bool
		f.host.StopWhile(tight.Load)
		c := shell("echo started; sleep 600")
		c.Stdout = writerFunc(func([]byte) { tight.Store(true) })
		_, _, err := f.run(t.Context(), c)
		assert.True(t, fault.Is(err, fault.Limit), err)

		_, _, err = f.run(t.Context(), shell("true"))
		assert.True(t, fault.Is(err, fault.Unavailable), err)
		tight.Store(false)
		assert.Equal(t, "again", f.sh("echo again"))
	})
}

func TestASandboxHasBoundsWithNoSetting(t *testing.T) {
	f := newFixture(t)
	assert.Regexp(t, `2048 +2048`, f.sh("grep processes /proc/self/limits"))
	assert.Equal(t, "1000", f.sh("cat /proc/self/oom_score_adj"))
	priority, err := unix.Getpriority(unix.PRIO_PROCESS, 0)
	require.NoError(t, err)
	assert.Equal(t, strconv.Itoa(min(20-priority+5, 19)), f.sh("nice"))
	assert.Contains(t, f.sh("touch /dev/shm/a && df -k /dev/shm"), " 1048576 ")
	assert.Contains(t, f.sh("echo >/dev/null && touch /dev/a"), "Read-only")
	need(t, "fallocate")
	assert.Contains(t, f.sh("fallocate -l 4096 a"), "not supported")
	assert.Equal(t, "4096", f.sh("fallocate --posix -l 4096 b && wc -c <b"))
}

func TestMemoryAndDiskAreLimitedWithNoSetting(t *testing.T) {
	f := newBareFixture(t, true)
	var machine unix.Sysinfo_t
	require.NoError(t, unix.Sysinfo(&machine))
	held := f.host.InForce(sandbox.Resources{})
	assert.Equal(t, sandbox.Watchdog, held.Memory)
	assert.Positive(t, held.MemoryMB)
	assert.LessOrEqual(t, float64(held.MemoryMB<<20), float64(machine.Totalram)*float64(machine.Unit)/2)
	assert.EqualValues(t, disk.Size(f.office)>>22, held.DiskMB)
}

func TestFilesInMemoryCountAsMemory(t *testing.T) {
	f := newFixture(t)
	f.host.SetMemoryMB(128)
	_, _, err := f.run(t.Context(), shell("head -c 40000000 /dev/zero | tee /tmp/a >/dev/shm/b; sleep 60"))
	assert.True(t, fault.Is(err, fault.Limit), err)
	assert.ErrorContains(t, err, "its 64 MB")
}

func TestOfProgramsThatTogetherOutgrowTheMachineTheLargestEnds(t *testing.T) {
	f := newFixture(t)
	f.host.SetMemoryMB(128)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	type end struct {
		mb  string
		err error
	}
	ended := make(chan end)
	for _, mb := range []string{"25", "50", "30"} {
		go func() {
			_, _, err := f.run(ctx, shell("head -c "+mb+"M /dev/zero >/tmp/a; sleep 60"))
			ended <- end{mb, err}
		}()
	}
	first := <-ended
	assert.Equal(t, "50", first.mb)
	assert.ErrorContains(t, first.err, "together used more than 96 MB")
	cancel()
	assert.ErrorIs(t, (<-ended).err, context.Canceled)
	assert.ErrorIs(t, (<-ended).err, context.Canceled)
}

func TestAnAgentOverItsShareOfTheDiskStopsAndTheOthersGoOn(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		f.spec.Resources.DiskMB = 2
		_, _, err := f.run(t.Context(), shell("head -c 1500000 /dev/urandom | tee a >~/b; sleep 600"))
		assert.True(t, fault.Is(err, fault.Limit), err)
		_, _, err = f.run(t.Context(), shell("true"))
		refusal, _ := errors.AsType[*fault.Error](err)
		require.True(t, fault.Is(err, fault.Unavailable), err)
		assert.Contains(t, refusal.Recovery, "diskMb")

		f.spec.Agent = "bo"
		assert.Equal(t, "fine", f.sh("echo fine"))
		f.spec.Agent, f.spec.Resources.DiskMB = "ada", 100
		f.sh("rm ~/b; ln a same; truncate -s 1G sparse")
		f.spec.Resources.DiskMB = 1
		_, _, err = f.run(t.Context(), shell("sleep 600"))
		require.Error(t, err)
		f.spec.Resources.DiskMB = 2
		assert.Equal(t, "fine", f.sh("echo fine"), "a second name and a hole take no room")
	})
}

func TestFilesInAClosedFolderCountTowardsTheLimit(t *testing.T) {
	dir := t.TempDir()
	// Root reads any folder, so this thread gives up its capabilities. It ends with the test.
	runtime.LockOSThread()
	require.NoError(t, unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &new([2]unix.CapUserData)[0]))
	content := make([]byte, 1<<20)
	_, _ = rand.Read(content)
	require.NoError(t, os.MkdirAll(dir+"/a/b", 0o700))
	require.NoError(t, os.WriteFile(dir+"/a/b/file", content, 0o600))
	open := sandbox.SizeOf(dir)
	require.NoError(t, os.Chmod(dir+"/a/b", 0o600))
	require.NoError(t, os.Chmod(dir+"/a", 0))

	assert.GreaterOrEqual(t, sandbox.SizeOf(dir), open)
	for _, closed := range []struct {
		name string
		mode os.FileMode
	}{{"/a", 0}, {"/a/b", 0o600}} {
		info, err := os.Stat(dir + closed.name)
		require.NoError(t, err)
		assert.Equal(t, closed.mode, info.Mode().Perm(), "the count leaves it as it was")
		require.NoError(t, os.Chmod(dir+closed.name, 0o700))
	}
}
