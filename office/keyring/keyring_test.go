package keyring_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/secrets"
)

type args = officetest.Args

// running opens an office in which a function runs ada and bo.
func running(t *testing.T, run officetest.RunnerFunc) *officetest.Office {
	return officetest.New(t, officetest.Options{Config: officed.Config{Runners: map[string]runs.Runner{"demo": run}}})
}

func chat(o *officetest.Office, slug, message string) officetest.Result {
	return o.Wait(o.As(officetest.Owner).Must("agent_chat", args{"slug": slug, "message": message, "new_thread": true}).Text("run_id"))
}

func TestOnlyAdminsStoreSecretsAndMembersSeeTheNamesInTheirScope(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	admin := o.As(officetest.Admin)
	o.As(officetest.Approver).Refused(fault.Forbidden, "set_workspace_secret", args{"name": "A", "value": "planted-0"})
	admin.Must("set_workspace_secret", args{"name": "crm_token", "value": "planted-1"})
	admin.Must("set_workspace_secret", args{"name": "DATABASE_URL", "value": "planted-2", "agentId": "ada", "exposeToAgents": true})
	admin.Must("set_workspace_secret", args{"name": "SALES", "value": "planted-3", "agentId": "bo"})

	all := o.As(officetest.Member).Must("list_secrets", nil)
	assert.Equal(t, []any{"CRM_TOKEN", "DATABASE_URL", "SALES"}, all.Each("items", "name"))
	assert.Equal(t, []any{"workspace", "agent", "agent"}, all.Each("items", "scope"))
	assert.Equal(t, []any{false, true, false}, all.Each("items", "reachesAgentSandbox"))
	assert.NotContains(t, string(all.JSON), "planted")
	assert.Equal(t, []any{"CRM_TOKEN", "DATABASE_URL"}, o.As(officetest.EngineeringLead).Must("list_secrets", nil).Each("items", "name"))
	assert.Equal(t, []any{"CRM_TOKEN", "SALES"}, admin.Must("list_secrets", args{"agentId": "bo"}).Each("items", "name"))
	o.As(officetest.Viewer).Refused(fault.Forbidden, "list_secrets", nil)

	admin.Refused(fault.NotFound, "secret_remove", args{"name": "DATABASE_URL"})
	admin.Must("secret_remove", args{"name": "database_url", "agent": "ada"})
	o.WritePolicy("agents/bo.yaml", "")
	assert.Equal(t, []any{"CRM_TOKEN"}, admin.Must("list_secrets", nil).Each("items", "name"))
	assert.Len(t, o.Entries("secret.set"), 3)
	assert.Len(t, o.Entries("secret.removed"), 2)
}

func TestNamesAndValuesThatCannotWorkAreRefused(t *testing.T) {
	admin := officetest.New(t, officetest.Options{}).As(officetest.Admin)
	for _, name := range []string{"STRIPE_API_KEY", "github_token", "DB_PASSWORD", "SSH_PRIVATE_KEY", "SECRET", "LD_PRELOAD", "PATH", "https_proxy"} {
		admin.Refused(fault.Invalid, "set_workspace_secret", args{"name": name, "value": "planted", "exposeToAgents": true})
		admin.Must("set_workspace_secret", args{"name": name, "value": "planted"})
	}
	for _, in := range []args{{"name": "1A", "value": "planted"}, {"name": "A=B", "value": "planted"}, {"name": "A", "value": " 1234 \n"}, {"name": "A", "value": "plan\x00ted"}} {
		admin.Refused(fault.Invalid, "set_workspace_secret", in)
	}
	admin.Refused(fault.NotFound, "set_workspace_secret", args{"name": "A", "value": "planted", "agentId": "nobody"})
}

