package onboarding_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
	"github.com/officed/officed/office/onboarding"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

func TestTheGuidesOwnCallsLeadToAResult(t *testing.T) {
	w, model := newWorld(t, "")
	w.admin.Must("save_onboarding_draft", args{"expectedVersion": 0, "patch": args{"goal": goal, "companyDescription": "We sell anvils."}})
	assert.Equal(t, w.guide(), w.guide())
	assert.Nil(t, w.status().Brief, "a draft approves nothing")
	w.follow("save_onboarding_brief")
	assert.Contains(t, w.guide().Consents[0].Text, "$5.00 a day")
	assert.Empty(t, w.owner.Must("get_onboarding_accounts", nil).At("accounts"))

	s := w.follow("prepare_onboarding")
	assert.Equal(t, onboarding.Prepared, s.Phase)
	assert.True(t, s.Readiness.ModelKeySaved)
	assert.Zero(t, s.Proof, "readiness proves nothing")
	assert.Empty(t, model.Requests())
	assert.Equal(t, s, w.owner.Must("prepare_onboarding", args{"consent": true}).Value, "nobody is hired twice")

	task := w.follow("start_onboarding_first_job").TaskID
	s = w.settled()
	assert.Equal(t, onboarding.AwaitingReview, s.Phase)
	assert.Equal(t, onboarding.Proof{ModelOutputObserved: true, ResponseObserved: true}, s.Proof)
	assert.Len(t, s.ArtifactIDs, 1)
	assert.Equal(t, w.Office.Office.URL+"/onboarding/review", w.guide().NextActions[0].URL)
	assert.Equal(t, string(task), w.admin.Must("start_onboarding_first_job", nil).Text("taskId"))
	require.Len(t, model.Requests(), 1)
	assert.Contains(t, model.Requests()[0].System, "We sell anvils.")
	assert.Contains(t, model.Requests()[0].Last().Text, goal)

	w.owner.Refused(tools.Conflict, "save_onboarding_brief", w.at(args{"goal": "Another"}))
	w.owner.Refused(tools.Conflict, "cancel_onboarding_preparation", w.at(args{}))
	for _, tool := range []string{"get_onboarding_guide", "get_onboarding_status", "get_onboarding_accounts"} {
		assert.NotRegexp(t, `The memo\.|owner@|[0-9a-f]{32}`, string(w.owner.Must(tool, nil).JSON), tool)
	}
	assert.Equal(t, []string{"onboarding.drafted", "onboarding.brief_saved", "onboarding.prepared", "onboarding.started"}, actions(w.Entries("onboarding")))
}

func TestStaleAndBadEditsChangeNothing(t *testing.T) {
	w, _ := newWorld(t, "")
	w.owner.Must("save_onboarding_draft", args{"expectedVersion": 0, "goal": "\ufeffOne\r\nTwo ", "companyName": "Acme", "acceptanceCriteria": "Short"})
	w.owner.Must("save_onboarding_draft", args{"expectedVersion": 1, "companyName": ""})
	w.owner.Refused(tools.Conflict, "save_onboarding_draft", args{"expectedVersion": 1, "goal": "Late"})
	for _, bad := range []args{{}, {"goal": strings.Repeat("x", 2001)}, {"goal": "a", "patch": args{"goal": "b"}}, {"context": modeltest.Key}} {
		bad["expectedVersion"] = 2
		w.owner.Refused(tools.Invalid, "save_onboarding_draft", bad)
	}
	assert.Equal(t, args{"goal": "One\nTwo", "acceptanceCriteria": []any{"Short"}}, w.owner.Must("get_onboarding_draft", nil).At("draft"))

	for field, bad := range map[string]args{"goal": {"goal": " "}, "repository": {"goal": "g", "job": "repository_review"}, "job": {"goal": "g", "job": "deploy"}} {
		assert.Contains(t, w.owner.Refused(tools.Invalid, "save_onboarding_brief", w.at(bad)).Message, field)
	}
	w.owner.Refused(tools.Conflict, "prepare_onboarding", args{"consent": true})
	w.owner.Must("save_onboarding_brief", w.at(args{"goal": goal}))
	w.owner.Refused(tools.Conflict, "save_onboarding_brief", args{"expectedRevision": 0, "goal": "Late"})
	w.owner.Refused(tools.Conflict, "prepare_onboarding", args{"expectedRevision": 0, "consent": true})
	w.owner.Refused(tools.Conflict, "start_onboarding_first_job", nil)
	assert.Equal(t, &onboarding.Brief{Job: onboarding.ResearchMemo, Goal: goal, CompanyName: "Acme"}, w.status().Brief)
}

