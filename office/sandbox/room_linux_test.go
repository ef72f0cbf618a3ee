package sandbox_test

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/internal/fault"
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
	assert.Contains(t, f.sh("touch /dev/shm/a && df -k /dev/shm"), " 1048576 ")
	assert.Contains(t, f.sh("echo >/dev/null && touch /dev/a"), "Read-only")
	need(t, "fallocate")
	assert.Contains(t, f.sh("fallocate -l 4096 a"), "not supported")
	assert.Equal(t, "4096", f.sh("fallocate --posix -l 4096 b && wc -c <b"))
}

func TestNoProgramGoesWithoutASandboxBesideOtherOffices(t *testing.T) {
	f := newBareFixture(t, true)
	f.host = sandbox.New(f.office, "", t.TempDir())
	_, _, err := f.run(t.Context(), shell("true"))
	assert.True(t, fault.Is(err, fault.Unavailable), err)
}
