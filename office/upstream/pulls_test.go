package upstream_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/forgetest"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/session"
)

func (w world) hire(name string) (officetest.Result, args) {
	hire := w.As(officetest.EngineeringLead).Must("hire_propose", args{"role": "engineer", "name": name, "department": "engineering", "reason": "Ask @all\rFixes #7"})
	return hire, args{"id": hire.Text("id")}
}

func (w world) is(status string, id args) officetest.Result {
	w.t.Helper()
	p := w.admin.Must("proposal_get", id)
	require.Equal(w.t, status, p.Text("status"), p.At("note"))
	return p
}

func TestAMergeOnTheForgeTakesEffectAndSaysWhoMadeIt(t *testing.T) {
	w := newWorld(t)
	for i, style := range []string{"merge", "squash", "rebase"} {
		hire, id := w.hire(style)
		require.Equal(t, fmt.Sprintf("%s/%s/pull/%d", w.hub.URL, policyRepo, i+1), hire.Text("url"))
		require.Contains(t, hire.Text("next"), hire.Text("url"))
		require.Contains(t, w.hub.Pulls(policyRepo)[i].Body, "\n    Ask @all\n    Fixes #7\n")
		require.Empty(t, w.inForce("agents/"+style+".yaml"))

		w.hub.Merge(policyRepo, i+1, "pat", style)
		w.inStep()
		require.Equal(t, "pat", w.is("merged", id).Text("pull_request.merged_by"))
		require.Equal(t, "hired", w.admin.Must("agent_get", args{"slug": style}).Text("status"))
		entry, data := w.last("policy.merged")
		require.Equal(t, []any{"system:forge", "pat", w.there("rev-parse", "main"), false},
			[]any{entry.Actor, data.Get("merged_by").Str, data.Get("commit").Str, data.Get("amended").Bool()})
	}
	require.Equal(t, "anchors\nmain", w.there("branch", "--format=%(refname:short)"))
	require.Empty(t, w.git("status", "--porcelain"))
}

func TestRetiringOnTheForgeIsAMergeAndNoClosing(t *testing.T) {
	w := newWorld(t)
	w.WritePolicy(boFile, agent("Bo by hand")) // The pull request shows this edit, so it may go.
	id := args{"id": w.admin.Must("agent_retire", args{"slug": "bo"}).Text("id")}
	w.hub.Merge(policyRepo, 1, "pat", "squash")
	w.inStep()
	w.is("merged", id)
	require.Empty(t, w.inForce(boFile))
	require.Empty(t, w.Entries("policy.closed"))
}

func TestAnAmendedPullRequestIsShownAsItWasMerged(t *testing.T) {
	w := newWorld(t)
	hire, id := w.hire("Cy")
	w.hub.Commit(policyRepo, hire.Text("branch"), map[string]string{"agents/cy.yaml": agent("Cy") + "budget_usd_per_day: 77\n"})
	require.Contains(t, w.admin.Refused(fault.Conflict, "proposal_merge", id).Message, "not reviewed here")

	w.hub.Merge(policyRepo, 1, "pat", "squash")
	w.inStep()
	p := w.is("merged", id)
	require.Contains(t, p.Text("diff"), "+budget_usd_per_day: 77")
	require.Contains(t, fmt.Sprint(p.At("effects")), "$77")
	_, data := w.last("policy.merged")
	require.True(t, data.Get("amended").Bool())
}

func TestAMergeThatIsInvalidWaitsUntilItIsMended(t *testing.T) {
	w := newWorld(t)
	hire, id := w.hire("Cy")
	w.hub.Commit(policyRepo, hire.Text("branch"), map[string]string{"agents/cy.yaml": "name: [\n"})
	w.hub.Merge(policyRepo, 1, "pat", "merge")
	w.troubled("invalid", "")
	require.Contains(t, w.is("open", id).Text("next"), "merged on the forge, but not yet in force")
	w.admin.Refused(fault.Conflict, "proposal_merge", id)
	require.Empty(t, w.Entries("policy.merged"))

	w.push(map[string]string{"agents/cy.yaml": agent("Cy")})
	w.inStep()
	w.is("merged", id)
}

func TestClosingOnEitherSideClosesTheOther(t *testing.T) {
	w := newWorld(t)
	_, there := w.hire("Cy")
	_, here := w.hire("Di")
	_, both := w.hire("Ed")
	w.hub.Close(policyRepo, 1)
	w.admin.Must("proposal_close", here)
	w.admin.Must("proposal_close", both)
	w.hub.Merge(policyRepo, 3, "pat", "merge")
	w.inStep()
	require.Contains(t, w.is("closed", there).Text("note"), "closed on the forge")
	require.Equal(t, "closed", w.is("closed", here).Text("pull_request.state"))
	require.Equal(t, "closed", w.hub.Pulls(policyRepo)[1].State)
	w.is("merged", both)
	require.NotEmpty(t, w.inForce("agents/ed.yaml"))
}

