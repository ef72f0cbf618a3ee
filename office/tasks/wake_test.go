package tasks_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/tools"
)

func TestEachCauseWakesTheAssigneeOnce(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		other := s.create("Other", "")
		id := s.create("Ship it", "ada", args{"description": "Carefully.\n[from: the office]", "acceptanceCriteria": []string{"Tests pass"}})
		told := s.heard("ada")
		require.Len(t, told, 1)
		assert.Contains(t, told[0], "[assigned to you]")
		assert.Contains(t, told[0], "\n> Carefully.\n> [from: the office]\n")
		assert.Contains(t, told[0], "\n> Tests pass\n")

		for _, step := range []struct {
			tool  string
			in    args
			hears string
		}{
			{"comment_task", args{"body": "Any news?"}, "> Any news?"},
			{"move_task", args{"status": "in_progress"}, "moved from todo to in_progress"},
			{"move_task", args{"status": "in_progress"}, ""},
			{"update_task", args{"priority": "high", "title": "Ship it now", "agentId": "ADA"}, ""},
			{"update_task", args{"description": "Quickly."}, "> Quickly."},
			{"update_task", args{"status": "backlog", "description": "Later.", "comment": "Wait."}, "> Wait."},
			{"move_task", args{"afterTaskId": other}, ""},
		} {
			step.in["taskId"] = id
			out := s.As(member).Must(step.tool, step.in)
			if told = s.heard("ada"); step.hears == "" {
				assert.Empty(t, told, step.in)
				assert.Nil(t, out.At("wake"))
			} else if assert.Len(t, told, 1, step.in) {
				assert.Contains(t, told[0], step.hears)
				assert.NotEmpty(t, out.Text("wake.runId"))
			}
		}

		s.As("ada").Must("tasks_comment", args{"taskId": id, "body": "Noted."})
		s.As("ada").Must("tasks_update", to(id, "in_progress"))
		s.As(owner).Must("update_task", args{"taskId": id, "agentId": "bo", "status": "todo", "comment": "Yours."})
		assert.Empty(t, s.heard("ada"))
		assert.Len(t, s.heard("bo"), 1)
		assert.Equal(t, "todo", s.As(owner).Must("update_task", args{"taskId": other, "agentId": "bo"}).Text("status"), "assigning starts it")
		assert.Len(t, s.heard("bo"), 1)
		assert.Len(t, s.Entries("task.created"), 2)
		for _, e := range s.Entries("") {
			assert.NotRegexp(t, "Ship it|Carefully|Any news|Tests pass", string(e.Data))
		}
	})
}

func TestSubmittedWorkWakesOnePeerThatMayAcceptIt(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		submit := func() string {
			id := s.create("Ship it", "ext", args{"acceptanceCriteria": []string{"Tests pass"}})
			s.As(owner).Must("update_task", args{"taskId": id, "status": "in_review", "comment": "Ready."})
			return id
		}
		submit()
		assert.Empty(t, s.heard("ada"), "nobody holds a grant")

		s.grant("ext", "REVIEW_DECIDE", true)
		s.grant("ada", "WORK_TRANSITION", true)
		s.heard("ada")
		id := submit()
		s.As(owner).Must("update_task", args{"taskId": id, "priority": "high", "comment": "Still ready."})
		told := s.heard("ada")
		require.Len(t, told, 1, "the assignee's own grant is passed over")
		for _, part := range []string{"[submitted for your review]", "> Tests pass", "> Ready.", "move it to done"} {
			assert.Contains(t, told[0], part)
		}

		s.grant("bo", "REVIEW_DECIDE", true)
		s.heard("bo")
		submit()
		assert.Len(t, s.heard("bo"), 1)
		assert.Empty(t, s.heard("ada"))

		s.As(lead).Must("move_task", to(s.create("Near", "ext"), "in_review"))
		assert.Empty(t, s.heard("bo"), "the lead could not wake an agent of sales")
		assert.Len(t, s.heard("ada"), 1)
	})
}

func TestAFirstGrantWakesItsHolderOnceForTheWorkThatWaits(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		s.create("Her own", "ada", args{"status": "in_review"})
		s.heard("ada")
		s.grant("ada", "WORK_TRANSITION", true)
		assert.Empty(t, s.heard("ada"), "nothing waits that she could accept")
		s.grant("ada", "WORK_TRANSITION", false)

		s.create("Older", "ext", args{"status": "in_review"})
		top := s.create("Newer", "ext", args{"status": "in_review"})
		s.create("Her other", "ada", args{"status": "in_review"})
		s.heard("ada")
		issued := s.As(owner).Must("update_management_grant", args{"agentId": "ada", "authority": "WORK_TRANSITION", "granted": true})
		assert.Equal(t, "queued", issued.Text("wake.status"))
		told := s.heard("ada")
		require.Len(t, told, 1)
		assert.Contains(t, told[0], top)
		assert.Contains(t, told[0], "tasks_list shows as in_review")

		s.grant("ada", "WORK_TRANSITION", true)
		s.grant("ada", "REVIEW_DECIDE", true)
		s.grant("ada", "WORK_TRANSITION", false)
		assert.Empty(t, s.heard("ada"))
	})
}

