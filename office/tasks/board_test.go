package tasks_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/internal/bulk"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/tools"
)

func TestBadInputNamesItsFieldAndChangesNothing(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		a := s.create("A", "")
		b := s.create("B", "", args{"blockedBy": []string{a}, "parentId": a})
		c := s.create("C", "", args{"blockedBy": []string{b}, "parentId": b})
		before := s.read(a).JSON
		for _, bad := range []struct {
			code  tools.Code
			field string
			value any
			says  string
		}{
			{tools.Invalid, "blockedBy", []string{c}, "cycle"},
			{tools.Invalid, "blockedBy", []string{a}, "cycle"},
			{tools.Invalid, "parentId", c, "cycle"},
			{tools.Invalid, "title", " \n\uFEFF", "blank"},
			{tools.Invalid, "dueDate", "03/04/2030", "which number is the month"},
			{tools.Invalid, "dueDate", "2030-02-30", "not a day"},
			{tools.Invalid, "link", "javascript:alert(1)", "http"},
			{tools.Invalid, "labels", []string{strings.Repeat("é", 41)}, "40"},
			{tools.NotFound, "agentId", member, "no such agent"},
			{tools.NotFound, "evidence", []string{nothing}, "file"},
		} {
			refusal := s.As(owner).Refused(bad.code, "update_task", args{"taskId": a, "priority": "low", "comment": "Lost?", bad.field: bad.value})
			assert.Contains(t, refusal.Message, bad.says)
			assert.Contains(t, refusal.Message, bad.field+":")
		}
		stale := s.As(owner).Refused(tools.Conflict, "update_task", args{"taskId": a, "priority": "low", "expectedVersion": 2})
		assert.Contains(t, stale.Message, "version 1")
		s.As(owner).Refused(tools.NotFound, "comment_task", args{"taskId": a, "body": "x", "parentCommentId": nothing})
		s.As(owner).Refused(tools.Invalid, "move_task", args{"taskId": a, "status": "todo", "beforeTaskId": b})
		assert.Equal(t, before, s.read(a).JSON)
	})
}

func TestFieldsReadAsPeopleWriteThem(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		for _, due := range []string{"2030-06-30", " 30 June 2030", "2030/6/30", "2030-06-30T00:00:00Z", "2030-06-30 23:30 -08:00"} {
			assert.Equal(t, "2030-06-30", s.As(owner).Must("create_task", args{"title": "x", "dueDate": due}).Text("dueDate"), due)
		}
		task := s.read(s.create("\uFEFFTwo\r\nlines ", "", args{"labels": []string{"Bug", " bug", ""}, "acceptanceCriteria": []string{"One\r", ""}}))
		assert.Equal(t, "Two lines", task.Text("title"))
		assert.Equal(t, []any{"bug"}, task.At("labels"))
		assert.Equal(t, `["One"]`, task.Text("acceptanceCriteria.text"))
		assert.Equal(t, []any{"Two lines"}, titles(s.As(owner), "list_tasks", args{"label": "BUG"}))
	})
}

func TestAColumnKeepsTheOrderThatItIsGiven(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		var want []any
		ids := map[any]string{}
		for i := range 12 {
			title := fmt.Sprint(i)
			ids[title] = s.create(title, "", args{"priority": tasks.Priorities()[i%4]})
			want = slices.Insert(want, 0, any(title))
		}
		random := rand.New(rand.NewPCG(1, 2))
		for step := range 150 {
			from, at := random.IntN(len(want)), random.IntN(len(want)-1)
			if step < 80 { // into the same gap, until no room is left in it
				from, at = len(want)-1-step/40*(len(want)-1), 5
			}
			moved := want[from]
			want = slices.Delete(want, from, from+1)
			in := args{"taskId": ids[moved], "beforeTaskId": ids[want[at]]}
			if step%3 == 0 {
				in, at = args{"taskId": ids[moved], "afterTaskId": ids[want[at]]}, at+1
			}
			want = slices.Insert(want, at, moved)
			require.EqualValues(t, 1, s.As(owner).Must("move_task", in).At("version"))
			require.Equal(t, want, titles(s.As(owner), "list_tasks", args{"status": "backlog", "limit": 7}), "step %d", step)
		}
	})
}

