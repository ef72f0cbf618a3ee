package coding_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/officed/officed"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/sandbox"
)

// locator is a runtime that replies with the folder in which programs would start.
type locator struct{}

func (locator) Run(ctx context.Context, job *runs.Job) (string, error) {
	l, err := job.Launch(ctx, sandbox.Places{})
	if err != nil {
		return "", err
	}
	return l.Dir, nil
}

func TestASessionsFolderStaysForAWeek(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{Config: officed.Config{Runners: map[string]runs.Runner{"codex": locator{}}}})
		owner, ext := o.As(officetest.Owner), o.As("ext")
		owner.Must("connect_cloud_coding_repo", args{"repo": "acme/api"})
		owner.Must("set_agent_cloud_coding", args{"agentId": "ext", "provider": "codex", "enabled": true})
		o.WritePolicy("office.yaml", "name: Acme\nforge: {kind: gitea, url: \"http://127.0.0.1\"}\n")
		work := o.Office.Sandbox.Folder(people.ID(ext.Must("account_status", nil).Text("accountId")), sandbox.AudienceOf())
		session := func() string {
			folder := filepath.Join(work, o.Wait(ext.Must("coding_start", args{"task": "x"}).Text("runId")).Text("reply"))
			require.NoError(t, os.MkdirAll(folder, 0o700))
			synctest.Wait()
			return folder
		}
		first := session()
		time.Sleep(7 * 24 * time.Hour)
		second := session()
		assert.DirExists(t, first)
		time.Sleep(time.Hour)
		third := session()
		left, err := filepath.Glob(filepath.Join(work, "coding", "*"))
		require.NoError(t, err)
		assert.ElementsMatch(t, []string{second, third}, left)
	})
}

func TestErasingAPersonDeletesTheFoldersOfTheirSessions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		starter := officetest.RunnerFunc(func(ctx context.Context, job *runs.Job) (string, error) {
			if !strings.HasSuffix(strings.TrimSpace(job.Prompt.String()), "> Code") {
				return "", nil
			}
			started, err := job.Call(ctx, "coding_start", []byte(`{"task": "x"}`))
			return gjson.GetBytes(started, "runId").Str, err
		})
		o := officetest.New(t, officetest.Options{Config: officed.Config{Runners: map[string]runs.Runner{"codex": locator{}, "starter": starter}}})
		owner := o.As(officetest.Owner)
		o.WritePolicy("agents/ada.yaml", officetest.Agent("Ada", "engineering", "starter")+"autonomy: autonomous\n")
		owner.Must("connect_cloud_coding_repo", args{"repo": "acme/api"})
		owner.Must("set_agent_cloud_coding", args{"agentId": "ada", "provider": "codex", "enabled": true})
		o.WritePolicy("office.yaml", "name: Acme\nforge: {kind: gitea, url: \"http://127.0.0.1\"}\n")
		work := o.Office.Sandbox.Folder(people.ID(o.As("ada").Must("account_status", nil).Text("accountId")), sandbox.Overseers)
		session := func(person string) string {
			asked := o.Wait(o.As(person).Must("agent_chat", args{"slug": "ada", "message": "Code"}).Text("run_id"))
			folder := filepath.Join(work, o.Wait(asked.Text("reply")).Text("reply"))
			require.NoError(t, os.MkdirAll(folder, 0o700))
			synctest.Wait()
			return folder
		}
		theirs, others := session(officetest.Admin), session(officetest.Owner)
		owner.Must("person_erase", args{"email": officetest.Admin})
		assert.NoDirExists(t, theirs)
		assert.DirExists(t, others)
	})
}
