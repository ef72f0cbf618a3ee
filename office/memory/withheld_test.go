package memory_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/officed/officed"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/runs"
)

func TestARunReadsOnlyTheDraftsThatItsPeopleMayKnow(t *testing.T) {
	// It makes the call in the last line of its prompt.
	caller := officetest.RunnerFunc(func(ctx context.Context, job *runs.Job) (string, error) {
		lines := strings.Split(strings.TrimSpace(job.Prompt.String()), "\n> ")
		tool, arguments, _ := strings.Cut(lines[len(lines)-1], " ")
		result, err := job.Call(ctx, tool, []byte(arguments))
		if err != nil {
			return "refused", nil //nolint:nilerr // the test reads the reply
		}
		return string(result), nil
	})
	o := officetest.New(t, officetest.Options{
		Files:  map[string]string{"agents/ada.yaml": officetest.Agent("Ada", "engineering", "caller")},
		Config: officed.Config{Runners: map[string]runs.Runner{"caller": caller}},
	})
	call := func(person, order string) string {
		return o.Wait(o.As(person).Must("agent_chat", args{"slug": "ada", "message": order, "new_thread": true}).Text("run_id")).Text("reply")
	}
	titles := func(person string) string { return gjson.Get(call(person, "memory_list {}"), "items.#.title").Raw }

	payroll := gjson.Get(call(officetest.Owner, `memory_write {"title":"Payroll","content":"Salaries"}`), "memoryId").Str
	call(officetest.Member, `memory_write {"title":"Lunch","content":"Soup"}`)
	read := `memory_read {"memoryId":"` + payroll + `"}`
	assert.Equal(t, `["Lunch"]`, titles(officetest.Member))
	assert.Equal(t, "refused", call(officetest.Member, read))
	assert.Equal(t, `["Lunch","Payroll"]`, titles(officetest.Admin))

	o.As(officetest.Owner).Must("activate_memory", args{"memoryId": payroll})
	assert.Contains(t, call(officetest.Member, read), "Salaries")
}