func TestARunnerIsGivenOnlyWhatIsExposedToItsAgent(t *testing.T) {
	given := make(chan map[string]string, 1)
	o := running(t, func(ctx context.Context, job *runs.Job) (string, error) {
		values, err := job.Secrets(ctx)
		given <- values
		return "", err
	})
	for _, in := range []args{
		{"name": "SHARED", "value": "for-everyone", "exposeToAgents": true},
		{"name": "SHARED", "value": "kept-from-bo", "agentId": "bo"},
		{"name": "OWN", "value": "for-ada\n", "agentId": "ada", "exposeToAgents": true},
		{"name": "KEPT", "value": "for-the-office"},
	} {
		o.As(officetest.Admin).Must("set_workspace_secret", in)
	}
	chat(o, "ada", "Go")
	assert.Equal(t, map[string]string{"SHARED": "for-everyone", "OWN": "for-ada\n"}, <-given)
	chat(o, "bo", "Go")
	assert.Empty(t, <-given)
}

func TestARunThatLeaksAnExposedSecretStoresNoneOfIt(t *testing.T) {
	o := running(t, func(ctx context.Context, job *runs.Job) (string, error) {
		values, err := job.Secrets(ctx)
		leak := "it is " + values["DB_URL"]
		_, refused := job.Call(ctx, "files_text", fmt.Appendf(nil, `{"target":{"name":"a.txt"},"text":%q}`, leak))
		assert.ErrorContains(t, refused, "hold the value of a secret")
		if job.Agent.Slug == "bo" {
			return "", errors.New(leak)
		}
		return leak, errors.Join(err, job.Note(ctx, runs.Event{Kind: runs.EventMessage, Summary: leak, Content: leak}))
	})
	o.As(officetest.Admin).Must("set_workspace_secret", args{"name": "DB_URL", "value": "zq-planted-7", "exposeToAgents": true})
	o.Restart()
	assert.Equal(t, "it is [redacted]", chat(o, "ada", "Go").Text("reply"))
	assert.Contains(t, string(chat(o, "bo", "Go").JSON), "it is [redacted]")
	database := o.Stored()
	assert.NotRegexp(t, "zq-planted-7", string(database))
}

func TestAValueThatAPersonPastesDoesNotReachAnAgent(t *testing.T) {
	o := running(t, func(_ context.Context, job *runs.Job) (string, error) {
		assert.Contains(t, job.Prompt.String(), "Use [redacted] and [redacted]")
		assert.Contains(t, job.Sections, runs.Section{Heading: "Skill: crm", Text: "Use [redacted] and [redacted]"})
		assert.NotContains(t, job.Briefing(), "zq-planted")
		return "", nil
	})
	const pasted = "Use zq-planted-7 and sk-model-key-0123456789"
	o.As(officetest.Owner).Must("mail_send", args{"to": "ext", "subject": pasted, "body": "See above."})
	o.As(officetest.Admin).Must("set_workspace_secret", args{"name": "CRM", "value": "zq-planted-7"})
	o.As(officetest.Admin).Must("model_key_set", args{"provider": "openai", "key": "sk-model-key-0123456789"})
	o.As(officetest.Admin).Must("write_agent_file", args{"agentId": "ada", "path": "skills/crm.md", "content": pasted})
	assert.Equal(t, "succeeded", chat(o, "ada", pasted).Text("status"))

	assert.Equal(t, "Use [redacted] and [redacted]", o.As("ext").Must("mail_list", nil).Text("items.0.subject"))
	o.NeedsFile() // a replica redacts a removed value until it restarts
	o.As(officetest.Admin).Must("secret_remove", args{"name": "CRM"})
	assert.Equal(t, "Use zq-planted-7 and [redacted]", o.As("ext").Must("mail_list", nil).Text("items.0.subject"))
}

