package admin

import (
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/schedules"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// ScheduleInput names a scheduled job.
type ScheduleInput struct {
	ID schedules.ID `json:"id" required:"true" max:"64" doc:"The job's id."`
}

func scheduleTools() []kit.Declaration {
	return []kit.Declaration{kit.Tool[ScheduleInput, Done]{
		Name:        "schedule_delete",
		Title:       "Delete a schedule",
		Description: "Deletes a scheduled job, whoever created it. Its past runs stay.",
		Permission:  policy.ConfigManage,
		Destructive: true,
		Write: func(tx *kit.Tx, in *ScheduleInput) (Done, error) {
			j, err := shared.NamedJob(tx.View, in.ID)
			if err != nil {
				return Done{}, err
			}
			schedules.Delete(tx, j)
			return Done{"deleted"}, nil
		},
	}}
}
