package upstream_test

import (
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/forgetest"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
)

type args = officetest.Args

const (
	policyRepo = "acme/policy"
	adaFile    = "agents/ada.yaml"
	boFile     = "agents/bo.yaml"
	settings   = "name: Acme\ndefaults: {runtime: demo}\n"
)

// world is an office that visits its forge only when it is called.
type world struct {
	*officetest.Office
	hub   *forgetest.Server
	admin officetest.Client
	t     *testing.T
}

// unsynced has its forge named by an edit that is not committed.
func unsynced(t *testing.T, onForge map[string]string) world {
	t.Parallel()
	hub := forgetest.New(t)
	hub.Create(policyRepo, forgetest.Private, onForge)
	o := officetest.New(t, officetest.Options{Config: officed.Config{Idle: true, Logger: slog.New(slog.DiscardHandler)}})
	o.WritePolicy(policy.OfficeFile, settings+hub.Settings(policyRepo))
	w := world{o, hub, o.As(officetest.Admin), t}
	w.admin.Must("forge_key_set", args{"key": forgetest.Token})
	return w
}

func newWorld(t *testing.T) world {
	w := unsynced(t, nil)
	w.inStep()
	return w
}

// inStep syncs, and checks that both sides are at one commit.
func (w world) inStep() {
	w.t.Helper()
	status := w.admin.Must("forge_sync", nil)
	require.Nil(w.t, status.At("policy.trouble"))
	require.Equal(w.t, w.there("rev-parse", "main"), w.git("rev-parse", "HEAD"))
	require.Equal(w.t, w.git("rev-parse", "HEAD"), status.Text("policy.commit"))
}

// troubled syncs, and returns the details of the trouble.
func (w world) troubled(cause, message string) any {
	w.t.Helper()
	status := w.admin.Must("forge_sync", nil)
	require.Contains(w.t, status.Text("policy.trouble.message"), message)
	require.Equal(w.t, cause, status.Text("policy.trouble.cause"))
	require.NotEmpty(w.t, status.Text("policy.trouble.mend"))
	return status.At("policy.trouble.details")
}

func (w world) path(file string) string { return filepath.Join(w.Dir, "policy", file) }

func (w world) git(words ...string) string {
	w.t.Helper()
	out, err := forgetest.GitCommand(w.path(""), words...).CombinedOutput()
	require.NoError(w.t, err, "%s", out)
	return strings.TrimSpace(string(out))
}

func (w world) there(words ...string) string { return w.hub.Git(policyRepo, words...) }

func (w world) push(files map[string]string) string { return w.hub.Commit(policyRepo, "main", files) }

func (w world) inForce(file string) (text string) {
	require.NoError(w.t, w.Office.Office.Store.View(w.t.Context(), func(v *session.View) error { text = string(v.Policy.File(file)); return nil }))
	return text
}

func (w world) last(action string) (ledger.Entry, gjson.Result) {
	w.t.Helper()
	entries := w.Entries(action)
	require.NotEmpty(w.t, entries, action)
	return entries[len(entries)-1], gjson.ParseBytes(entries[len(entries)-1].Data)
}

func (w world) actions(prefix string) (actions []string) {
	for _, e := range w.Entries(prefix) {
		actions = append(actions, e.Action)
	}
	return actions
}

// intercept treats the requests with a method and the end of a path otherwise.
func (w world) intercept(method, end string, fn func(rw http.ResponseWriter, r *http.Request, serve http.Handler)) {
	w.hub.Intercept(func(rw http.ResponseWriter, r *http.Request, serve http.Handler) {
		if r.Method == method && strings.HasSuffix(r.URL.Path, end) {
			fn(rw, r, serve)
		} else {
			serve.ServeHTTP(rw, r)
		}
	})
}

