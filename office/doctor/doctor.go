// Package doctor looks for what keeps an office from working as it is set up,
// and says how to mend each thing. It starts no agent's program and spends nothing.
package doctor

import (
	"fmt"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/backup"
	"github.com/officed/officed/office/sandbox"
	"github.com/officed/officed/office/session"
)

// Level says how much a finding matters.
type Level string

// The levels. A warning is of something that nothing needs yet.
const (
	OK   Level = "ok"
	Warn Level = "warn"
	Fail Level = "fail"
)

// Area is what a finding is about.
type Area string

// The areas.
const (
	Sandbox  Area = "sandbox"
	Limits   Area = "limits"
	Programs Area = "CLIs"
	Agents   Area = "agents"
	Keys     Area = "keys"
	Policy   Area = "policy"
	Forge    Area = "forge"
	Backups  Area = "backups"
	Disk     Area = "disk"
	Clock    Area = "clock"
	Office   Area = "office"
)

// Finding is the outcome of one check.
type Finding struct {
	Area    Area   `json:"area"`
	Level   Level  `json:"level" enum:"ok,warn,fail"`
	Message string `json:"message"`
	Mend    string `json:"mend,omitzero"`
}

func fine(area Area, format string, args ...any) Finding {
	return Finding{area, OK, fmt.Sprintf(format, args...), ""}
}

// Standing makes the checks that are quick, and that name no path of the machine's.
// They cover the agents that the caller may see.
func Standing(o *office.Office, v *session.View) []Finding {
	c := visibleCrew(v)
	return append([]Finding{OfSandbox(o.Sandbox.Support(), c.needsSandbox), limits(o, v), policyFiles(o), backups(v), floor(o)}, ofAgents(o, v, c)...)
}

// OfSandbox words a check of the sandbox.
func OfSandbox(s sandbox.Support, needed bool) Finding {
	switch {
	case s.Available:
		return fine(Sandbox, "bubblewrap %s starts.", s.Version)
	case needed:
		return Finding{Sandbox, Fail, "Some agents' runs are refused, as " + s.Problem + ".", s.Mend}
	}
	return Finding{Sandbox, Warn, "No program could run in a sandbox, as " + s.Problem + ".", s.Mend}
}

func limits(o *office.Office, v *session.View) Finding {
	set := sandbox.ResourcesOf(v)
	held := o.Sandbox.InForce(set)
	if set.MemoryMB > held.MemoryMB || set.CPUs > 0 && held.CPUs == 0 {
		return Finding{Limits, Fail, "This system cannot enforce the limits on memory and CPU.", "Serve the office on Linux, or set the limits to 0."}
	}
	return fine(Limits, "Memory is limited by: %s. CPU is limited by: %s. Each agent has %d MB of disk.", held.Memory, held.CPU, held.DiskMB)
}

func policyFiles(o *office.Office) Finding {
	if len(o.Policy.Problems()) > 0 {
		return Finding{Policy, Fail, "A policy file is invalid, so its last good version is in force.", "Run `officed policy check`, and mend the line that it names."}
	}
	return fine(Policy, "Every file is in force.")
}

func backups(v *session.View) Finding {
	switch s := backup.StateOf(v); {
	case s.Status == backup.Failing:
		return Finding{Backups, Fail, "The last backup was not stored.", "Read the cause in the daemon's log."}
	case s.LastBackupAt.IsZero() && !s.Scheduled:
		return Finding{Backups, Warn, "There is no backup, and none is scheduled.", "Run `officed backup FILE`, or add `backups` to office.yaml."}
	case s.LastBackupAt.IsZero():
		return fine(Backups, "The first is due on %s.", s.NextBackupAt.Format(dayAndTime))
	default:
		return fine(Backups, "The last was stored on %s.", s.LastBackupAt.Format(dayAndTime))
	}
}

const dayAndTime = "2 January 2006 at 15:04 MST"

func floor(o *office.Office) Finding {
	if o.Disk.Low() {
		return Finding{Disk, Fail, "No run starts, as the disk is nearly full.", "Free some space on the disk that holds the office."}
	}
	if o.Disk.Tight() {
		return Finding{Disk, Fail, "No agent's program runs, as free space is near the floor.", "Free some space on the disk that holds the office."}
	}
	return fine(Disk, "Free space is above the floor.")
}
