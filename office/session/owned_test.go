package session_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
)

func largeDepartment(t *testing.T) *officetest.Office {
	files := map[string]string{}
	for i := range 30 {
		files[policy.AgentFile(fmt.Sprint("e", i))] = officetest.Agent(fmt.Sprint("Émile ", i*i), "engineering", policy.RuntimeExternal)
	}
	return officetest.New(t, officetest.Options{Files: files})
}

func TestALargeDepartmentListsItsOwnRecordsAlone(t *testing.T) {
	o, random := largeDepartment(t), rand.New(rand.NewPCG(1, 2))
	var want, got []any
	for i := range 60 {
		agent := "far"
		if random.IntN(2) == 0 {
			agent, want = fmt.Sprint("e", random.IntN(30)), slices.Insert(want, 0, any(fmt.Sprint(i)))
		}
		o.As(agent).Must("approval_request", args{"title": fmt.Sprint(i)})
	}
	for in := (args{"limit": 4}); ; {
		page := o.As(officetest.EngineeringLead).Must("approvals_list", in)
		got = append(got, page.Each("approvals", "title")...)
		if in["cursor"] = page.At("next_cursor"); in["cursor"] == nil {
			break
		}
	}
	assert.Equal(t, want, got)
}

func TestMentioningAgreesWithEachAgent(t *testing.T) {
	require.NoError(t, largeDepartment(t).Office.Store.View(t.Context(), func(v *session.View) error {
		for _, text := range []string{"", "e", "1", "e2", "émile 4", "ada", "far", "nowhere", "\n", "0\ne1"} {
			want := slices.DeleteFunc(slices.Clone(v.Policy.Agents()), func(a *policy.Agent) bool { return !a.Mentions(text) })
			assert.True(t, slices.Equal(want, v.Mentioning(text)), "%q", text)
		}
		return nil
	}))
}
