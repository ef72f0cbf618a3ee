package platform

import (
	"fmt"
	"iter"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/schedules"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// shownFires is how many of a job's next fires a result has.
const shownFires = 3

// JobInput names a scheduled job.
type JobInput struct {
	JobID schedules.ID `json:"jobId" also:"id" required:"true" max:"64" doc:"The job's id."`
}

// ListJobsInput is the input of list_scheduled_jobs.
type ListJobsInput struct {
	AgentPageInput `json:",embed"`
	JobID          schedules.ID `json:"jobId" max:"64" doc:"Only this job."`
}

// CreateJobInput is the input of create_scheduled_job.
type CreateJobInput struct {
	AgentID     string            `json:"agentId" required:"true" max:"64" doc:"The employee that is given the prompt."`
	Prompt      string            `json:"prompt" required:"true" min:"1" max:"8000" doc:"What the employee is asked each time."`
	Cron        string            `json:"cron" also:"schedule,cronExpression" required:"true" max:"256" doc:"Minute, hour, day of month, month and day of week, as in 0 9 * * 1-5; or @hourly, @daily, @weekly, @monthly or @yearly."`
	Timezone    string            `json:"timezone" max:"64" doc:"An IANA name such as America/New_York. A missing or unknown one means UTC."`
	Name        string            `json:"name" max:"120" doc:"What people call the job."`
	Status      schedules.Status  `json:"status" default:"active" enum:"active,draft,paused" doc:"Only an active job fires."`
	MissedFires schedules.CatchUp `json:"missedFires" default:"skip" enum:"skip,run_once" doc:"Whether the fires that came while the workspace was down make no run, or one."`
}

// UpdateJobInput is the input of update_scheduled_job.
type UpdateJobInput struct {
	JobInput        `json:",embed"`
	ExpectedVersion *int              `json:"expectedVersion" min:"1" doc:"The version that you read."`
	AgentID         string            `json:"agentId" min:"1" max:"64" doc:"Another employee."`
	Prompt          string            `json:"prompt" min:"1" max:"8000" doc:"Another prompt."`
	Cron            string            `json:"cron" also:"schedule,cronExpression" min:"1" max:"256" doc:"Another cron expression."`
	Timezone        string            `json:"timezone" min:"1" max:"64" doc:"Another IANA name. An unknown one means UTC."`
	Name            string            `json:"name" min:"1" max:"120" doc:"Another name."`
	Status          schedules.Status  `json:"status" enum:"active,draft,paused" doc:"Only an active job fires."`
	MissedFires     schedules.CatchUp `json:"missedFires" enum:"skip,run_once" doc:"Whether the fires that came while the workspace was down make no run, or one."`
}

// Job is a scheduled job.
type Job struct {
	JobID       schedules.ID      `json:"jobId"`
	Name        string            `json:"name,omitzero"`
	AgentID     people.ID         `json:"agentId"`
	Slug        string            `json:"slug"`
	Prompt      string            `json:"prompt"`
	Cron        string            `json:"cron"`
	Timezone    string            `json:"timezone"`
	Status      schedules.Status  `json:"status" enum:"draft,active,paused,ended" doc:"A job has ended if its maker or its employee was removed."`
	MissedFires schedules.CatchUp `json:"missedFires" enum:"skip,run_once"`
	Version     int               `json:"version"`
	NextRunAt   time.Time         `json:"nextRunAt,omitzero" doc:"Absent unless the job is active."`
	NextRuns    []time.Time       `json:"nextRuns" doc:"When it fires next, or would if it were active, in its timezone."`
	LastFireAt  time.Time         `json:"lastFireAt,omitzero"`
	LastOutcome schedules.Outcome `json:"lastOutcome,omitzero" doc:"started, or why that fire made no run: missed, overlapped, agent_unready or not_permitted."`
	LastRunID   runs.ID           `json:"lastRunId,omitzero"`
	LastStatus  runs.Status       `json:"lastRunStatus,omitzero"`
	CreatedBy   string            `json:"createdBy"`
	CreatedAt   time.Time         `json:"createdAt"`
	Removable   bool              `json:"removable" doc:"True if this connection created it, and so may delete it."`
	Warning     string            `json:"warning,omitzero" doc:"Set if the timezone that was given is unknown."`
}

// DeletedJob is the result of delete_scheduled_job.
type DeletedJob struct {
	JobID   schedules.ID `json:"jobId"`
	Deleted bool         `json:"deleted"`
}

func showJob(v *kit.View, j *schedules.Job) Job {
	out := Job{
		JobID: j.ID, Name: j.Name, AgentID: j.Agent, Slug: people.Handle(v, j.Agent), Prompt: j.Prompt, Cron: j.Cron, Timezone: j.Zone,
		Status: j.Status, MissedFires: j.CatchUp, Version: j.Version, NextRunAt: j.Next, NextRuns: j.Upcoming(v.Now(), shownFires),
		LastFireAt: j.Last.At, LastOutcome: j.Last.Outcome, LastRunID: j.LastRun,
		CreatedBy: people.Handle(v, j.Maker), CreatedAt: j.Created, Removable: j.Connection.Used(v),
	}
	if run, ok := runs.Get(v, j.LastRun); ok {
		out.LastStatus = run.Status
	}
	return out
}

func showChanged(v *kit.View, j *schedules.Job, c schedules.Change) Job {
	out := showJob(v, j)
	if c.UnknownZone() {
		out.Warning = fmt.Sprintf("%q is not an IANA time zone such as America/New_York, so the job runs in UTC.", c.Zone)
	}
	return out
}

var listScheduledJobs = kit.Tool[ListJobsInput, List[Job]]{
	Name:        "list_scheduled_jobs",
	Title:       "List scheduled jobs",
	Description: "Lists scheduled jobs, newest first, with their next fires and what came of the last.",
	Permission:  policy.WorkspaceRead,
	Scope:       scopeRead,
	Target:      kit.OnAgentOrAnywhere(func(in *ListJobsInput) string { return in.AgentID }),
	Read: func(v *kit.View, in *ListJobsInput) (List[Job], error) {
		if in.JobID != "" {
			j, err := shared.NamedJob(v, in.JobID)
			if err != nil {
				return List[Job]{}, err
			}
			return List[Job]{Items: []Job{showJob(v, j)}}, nil
		}
		return listByAgent(v, "schedules", &in.AgentPageInput, func(agents []people.ID, after string) iter.Seq2[string, *schedules.Job] {
			return schedules.List(v, agents, after)
		}, showJob)
	},
}

var deleteScheduledJob = kit.Tool[JobInput, DeletedJob]{
	Name:        "delete_scheduled_job",
	Title:       "Delete a scheduled job",
	Description: "Deletes a scheduled job that this connection created. Its past runs stay.",
	Permission:  policy.ConfigManage,
	Scope:       scopeWrite,
	Destructive: true,
	Write: func(tx *kit.Tx, in *JobInput) (DeletedJob, error) {
		j, err := shared.NamedJob(tx.View, in.JobID)
		if err != nil {
			return DeletedJob{}, err
		} else if !j.Connection.Used(tx.View) {
			return DeletedJob{}, errOtherConnection.Advise("Pause it with update_scheduled_job, or have an admin delete it on the Schedules page.")
		}
		schedules.Delete(tx, j)
		return DeletedJob{j.ID, true}, nil
	},
}

var errOtherConnection = fault.New(fault.Forbidden, "a connection removes only what it created, and another created this").Because("other_connection")

func scheduleTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		listScheduledJobs,
		kit.Tool[CreateJobInput, Job]{
			Name:  "create_scheduled_job",
			Title: "Schedule a job",
			Description: "Gives an employee a prompt at the times of a cron expression, on your behalf. A fire is skipped while the last run has not ended. " +
				"An active job is refused if the employee could not run.",
			Permission: policy.ConfigManage,
			Scope:      scopeWrite,
			Write:      func(tx *kit.Tx, in *CreateJobInput) (Job, error) { return createJob(o, tx, in) },
		},
		kit.Tool[UpdateJobInput, Job]{
			Name:        "update_scheduled_job",
			Title:       "Change a scheduled job",
			Description: "Changes the given fields of a scheduled job. A new cron expression or timezone moves its next run at once.",
			Permission:  policy.ConfigManage,
			Scope:       scopeWrite,
			Write:       func(tx *kit.Tx, in *UpdateJobInput) (Job, error) { return updateJob(o, tx, in) },
		},
		kit.Tool[JobInput, Job]{
			Name:        "activate_scheduled_job",
			Title:       "Activate a scheduled job",
			Description: "Makes a draft or paused job fire from now on. It is refused, with the reason, if the employee could not run.",
			Permission:  policy.ConfigManage,
			Scope:       scopeWrite,
			Idempotent:  true,
			Write: func(tx *kit.Tx, in *JobInput) (Job, error) {
				return updateJob(o, tx, &UpdateJobInput{JobInput: *in, Status: schedules.Active})
			},
		},
		kit.Tool[JobInput, Job]{
			Name:        "run_scheduled_job",
			Title:       "Run a scheduled job now",
			Description: "Starts one run of a job now, active or not, and leaves its next fire where it is. lastRunId names that run.",
			Permission:  policy.ConfigManage,
			Scope:       scopeWrite,
			Write: func(tx *kit.Tx, in *JobInput) (Job, error) {
				j, err := shared.NamedJob(tx.View, in.JobID)
				if err != nil {
					return Job{}, err
				}
				if err := o.Schedules.Run(tx, j); err != nil {
					return Job{}, err
				}
				return showJob(tx.View, j), nil
			},
		},
		deleteScheduledJob,
	}
}

