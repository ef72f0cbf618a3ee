package platform_test

import (
	"context"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/disk"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runners/command"
	"github.com/officed/officed/office/runs"
)

func TestHealthNamesAMissingSandboxToThoseWhoseEmployeesNeedOne(t *testing.T) {
	o := officetest.New(t, officetest.Options{Config: officed.Config{Runners: map[string]runs.Runner{policy.RuntimeCommand: command.Runner{}}}})
	t.Setenv("PATH", t.TempDir())
	health := func(person string) officetest.Result { return o.As(person).Must("get_runtime_health", nil) }
	assert.Equal(t, "healthy", health(officetest.Member).Text("status"))
	assert.Equal(t, false, health(officetest.Member).At("sandbox.available"))

	o.WritePolicy("agents/bo.yaml", officetest.Agent("Bo", "sales", policy.RuntimeCommand)+"command: [/bin/sh]\n")
	assert.Equal(t, "degraded", health(officetest.Member).Text("status"))
	assert.Equal(t, []any{"sandbox_unavailable"}, health(officetest.Member).Each("problems", "code"))
	assert.Contains(t, health(officetest.Member).Text("problems.0.mend"), "sandbox: none")
	assert.Equal(t, "healthy", health(officetest.EngineeringLead).Text("status"))
}

func TestHealthNamesAnEmployeeThatLacksItsProgramOrItsKey(t *testing.T) {
	idle := make(waiting)
	o := officetest.New(t, officetest.Options{Config: officed.Config{Runners: map[string]runs.Runner{policy.RuntimeCommand: idle, policy.RuntimeModel: idle}}})
	for file, mend := range map[string]string{
		officetest.Agent("Bo", "sales", policy.RuntimeCommand) + "command: [agent.py]\nsandbox: none\n": "scripts/agent.py",
		officetest.Agent("Bo", "sales", policy.RuntimeModel) + "model: anthropic/claude-haiku-4-5\n":    "officed model key",
	} {
		o.WritePolicy("agents/bo.yaml", file)
		health := o.As(officetest.Member).Must("get_runtime_health", nil)
		assert.Equal(t, []any{"agent_cannot_run"}, health.Each("problems", "code"))
		assert.Equal(t, "bo cannot run.", health.Text("problems.0.message"))
		assert.Contains(t, health.Text("problems.0.mend"), mend)
		assert.Equal(t, "healthy", o.As(officetest.EngineeringLead).Must("get_runtime_health", nil).Text("status"))
	}
}

// waiting is a runner that tells of each run, and never finishes one.
type waiting chan struct{}

func (w waiting) Run(ctx context.Context, _ *runs.Job) (string, error) {
	w <- struct{}{}
	<-ctx.Done()
	return "", ctx.Err()
}

func TestStateCountsTheRunsThatAMemberMaySee(t *testing.T) {
	started := make(waiting)
	o := officetest.New(t, officetest.Options{Config: officed.Config{Runners: map[string]runs.Runner{policy.RuntimeDemo: started}}})
	owner := o.As(officetest.Owner)
	owner.Must("agent_chat", officetest.Args{"slug": "bo", "message": "Hello"})
	<-started
	all, some := owner.Must("get_runtime_state", nil), o.As(officetest.EngineeringLead).Must("get_runtime_state", nil)
	assert.Equal(t, "connected", all.Text("connection.status"))
	assert.Equal(t, true, all.At("sync.policyValid"))
	assert.EqualValues(t, 1, all.At("queue.running"))
	assert.EqualValues(t, 0, some.At("queue.running"))
	assert.Nil(t, some.At("container.running"))

	owner.Must("office_pause", nil)
	assert.Equal(t, "paused", owner.Must("get_runtime_state", nil).Text("connection.status"))
}

func TestResourcesAreSetOneByOneAndSayWhatIsInForce(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux enforces limits")
	}
	// An ordinary folder is no cgroup.
	o := officetest.New(t, officetest.Options{Config: officed.Config{Cgroup: t.TempDir()}})
	admin := o.As(officetest.Admin)
	const set = "set_workspace_runtime_resources"
	assert.Equal(t, "none", admin.Must(set, officetest.Args{"memoryMb": 512}).Text("inForce.cpusBy"))
	admin.Must(set, officetest.Args{"cpus": 0.5, "diskMb": 900})
	for _, bad := range []officetest.Args{{}, {"memoryMb": 1}, {"memoryMb": -5}, {"cpus": 0.01}, {"cpus": 5000}, {"diskMb": -1}} {
		admin.Refused(fault.Invalid, set, bad)
	}
	assert.Equal(t, map[string]any{
		"memoryMb": 512.0, "cpus": 0.5, "diskMb": 900.0,
		"inForce": map[string]any{"memoryMb": 512.0, "memoryBy": "watchdog", "cpus": 1.0, "cpusBy": "affinity", "diskMb": 900.0},
	}, admin.Must("get_workspace_settings", nil).At("runtimeResources"))
	byDefault := admin.Must(set, officetest.Args{"memoryMb": 0, "diskMb": 0})
	assert.Equal(t, "watchdog", byDefault.Text("inForce.memoryBy"))
	assert.Positive(t, byDefault.At("inForce.memoryMb"))
	assert.EqualValues(t, disk.Size(o.Dir)>>22, byDefault.At("inForce.diskMb"))
	assert.Len(t, o.Entries("runtime.resources.set"), 3)
}
