package forge_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/forgetest"
	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
)

const api = "acme/api"

func setUp(t *testing.T, more, key string) (*forgetest.Server, *officetest.Office) {
	hub := forgetest.New(t)
	hub.Create(api, forgetest.Private, map[string]string{"README.md": "API\n"})
	o := officetest.New(t, officetest.Options{Files: map[string]string{policy.OfficeFile: "name: Acme\n" + hub.Settings("") + more}})
	o.As(officetest.Admin).Must("forge_key_set", officetest.Args{"key": "\ufeff" + key + "\r\n"})
	return hub, o
}

func forgeOf(t *testing.T, o *officetest.Office) (f forge.Forge) {
	require.NoError(t, o.Office.Store.View(t.Context(), func(v *session.View) (err error) { f, err = o.Office.Forge.Forge(v); return err }))
	return f
}

func requireFault(t *testing.T, code fault.Code, text string, err error) {
	t.Helper()
	require.ErrorContains(t, err, text)
	require.True(t, fault.Is(err, code), "%v is not %s", err, code)
}

func TestAPullRequestIsOpenedOnceFoundMergedAndClosed(t *testing.T) {
	hub, o := setUp(t, "", forgetest.Token)
	f, ctx := forgeOf(t, o), t.Context()
	require.Equal(t, forge.Repository{Name: api, DefaultBranch: "main", Private: true, URL: hub.URL + "/" + api}, must.Get(f.Repository(ctx, "ACME/api")))
	_, err := f.FindPull(ctx, api, "fix/a", "main")
	requireFault(t, fault.NotFound, "no pull request", err)

	commit := hub.Commit(api, "fix/a", map[string]string{"a": "a"})
	ask := forge.NewPull{Head: "fix/a", Base: "main", Title: "Fix"}
	opened := must.Get(f.OpenPull(ctx, api, ask))
	require.Equal(t, forge.Pull{Number: 1, URL: hub.URL + "/acme/api/pull/1", State: forge.Open, Head: "fix/a", Base: "main", Commit: commit}, opened)
	require.Equal(t, opened, must.Get(f.OpenPull(ctx, api, ask)))

	requireFault(t, fault.Conflict, "Head branch was modified", f.MergePull(ctx, api, 1, strings.Repeat("0", 40), ""))
	require.NoError(t, f.MergePull(ctx, api, 1, commit, ""))
	merged := must.Get(f.FindPull(ctx, api, "fix/a", "main"))
	require.Equal(t, []any{forge.Merged, forgetest.Bot, hub.Git(api, "rev-parse", "main")}, []any{merged.State, merged.MergedBy, merged.MergeCommit})
	_, err = f.OpenPull(ctx, api, ask)
	requireFault(t, fault.Conflict, "No commits between", err)

	hub.Commit(api, "fix/b", map[string]string{"b": "b"})
	require.NoError(t, f.ClosePull(ctx, api, must.Get(f.OpenPull(ctx, api, forge.NewPull{Head: "fix/b", Base: "main", Title: "B"})).Number))
	require.Equal(t, forge.Closed, must.Get(f.Pull(ctx, api, 2)).State)

	_, err = f.Repository(ctx, "acme/../../user")
	requireFault(t, fault.Invalid, "owner/name", err)
}

func TestAnAppsTokensAreForOneRepositoryAndNoMoreThanIsAsked(t *testing.T) {
	hub, o := setUp(t, fmt.Sprintf("  app_id: %d\n", forgetest.AppID), strings.ReplaceAll(forgetest.AppKey(), "\n", "\r\n"))
	hub.Create("acme/web", forgetest.Private, nil)
	hub.Create("other/public", forgetest.Public, nil)
	id := hub.Install("acme", api, "acme/web")
	for i := range 120 {
		hub.Install(fmt.Sprint("account", i))
	}
	app, ctx := forgeOf(t, o).(forge.App), t.Context()
	require.Len(t, must.Get(app.Installations(ctx)), 121)
	require.Equal(t, forge.Installation{ID: id, Account: "acme"}, must.Get(app.Installation(ctx, id)))
	require.Len(t, must.Get(app.Repositories(ctx, id)), 2)

	read, write := must.Get(app.Git(ctx, api, forge.Read)), must.Get(app.Git(ctx, api, forge.Write))
	require.Equal(t, read, must.Get(forgeOf(t, o).Git(ctx, api, forge.Read)), "the token is kept")
	require.Equal(t, []string{api}, hub.Minted()[read.Password].Repositories)
	work := t.TempDir()
	git := func(verb string, r forge.Remote, last string) error {
		cmd := exec.Command("git", "-C", work, "-c", "credential.helper=", verb, strings.Replace(r.URL, "://", "://"+r.User+":"+r.Password+"@", 1), last)
		return cmd.Run()
	}
	require.NoError(t, git("clone", read, "."))
	require.Error(t, git("push", read, "main:new"))
	require.NoError(t, git("push", write, "main:new"))

	require.False(t, must.Get(app.Repository(ctx, "other/public")).Private)
	_, err := app.Git(ctx, "other/public", forge.Write)
	requireFault(t, fault.NotFound, "not installed on other/public", err)
}

func TestACredentialGoesOnlyWhereItWasStoredFor(t *testing.T) {
	hub, o := setUp(t, "", forgetest.Token)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the credential was sent elsewhere")
		}
		http.NotFound(w, r)
	}))
	defer other.Close()
	hub.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, other.URL, http.StatusFound)
	})
	_, err := forgeOf(t, o).Repository(t.Context(), api)
	requireFault(t, fault.Unavailable, "redirects", err)

	o.WritePolicy(policy.OfficeFile, "name: Acme\nforge: {kind: github, url: '"+other.URL+"'}\n")
	_, err = forgeOf(t, o).Repository(t.Context(), api)
	requireFault(t, fault.NotFound, "no such repository", err)
	_, err = forgeOf(t, o).Git(t.Context(), api, forge.Write)
	requireFault(t, fault.Unavailable, "for another forge", err)
	require.NotContains(t, o.Office.Store.Redactor.Text("the "+forgetest.Token), forgetest.Token)
}

func TestAForgeThatFailsSaysHowAndWhetherAWriteMayHaveBeenMade(t *testing.T) {
	hub, o := setUp(t, "", forgetest.Token)
	for status, want := range map[int]fault.Outcome{401: fault.NotApplied, 429: fault.NotApplied, 502: fault.Uncertain} {
		hub.Fail(status)
		var f *fault.Error
		require.ErrorAs(t, forgeOf(t, o).ClosePull(t.Context(), api, 1), &f)
		require.Equal(t, []any{fault.Unavailable, want}, []any{f.Code, f.Outcome}, status)
	}
}

func TestKeysAreCheckedAndNeverShown(t *testing.T) {
	_, o := setUp(t, "", forgetest.Token)
	admin := o.As(officetest.Admin)
	o.As(officetest.Approver).Refused(fault.Forbidden, "forge_key_set", officetest.Args{"key": "k"})
	require.Contains(t, admin.Refused(fault.Invalid, "forge_key_set", officetest.Args{"key": forgetest.AppKey()}).Message, "app_id")
	admin.Refused(fault.Invalid, "forge_key_set", officetest.Args{"key": "two words"})
	admin.Must("forge_key_remove", nil)
	admin.Refused(fault.NotFound, "forge_key_remove", nil)
	for _, e := range o.Entries("") {
		require.NotContains(t, string(e.Data), forgetest.Token)
	}
	require.Len(t, o.Entries("forge.key"), 2)
}
