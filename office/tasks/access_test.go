package tasks_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

func TestNobodyAcceptsTheirOwnWork(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		s.grant("ext", "WORK_TRANSITION", true)
		s.grant("ext", "REVIEW_DECIDE", true)
		ext := s.As("ext")
		refused := func(tool string, in args) {
			t.Helper()
			assert.Contains(t, ext.Refused(tools.Forbidden, tool, in).Message, "their own work")
		}
		id := s.create("Mine", "ext")
		refused("tasks_update", to(id, "done"))
		ext.Must("tasks_update", to(id, "in_review"))
		refused("tasks_update", to(id, "done"))
		refused("tasks_update", args{"taskId": id, "status": "done", "agentId": "far"})
		ext.Must("tasks_update", args{"taskId": id, "agentId": "far"})
		refused("tasks_update", to(id, "done"))

		refused("tasks_update", args{"taskId": s.create("Theirs", "far"), "status": "done", "agentId": "ext"})
		refused("tasks_create", args{"title": "Born done", "status": "done"})
		refused("tasks_create", args{"title": "Born done", "status": "done", "agentId": "ext"})
		quiet := ext.Must("tasks_create", args{"title": "Unassigned", "status": "in_progress"}).Text("taskId")
		ext.Must("tasks_update", args{"taskId": quiet, "agentId": "far"})
		refused("tasks_update", to(quiet, "done"))
		assert.Empty(t, s.Entries("task.accepted"))
	})
}

func TestAnAssigneeCannotRewriteOrDropItsContract(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		id, ext := s.create("Hard", "ext", args{"acceptanceCriteria": []string{"All of it"}}), s.As("ext")
		for field, value := range (args{"title": "Easy", "description": "Less", "acceptanceCriteria": []string{}, "dueDate": "2099-01-01", "agentId": "", "status": "cancelled"}) {
			assert.Contains(t, ext.Refused(tools.Forbidden, "tasks_update", args{"taskId": id, field: value}).Message, field+":")
		}
		ext.Must("tasks_update", args{"taskId": id, "title": "Hard", "link": "https://example.com/pr/1", "status": "in_review"})
		s.As(owner).Must("move_task", to(id, "done"))
		ext.Refused(tools.Forbidden, "tasks_update", to(id, "todo"))
	})
}

func TestEachGrantHasItsEffectUntilItIsWithdrawn(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		peer, submitted, open := s.As("far"), s.create("Submitted", "ada", args{"status": "in_review"}), s.create("Open", "ada")
		delegated := peer.Must("tasks_create", args{"title": "Delegated", "agentId": "ext"}).Text("taskId")
		peer.Refused(tools.NotFound, "tasks_update", to(submitted, "done"))
		peer.Refused(tools.Forbidden, "tasks_update", to(delegated, "done"))
		assert.Equal(t, []any{"Delegated"}, titles(peer, "tasks_list", nil))
		assert.Empty(t, titles(peer, "tasks_list", args{"agentId": "ada"}))

		s.grant("far", "REVIEW_DECIDE", true)
		assert.Equal(t, []any{"Delegated", "Submitted"}, titles(peer, "tasks_list", nil))
		assert.Empty(t, titles(peer, "tasks_list", args{"search": "open"}))
		peer.Refused(tools.NotFound, "tasks_update", to(open, "done"))
		peer.Refused(tools.Forbidden, "tasks_update", to(delegated, "done"))
		peer.Refused(tools.Forbidden, "tasks_update", to(submitted, "cancelled"))
		s.heard("ada")
		peer.Must("tasks_update", args{"taskId": submitted, "status": "in_progress", "comment": "No tests."})
		assert.Contains(t, s.heard("ada")[0], "> No tests.")
		assert.Equal(t, "returned", s.read(submitted).Text("review.kind"))
		s.As("ada").Must("tasks_update", to(submitted, "in_review"))
		assert.Nil(t, s.read(submitted).At("review"))
		peer.Must("tasks_update", to(submitted, "done"))
		assert.Equal(t, "far", s.read(submitted).Text("review.author"))

		s.grant("far", "REVIEW_DECIDE", false)
		s.grant("far", "WORK_TRANSITION", true)
		assert.Equal(t, []any{"WORK_TRANSITION"}, s.As(owner).Must("list_management_grants", nil).Each("items", "authority"))
		peer.Must("tasks_update", to(open, "backlog"))
		peer.Must("tasks_update", to(open, "done"))
		peer.Refused(tools.Forbidden, "tasks_update", args{"taskId": open, "title": "Mine now"})
		s.grant("far", "WORK_TRANSITION", false)
		peer.Refused(tools.NotFound, "tasks_read", args{"taskId": open})
		assert.Len(t, s.Entries("grant"), 4)
	})
}

