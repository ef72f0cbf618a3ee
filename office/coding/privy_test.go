package coding_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/officed/officed"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/runs"
)

func TestARunKnowsOnlyTheSessionsThatItsPeopleMayKnow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// It makes the call in the last line of its prompt, and replies with the result or the refusal.
		caller := officetest.RunnerFunc(func(ctx context.Context, job *runs.Job) (string, error) {
			lines := strings.Split(strings.TrimSpace(job.Prompt.String()), "\n> ")
			tool, arguments, _ := strings.Cut(lines[len(lines)-1], " ")
			result, err := job.Call(ctx, tool, []byte(arguments))
			if err != nil {
				return "refused: " + err.Error(), nil //nolint:nilerr // the test reads the reply
			}
			return string(result), nil
		})
		o := officetest.New(t, officetest.Options{Config: officed.Config{Runners: map[string]runs.Runner{"codex": locator{}, "caller": caller}}})
		owner := o.As(officetest.Owner)
		o.WritePolicy("agents/ada.yaml", officetest.Agent("Ada", "engineering", "caller")+"autonomy: autonomous\n")
		owner.Must("connect_cloud_coding_repo", args{"repo": "acme/api"})
		owner.Must("set_agent_cloud_coding", args{"agentId": "ada", "provider": "codex", "enabled": true})
		o.WritePolicy("office.yaml", "name: Acme\nforge: {kind: gitea, url: \"http://127.0.0.1\"}\n")
		call := func(person, order string) string {
			defer synctest.Wait()
			return o.Wait(o.As(person).Must("agent_chat", args{"slug": "ada", "message": order, "new_thread": true}).Text("run_id")).Text("reply")
		}
		start := func(person string) string {
			return gjson.Get(call(person, `coding_start {"task":"x"}`), "sessionId").Str
		}
		listed := func(person string) string { return gjson.Get(call(person, "coding_list {}"), "items.#.sessionId").Raw }

		owners, members := start(officetest.Owner), start(officetest.Member)
		assert.Equal(t, `["`+members+`"]`, listed(officetest.Member))
		assert.Len(t, gjson.Parse(listed(officetest.Admin)).Array(), 2)
		for _, order := range []string{`coding_status {"sessionId":"ID"}`, `coding_cancel {"sessionId":"ID"}`, `coding_start {"task":"y","sessionId":"ID"}`} {
			on := func(id string) string { return call(officetest.Member, strings.Replace(order, "ID", id, 1)) }
			assert.Equal(t, on(strings.Repeat("0", len(owners))), on(owners), order)
			assert.NotEqual(t, on(owners), on(members), order)
		}
	})
}
