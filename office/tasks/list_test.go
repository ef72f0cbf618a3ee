package tasks_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/internal/bulk"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/tasks"
)

func TestALargeDepartmentListsWhatTheOwnerSeesOfIt(t *testing.T) {
	t.Parallel()
	files := map[string]string{}
	for i := range 20 {
		files[policy.AgentFile(fmt.Sprint("e", i))] = officetest.Agent("E", "engineering", policy.RuntimeExternal)
	}
	o, random := officetest.New(t, officetest.Options{Files: files}), rand.New(rand.NewPCG(1, 2))
	bulk.Fill(t, o.Office.Store, owner, 400, func(tx *session.Tx, i int) error {
		agent, side := fmt.Sprint("e", random.IntN(20)), "ours"
		if random.IntN(10) < 1+i/50%2*7 { // in turn few and most are hidden
			agent, side = "far", "theirs"
		}
		_, err := o.Office.Tasks.Create(tx, tasks.Change{
			Title: new(fmt.Sprint(side, " ", []string{"report", "repair", "lunch"}[random.IntN(3)], " ", i)), Assignee: &agent,
			Labels: &[]string{fmt.Sprint("l", random.IntN(2))}, Priority: tasks.Priorities()[random.IntN(3)],
			Status: []tasks.Status{tasks.Todo, tasks.Todo, tasks.Todo, tasks.Blocked}[random.IntN(4)],
		})
		return err
	})
	for _, filter := range []args{
		{}, {"status": "todo"}, {"status": "blocked", "priority": "high"}, {"label": "l1"},
		{"search": "rep"}, {"search": "rep", "status": "todo"}, {"search": "lunch", "status": "blocked"}, {"search": "rep 1"},
	} {
		want := slices.DeleteFunc(titles(o.As(owner), "list_tasks", maps.Clone(filter)), func(title any) bool { return strings.HasPrefix(title.(string), "theirs") })
		require.NotEmpty(t, want, filter)
		for _, limit := range []int{7, 50} {
			in := maps.Clone(filter)
			in["limit"] = limit
			assert.Equal(t, want, titles(o.As(lead), "list_tasks", in), "%v, by %d", filter, limit)
		}
	}
	for _, search := range []string{"theirs", "nowhere", "ours nowhere"} {
		assert.Empty(t, titles(o.As(lead), "list_tasks", args{"search": search}))
	}
}