// protect makes the forge refuse pushes to main over HTTP, or take them again.
func (w world) protect(on bool) {
	script := "#!/bin/sh\n"
	if on {
		script += "[ -z \"$REMOTE_USER\" ] || [ \"$1\" != refs/heads/main ] || { echo main is protected >&2; exit 1; }\n"
	}
	hooks := filepath.Join(w.hub.Path(policyRepo), "hooks")
	require.NoError(w.t, os.MkdirAll(hooks, 0o700))
	require.NoError(w.t, os.WriteFile(filepath.Join(hooks, "update"), []byte(script), 0o700))
}

func agent(name string) string { return officetest.Agent(name, "engineering", policy.RuntimeDemo) }

func TestTheFirstPushHasAllThatIsInForce(t *testing.T) {
	w := unsynced(t, map[string]string{"README.md": "Our policy\n"})
	w.WritePolicy("agents/cy.yaml", agent("Cy"))
	w.inStep()
	require.Equal(t, agent("Cy"), w.there("show", "main:agents/cy.yaml")+"\n")
	require.Contains(t, w.there("show", "main:office.yaml"), "policy_repo")
	require.FileExists(t, w.path("README.md"))
	require.Empty(t, w.git("status", "--porcelain"))
	w.git("fsck", "--strict")
	w.there("fsck", "--strict")
	require.Equal(t, []string{"forge.key.set", "forge.pulling", "forge.pulled", "forge.pushing", "forge.pushed"}, w.actions("forge"))

	// Later edits are for people to commit.
	w.WritePolicy(adaFile, agent("Ada L"))
	w.inStep()
	require.Equal(t, []any{adaFile}, w.admin.Must("forge_status", nil).At("policy.uncommitted"))
	w.git("commit", "-qam", "Rename")
	w.inStep()
	require.Contains(t, w.there("show", "main:"+adaFile), "Ada L")
}

func TestDirectPushesArriveTogether(t *testing.T) {
	w := newWorld(t)
	commit := w.push(map[string]string{
		"agents/cy.yaml": strings.Replace(agent("Cy"), "engineer\n", "tester\n", 1), "roles/tester.yaml": w.inForce("roles/engineer.yaml"),
		boFile: "", "docs/how/to.md": "How\n",
	})
	loads := len(w.Entries("policy.loaded"))
	w.inStep()
	require.Len(t, w.Entries("policy.loaded"), loads+1)
	require.Equal(t, []any{"ada", "cy", "ext", "far"}, w.admin.Must("agents_list", nil).Each("agents", "slug"))
	_, data := w.last("forge.pulled")
	require.Equal(t, commit, data.Get("commit").Str)

	w.push(map[string]string{"docs/how/to.md": ""})
	w.push(map[string]string{"docs/other.md": "Other\n"})
	w.inStep()
	require.NoDirExists(t, w.path("docs/how"))
	require.Empty(t, w.git("status", "--porcelain"))
}

func TestAnInvalidPolicyOnTheForgeIsReportedAndLeftThere(t *testing.T) {
	w := newWorld(t)
	before := w.git("rev-parse", "HEAD")
	w.push(map[string]string{adaFile: agent("Ada") + "colour: red\n", boFile: agent("Bo B")})
	details := w.troubled("invalid", "make the policy invalid")
	require.Contains(t, details.([]any)[0], adaFile+":6")
	w.troubled("invalid", "")
	require.Len(t, w.Entries("forge.failed"), 1, "trouble that lasts is one entry")
	require.Equal(t, before, w.git("rev-parse", "HEAD"))
	require.Empty(t, w.git("status", "--porcelain"))

	overview := w.As(officetest.Viewer).Must("office_overview", nil).Text("forge_trouble")
	require.Contains(t, overview, "invalid")
	require.NotContains(t, overview, "ada")
	require.NotEmpty(t, w.admin.Must("inbox", nil).Text("forge_trouble"))
	require.Equal(t, false, w.admin.Must("forge_check", nil).At("ok"))
	w.Restart()

	w.push(map[string]string{adaFile: agent("Ada")})
	w.inStep()
	require.Contains(t, w.inForce(boFile), "Bo B")
	require.Len(t, w.Entries("forge.recovered"), 1)
	require.Equal(t, true, w.admin.Must("forge_check", nil).At("ok"))
}