func TestAnyMemberAcceptsAndTheCreatorLeadOrGranteeIsAsked(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		inbox := func(who string) []any {
			out := s.As(who).Must("inbox", nil)
			waiting := out.Each("tasks.items", "title")
			assert.EqualValues(t, len(waiting), out.At("tasks.count"))
			return waiting
		}
		s.create("Engineering", "ext", args{"status": "in_review"})
		sales := s.create("Sales", "far", args{"status": "in_review"})
		own := s.As(member).Must("create_task", args{"title": "Asked for", "agentId": "far", "status": "in_review"}).Text("taskId")
		assert.Equal(t, []any{"Asked for", "Sales", "Engineering"}, inbox(owner))
		assert.Equal(t, []any{"Engineering"}, inbox(lead))
		assert.Equal(t, []any{"Asked for"}, inbox(member))
		assert.Empty(t, inbox(officetest.Viewer))

		s.As(member).Must("move_task", to(own, "done"))
		s.As(member).Must("move_task", to(s.create("Another's", "far", args{"status": "in_review"}), "done"))
		for _, who := range []string{member, lead} {
			s.As(owner).Must("update_management_grant", args{"member": who, "authority": "REVIEW_DECIDE", "granted": true})
		}
		assert.Equal(t, []any{"Sales", "Engineering"}, inbox(member))
		s.As(lead).Refused(tools.NotFound, "move_task", to(sales, "done"))
		s.As(member).Must("move_task", to(sales, "done"))
		s.As(owner).Refused(tools.Invalid, "update_management_grant", args{"member": officetest.Viewer, "authority": "REVIEW_DECIDE", "granted": true})
	})
}

func TestADepartmentLearnsNothingOfAnothersTasks(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		near := s.create("Near plan", "ext", args{"status": "backlog", "labels": []string{"plan"}})
		look := func() (seen []string) {
			for tool, inputs := range map[string][]args{
				"list_tasks":             {nil, {"search": "plan"}, {"search": "secret"}, {"label": "plan", "limit": 1}},
				"get_workspace_overview": {{"days": 90}}, "task_counts": {nil}, "inbox": {nil},
				"read_task": {{"taskId": near}, {"taskId": near, "section": "subtasks", "limit": 1}, {"taskId": near, "section": "blocking"}},
			} {
				for _, in := range inputs {
					seen = append(seen, string(s.As(lead).Must(tool, in).JSON))
				}
			}
			return seen
		}
		before := look()
		far := s.create("Secret plan", "far", args{"labels": []string{"plan"}, "dueDate": "1999-01-01", "status": "in_review"})
		s.create("Secret part", "far", args{"parentId": near, "blockedBy": []string{near}})
		s.create("Secret idea", "")
		assert.ElementsMatch(t, before, look())

		s.As(owner).Must("update_task", args{"taskId": near, "parentId": far, "blockedBy": []string{far}})
		assert.NotRegexp(t, "Secret|"+far, strings.Join(look(), ""))
		s.As(lead).Must("update_task", args{"taskId": near, "parentId": "", "blockedBy": []string{}})
		assert.Equal(t, far, s.read(near).Text("blockedBy.items.0.taskId"), "what the lead cannot see, the lead cannot clear")
		assert.Equal(t, far, s.read(near).Text("parent.taskId"))

		for _, probe := range []func(task, agent string) (string, args){
			func(task, _ string) (string, args) { return "read_task", args{"taskId": task} },
			func(task, _ string) (string, args) {
				return "update_task", args{"taskId": near, "blockedBy": []string{task}}
			},
			func(task, _ string) (string, args) { return "create_task", args{"title": "x", "parentId": task} },
			func(task, _ string) (string, args) { return "move_task", args{"taskId": near, "afterTaskId": task} },
			func(_, agent string) (string, args) { return "update_task", args{"taskId": near, "agentId": agent} },
			func(_, agent string) (string, args) { return "list_tasks", args{"agentId": agent} },
		} {
			tool, hidden := probe(far, "far")
			_, absent := probe(nothing, "nobody")
			assert.Equal(t, s.As(lead).Refused(tools.NotFound, tool, absent).Message, s.As(lead).Refused(tools.NotFound, tool, hidden).Message)
		}
	})
}

