package onboarding_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/forgetest"
	"github.com/officed/officed/internal/verceltest"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
	"github.com/officed/officed/office/onboarding"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/sandbox"
	"github.com/officed/officed/tools"
)

// site is an office with a forge, Vercel, and in the place of an agent CLI a
// runtime that clones acme/site, pushes the first job's branch and reads its previews.
type site struct {
	world
	hub    *forgetest.Server
	vercel *verceltest.Server
}

func newSite(t *testing.T, settings string) *site {
	if support := sandbox.Check(); !support.Available {
		require.Empty(t, os.Getenv("OFFICED_FULL"), support.Problem)
		t.Skip(support.Problem)
	}
	s := &site{hub: forgetest.New(t), vercel: verceltest.New(t)}
	s.hub.Create("acme/site", forgetest.Private, map[string]string{"index.html": "Hello\n"})
	s.world = worldOf(t, officetest.New(t, officetest.Options{
		Serve:  true,
		Files:  map[string]string{"office.yaml": "name: Acme\n" + settings + s.hub.Settings("") + s.vercel.Settings()},
		Config: officed.Config{Runners: map[string]runs.Runner{"claude-code": absent{}, "codex": officetest.RunnerFunc(s.work)}},
	}))
	s.owner.Must("forge_key_set", args{"key": forgetest.Token})
	s.owner.Must("set_model_provider_key", args{"provider": "openai", "key": modeltest.Key})
	return s
}

type absent struct{ officetest.RunnerFunc }

func (absent) Installed() error { return errors.New("not installed") }