func TestListsAndCountsAgreeWithTheTasks(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		random := rand.New(rand.NewPCG(3, 4))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		choices := map[string][]string{
			"agentId": {"ext", "far"}, "status": {"todo", "in_review", "done"}, "priority": {"low", "high"}, "label": {"a", "b"}, "search": {"apple", "pear"},
		}
		var ids []string
		model := map[string]map[string]string{}
		for step := range 120 {
			m := map[string]string{"title": fmt.Sprint(step)}
			for _, field := range []string{"agentId", "status", "priority", "label", "search"} {
				m[field] = pick(choices[field]...)
			}
			in := args{"title": m["title"], "agentId": m["agentId"], "status": m["status"], "priority": m["priority"], "labels": []string{m["label"], "c"}, "description": m["search"]}
			if step < 40 {
				ids = append(ids, s.create("", "", in))
				model[ids[step]] = m
			} else {
				id := pick(ids...)
				in["taskId"], model[id] = id, m
				s.As(owner).Must("update_task", in)
			}
		}
		expect := func(who string, filter args) (want []any) {
			for _, m := range model {
				ok := who == owner || m["agentId"] == "ext"
				for field := range choices {
					ok = ok && (filter[field] == nil || filter[field] == m[field])
				}
				if ok {
					want = append(want, m["title"])
				}
			}
			return want
		}
		for range 60 {
			who, filter := pick(owner, lead), args{"limit": 6}
			for _, field := range []string{"agentId", "status", "priority", "label", "search"} {
				if value := pick(choices[field]...); random.IntN(3) == 0 && (who == owner || value != "far") {
					filter[field] = value
				}
			}
			assert.ElementsMatch(t, expect(who, filter), titles(s.As(who), "list_tasks", filter), "%s: %v", who, filter)
			status := pick(choices["status"]...)
			assert.EqualValues(t, len(expect(who, args{"status": status})), s.As(who).Must("get_workspace_overview", nil).At("tasks."+status))
		}
	})
}

func TestSearchFindsWordsByTheirBeginnings(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		s.create("Deploy the Straße API", "", args{"description": "See 東京タワー, then café-42."})
		s.create("Deployment deployed", "")
		for search, want := range map[string]int{"DEPLOY": 2, "strasse api": 1, "東京": 1, "cafe\u0301 42": 1, "deploy 43": 0, "ploy": 0} {
			assert.Len(t, titles(s.As(owner), "list_tasks", args{"search": search, "limit": 1}), want, search)
		}
		s.As(owner).Refused(tools.Invalid, "list_tasks", args{"search": "?!"})
	})
}

func TestASearchThatStopsEarlyGoesOnFromItsCursor(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		s.create("left right n0", "")
		bulk.Fill(t, s.Office.Office.Store, owner, 2100, func(tx *session.Tx, i int) error {
			_, err := s.Office.Office.Tasks.Create(tx, tasks.Change{Title: new(fmt.Sprint([]string{"left", "right"}[i%2], " n", i+1))})
			return err
		})
		first := s.As(owner).Must("list_tasks", args{"search": "left right"})
		assert.Empty(t, first.At("items"))
		assert.NotEmpty(t, first.Text("nextCursor"))
		assert.Equal(t, []any{"left right n0"}, titles(s.As(owner), "list_tasks", args{"search": "left right"}))
		rare := s.As(owner).Must("list_tasks", args{"search": "left n0", "status": "backlog"})
		assert.Equal(t, []any{"left right n0"}, rare.Each("items", "title"), "a rare word finds an old task on the first page")
		assert.Len(t, titles(s.As(owner), "list_tasks", args{"search": "n2", "limit": 100}), 1+10+100+101)
	})
}

func TestTheOverviewCountsEachDayAndWhatNeedsAttention(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		const day = 24 * time.Hour
		old := s.create("Old", "ext", args{"dueDate": "2000-01-02"})
		s.create("Due today", "ext", args{"dueDate": "2000-03-31", "status": "blocked"})
		time.Sleep(89 * day)
		s.As("ext").Must("tasks_update", to(old, "in_review"))
		s.As(owner).Must("move_task", to(s.create("Quick", "far", args{"dueDate": "2000-01-01"}), "done"))
		s.As(owner).Must("agent_pause", args{"slug": "bo"})
		assert.Equal(t, []any{"2000-01-01", "2000-03-30"}, s.As(owner).Must("get_workspace_overview", args{"days": 90}).Each("activity.byDay", "date"))

		time.Sleep(day)
		out := s.As(owner).Must("get_workspace_overview", args{"days": 90})
		assert.Equal(t, []any{args{"date": "2000-03-30", "created": 1.0, "submitted": 1.0, "accepted": 1.0, "cancelled": 0.0, "spendUsd": 0.0}}, out.At("activity.byDay"))
		assert.Equal(t, args{"total": 5.0, "working": 0.0, "paused": 1.0}, out.At("employees"))
		assert.EqualValues(t, 1, out.At("needsAttention.overdue"))
		assert.Equal(t, []any{"Old", "Due today"}, out.Each("needsAttention.tasks", "title"))
		assert.Nil(t, s.As(lead).Must("get_workspace_overview", nil).At("costGuardrail"))
		s.As(owner).Refused(tools.Invalid, "get_workspace_overview", args{"days": 91})
	})
}
