package disk_test

import (
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/office/disk"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools"
)

func TestBelowTheFloorOnlyAdminsAndOwnersAreAdmitted(t *testing.T) {
	o := officetest.New(t, officetest.Options{Config: officed.Config{MinFreeDisk: math.MaxInt64}})
	o.As(officetest.Owner).Must("office_overview", nil)
	o.As(officetest.Admin).Must("office_overview", nil)
	assert.Contains(t, o.As(officetest.Approver).Refused(tools.Unavailable, "office_overview", nil).Message, "disk")
	o.As("ext").Refused(tools.Unavailable, "account_status", nil)
	assert.Empty(t, o.Entries("mcp.agent"))

	o.Restart(func(c *officed.Config) { c.MinFreeDisk = 1 })
	o.As("ext").Must("account_status", nil)
}

func TestBelowTheFloorQueuedRunsWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{Config: officed.Config{MinFreeDisk: math.MaxInt64}})
		run := o.As(officetest.Owner).Must("agent_chat", officetest.Args{"slug": "ada", "message": "Hello"}).Text("run_id")
		time.Sleep(time.Minute)
		assert.Empty(t, o.Entries("run.started"))

		o.Restart(func(c *officed.Config) { c.MinFreeDisk = 1 })
		assert.Equal(t, "succeeded", o.Wait(run).Text("status"))
	})
}

func TestTheDiskIsAskedOnceASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "later")
		floor := disk.NewFloor(dir, math.MaxInt64, slog.New(slog.DiscardHandler))
		require.NoError(t, os.Mkdir(dir, 0o700))
		assert.False(t, floor.Low())
		time.Sleep(time.Second)
		assert.True(t, floor.Low())
	})
}

func TestTheDiskIsTightOnlyWithAFloor(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	assert.True(t, disk.NewFloor(t.TempDir(), math.MaxInt64, log).Tight())
	assert.False(t, disk.NewFloor(t.TempDir(), 1, log).Tight())
	assert.False(t, disk.NewFloor(t.TempDir(), -1, log).Tight())
}
