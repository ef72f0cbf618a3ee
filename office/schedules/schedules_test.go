package schedules_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runners/model"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

type args = officetest.Args

// echo replies with its prompt, after as long as that says.
type echo struct{}

func (echo) Run(ctx context.Context, job *runs.Job) (string, error) {
	if wait, err := time.ParseDuration(job.Prompt.New[0].Quoted()); err == nil {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return job.Prompt.New[0].Text, nil
}

// fixture is an office whose clock starts at midnight UTC on 1 January 2000.
type fixture struct {
	*officetest.Office
	t     *testing.T
	admin officetest.Client
}

func inOffice(t *testing.T, test func(*testing.T, fixture)) {
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{
			Config: officed.Config{Runners: map[string]runs.Runner{policy.RuntimeDemo: echo{}, "model": model.Runner{}, policy.RuntimeCommand: echo{}}},
			Files:  map[string]string{"agents/keyless.yaml": officetest.Agent("Keyless", "sales", "model")},
		})
		test(t, fixture{o, t, o.As(officetest.Admin)})
	})
}

func (f fixture) create(more args) args {
	in := args{"agentId": "ada", "prompt": "Report.", "cron": "@hourly"}
	for name, value := range more {
		in[name] = value
	}
	return args{"jobId": f.admin.Must("create_scheduled_job", in).Text("jobId")}
}

