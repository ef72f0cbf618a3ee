package platform

import (
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/backup"
	"github.com/officed/officed/office/doctor"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/sandbox"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/kit"
)

// RuntimeHealth is the result of get_runtime_health.
type RuntimeHealth struct {
	Status         string           `json:"status" enum:"healthy,degraded" doc:"degraded if there is a problem."`
	Problems       []RuntimeProblem `json:"problems"`
	Sandbox        SandboxSupport   `json:"sandbox"`
	LastFileSyncAt time.Time        `json:"lastFileSyncAt,omitzero" doc:"When an employee's custom files last reached its working folder."`
	CheckedAt      time.Time        `json:"checkedAt"`
}

// RuntimeProblem is something that keeps employees from working as they are set up.
type RuntimeProblem struct {
	Code    string `json:"code" enum:"sandbox_unavailable,disk_low,policy_invalid,limits_not_enforced,backup_failing,agent_cannot_run"`
	Message string `json:"message"`
	Mend    string `json:"mend"`
}

// SandboxSupport says whether the machine that answered can run sandboxes.
type SandboxSupport struct {
	Available bool   `json:"available"`
	Version   string `json:"version,omitzero" doc:"Of bubblewrap."`
	Problem   string `json:"problem,omitzero"`
	Mend      string `json:"mend,omitzero"`
}

// RuntimeState is the result of get_runtime_state.
type RuntimeState struct {
	Connection RuntimeConnection `json:"connection"`
	Container  RuntimeContainer  `json:"container"`
	Queue      RuntimeQueue      `json:"queue"`
	Backup     backup.State      `json:"backup"`
	Sync       RuntimeSync       `json:"sync"`
}

// RuntimeConnection says whether the workspace starts runs.
type RuntimeConnection struct {
	Status string `json:"status" enum:"connected,paused,held" doc:"paused by a person, or held while the disk is low."`
}

// RuntimeContainer describes the sandboxes in which employees' programs run.
type RuntimeContainer struct {
	SandboxSupport `json:",embed"`
	Running        *int             `json:"running,omitzero" doc:"Runs with a program on the machine that answered, for those who see every run."`
	Resources      RuntimeResources `json:"resources"`
}

// RuntimeQueue counts the runs that the member may see.
type RuntimeQueue struct {
	Queued  int `json:"queued"`
	Running int `json:"running"`
	MaxRuns int `json:"maxConcurrentRuns"`
}

// RuntimeSync says whether what runs is what the files say.
type RuntimeSync struct {
	PolicyValid    bool      `json:"policyValid" doc:"False while a policy file is invalid, and its last good version is in force."`
	LastFileSyncAt time.Time `json:"lastFileSyncAt,omitzero"`
}

// ResourcesInput is the input of set_workspace_runtime_resources.
type ResourcesInput struct {
	MemoryMB *int     `json:"memoryMb" doc:"Memory for each run's program, in MiB: at least 64, or 0 for half of the machine's. Omit it to keep the limit."`
	CPUs     *float64 `json:"cpus" doc:"Cores for each run's program: at least 0.1, or 0 for no limit. Omit it to keep the limit."`
	DiskMB   *int     `json:"diskMb" doc:"Disk for each employee's working folders and homes, in MiB, or 0 for a quarter of the disk. Omit it to keep the limit."`
}

// RuntimeResources are the limits that are set, where 0 is the default, and those in force.
type RuntimeResources struct {
	MemoryMB int              `json:"memoryMb"`
	CPUs     float64          `json:"cpus"`
	DiskMB   int              `json:"diskMb"`
	InForce  ResourcesInForce `json:"inForce" doc:"What the machine that answered really enforces."`
}

// ResourcesInForce says which limits hold, and by what means.
type ResourcesInForce struct {
	MemoryMB int           `json:"memoryMb"`
	MemoryBy sandbox.Means `json:"memoryBy" enum:"cgroup,watchdog,none" doc:"A watchdog ends a program a moment after it passes the limit."`
	CPUs     float64       `json:"cpus"`
	CPUsBy   sandbox.Means `json:"cpusBy" enum:"cgroup,affinity,none" doc:"Affinity gives whole cores."`
	DiskMB   int           `json:"diskMb"`
}

func runtimeTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{kit.Tool[kit.None, RuntimeHealth]{
		Name:        "get_runtime_health",
		Title:       "The runtime's health",
		Description: "Says whether employees can run as they are set up, how to mend each problem, and when custom files last reached a working folder.",
		Permission:  policy.WorkspaceRead,
		Scope:       scopeRead,
		Target:      kit.Anywhere[kit.None](),
		Read:        func(v *kit.View, _ *kit.None) (RuntimeHealth, error) { return runtimeHealth(o, v), nil },
	}, kit.Tool[kit.None, RuntimeState]{
		Name:        "get_runtime_state",
		Title:       "The runtime's state",
		Description: "Shows whether runs start, the sandbox and its limits, the queue of runs that you may see, and the state of backups and of the files.",
		Permission:  policy.WorkspaceRead,
		Scope:       scopeRead,
		Target:      kit.Anywhere[kit.None](),
		Read:        func(v *kit.View, _ *kit.None) (RuntimeState, error) { return runtimeState(o, v), nil },
	}, kit.Tool[ResourcesInput, RuntimeResources]{
		Name:        "set_workspace_runtime_resources",
		Title:       "Limit memory, CPU and disk",
		Description: "Sets the memory and the cores for the program of each run that starts from now on, and the disk for each employee, and says which limits are really in force.",
		Permission:  policy.ConfigManage,
		Scope:       scopeWrite,
		Idempotent:  true,
		Write: func(tx *kit.Tx, in *ResourcesInput) (RuntimeResources, error) {
			if *in == (ResourcesInput{}) {
				return RuntimeResources{}, fault.New(fault.Invalid, "memoryMb: give it, cpus or diskMb")
			}
			r := sandbox.ResourcesOf(tx)
			if in.MemoryMB != nil {
				r.MemoryMB = *in.MemoryMB
			}
			if in.CPUs != nil {
				r.CPUs = *in.CPUs
			}
			if in.DiskMB != nil {
				r.DiskMB = *in.DiskMB
			}
			err := sandbox.SetResources(tx, r)
			return showResources(o, tx.View), err
		},
	}}
}

func showResources(o *office.Office, v *kit.View) RuntimeResources {
	set := sandbox.ResourcesOf(v)
	f := o.Sandbox.InForce(set)
	return RuntimeResources{set.MemoryMB, set.CPUs, set.DiskMB, ResourcesInForce{f.MemoryMB, f.Memory, f.CPUs, f.CPU, f.DiskMB}}
}

func showSupport(o *office.Office) SandboxSupport {
	s := o.Sandbox.Support()
	return SandboxSupport{s.Available, s.Version, s.Problem, s.Mend}
}

func runtimeHealth(o *office.Office, v *kit.View) RuntimeHealth {
	out := RuntimeHealth{Status: "healthy", Sandbox: showSupport(o), LastFileSyncAt: o.Sandbox.Synced(), CheckedAt: v.Now()}
	for _, f := range doctor.Standing(o, v) {
		if f.Level == doctor.Fail {
			out.Status, out.Problems = "degraded", append(out.Problems, RuntimeProblem{problemCodes[f.Area], f.Message, f.Mend})
		}
	}
	return out
}

var problemCodes = map[doctor.Area]string{
	doctor.Sandbox: "sandbox_unavailable", doctor.Disk: "disk_low", doctor.Policy: "policy_invalid",
	doctor.Limits: "limits_not_enforced", doctor.Backups: "backup_failing", doctor.Agents: "agent_cannot_run",
}

func runtimeState(o *office.Office, v *kit.View) RuntimeState {
	queued, running := runs.CountLive(v, v.Owners(policy.RunRead, "")...)
	out := RuntimeState{
		Connection: RuntimeConnection{"connected"},
		Container:  RuntimeContainer{SandboxSupport: showSupport(o), Resources: showResources(o, v)},
		Queue:      RuntimeQueue{queued, running, v.Policy.Office.MaxRuns},
		Backup:     backup.StateOf(v),
		Sync:       RuntimeSync{len(o.Policy.Problems()) == 0, o.Sandbox.Synced()},
	}
	switch {
	case runs.OfficePaused(v):
		out.Connection.Status = "paused"
	case o.Disk.Low():
		out.Connection.Status = "held"
	}
	if v.Can(policy.RunRead, perms.At()) {
		out.Container.Running = new(o.Sandbox.Running())
	}
	return out
}