func TestWorkInThePolicyFolderIsNeverOverwritten(t *testing.T) {
	w := newWorld(t)
	w.WritePolicy(boFile, agent("Bo by hand"))
	w.push(map[string]string{"agents/cy.yaml": agent("Cy")})
	w.inStep()

	w.WritePolicy(adaFile, agent("Ada by hand"))
	require.NoError(t, os.WriteFile(w.path("notes.txt"), []byte("mine"), 0o600))
	w.push(map[string]string{adaFile: agent("Ada there"), "notes.txt": "theirs"})
	require.Equal(t, []any{adaFile, "notes.txt"}, w.troubled("blocked", "uncommitted edits"))
	require.NoError(t, os.Remove(w.path("notes.txt")))
	w.git("add", adaFile)
	w.WritePolicy(adaFile, agent("Ada"))
	require.Equal(t, []any{adaFile}, w.troubled("blocked", "uncommitted edits"), "what is staged counts")

	w.git("commit", "-qm", "Rename")
	w.git("checkout", "--", adaFile)
	require.Equal(t, []any{adaFile}, w.troubled("diverged", "change the same files"))
	w.git("merge", "-q", "--no-edit", "-X", "theirs", "forge/main")
	require.NoError(t, w.Office.Office.Policy.Reload(t.Context()))
	w.inStep()
	require.Contains(t, w.inForce(adaFile), "Ada there")
	require.Contains(t, w.inForce(boFile), "Bo by hand")

	w.git("switch", "-qc", "experiment")
	w.troubled("blocked", "does not have the branch main checked out")
}

func TestCommitsOnBothSidesToDifferentFilesAreMerged(t *testing.T) {
	w := newWorld(t)
	w.WritePolicy(adaFile, agent("Ada here"))
	w.git("commit", "-qam", "Rename")
	w.push(map[string]string{boFile: agent("Bo there")})
	w.inStep()
	require.Contains(t, w.inForce(boFile), "Bo there")
	require.Contains(t, w.there("show", "main:"+adaFile), "Ada here")
}

func TestAForcedPushIsNeitherFollowedNorUndoneUnasked(t *testing.T) {
	w := newWorld(t)
	before := w.git("rev-parse", "HEAD")
	w.push(map[string]string{"agents/cy.yaml": agent("Cy")})
	w.inStep()
	w.there("update-ref", "refs/heads/main", before)
	w.troubled("diverged", "lost commits")
	require.Equal(t, before, w.there("rev-parse", "main"))
	require.NotEmpty(t, w.inForce("agents/cy.yaml"))

	w.git("switch", "-qC", "main", "forge/main")
	w.inStep()
}

func TestAPullThatACrashCutOffIsFinished(t *testing.T) {
	w := newWorld(t)
	w.push(map[string]string{adaFile: agent("Ada 2"), boFile: agent("Bo 2")})
	require.NoError(t, os.WriteFile(w.path(adaFile), []byte(agent("Ada 2")), 0o600))
	w.Restart()
	w.inStep()
	require.Contains(t, w.inForce(boFile), "Bo 2")
	require.Empty(t, w.git("status", "--porcelain"))
}

func TestCommitsThatArrivedWithNoLoadAreInForceOnceAgreed(t *testing.T) {
	w := newWorld(t)
	w.push(map[string]string{adaFile: agent("Ada 2")})
	w.git("pull", "-q", "--ff-only", w.hub.Path(policyRepo), "main")
	require.NotContains(t, w.inForce(adaFile), "Ada 2")
	w.inStep()
	require.Contains(t, w.inForce(adaFile), "Ada 2")
}