func createJob(o *office.Office, tx *kit.Tx, in *CreateJobInput) (Job, error) {
	agent, err := shared.NamedAgent(tx.View, in.AgentID)
	if err != nil {
		return Job{}, err
	}
	c := schedules.Change{Name: in.Name, Prompt: in.Prompt, Cron: in.Cron, Zone: in.Timezone, Agent: agent.Account.ID, CatchUp: in.MissedFires, Status: in.Status}
	j, err := o.Schedules.Create(tx, c)
	if err != nil {
		return Job{}, err
	}
	return showChanged(tx.View, j, c), nil
}

func updateJob(o *office.Office, tx *kit.Tx, in *UpdateJobInput) (Job, error) {
	j, err := shared.NamedJob(tx.View, in.JobID)
	if err != nil {
		return Job{}, err
	} else if err := session.Expect(in.ExpectedVersion, j.Version); err != nil {
		return Job{}, err
	}
	c := schedules.Change{Name: in.Name, Prompt: in.Prompt, Cron: in.Cron, Zone: in.Timezone, CatchUp: in.MissedFires, Status: in.Status}
	if in.AgentID != "" {
		agent, err := shared.NamedAgent(tx.View, in.AgentID)
		if err != nil {
			return Job{}, err
		}
		c.Agent = agent.Account.ID
	}
	if err := o.Schedules.Update(tx, j, c); err != nil {
		return Job{}, err
	}
	return showChanged(tx.View, j, c), nil
}