func TestARotationCoversSecretsAndRememberedOperations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := running(t, func(ctx context.Context, job *runs.Job) (string, error) {
			values, err := job.Secrets(ctx)
			assert.Equal(t, "planted", values["A"])
			return "", err
		})
		admin, path := o.As(officetest.Admin), filepath.Join(o.Dir, secrets.KeyFile)
		set := args{"name": "A", "value": "planted", "exposeToAgents": true, "operationId": "one"}
		rekey := args{"operation_id": "two"}
		admin.Must("set_workspace_secret", set)
		old, err := os.ReadFile(path)
		require.NoError(t, err)
		o.As(officetest.Approver).Refused(fault.Forbidden, "secrets_rekey", nil)
		done := admin.Must("secrets_rekey", rekey)
		assert.JSONEq(t, `{"resealed":4,"unreadable":0}`, string(done.JSON))

		o.Restart()
		admin.Must("set_workspace_secret", set)
		assert.Equal(t, done.JSON, admin.Must("secrets_rekey", rekey).JSON)
		assert.Len(t, o.Entries("secret.set"), 1)
		assert.Len(t, o.Entries("secrets.rekeyed"), 1)

		// A crash leaves a newer key in front of the one in use.
		inUse, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NotEqual(t, old, inUse)
		require.NoError(t, os.WriteFile(path, append(old, inUse...), 0o600))
		o.Restart()
		synctest.Wait()
		assert.Len(t, o.Entries("secrets.rekeyed"), 2)
		o.Restart()
		assert.Equal(t, "succeeded", chat(o, "ada", "Go").Text("status"))
	})
}

func TestASecretThatAPersonTypesIsNotStored(t *testing.T) {
	const value = "planted-by-a-person"
	const typed = "Use " + value
	o := officetest.New(t, officetest.Options{})
	o.NeedsFile()
	owner := o.As(officetest.Owner)
	owner.Must("set_workspace_secret", args{"name": "A", "value": value})
	id := owner.Must("agent_chat", args{"slug": "ada", "message": typed}).Text("chat_id")
	assert.Contains(t, owner.Must("chat_entries", args{"id": id}).Each("items", "text"), "Use "+secrets.Mask)
	owner.Must("chat_create", args{"title": typed, "members": []string{"ada"}})
	owner.Must("mail_send", args{"to": "ada", "subject": typed, "body": typed})
	task := owner.Must("create_task", args{"title": typed, "description": typed, "acceptanceCriteria": []string{typed}}).Text("taskId")
	owner.Must("comment_task", args{"taskId": task, "body": typed})
	owner.Must("create_memory", args{"title": typed, "content": typed, "source": typed})
	owner.Must("write_agent_config", args{"agentId": "ada", "kind": "voice", "content": typed})
	owner.Must("create_scheduled_job", args{"name": typed, "agentId": "ada", "prompt": typed, "cron": "@daily"})
	asked := o.As("ext").Must("approval_request", args{"kind": "question", "title": "Which?"}).Text("approvalId")
	owner.Must("approval_decide", args{"id": asked, "approve": true, "note": typed})

	stored, err := os.ReadFile(filepath.Join(o.Dir, "office.db"))
	require.NoError(t, err)
	assert.False(t, strings.Contains(string(stored), value))
}

func TestASecretThatIsAWordStaysInWhatPeopleTypeAndReachesNoAgent(t *testing.T) {
	const typed = "Move it to production"
	o := running(t, func(_ context.Context, job *runs.Job) (string, error) {
		assert.NotContains(t, job.Prompt.String()+job.Briefing(), "production")
		return "", nil
	})
	owner := o.As(officetest.Owner)
	owner.Must("set_workspace_secret", args{"name": "STAGE", "value": "production"})
	assert.Contains(t, string(owner.Must("create_memory", args{"title": typed, "content": typed, "activate": true}).JSON), typed)
	assert.Contains(t, string(owner.Must("create_task", args{"title": typed, "agentId": "ext"}).JSON), typed)
	for range 2 { // the second run is told of the first
		sent := owner.Must("agent_chat", args{"slug": "ada", "message": typed})
		assert.Equal(t, "succeeded", o.Wait(sent.Text("run_id")).Text("status"))
		assert.Contains(t, owner.Must("chat_entries", args{"id": sent.Text("chat_id")}).Each("items", "text"), typed)
	}
	assert.Equal(t, "Move it to "+secrets.Mask, o.As("ext").Must("tasks_list", nil).Text("items.0.title"))
}