func TestOnlyAnOwnersLiteralConsentPrepares(t *testing.T) {
	w, _ := newWorld(t, "")
	w.owner.Must("save_onboarding_brief", w.at(args{"goal": goal}))
	for _, consent := range []any{"true", " true", "yes", 1, false, nil, []bool{true}} {
		assert.Contains(t, w.owner.Refused(tools.Invalid, "prepare_onboarding", args{"consent": consent}).Message, "consent")
	}
	w.admin.Refused(tools.Forbidden, "prepare_onboarding", args{"consent": true})
	w.admin.Refused(tools.Forbidden, "cancel_onboarding_preparation", w.at(args{}))
	w.As(officetest.Approver).Refused(tools.Forbidden, "get_onboarding_status", nil)

	key := w.owner.Must("token_create", args{"kind": "platform", "name": "writes", "scopes": []string{"workspace:write"}}).Text("token")
	caller, err := admission.Authority{Office: w.Office.Office}.Authenticate(t.Context(), "platform", key)
	require.NoError(t, err)
	_, err = w.Gate.Call(t.Context(), caller, tools.ViaMCP, "platform", "prepare_onboarding", []byte(`{"consent":true}`))
	assert.ErrorContains(t, err, "workspace:read")
	assert.Equal(t, onboarding.Setup, w.status().Phase)
}

func TestAHireWaitsForASecondPerson(t *testing.T) {
	w, _ := newWorld(t, "two_person: true\n")
	s := w.prepared()
	require.Equal(t, onboarding.Preparing, s.Phase)
	assert.Contains(t, w.guide().NextActions[0].URL, s.ProposalID)
	w.owner.Refused(tools.Conflict, "start_onboarding_first_job", nil)

	w.owner.Must("cancel_onboarding_preparation", w.at(args{}))
	assert.Equal(t, "closed", w.owner.Must("proposal_get", args{"id": s.ProposalID}).Text("status"))
	assert.NotContains(t, w.owner.Must("list_agents", nil).Each("items", "slug"), "researcher")

	w.admin.Must("proposal_close", args{"id": w.follow("prepare_onboarding").ProposalID})
	assert.Equal(t, onboarding.Setup, w.status().Phase)
	w.admin.Refused(tools.Forbidden, "start_onboarding_first_job", nil)

	w.admin.Must("proposal_merge", args{"id": w.follow("prepare_onboarding").ProposalID})
	w.admin.Must("start_onboarding_first_job", nil)
	assert.Equal(t, onboarding.AwaitingReview, w.settled().Phase)
}

func TestCancellingPausesTheAgentAndPreparingTakesItBack(t *testing.T) {
	w, _ := newWorld(t, "")
	w.WritePolicy("agents/researcher.yaml", officetest.Agent("Researcher", "sales", "demo"))
	first := w.prepared()
	assert.Equal(t, "researcher-2", first.Slug)
	w.owner.Refused(tools.Conflict, "save_onboarding_brief", w.at(args{"goal": goal, "job": "site_preview"}))
	w.owner.Refused(tools.Conflict, "cancel_onboarding_preparation", args{"expectedRevision": 1})
	w.owner.Must("cancel_onboarding_preparation", w.at(args{}))
	status := func() string { return w.owner.Must("agent_get", args{"slug": first.Slug}).Text("status") }
	assert.Equal(t, "paused", status())
	w.owner.Refused(tools.Conflict, "start_onboarding_first_job", nil)
	assert.Equal(t, first.AgentID, w.follow("prepare_onboarding").AgentID)
	assert.Equal(t, "hired", status())
}

func TestAFailedJobIsRetriedOnItsOwnTask(t *testing.T) {
	w, _ := newWorld(t, "", modeltest.Reply{Status: http.StatusBadRequest, Text: `{"error":{"message":"provider-words"}}`})
	w.prepared()
	task := w.follow("start_onboarding_first_job").TaskID
	s := w.settled()
	require.Equal(t, onboarding.Failed, s.Phase)
	assert.Zero(t, s.Proof)
	assert.NotContains(t, string(w.owner.Must("get_onboarding_guide", nil).JSON), "provider-words")

	assert.Equal(t, task, w.follow("start_onboarding_first_job").TaskID)
	assert.Equal(t, onboarding.AwaitingReview, w.settled().Phase)
	assert.Len(t, w.Entries("task.created"), 1)
}

func TestAJobThatWasCutOffIsNotSentAgain(t *testing.T) {
	w, model := newWorld(t, "")
	w.prepared()
	w.Office.Office.Stop()
	task := w.follow("start_onboarding_first_job").TaskID
	require.NoError(t, w.Office.Office.Store.Update(t.Context(), "test", func(tx *session.Tx) error {
		return w.Office.Office.Runs.Restored(tx, session.Restore{})
	}))
	w.Restart()
	w.owner.Must("office_resume", nil)
	assert.Equal(t, onboarding.Uncertain, w.status().Phase)
	assert.Empty(t, w.guide().NextActions[0].Tool)
	w.owner.Refused(tools.Conflict, "start_onboarding_first_job", nil)
	assert.Empty(t, model.Requests())

	w.owner.Must("comment_task", args{"taskId": task, "body": "Nothing was done. Go on."})
	s := w.settled()
	assert.Equal(t, onboarding.AwaitingReview, s.Phase)
	assert.Equal(t, string(runs.Succeeded), w.Wait(string(s.RunID)).Text("status"))
}
