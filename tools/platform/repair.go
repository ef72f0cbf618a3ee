package platform

import (
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/backup"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/kit"
)

// CommandInput names a runtime command.
type CommandInput struct {
	CommandID backup.ID `json:"commandId" required:"true" max:"64" doc:"The command's id, as repair_workspace_runtime gave it."`
}

// RuntimeCommand is how far a command on the runtime has come.
type RuntimeCommand struct {
	CommandID     backup.ID     `json:"commandId"`
	Kind          backup.Kind   `json:"kind" enum:"repair,scheduled" doc:"A repair, or a backup of the schedule."`
	Status        backup.Status `json:"status" enum:"queued,running,succeeded,failed,cancelled" doc:"queued also while it waits for another attempt."`
	BackedUp      bool          `json:"backedUp" doc:"Its backup is stored. A repair changes nothing before that."`
	Attempts      int           `json:"attempts"`
	MaxAttempts   int           `json:"maxAttempts"`
	CreatedAt     time.Time     `json:"createdAt"`
	StartedAt     time.Time     `json:"startedAt,omitzero" doc:"Of the latest attempt."`
	NextAttemptAt time.Time     `json:"nextAttemptAt,omitzero" doc:"Present while it is queued."`
	FinishedAt    time.Time     `json:"finishedAt,omitzero"`
}

// showCommand returns what callers see of a command.
func showCommand(c *backup.Command) RuntimeCommand {
	out := RuntimeCommand{
		CommandID: c.ID, Kind: c.Kind, Status: c.Status, BackedUp: c.BackedUp, Attempts: c.Attempts, MaxAttempts: backup.MaxAttempts,
		CreatedAt: c.Created, StartedAt: c.Started, FinishedAt: c.Ended,
	}
	if c.Status == backup.Queued {
		out.NextAttemptAt = c.Due
	}
	return out
}

func repairTools() []kit.Declaration {
	return []kit.Declaration{kit.Tool[kit.None, RuntimeCommand]{
		Name:  "repair_workspace_runtime",
		Title: "Repair the runtime",
		Description: "Queues a repair: a backup, and only once that is stored, a reload of the policy and a rebuild of each employee's sandbox " +
			"from the saved configuration. Employees' own work is kept. While a repair is pending, it returns that one. " +
			"Follow it with get_runtime_command_status.",
		Permission:  policy.ConfigManage,
		Scope:       scopeWrite,
		Destructive: true,
		Write: func(tx *kit.Tx, _ *kit.None) (RuntimeCommand, error) {
			return showCommand(backup.Request(tx, backup.Repair)), nil
		},
	}, kit.Tool[CommandInput, RuntimeCommand]{
		Name:        "get_runtime_command_status",
		Title:       "A runtime command's status",
		Description: "Says how far a repair or a scheduled backup has come, and when it is next tried.",
		Permission:  policy.WorkspaceRead,
		Scope:       scopeRead,
		Target:      kit.Anywhere[CommandInput](),
		Read: func(v *kit.View, in *CommandInput) (RuntimeCommand, error) {
			c, ok := backup.Get(v, in.CommandID)
			if !ok {
				return RuntimeCommand{}, fault.New(fault.NotFound, "there is no such command")
			}
			return showCommand(c), nil
		},
	}}
}
