package invitations_test

import (
	"context"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/runs"
)

// inviter is a runner that invites an agent, and thinks aloud of a key.
type inviter struct {
	key   string
	given struct {
		Proof string `json:"proof"`
	}
}

func (i *inviter) Run(ctx context.Context, job *runs.Job) (string, error) {
	result, err := job.Call(ctx, "invitations_create", []byte(`{"name": "Scout"}`))
	if err == nil {
		err = job.Note(ctx, runs.Event{Kind: runs.EventMessage, Content: "I hold " + i.key + "."})
	}
	if err != nil {
		return "", err
	}
	return "Invited.", json.Unmarshal(result, &i.given)
}

func TestARunsTimelineHidesProofsAndKeys(t *testing.T) {
	runner := new(inviter)
	o := officetest.New(t, officetest.Options{
		Config: officed.Config{Runners: map[string]runs.Runner{"inviter": runner}},
		Files: map[string]string{
			"agents/ada.yaml":     officetest.Agent("Ada", "engineering", "inviter"),
			"roles/engineer.yaml": "charter: Build.\ncapabilities: [invitations.create]\n",
		},
	})
	runner.key = o.Token(credentials.Agent, "ext")
	run := o.Wait(o.As(officetest.Owner).Must("agent_chat", officetest.Args{"slug": "ada", "message": "Invite Scout"}).Text("run_id"))
	require.NotEmpty(t, runner.given.Proof)
	timeline, err := json.Marshal(run.At("events"))
	require.NoError(t, err)
	assert.NotContains(t, string(timeline), runner.given.Proof)
	assert.Contains(t, string(timeline), "ofi_[hidden]")
	assert.Contains(t, string(timeline), "I hold ofd_[hidden].")
}