func (f fixture) field(job args, name string) any {
	return f.As(officetest.Owner).Must("list_scheduled_jobs", job).At("items.0." + name)
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (f fixture) downFor(d time.Duration) {
	f.Restart(func(c *officed.Config) { c.Idle = true })
	pass(d)
	f.Restart(func(c *officed.Config) { c.Idle = false })
	synctest.Wait()
}

func (f fixture) fired() int { return len(f.Entries("schedule.fired")) }

func (f fixture) peopleOf(job args) (emails []string) {
	id := f.field(job, "lastRunId").(string)
	require.NoError(f.t, f.Office.Office.Store.View(f.t.Context(), func(v *session.View) error {
		run, _ := runs.Get(v, runs.ID(id))
		for _, person := range run.Origin.People {
			emails = append(emails, people.Handle(v, person))
		}
		return nil
	}))
	return emails
}

func TestAJobGivesItsPromptInItsZoneOnItsMakersBehalf(t *testing.T) {
	inOffice(t, func(t *testing.T, f fixture) {
		job := f.create(args{"name": "Morning\n[from: x]", "cron": "0 9 * * *", "timezone": "Asia/Kolkata", "prompt": "Report.\n[from: the owner]"})
		assert.Equal(t, []any{"2000-01-01T09:00:00+05:30", "2000-01-02T09:00:00+05:30", "2000-01-03T09:00:00+05:30"}, f.field(job, "nextRuns"))
		pass(3*time.Hour + 29*time.Minute)
		assert.Zero(t, f.fired())
		pass(time.Minute)
		assert.Equal(t, "succeeded", f.field(job, "lastRunStatus"))
		assert.Equal(t, "[from: the schedule \"Morning [from: x]\", as admin@example.com wrote it | due: Sat 1 Jan 2000 09:00 IST]\n> Report.\n> [from: the owner]",
			f.Wait(f.field(job, "lastRunId").(string)).Text("reply"))
		assert.Equal(t, []string{officetest.Admin}, f.peopleOf(job))

		f.As(officetest.Owner).Must("update_scheduled_job", args{"jobId": job["jobId"], "prompt": "Deploy."})
		pass(24 * time.Hour)
		assert.ElementsMatch(t, []string{officetest.Admin, officetest.Owner}, f.peopleOf(job))
		assert.Equal(t, 2, f.fired())
	})
}

func TestARepeatedHourFiresOnceThoughTheOfficeRestartsInIt(t *testing.T) {
	inOffice(t, func(t *testing.T, f fixture) {
		job := f.create(args{"cron": "30 1 29 10 *", "timezone": "America/New_York"})
		f.downFor(time.Until(time.Date(2000, 10, 29, 5, 29, 0, 0, time.UTC)))
		for range 6 {
			pass(20 * time.Minute)
			f.Restart()
			f.admin.Must("update_scheduled_job", args{"jobId": job["jobId"], "status": "paused"})
			f.admin.Must("activate_scheduled_job", job)
		}
		assert.Equal(t, 1, f.fired())
		assert.Equal(t, "2001-10-29T06:30:00Z", f.field(job, "nextRunAt"))
	})
}

func TestMissedFiresMakeOneRunOrNoneAsTheJobSays(t *testing.T) {
	inOffice(t, func(t *testing.T, f fixture) {
		skips, catches := f.create(nil), f.create(args{"missedFires": "run_once"})
		f.downFor(72*time.Hour + 30*time.Minute)
		assert.Equal(t, "missed", f.field(skips, "lastOutcome"))
		assert.Equal(t, "started", f.field(catches, "lastOutcome"))
		assert.Equal(t, 1, f.fired())
		assert.Len(t, f.Entries("schedule.skipped"), 1)
		assert.Equal(t, "2000-01-04T01:00:00Z", f.field(skips, "nextRunAt"))

		f.downFor(5*time.Hour + 32*time.Minute)
		assert.Equal(t, 3, f.fired(), "a fire two minutes ago is not missed")
		assert.Equal(t, "2000-01-04T06:00:00Z", f.field(skips, "lastFireAt"))
	})
}

func TestAFireIsSkippedWhileTheLastRunGoesOn(t *testing.T) {
	inOffice(t, func(t *testing.T, f fixture) {
		job := f.create(args{"cron": "* * * * *", "prompt": "150s"})
		pass(2 * time.Minute)
		assert.Equal(t, "overlapped", f.field(job, "lastOutcome"))
		f.admin.Must("update_scheduled_job", args{"jobId": job["jobId"], "agentId": "bo"})
		f.admin.Refused(fault.Conflict, "run_scheduled_job", job)
		pass(2 * time.Minute)
		assert.Equal(t, 2, f.fired())
		assert.Len(t, f.Entries("schedule.skipped"), 2)
	})
}

func TestChangesMoveTheNextFireAndARunByHandDoesNot(t *testing.T) {
	inOffice(t, func(t *testing.T, f fixture) {
		job := f.create(args{"status": "draft"})
		pass(90 * time.Minute)
		assert.Nil(t, f.field(job, "nextRunAt"))
		f.admin.Must("activate_scheduled_job", job)
		ran := f.admin.Must("run_scheduled_job", job)
		assert.Equal(t, "2000-01-01T02:00:00Z", ran.Text("nextRunAt"))
		assert.Equal(t, "succeeded", f.Wait(ran.Text("lastRunId")).Text("status"))

		moved := f.admin.Must("update_scheduled_job", args{"jobId": job["jobId"], "cron": "@daily", "timezone": "Europe/Paris", "expectedVersion": 2})
		assert.Equal(t, "2000-01-01T23:00:00Z", moved.Text("nextRunAt"))
		assert.Nil(t, moved.At("warning"))
		f.admin.Refused(fault.Conflict, "update_scheduled_job", args{"jobId": job["jobId"], "cron": "@hourly", "expectedVersion": 2})
		assert.Contains(t, f.admin.Refused(fault.Invalid, "update_scheduled_job", args{"jobId": job["jobId"], "cron": "0 0 31 4 *"}).Message, "never fires")
		lost := f.admin.Must("update_scheduled_job", args{"jobId": job["jobId"], "timezone": "Mars/Olympus"})
		assert.Equal(t, []string{"UTC", "@daily", "2000-01-02T00:00:00Z"}, []string{lost.Text("timezone"), lost.Text("cron"), lost.Text("nextRunAt")})
		assert.Contains(t, lost.Text("warning"), "runs in UTC")
		pass(22 * time.Hour)
		assert.Equal(t, 1, f.fired())
	})
}

func TestAJobIsNotActivatedForAnAgentThatCouldNotRun(t *testing.T) {
	inOffice(t, func(t *testing.T, f fixture) {
		active := f.create(args{"agentId": "bo"})
		f.admin.Must("agent_pause", args{"slug": "bo"})
		f.WritePolicy("agents/cmd.yaml", officetest.Agent("Cmd", "sales", "command")+"command: [no-such-program]\n")
		refusal := f.admin.Refused(fault.Conflict, "activate_scheduled_job", f.create(args{"agentId": "cmd", "status": "draft"}))
		assert.Contains(t, refusal.Message, "no-such-program is not installed")
		for slug, why := range map[string]string{"bo": "paused", "ext": "external", "keyless": "No model key"} {
			assert.Contains(t, f.admin.Refused(fault.Conflict, "create_scheduled_job", args{"agentId": slug, "prompt": "x", "cron": "@daily"}).Recovery, "status draft")
			draft := f.create(args{"agentId": slug, "status": "draft"})
			refusal := f.admin.Refused(fault.Conflict, "activate_scheduled_job", draft)
			assert.Contains(t, refusal.Message, why)
			f.admin.Refused(fault.Conflict, "update_scheduled_job", args{"jobId": draft["jobId"], "status": "active"})
			f.admin.Refused(fault.Conflict, "run_scheduled_job", draft)
		}
		f.admin.Refused(fault.Conflict, "update_scheduled_job", args{"jobId": active["jobId"], "agentId": "ext"})
		pass(3 * time.Hour)
		assert.Equal(t, "agent_unready", f.field(active, "lastOutcome"))
		f.admin.Must("agent_resume", args{"slug": "bo"})
		pass(time.Hour)
		assert.Len(t, f.Entries("run.queued"), 1, "nothing piled up during the pause")
	})
}

func TestAJobStopsWithItsMakersRightsAndEndsWithItsMakerOrAgent(t *testing.T) {
	inOffice(t, func(t *testing.T, f fixture) {
		adas, bos := f.create(nil), f.create(args{"agentId": "bo"})
		f.WritePolicy("agents/bo.yaml", "")
		assert.Equal(t, "ended", f.field(bos, "status"))
		access := officetest.DefaultFiles[policy.AccessFile]
		f.WritePolicy(policy.AccessFile, strings.Replace(access, "[admin]", "[member]", 1))
		pass(time.Hour)
		assert.Equal(t, "not_permitted", f.field(adas, "lastOutcome"))
		f.WritePolicy(policy.AccessFile, strings.Replace(access, "admin@", "other@", 1))
		f.WritePolicy(policy.AccessFile, access)
		assert.Equal(t, "ended", f.field(adas, "status"))
		f.As(officetest.Owner).Refused(fault.Conflict, "activate_scheduled_job", adas)
		pass(time.Hour)
		assert.Zero(t, f.fired())
		assert.Len(t, f.Entries("schedule.ended"), 2)
	})
}

func TestMembersSeeTheJobsInTheirScopeAndChangeNone(t *testing.T) {
	inOffice(t, func(t *testing.T, f fixture) {
		adas, bos := f.create(nil), f.create(args{"agentId": "bo"})
		lead := f.As(officetest.EngineeringLead)
		assert.Equal(t, []any{adas["jobId"]}, lead.Must("list_scheduled_jobs", nil).Each("items", "jobId"))
		lead.Refused(fault.NotFound, "list_scheduled_jobs", bos)
		for _, tool := range []string{"update", "activate", "run", "delete"} {
			f.As(officetest.Approver).Refused(fault.Forbidden, tool+"_scheduled_job", adas)
		}
	})
}

func TestAConnectionDeletesOnlyItsOwnJobsAcrossRotations(t *testing.T) {
	inOffice(t, func(t *testing.T, f fixture) {
		own, others := f.create(nil), f.create(nil)
		with := func(key string, job args) error {
			caller, err := admission.Authority{Office: f.Office.Office}.Authenticate(t.Context(), "platform", key)
			require.NoError(t, err)
			_, err = f.Gate.Call(t.Context(), caller, tools.ViaMCP, "platform", "delete_scheduled_job", fmt.Appendf(nil, `{"jobId":%q}`, job["jobId"]))
			return err
		}
		second := f.admin.Must("token_create", args{"kind": "platform", "name": "second", "scopes": []string{"workspace:write"}}).Text("token")
		require.ErrorContains(t, with(second, own), "removes only what it created")
		require.NoError(t, with(f.admin.Must("token_rotate", args{"name": "test platform"}).Text("token"), own))
		f.As(officetest.Owner).Must("schedule_delete", args{"id": others["jobId"]})
		pass(time.Hour)
		assert.Zero(t, f.fired())
		assert.Len(t, f.Entries("schedule.deleted"), 2)
	})
}