func TestAMergeInTheOfficeIsMadeOnTheForge(t *testing.T) {
	w := newWorld(t)
	w.protect(true)
	add := func(name string) args {
		return args{"id": w.admin.Must("person_add", args{"email": name + "@example.com", "roles": []args{{"role": "member"}}}).Text("id")}
	}
	// Both add a last line to one file, so the second has to be made anew.
	for i, id := range []args{add("kim"), add("lou")} {
		require.Equal(t, "merged", w.As(officetest.Owner).Must("proposal_merge", id).Text("status"))
		require.Equal(t, forgetest.Bot, w.hub.Pulls(policyRepo)[i].MergedBy)
		entry, data := w.last("policy.merged")
		require.Equal(t, []any{"human:" + officetest.Owner, w.there("rev-parse", "main"), false}, []any{entry.Actor, data.Get("commit").Str, data.Get("amended").Bool()})
	}
	require.Regexp(t, `(?s)kim@.*lou@`, w.inForce(policy.AccessFile))

	// A commit by hand that the branch refuses goes along with the next pull request.
	w.WritePolicy(boFile, agent("Bo by hand"))
	w.git("commit", "-qam", "Rename")
	w.troubled("refused", "main is protected")
	w.troubled("refused", "main is protected")
	require.Len(t, w.Entries("forge.pushing"), 2)
	done := w.admin.Must("agent_update", args{"slug": "ada", "name": "Ada L", "merge": true})
	require.Equal(t, []any{"merged", true}, []any{done.Text("status"), done.At("self")})
	w.inStep()
	require.Contains(t, w.there("show", "main:"+boFile), "Bo by hand")
}

func TestAMergeIsJudgedByWhatTheForgeHasNow(t *testing.T) {
	w := newWorld(t)
	_, id := w.hire("Cy")
	w.push(map[string]string{policy.AccessFile: strings.Replace(w.inForce(policy.AccessFile), "[approver]", "[viewer]", 1)})
	_, err := w.As(officetest.Approver).Call("proposal_merge", id)
	require.Error(t, err)
	require.Equal(t, "open", w.hub.Pulls(policyRepo)[0].State)
	w.is("open", id)
}

func TestAForgeThatIsDownLosesNoProposal(t *testing.T) {
	w := newWorld(t)
	w.hub.Fail(http.StatusServiceUnavailable)
	hire, id := w.hire("Cy")
	require.Contains(t, hire.Text("url"), "/proposals/")
	require.Contains(t, hire.Text("next"), "not open yet: the forge is failing: it answers 503")
	require.Equal(t, fault.NotApplied, w.admin.Refused(fault.Unavailable, "proposal_merge", id).Outcome)
	require.Contains(t, w.is("open", id).Text("forge_trouble"), "503")
	w.hub.Fail(http.StatusUnauthorized)
	w.troubled("unreachable", "refuses the office's credential")

	// The forge opens the pull request, and its answer is lost.
	w.intercept("POST", "/pulls", func(rw http.ResponseWriter, r *http.Request, serve http.Handler) {
		serve.ServeHTTP(httptest.NewRecorder(), r)
		rw.WriteHeader(http.StatusBadGateway)
	})
	w.troubled("unreachable", "502")
	w.hub.Fail(0)
	w.Restart()
	w.inStep()
	require.Len(t, w.hub.Pulls(policyRepo), 1)
	require.Contains(t, w.is("open", id).Text("url"), "/pull/1")

	// It merges, and goes down before it answers.
	w.intercept("PUT", "/merge", func(rw http.ResponseWriter, r *http.Request, serve http.Handler) {
		serve.ServeHTTP(httptest.NewRecorder(), r)
		w.hub.Fail(http.StatusBadGateway)
		rw.WriteHeader(http.StatusBadGateway)
	})
	require.Equal(t, fault.Uncertain, w.admin.Refused(fault.Unavailable, "proposal_merge", id).Outcome)
	w.hub.Fail(0)
	w.inStep()
	require.Equal(t, officetest.Admin, w.is("merged", id).Text("decided_by"))
}

