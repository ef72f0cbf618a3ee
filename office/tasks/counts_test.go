package tasks_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/tasks"
)

const mixed = "mixed@example.com"

// requireCounts compares a person's counts with a look at each task, newest first.
func requireCounts(t *testing.T, v *session.View, ids []tasks.ID) {
	sizes, overdue, toReview := map[tasks.Status]int{}, 0, []*tasks.Task(nil)
	for _, id := range slices.Backward(ids) {
		task, _ := tasks.Get(v, id)
		if !tasks.MayRead(v, task) {
			continue
		}
		if sizes[task.Status]++; task.Due == "2001-01-01" && !task.Status.Closed() {
			overdue++
		}
		if task.Status == tasks.InReview && (task.Creator == v.MyID() || v.Can(policy.TasksReview, tasks.Scope(v, task))) {
			toReview = append(toReview, task)
		}
	}
	got := tasks.Sizes(v)
	maps.DeleteFunc(got, func(_ tasks.Status, n int) bool { return n == 0 })
	require.Equal(t, sizes, got, v.Me.Handle)
	require.Equal(t, overdue, tasks.CountOverdue(v), v.Me.Handle)
	count, newest := tasks.ToReview(v, 5)
	require.Equal(t, len(toReview), count, v.Me.Handle)
	require.Equal(t, toReview[:min(count, 5)], newest, v.Me.Handle)
}

func TestCountsAgreeWithEachTaskAsTasksAndAgentsMove(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	somewhere := func() string {
		return officetest.Agent("E", []string{"engineering", "engineering", "sales", "legal"}[random.IntN(4)], policy.RuntimeExternal)
	}
	files := map[string]string{policy.AccessFile: officetest.DefaultFiles[policy.AccessFile] +
		"  - {email: " + mixed + ", roles: [{role: member, department: engineering}, {role: lead, agent: e0}, {role: member, agent: e1}]}\n"}
	agents, readers := 24, []string{owner, member, lead, mixed}
	for i := range agents {
		files[policy.AgentFile(fmt.Sprint("e", i))] = somewhere()
	}
	o := officetest.New(t, officetest.Options{Files: files})
	var ids []tasks.ID
	for round := range 12 {
		o.WritePolicy(policy.AgentFile(fmt.Sprint("e", random.IntN(3))), somewhere())
		if round%4 == 3 {
			agents--
			o.WritePolicy(policy.AgentFile(fmt.Sprint("e", agents)), "")
		}
		require.NoError(t, o.Office.Store.Update(t.Context(), "test", func(tx *session.Tx) error {
			as := func(email string) *session.Tx {
				me, _ := tx.Account(email)
				return tx.As(session.Identity{Actor: me.Actor(), Me: me})
			}
			for range 20 {
				by, c := as(readers[random.IntN(len(readers))]), tasks.Change{
					Title: new("Work"), Due: new([]string{"", "2001-01-01", "2999-01-01"}[random.IntN(3)]),
					Status: []tasks.Status{tasks.Backlog, tasks.InReview, tasks.InReview, tasks.Done}[random.IntN(4)],
				}
				if a, _ := tx.Agent(fmt.Sprint("e", random.IntN(1+random.IntN(agents)))); by.Can(policy.TasksWrite, a.Target()) {
					c.Assignee = &a.Slug
				}
				if len(ids) > 0 && random.IntN(3) == 0 {
					task, _ := tasks.Get(tx, ids[random.IntN(len(ids))])
					_, err := o.Office.Tasks.Update(as(owner), task, c)
					require.NoError(t, err)
					continue
				}
				out, err := o.Office.Tasks.Create(by, c)
				require.NoError(t, err)
				ids = append(ids, out.Task.ID)
			}
			for _, email := range readers {
				requireCounts(t, as(email).View, ids)
			}
			return nil
		}))
	}
}