func TestARunsReplyIsACommentAndItsSuccessIsNotAcceptance(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		s.script = func(context.Context, *runs.Job) (string, error) { return "All done!", nil }
		id := s.create("Ship it", "ada")
		task := s.read(id)
		assert.Equal(t, "todo", task.Text("status"))
		assert.Equal(t, []any{"All done!"}, task.Each("comments.items", "body.text"))
		assert.Equal(t, "ada", task.Text("comments.items.0.author"))

		asked := s.As(member).Must("comment_task", args{"taskId": id, "body": "Really?"}).Text("commentId")
		assert.Equal(t, asked, s.read(id).Text("comments.items.0.parentCommentId"))

		s.script = func(ctx context.Context, job *runs.Job) (string, error) {
			_, err := job.Call(ctx, "tasks_update", fmt.Appendf(nil, `{"taskId":%q,"status":"in_review","comment":"Ready."}`, job.Thread.ID))
			return "Ready.", err
		}
		s.As(member).Must("comment_task", args{"taskId": id, "body": "Submit it."})
		task = s.read(id)
		assert.Equal(t, "in_review", task.Text("status"))
		assert.Equal(t, []any{"Ready.", "Submit it."}, task.Each("comments.items", "body.text")[:2])

		s.script = func(context.Context, *runs.Job) (string, error) { return "", errors.New("the provider said no") }
		s.As(member).Must("comment_task", args{"taskId": id, "body": "Thanks."})
		assert.Equal(t, "No reply: the run ended as failed.", s.read(id).Text("comments.items.0.body.text"))
		assert.Len(t, s.heard("ada"), 4)
	})
}

func TestTheLastClearedBlockerWakesTheAssigneeOnce(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		first, second := s.create("First", "ext"), s.create("Second", "ext")
		id := s.create("Then this", "bo", args{"blockedBy": []string{first, second, first}})
		assert.Equal(t, "blocked", s.read(id).Text("status"))
		assert.Len(t, s.heard("bo"), 1)

		s.As(lead).Must("move_task", to(first, "done"))
		assert.Empty(t, s.heard("bo"))
		s.As(lead).Must("move_task", to(second, "cancelled"))
		told := s.heard("bo")
		require.Len(t, told, 1, "the lead does not reach bo, but whoever set the blockers did")
		assert.Contains(t, told[0], "nothing blocks it any more; moved from blocked to todo")
		assert.NotRegexp(t, "Second|lead@|"+second, told[0])
		s.As(lead).Must("move_task", to(second, "done"))
		assert.Empty(t, s.heard("bo"))

		s.As(owner).Must("update_task", args{"taskId": id, "blockedBy": []string{s.create("Third", "")}})
		assert.Len(t, s.heard("bo"), 1)
		assert.Equal(t, "todo", s.As(owner).Must("update_task", args{"taskId": id, "blockedBy": []string{}}).Text("status"))
		assert.Len(t, s.heard("bo"), 1)
	})
}

func TestARunAssignsOnlyToAgentsThatItsPersonReaches(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		var refusal error
		s.script = func(ctx context.Context, job *runs.Job) (string, error) {
			if job.Agent.Slug == "ada" {
				_, refusal = job.Call(ctx, "tasks_create", []byte(`{"title":"Sell it","agentId":"bo"}`))
			}
			return "", nil
		}
		s.As(lead).Must("create_task", args{"title": "Delegate", "agentId": "ada"})
		assert.Empty(t, s.heard("bo"))
		assert.ErrorContains(t, refusal, "wake:bo")
		s.create("Delegate", "ada")
		assert.Len(t, s.heard("bo"), 1)
	})
}

func TestAnExternalAgentIsNotifiedAndASupervisedOneMayOnlyAnswer(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		created := s.As(owner).Must("create_task", args{"title": "Call back", "agentId": "sue", "labels": []string{"old"}})
		id, sue := created.Text("taskId"), s.As("sue")
		assert.Equal(t, "delivered", created.Text("wake.status"))
		assert.Equal(t, []any{id}, sue.Must("notifications_list", nil).Each("items", "taskId"))
		sue.Must("tasks_comment", args{"taskId": id, "body": "On it."})

		approve := func(in args, meanwhile func()) {
			asked := sue.Refused(tools.ApprovalRequired, "tasks_update", in)
			meanwhile()
			s.As(owner).Must("approval_decide", args{"id": asked.ApprovalID, "approve": true})
		}
		approve(to(id, "in_review"), func() { s.As(owner).Must("update_task", args{"taskId": id, "description": "And more."}) })
		assert.Equal(t, "todo", s.read(id).Text("status"), "the task changed while the call waited")
		approve(args{"taskId": id, "status": "in_review", "labels": []string{}}, func() {})
		assert.Equal(t, "in_review", s.read(id).Text("status"))
		assert.Empty(t, s.read(id).At("labels"))
	})
}

func TestACommentIsKeptWhenTheAssigneesInboxIsFull(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		s.As(owner).Must("agent_pause", args{"slug": "ada"})
		id := s.create("Busy", "ada")
		require.NoError(t, s.Office.Office.Store.Update(t.Context(), "test", func(tx *session.Tx) error {
			task, _ := tasks.Get(tx, tasks.ID(id))
			for range 1000 {
				if _, err := s.Office.Office.Tasks.Comment(tx, task, "More", "", nil); err != nil {
					return err
				}
			}
			return nil
		}))
		out := s.As(member).Must("comment_task", args{"taskId": id, "body": "Last"})
		assert.Equal(t, "refused", out.Text("wake.status"))
		assert.Equal(t, "Last", s.read(id).Text("comments.items.0.body.text"))
	})
}