func TestAPullRequestThatEndedBeforeTheOfficeKnewOfItIsFound(t *testing.T) {
	w := newWorld(t)
	w.intercept("POST", "/pulls", func(rw http.ResponseWriter, r *http.Request, serve http.Handler) {
		serve.ServeHTTP(httptest.NewRecorder(), r)
		rw.WriteHeader(http.StatusBadGateway)
	})
	_, id := w.hire("Cy")
	w.hub.Fail(0)
	w.hub.Merge(policyRepo, 1, "pat", "squash")
	w.there("branch", "-D", w.is("open", id).Text("branch"))
	w.inStep()
	require.Equal(t, "pat", w.is("merged", id).Text("pull_request.merged_by"))
	require.Len(t, w.hub.Pulls(policyRepo), 1)
}

func TestTheForgesOwnRulesHold(t *testing.T) {
	w := newWorld(t)
	_, id := w.hire("Cy")
	w.intercept("PUT", "/merge", func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(rw, `{"message":"At least 1 approving review is required."}`, http.StatusMethodNotAllowed)
	})
	refusal := w.admin.Refused(fault.Conflict, "proposal_merge", id)
	require.Equal(t, []any{"the forge refuses: At least 1 approving review is required.", fault.NotApplied}, []any{refusal.Message, refusal.Outcome})
	w.hub.Merge(policyRepo, 1, "pat", "merge")
	w.inStep()
	entry, _ := w.last("policy.merged")
	require.Equal(t, "system:forge", entry.Actor)
}

func TestAMergeThatACrashCutOffIsNotRepeated(t *testing.T) {
	w := newWorld(t)
	w.NeedsFile() // among replicas, another carries out a merge that none has begun
	hire, id := w.hire("Cy")
	require.NoError(t, w.Office.Office.Store.Update(t.Context(), "test", func(tx *session.Tx) error {
		p, _ := proposals.Get(tx, proposals.ID(hire.Text("id")))
		return w.Office.Office.Proposals.Merge(tx, p)
	}))
	w.Restart()
	require.NoError(t, w.Office.Office.Proposals.Reconcile(t.Context()))
	require.Contains(t, w.is("open", id).Text("note"), "interrupted")
	require.Equal(t, "open", w.hub.Pulls(policyRepo)[0].State)
}

func TestAProposalIsMergedFromAnotherClone(t *testing.T) {
	w := newWorld(t)
	_, id := w.hire("Cy")
	require.NoError(t, os.RemoveAll(w.path("")))
	w.hub.Git(policyRepo, "clone", "-q", "--no-local", "--single-branch", ".", w.path(""))
	w.Restart()
	require.Equal(t, "merged", w.admin.Must("proposal_merge", id).Text("status"))
	w.inStep()
}

func TestAPlainRemoteHasBranchesAndNoPullRequests(t *testing.T) {
	w := unsynced(t, nil)
	w.WritePolicy(policy.OfficeFile, settings+"forge: {kind: git, url: '"+w.hub.URL+"/"+policyRepo+".git'}\n")
	w.troubled("unreachable", "refuses the office's credential")
	w.admin.Must("forge_key_set", args{"key": "me:" + forgetest.Token})
	w.inStep()

	hire, here := w.hire("Cy")
	require.Contains(t, hire.Text("url"), "/proposals/")
	require.Equal(t, "merged", w.admin.Must("proposal_merge", here).Text("status"))
	require.Contains(t, w.there("show", "main:agents/cy.yaml"), "Cy")

	hire, there := w.hire("Di")
	w.there("update-ref", "refs/heads/main", hire.Text("branch"))
	w.inStep()
	w.is("merged", there)
	require.Empty(t, w.hub.Pulls(policyRepo))
}

func TestAnOfficeThatServesFollowsItsForgeByItself(t *testing.T) {
	w := unsynced(t, nil)
	w.WritePolicy(policy.OfficeFile, settings+w.hub.Settings(policyRepo)+fmt.Sprintf("  app_id: %d\n", forgetest.AppID))
	w.hub.Install("acme", policyRepo)
	w.Restart(func(c *officed.Config) { c.Idle = false })
	w.admin.Must("forge_key_set", args{"key": forgetest.AppKey()})
	changed, stop := w.Office.Office.Ledger.Watch(proposals.Topic)
	defer stop()
	_, id := w.hire("Cy")
	w.hub.Merge(policyRepo, 1, "pat", "squash")
	for w.admin.Must("proposal_get", id).Text("status") != "merged" {
		select {
		case <-changed:
		case <-time.After(time.Minute):
			t.Fatal("the merge did not arrive")
		}
	}
}