func (s *site) work(ctx context.Context, job *runs.Job) (string, error) {
	dir := s.t.TempDir()
	for _, step := range [][]string{
		{"clone", s.URL + "/git/acme/site.git", "."}, {"commit", "--allow-empty", "-m", "Change"}, {"push", "origin", "HEAD:refs/heads/first-job/" + job.Agent.Slug},
	} {
		git := exec.CommandContext(ctx, "git", append([]string{"-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "http.extraHeader=Authorization: Bearer " + job.Token}, step...)...)
		git.Dir, git.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_TERMINAL_PROMPT=0"}
		if git.Run() != nil {
			return "Refused: " + step[0], nil //nolint:nilerr // that is its report
		}
	}
	previews, err := job.Call(ctx, "vercel_previews", []byte(`{}`))
	return string(previews), err
}

func (s *site) verified() {
	s.owner.Must("save_onboarding_brief", s.at(args{"job": "site_preview", "goal": "A new hero"}))
	s.owner.Must("vercel_link", args{"token": verceltest.Token})
	s.owner.Must("verify_onboarding_account_resource", s.at(args{"projectId": "site", "teamId": "acme"}))
}

// account returns what Vercel's account is restricted to, and who has it.
func (s *site) account() []any {
	listed := s.owner.Must("connections_list", nil)
	return []any{listed.At("items.0.restricted_to"), listed.At("items.0.agents")}
}

func TestTheGuideSaysWhatARepositoryJobLacks(t *testing.T) {
	w, _ := newWorld(t, "")
	w.owner.Must("save_onboarding_brief", w.at(args{"job": "site_preview", "goal": "A new hero"}))
	next := w.guide().NextActions
	require.Len(t, next, 3)
	for i, lacking := range []string{"claude-code or codex", "forge", "Vercel"} {
		assert.Contains(t, next[i].Text, lacking)
	}
	assert.Equal(t, []any{"forge", "vercel"}, w.owner.Must("get_onboarding_accounts", nil).Each("accounts", "provider"))
	w.owner.Refused(tools.NotFound, "get_onboarding_vercel_resources", nil)
	w.owner.Refused(tools.Conflict, "prepare_onboarding", args{"consent": true, "restrictConnectionConsent": true})
}

func TestAReviewerReadsItsRepositoryAndCannotPush(t *testing.T) {
	s := newSite(t, "")
	s.owner.Must("save_onboarding_brief", s.at(args{"job": "repository_review", "goal": "Find faults", "repository": "Acme/Site.git"}))
	assert.Equal(t, []any{"forge"}, s.owner.Must("get_onboarding_accounts", nil).Each("accounts", "provider"))
	s.owner.Refused(tools.Conflict, "verify_onboarding_account_resource", s.at(args{"projectId": "site"}))
	s.follow("prepare_onboarding")
	s.follow("start_onboarding_first_job")
	s.settled()
	assert.Equal(t, "Refused: push", s.owner.Must("first_job_result", nil).Text("texts.0"))
}

func TestASitePreviewDeliversABranch(t *testing.T) {
	s := newSite(t, "")
	s.verified()
	assert.Equal(t, []any{nil, []any{}}, s.account(), "verifying grants and restricts nothing")
	for _, consent := range []any{nil, false, "true"} {
		s.owner.Refused(tools.Invalid, "prepare_onboarding", args{"consent": true, "restrictConnectionConsent": consent})
	}
	assert.Len(t, s.guide().Consents, 2)
	s.follow("prepare_onboarding")
	assert.Equal(t, []any{"site", []any{"site-builder"}}, s.account())
	s.owner.Refused(tools.Conflict, "verify_onboarding_account_resource", s.at(args{"projectId": "shop"}))

	s.owner.Must("connection_unrestrict", args{"id": "vercel"})
	s.admin.Refused(tools.Forbidden, "start_onboarding_first_job", nil)
	s.follow("prepare_onboarding")
	s.follow("start_onboarding_first_job")
	assert.Equal(t, onboarding.Proof{ResponseObserved: true, BranchDelivered: true}, s.settled().Proof, "no model answered")
	result := s.owner.Must("first_job_result", nil)
	assert.Equal(t, s.hub.Git("acme/site", "rev-parse", "first-job/site-builder"), result.Text("commit"))
	assert.Contains(t, result.Text("texts.0"), "https://site-1.example.com")
	for _, request := range s.vercel.Requests() {
		assert.Regexp(t, "^GET ", request)
	}
}

func TestCancellingPutsTheAccountBackUnlessThatWidensAnothersReach(t *testing.T) {
	s := newSite(t, "")
	s.verified()
	grant := func(slug string) {
		s.owner.Must("set_agent_tool_access", args{"agentId": slug, "connectionId": "vercel", "enabled": true})
	}
	grant("ada")
	s.follow("prepare_onboarding")
	s.owner.Must("cancel_onboarding_preparation", s.at(args{}))
	assert.Equal(t, []any{nil, []any{"ada"}}, s.account())
	s.follow("prepare_onboarding")
	grant("bo")
	s.owner.Must("cancel_onboarding_preparation", s.at(args{}))
	assert.Equal(t, []any{"site", []any{"ada", "bo"}}, s.account())
}

func TestTheAccountIsLentOnlyOnceTheHireIsMerged(t *testing.T) {
	s := newSite(t, "two_person: true\n")
	s.verified()
	hire := s.follow("prepare_onboarding").ProposalID
	assert.Equal(t, []any{nil, []any{}}, s.account())
	s.admin.Must("proposal_merge", args{"id": hire})
	assert.Equal(t, []any{"site", []any{"site-builder"}}, s.account())
	assert.Equal(t, onboarding.Prepared, s.status().Phase)
}

func TestVercelsResourcesAreListedAndVerifiedExactly(t *testing.T) {
	v := verceltest.New(t)
	w, _ := newWorld(t, v.Settings())
	w.owner.Must("vercel_link", args{"token": verceltest.Token})
	w.owner.Must("save_onboarding_brief", w.at(args{"job": "site_preview", "goal": "A new hero", "repository": "acme/site"}))
	listed := w.admin.Must("get_onboarding_vercel_resources", nil)
	assert.Equal(t, []any{"team_acme", "prj_shop", true}, []any{listed.At("teams.0.teamId"), listed.At("projects.1.projectId"), listed.At("complete")})
	assert.NotRegexp(t, verceltest.Private+"|http|sam", string(listed.JSON))

	v.Answer("/v10/projects", http.StatusOK, `[]`)
	assert.Contains(t, w.admin.Must("get_onboarding_vercel_resources", nil).Text("note"), "no project")
	v.Answer("/v2/teams", http.StatusOK, `{"teams":[],"pagination":{"next":17}}`)
	assert.Equal(t, "17", w.admin.Must("get_onboarding_vercel_resources", nil).Text("nextTeamsCursor"))
	v.Answer("/v2/teams", http.StatusInternalServerError, verceltest.Private)
	assert.NotContains(t, w.admin.Refused(tools.Unavailable, "get_onboarding_vercel_resources", nil).Message, verceltest.Private)

	w.admin.Refused(tools.NotFound, "verify_onboarding_account_resource", w.at(args{"projectId": "site", "teamId": "team_other"}))
	w.admin.Refused(tools.NotFound, "verify_onboarding_account_resource", w.at(args{"projectId": "site", "connectionId": "of-another-workspace"}))
	w.admin.Refused(tools.Conflict, "verify_onboarding_account_resource", w.at(args{"projectId": "shop"}))
	w.admin.Refused(tools.Conflict, "verify_onboarding_account_resource", args{"expectedRevision": 0, "projectId": "site"})
	assert.Nil(t, w.status().Resource)
	w.admin.Must("verify_onboarding_account_resource", w.at(args{"projectId": "prj_site"}))
	assert.True(t, w.status().Readiness.ResourceVerified)
	w.owner.Must("connection_unlink", args{"id": "vercel"})
	assert.False(t, w.status().Readiness.ResourceVerified)
}

func TestTheOfficesDefaultModelCountsOnlyWhereItSuits(t *testing.T) {
	s := newSite(t, "defaults: {model: local/small}\nproviders: {local: {api: openai-chat, base_url: 'http://127.0.0.1:1', prices: {small: {input: 0, output: 0}}}}\n")
	s.owner.Must("save_onboarding_brief", s.at(args{"job": "repository_review", "goal": "Find faults", "repository": "acme/site"}))
	slug := s.follow("prepare_onboarding").Slug
	assert.Regexp(t, "^openai/", s.owner.Must("list_agents", args{"agentId": slug}).Text("items.0.model"))

	s.owner.Must("cancel_onboarding_preparation", s.at(args{}))
	s.owner.Must("model_key_remove", args{"provider": "openai"})
	assert.False(t, s.status().Readiness.ModelKeySaved)
	s.owner.Must("save_onboarding_brief", s.at(args{"goal": goal}))
	assert.True(t, s.status().Readiness.ModelKeySaved)
}

func TestAHireIsPreparedThroughThePolicysForge(t *testing.T) {
	const policyRepo = "acme/policy"
	hub := forgetest.New(t)
	hub.Create(policyRepo, forgetest.Private, nil)
	w, _ := newWorld(t, "two_person: true\n"+hub.Settings(policyRepo))
	w.owner.Must("forge_key_set", args{"key": forgetest.Token})
	w.owner.Must("forge_sync", nil)
	require.Equal(t, onboarding.Preparing, w.prepared().Phase)
	w.owner.Must("cancel_onboarding_preparation", w.at(args{}))
	require.Equal(t, onboarding.Preparing, w.follow("prepare_onboarding").Phase)
	hub.Merge(policyRepo, len(hub.Pulls(policyRepo)), "pat", "squash")
	w.owner.Must("forge_sync", nil)
	assert.Equal(t, onboarding.Prepared, w.status().Phase)
}
