package web

import (
	"cmp"

	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/schedules"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools/platform"
)

type schedulePage struct {
	platform.Job
	// Agents is empty for those who may not change the job.
	Agents []option
}

func (s *Site) scheduleRoutes() {
	s.page("/schedules", "schedules", func(v *view) any {
		v.Title = "Schedules"
		v.Watch(schedules.Topic)
		return read[platform.List[platform.Job]](v, "platform.list_scheduled_jobs", args{"limit": rowsPerPage, "cursor": v.Query("cursor")})
	})
	s.page("/schedules/new", "schedule-new", func(v *view) any {
		v.Title = "New schedule"
		read[platform.Workspace](v, "platform.get_workspace", nil)
		return schedulePage{platform.Job{Timezone: v.Zone.String(), MissedFires: schedules.Skip}, readAgentOptions(v, "")}
	})
	s.page("/schedules/{jobId}", "schedule", func(v *view) any {
		var p schedulePage
		if found := read[platform.List[platform.Job]](v, "platform.list_scheduled_jobs", args{"jobId": v.Param("jobId")}).Items; len(found) > 0 {
			p = schedulePage{found[0], readAgentOptions(v, found[0].Slug)}
		}
		v.Title = cmp.Or(p.Name, "Schedule")
		v.Watch(schedules.Topic)
		return p
	})
	saved := func(out any) (then, done string) {
		job := out.(platform.Job)
		return "/schedules/" + string(job.JobID), cmp.Or(job.Warning, "The schedule is saved.")
	}
	s.form("/schedules/new", action{Tool: "platform.create_scheduled_job", After: saved})
	s.form("/schedules/{jobId}/edit", action{Tool: "platform.update_scheduled_job", After: saved})
	s.form("/schedules/{jobId}/pause", action{Tool: "platform.update_scheduled_job", Done: "The schedule is paused."})
	s.form("/schedules/{jobId}/activate", action{Tool: "platform.activate_scheduled_job", Done: "The schedule is active."})
	s.form("/schedules/{jobId}/run", action{Tool: "platform.run_scheduled_job", Then: "/runs/{lastRunId}"})
	s.form("/schedules/{id}/delete", action{Tool: "admin.schedule_delete", Then: "/schedules", Done: "The schedule is deleted."})
}

// readAgentOptions offers an admin the agents, and among them one that is chosen.
func readAgentOptions(v *view, chosen string) (agents []option) {
	if !v.CanOn(policy.ConfigManage, "", "") && !v.CanOn(policy.SecretsManage, "", "") {
		return nil
	}
	for _, e := range read[platform.List[platform.Employee]](v, "platform.list_agents", args{"limit": mostChoices}).Items {
		if e.Status == session.Hired || e.Status == session.Paused {
			agents = append(agents, option{Value: e.Slug, Label: e.Name})
		}
	}
	if chosen != "" {
		return offering(agents, chosen)
	}
	return agents
}