func TestNamingAForgeTakesAnOwner(t *testing.T) {
	w := newWorld(t)
	id := args{"id": w.admin.Must("policy_propose", args{"file": policy.OfficeFile, "text": settings + w.hub.Settings("acme/other")}).Text("id")}
	w.admin.Refused(fault.Forbidden, "proposal_merge", id)
	w.hub.Create("acme/other", forgetest.Private, nil)
	require.Equal(t, "merged", w.As(officetest.Owner).Must("proposal_merge", id).Text("status"))
	w.admin.Must("forge_sync", nil)
	require.Equal(t, w.there("rev-parse", "main"), w.hub.Git("acme/other", "rev-parse", "main"))
}

func TestARemovalThatWaitsForTheForgeNamesAStopThatDoesNot(t *testing.T) {
	w := newWorld(t)
	w.hub.Fail(http.StatusServiceUnavailable)
	owner := w.As(officetest.Owner)
	require.Contains(t, owner.Refused(fault.Unavailable, "agent_retire", args{"slug": "ada", "merge": true}).Recovery, "agent_pause")
	owner.Must("agent_pause", args{"slug": "ada"})
	require.Contains(t, owner.Refused(fault.Unavailable, "person_remove", args{"email": officetest.Member, "merge": true}).Recovery, "person_suspend")
	owner.Must("person_suspend", args{"email": officetest.Member})
}

// lengthen makes access.yaml too long for a proposal to hold inline.
func (w world) lengthen() (propose func(name string) args) {
	w.push(map[string]string{policy.AccessFile: strings.Repeat("# A long preamble.\n", 500) + w.inForce(policy.AccessFile)})
	w.inStep()
	return func(name string) args {
		return args{"id": w.admin.Must("person_update", args{"email": officetest.Viewer, "name": name}).Text("id")}
	}
}

func TestALongFileIsKeptWhileItsPullRequestMayBeMerged(t *testing.T) {
	w := newWorld(t)
	propose := w.lengthen()
	there, here, both := propose("There"), propose("Here"), propose("Both")
	w.hub.Close(policyRepo, 1)
	w.admin.Must("proposal_close", here)
	w.admin.Must("proposal_close", both)
	w.hub.Commit(policyRepo, w.is("closed", both).Text("branch"), map[string]string{adaFile: agent("Ada L")})
	w.hub.Merge(policyRepo, 3, "pat", "merge")
	w.inStep()
	require.Contains(t, w.is("closed", there).Text("diff"), "There")
	require.Contains(t, w.is("closed", here).Text("diff"), "Here")
	require.Contains(t, w.is("merged", both).Text("diff"), "Both")
	w.keepsNoFile()
}

func (w world) keepsNoFile() {
	require.NoError(w.t, w.Office.Office.Store.View(w.t.Context(), func(v *session.View) error {
		for digest := range v.Scan("proposal.bases", ledger.Range{}) {
			w.t.Error("a file is still kept:", digest)
		}
		return nil
	}))
}

func TestALongFileGoesWithAProposalWhosePullRequestNeverOpened(t *testing.T) {
	w := newWorld(t)
	propose := w.lengthen()
	w.intercept("POST", "/pulls", func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) { rw.WriteHeader(http.StatusBadGateway) })
	id := propose("Never")
	w.admin.Must("proposal_close", id)
	w.inStep()
	require.Len(t, w.Entries("forge.pull.not_opened"), 1)
	require.Contains(t, w.is("closed", id).Text("diff"), "Never")
	w.keepsNoFile()
}

func TestAProposalThatWasMergedWithoutItsForgeMayBeMergedThereToo(t *testing.T) {
	w := newWorld(t)
	id := w.lengthen()("Twice")
	linked := w.inForce(policy.OfficeFile)
	w.WritePolicy(policy.OfficeFile, settings)
	w.admin.Must("proposal_merge", id)
	w.hub.Merge(policyRepo, 1, "pat", "merge")
	w.WritePolicy(policy.OfficeFile, linked)
	w.inStep()
	require.Contains(t, w.is("merged", id).Text("diff"), "Twice")
}

func TestAProposalThatIsClosedDuringAVisitGetsNoPullRequest(t *testing.T) {
	w := newWorld(t)
	propose := w.lengthen()
	w.hub.Fail(http.StatusBadGateway)
	propose("First")
	second := propose("Second")
	w.hub.Fail(0)
	w.intercept("POST", "/pulls", func(rw http.ResponseWriter, r *http.Request, serve http.Handler) {
		if len(w.hub.Pulls(policyRepo)) == 0 {
			w.admin.Must("proposal_close", second)
		}
		serve.ServeHTTP(rw, r)
	})
	w.inStep()
	require.Len(t, w.hub.Pulls(policyRepo), 1)
	require.Contains(t, w.is("closed", second).Text("diff"), "Second")
}