func TestACloneWhoseFilesAreAheadOfItsBranchCatchesUp(t *testing.T) {
	w := newWorld(t)
	old := w.git("rev-parse", "HEAD")
	w.push(map[string]string{adaFile: agent("Ada 2")})
	w.inStep()
	w.git("reset", "-q", old) // as on a replica that took the files from the store
	w.push(map[string]string{adaFile: agent("Ada 3")})
	w.inStep()
	require.Contains(t, w.inForce(adaFile), "Ada 3")
}

func TestLinksOnTheForgeAreNotCheckedOut(t *testing.T) {
	w := newWorld(t)
	link := func(name string) {
		work := filepath.Join(t.TempDir(), "clone")
		w.git("clone", "-q", w.hub.Path(policyRepo), work)
		require.NoError(t, os.Symlink("../office.yaml", filepath.Join(work, name)))
		w.git("-C", work, "add", "-A")
		w.git("-C", work, "commit", "-qm", "Link")
		w.git("-C", work, "push", "-q")
	}
	link("shortcut")
	w.inStep()
	_, err := os.Lstat(w.path("shortcut"))
	require.ErrorIs(t, err, os.ErrNotExist)
	link("agents/cy.yaml")
	require.Contains(t, w.troubled("invalid", "").([]any)[0], "must be a plain file")
}

func TestAnchorsAreAppendedWithNoEntryOfTheirOwn(t *testing.T) {
	w := newWorld(t)
	desk, l := w.Office.Office.Proposals, w.Office.Office.Ledger
	require.NoError(t, desk.Sync(t.Context()))
	entries, tip := len(w.Entries("")), w.there("rev-parse", "anchors")
	require.NoError(t, desk.Sync(t.Context()))
	require.Equal(t, tip, w.there("rev-parse", "anchors"))
	require.Len(t, w.Entries(""), entries)
	anchor, err := l.Anchor(t.Context())
	require.NoError(t, err)
	require.Equal(t, string(anchor), w.there("show", "anchors:latest.checkpoint")+"\n")
	require.Equal(t, "2", w.there("rev-list", "--count", "anchors"))

	w.there("update-ref", "refs/heads/anchors", "anchors~1")
	w.inStep()
	_, data := w.last("forge.anchors.moved")
	require.Equal(t, tip, data.Get("from").Str)

	w.there("update-ref", "refs/heads/anchors", "main")
	w.troubled("refused", "holds other files")
	require.Equal(t, w.there("rev-parse", "main"), w.there("rev-parse", "anchors"))
}

func TestTheCheckSaysWhatToMend(t *testing.T) {
	w := newWorld(t)
	w.intercept("GET", "/info/refs", func(rw http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(rw, r, "/acme/renamed/info/refs", http.StatusMovedPermanently)
	})
	w.troubled("unreachable", "has moved on the forge")
	w.hub.Intercept(nil)
	verdict := func(message, mend string) {
		t.Helper()
		v := w.admin.Must("forge_check", nil)
		require.Equal(t, false, v.At("ok"))
		require.Contains(t, v.Text("message"), message)
		require.Contains(t, v.Text("mend"), mend)
	}
	w.WritePolicy(policy.OfficeFile, settings+w.hub.Settings("acme/missing"))
	verdict("no such policy repository", "Create the repository")
	w.WritePolicy(policy.OfficeFile, settings+w.hub.Settings(""))
	require.Equal(t, true, w.admin.Must("forge_check", nil).At("ok"))
	w.admin.Must("forge_key_set", args{"key": "a-token-that-is-wrong"})
	verdict("refuses the office's credential", "officed forge key")
	w.hub.Fail(http.StatusBadGateway)
	verdict("502", "Check that the forge is up")
	w.admin.Must("forge_key_remove", nil)
	verdict("no credential", "officed forge key")
	w.WritePolicy(policy.OfficeFile, settings)
	require.Equal(t, false, w.admin.Must("forge_check", nil).At("set"))
}
