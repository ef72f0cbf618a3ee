package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
)

func TestAViewIsOneEntryNamedForWhatItShows(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	v := visitAs(t, o, officetest.Owner)
	for path, action := range map[string]string{
		"/": "web.human.office_overview", "/agents/ada": "web.human.agent_get", "/agents/nobody": "web.human.agent_get", "/nowhere": "web.admin.inbox",
	} {
		before := o.Office.Ledger.Head().Seq
		v.get(path)
		assert.Equal(t, before+1, o.Office.Ledger.Head().Seq, path)
		entries := o.Entries("web")
		assert.Equal(t, action, entries[len(entries)-1].Action, path)
	}
}

func TestAMissingPageKeepsTheSidebar(t *testing.T) {
	w := visitAs(t, officetest.New(t, officetest.Options{}), officetest.Viewer).get("/agents/nobody")
	assert.Equal(t, http.StatusNotFound, w.Code)
	assert.Contains(t, w.Body.String(), `id="sidebar"`)
}

func TestProgramsGetJSONWhereThereIsNothing(t *testing.T) {
	v := newVisitor(t, officetest.New(t, officetest.Options{}))
	for path, accept := range map[string]string{
		"/.well-known/oauth-protected-resource": "text/html", "/mcp/other": "text/html", "/api": "text/html", "/api/v2/x": "text/html",
		"/register": "*/*", "/authorize": "", "/": "application/json", "/login": "application/json",
	} {
		r := v.request(http.MethodGet, path, nil)
		r.Header.Set("Accept", accept)
		w := v.send(r)
		assert.Equal(t, http.StatusNotFound, w.Code, path)
		assert.Contains(t, w.Header().Get("Content-Type"), "application/json", path)
	}
}

func TestAClientThatTakesAnythingGetsThePages(t *testing.T) {
	v := visitAs(t, officetest.New(t, officetest.Options{}), officetest.Owner)
	for _, accept := range []string{"*/*", ""} {
		r := v.request(http.MethodGet, "/account", nil)
		r.Header.Set("Accept", accept)
		w := v.send(r)
		assert.Equal(t, http.StatusOK, w.Code)
		assert.Contains(t, w.Header().Get("Content-Type"), "text/html")
	}
}

func TestUnderAPathEverythingStaysThere(t *testing.T) {
	o := officetest.New(t, officetest.Options{Config: officed.Config{URL: "https://office.example.com/a/b"}})
	v := visitAs(t, o, officetest.Owner)
	require.True(t, v.signedIn())
	require.Len(t, v.cookies, 2)
	for _, c := range v.cookies {
		assert.Equal(t, []any{"/a/b", true, true, http.SameSiteLaxMode}, []any{c.Path, c.Secure, c.HttpOnly, c.SameSite})
	}
	page := v.get("//agents/./ada/")
	require.Equal(t, http.StatusOK, page.Code)
	assert.NotContains(t, page.Header().Get("Content-Security-Policy"), "unsafe")
	assert.NotRegexp(t, `(href|src|action)="(/[^a]|/a[^/]|https?:)| style=|<style|<script>`, page.Body.String())

	for next, want := range map[string]string{
		"/runs?status=failed": "/a/b/runs?status=failed", "//example.org": "/a/b/", "https://example.org/x": "/a/b/", "/../../x": "/a/b/x", `/\example.org`: "/a/b/%5Cexample.org",
	} {
		assert.Equal(t, want, v.get("/login?next="+url.QueryEscape(next)).Header().Get("Location"))
	}
}

func TestAnotherSiteCannotSendAForm(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	v := visitAs(t, o, officetest.Owner)
	for header, value := range map[string]string{"Origin": "http://127.0.0.1:9", "Sec-Fetch-Site": "same-site"} {
		r := v.request(http.MethodPost, "/office/pause", nil)
		r.Header.Set(header, value)
		assert.Equal(t, http.StatusForbidden, v.send(r).Code, header)
	}
	assert.Empty(t, o.Entries("office.paused"))
}

func TestAFormSentTwiceActsOnce(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	v := visitAs(t, o, officetest.Owner)
	fields := v.filled("/agents/ext/chat", "/agents/ext/chat", "message", "One\r\nTwo")
	first, second := v.post("/agents/ext/chat", fields), v.post("/agents/ext/chat", fields)
	require.Equal(t, http.StatusSeeOther, first.Code)
	assert.Equal(t, first.Header().Get("Location"), second.Header().Get("Location"))
	assert.Equal(t, 1, strings.Count(v.get("/agents/ext/chat").Body.String(), "One<br>\nTwo"))

	v.submit("/agents/ext/chat", "/agents/ext/chat", "message", "One\r\nTwo")
	assert.Equal(t, 2, strings.Count(v.get("/agents/ext/chat").Body.String(), "One<br>\nTwo"))
}