func TestATaskWithoutAnAssigneeStaysWhereItLay(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		id := s.create("Dropped", "ext")
		s.As(lead).Must("update_task", args{"taskId": id, "agentId": ""})
		s.As(lead).Must("create_task", args{"title": "Idea"})
		assert.Equal(t, []any{"Idea", "Dropped"}, titles(s.As(lead), "list_tasks", nil))
		assert.Empty(t, titles(s.As(lead), "list_tasks", args{"agentId": "ext"}))
		s.As(owner).Must("update_task", args{"taskId": id, "agentId": "far"})
		assert.Empty(t, titles(s.As(lead), "list_tasks", args{"search": "dropped"}))
	})
}

func TestRemovingAnAccountLeavesItsTasksWhole(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		id := s.create("Legacy", "ext")
		file := s.As("ext").Must("files_text", args{"target": args{"name": "proof.txt"}, "text": "It works."}).Text("fileId")
		s.As("ext").Must("tasks_comment", args{"taskId": id, "body": "Proof.", "evidence": []string{file}})
		s.grant("ext", "REVIEW_DECIDE", true)
		s.WritePolicy("agents/ext.yaml", "")

		task := s.read(id)
		assert.Equal(t, true, task.At("agentRemoved"))
		assert.Equal(t, "ext", task.Text("comments.items.0.author"))
		assert.Equal(t, []any{"Legacy"}, titles(s.As(owner), "list_tasks", args{"agentId": "ext"}))
		assert.Empty(t, s.As(owner).Must("list_management_grants", nil).At("items"))
		assert.Nil(t, s.As(owner).Must("update_task", args{"taskId": id, "agentId": "ext", "status": "backlog"}).At("wake"))
		s.As(owner).Refused(tools.NotFound, "create_task", args{"title": "More", "agentId": "ext"})

		s.WritePolicy("agents/ext.yaml", officetest.Agent("New", "engineering", policy.RuntimeExternal))
		assert.Empty(t, titles(s.As(owner), "list_tasks", args{"agentId": "ext"}))
		s.As(owner).Must("update_task", args{"taskId": id, "agentId": "far"})
		proof := s.As("far").Must("tasks_evidence", args{"taskId": id, "evidenceId": task.Text("evidence.items.0.evidenceId")})
		assert.Equal(t, "It works.", proof.Text("text"))
	})
}

func TestTheGuardrailStopsAgentsFromCreatingTasksForTheMonth(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		spend := func(amount money.USD) {
			require.NoError(t, s.Office.Office.Store.Update(t.Context(), "test", func(tx *session.Tx) error {
				ada, _ := tx.Agent("ada")
				r := &budget.Reservation{Run: "run", Model: "m", Amount: amount}
				err := budget.Reserve(tx, ada, r)
				budget.Settle(tx, r, amount)
				tx.Record("test.spent", ada.Account.Actor(), nil)
				return err
			}))
		}
		set := func(ceiling any) officetest.Result {
			return s.As(owner).Must("set_workspace_cost_guardrail", args{"ceilingUsd": ceiling})
		}
		ext, another := s.As("ext"), args{"title": "Another"}
		set(6)
		spend(3 * money.Dollar)
		time.Sleep(30 * 24 * time.Hour) // to 31 January
		id := ext.Must("tasks_create", args{"title": "In flight", "agentId": "ada"}).Text("taskId")
		spend(3 * money.Dollar)
		assert.Contains(t, ext.Refused(tools.Limit, "tasks_create", another).Message, "guardrail")

		s.heard("ada")
		ext.Must("tasks_comment", args{"taskId": id, "body": "Go on."})
		s.create("A person's", "ada")
		assert.Len(t, s.heard("ada"), 2)
		s.As("ada").Must("tasks_update", to(id, "in_review"))

		assert.JSONEq(t, `{"spentUsd":6,"reached":false}`, string(set(nil).JSON))
		ext.Must("tasks_create", another)
		assert.Equal(t, true, set(6).At("reached"))
		time.Sleep(24 * time.Hour)
		ext.Must("tasks_create", another)
		assert.Equal(t, true, set(0).At("reached"))
		s.As(owner).Refused(tools.Invalid, "set_workspace_cost_guardrail", args{"ceilingUsd": -1})
		assert.EqualValues(t, 6, s.As(owner).Must("get_workspace_overview", args{"days": 90}).At("activity.spendUsd"))
		assert.EqualValues(t, 3, s.As(owner).Must("get_workspace_overview", nil).At("activity.spendUsd"))
	})
}