func TestARefusedFormKeepsWhatWasTyped(t *testing.T) {
	v := visitAs(t, officetest.New(t, officetest.Options{}), officetest.Owner)
	for expires, want := range map[string]string{"2001-01-01": "This must be in the future", "soon": "This must be a date"} {
		w := v.submit("/account", "/account/tokens", "name", `"my" <laptop>`, "scopes", "read", "expires", expires)
		assert.Equal(t, http.StatusUnprocessableEntity, w.Code)
		assert.Contains(t, w.Body.String(), `value="&#34;my&#34; &lt;laptop&gt;"`)
		assert.Contains(t, w.Body.String(), `<option value="read" selected>`)
		assert.Contains(t, w.Body.String(), `-expires-note" role="alert">`+want)
	}
}

func TestARefusalShowsWhenItsFormIsGone(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	id := o.As("ext").Must("approval_request", officetest.Args{"title": "Go?"}).Text("approvalId")
	v, page := visitAs(t, o, officetest.Approver), "/approvals/"+id
	fields := v.filled(page, page+"/decide", "approve", "true")
	o.As(officetest.Owner).Must("approval_decide", officetest.Args{"id": id, "approve": false})
	w := v.post(page+"/decide", fields)
	assert.Equal(t, http.StatusConflict, w.Code)
	assert.Contains(t, w.Body.String(), "The request is already denied.")
}

func TestEachFormOfADeskDoesItsJob(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	v := visitAs(t, o, officetest.Owner)
	landing := func(page, action string, pairs ...string) string {
		w := v.submit(page, action, pairs...)
		require.Equal(t, http.StatusSeeOther, w.Code, "%s: %s", action, w.Body)
		return w.Header().Get("Location")
	}
	shows := func(path, text string) { assert.Contains(t, v.get(path).Body.String(), text) }
	const desk = "/agents/ada"

	shows(landing(desk, desk+"/pause"), "The agent is paused.")
	shows(landing(desk, desk+"/resume"), ">Idle<")
	shows(landing(desk, "/budgets/raise", "by_usd", "2.50"), "$0.00 of $7.50")
	request := landing(desk, desk+"/windows", "capability", "deploy", "minutes", "15")
	shows(request, "15 minutes")
	shows(landing(request, request+"/cancel"), ">Cancelled<")
	assert.Regexp(t, "^/proposals/[0-9a-f-]{36}$", landing(desk, desk+"/retire"))

	group := landing("/chats", "/chats", "_agents", "ext", "members", "far, member@example.com")
	shows(landing(group, group+"/add", "members", "bo"), "@bo")
	shows(landing(group, group+"/post", "text", "Hello *all*"), "<em>all</em>")
	shows(landing(group, group+"/leave"), "You have left")
}

func TestEachItemOfTheSidebarOpensForWhoeverIsShownIt(t *testing.T) {
	roles := []string{"owner", "approver", "member", "viewer", "auditor", "{role: admin, department: sales}", "{role: lead, agent: ada}"}
	access := "humans:\n  - {email: owner@example.com, roles: [owner]}\n"
	for i, role := range roles {
		access += fmt.Sprintf("  - {email: p%d@example.com, roles: [%s]}\n", i, role)
	}
	full := map[string]string{policy.AccessFile: access}
	empty := map[string]string{policy.AccessFile: access, "agents/ada.yaml": "", "agents/bo.yaml": "", "agents/ext.yaml": "", "agents/far.yaml": ""}
	items := regexp.MustCompile(`<li><a href="([^"]+)"`)
	for _, files := range []map[string]string{full, empty} {
		o := officetest.New(t, officetest.Options{Files: files})
		for i, role := range roles {
			v := visitAs(t, o, fmt.Sprintf("p%d@example.com", i))
			page := v.get("/account").Body.String()
			shown := items.FindAllStringSubmatch(page, -1)
			if role[0] == '{' && len(files) == len(empty) { // its scope does not exist, so it grants nothing
				assert.Contains(t, page, "Sign out", role)
				continue
			}
			require.NotEmpty(t, shown, role)
			for _, item := range shown {
				assert.Equal(t, http.StatusOK, v.get(item[1]).Code, "%s at %s", role, item[1])
			}
		}
	}
}

func TestAFormThatNamesNoPageAnswersWithTheNearest(t *testing.T) {
	v := visitAs(t, officetest.New(t, officetest.Options{}), officetest.Owner)
	assert.Regexp(t, "Bearer ofd_[0-9a-f]{48}", v.post("/account/tokens", url.Values{"name": {"laptop"}, "kind": {"human"}}).Body.String())
	assert.Equal(t, "/agents/ada", v.post("/agents/ada/pause", nil).Header().Get("Location"))
}

func TestProposalsAreInPlainWords(t *testing.T) {
	o := officetest.New(t, officetest.Options{Files: map[string]string{policy.OfficeFile: "name: Acme\ndefaults: {runtime: demo}\n"}})
	v, owner := visitAs(t, o, officetest.Owner), o.As(officetest.Owner)
	owner.Must("agent_update", officetest.Args{"slug": "ada", "budget_usd_per_day": 9})
	assert.Contains(t, v.get("/inbox").Body.String(), "Change ada: daily budget")
	hire := owner.Must("hire_propose", officetest.Args{"role": "engineer", "name": "Finn", "department": "engineering"}).Text("id")
	assert.Contains(t, v.get("/proposals/"+hire).Body.String(), "2,000,000 tokens and 30 minutes a run")
}
