package vercel_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/verceltest"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools"
)

type args = officetest.Args

type world struct {
	*officetest.Office
	vercel     *verceltest.Server
	owner, ada officetest.Client
}

func newWorld(t *testing.T) world {
	v := verceltest.New(t)
	o := officetest.New(t, officetest.Options{Files: map[string]string{"office.yaml": "name: Acme\n" + v.Settings()}})
	return world{o, v, o.As(officetest.Owner), o.As("ada")}
}

func (w world) grant(enabled bool) {
	w.owner.Must("set_agent_tool_access", args{"agentId": "ada", "connectionId": "vercel", "enabled": enabled})
}

func granted(t *testing.T) world {
	w := newWorld(t)
	w.owner.Must("vercel_link", args{"token": verceltest.Token})
	w.grant(true)
	return w
}

// read calls a tool that only some agents have.
func (w world) read(t *testing.T, tool, in string) (string, error) {
	caller := tools.Caller{Actor: "agent:ada", Kind: "cli", Account: w.ada.Must("account_status", nil).Text("accountId")}
	result, err := w.Gate.Call(t.Context(), caller, tools.ViaMCP, "agent", tool, []byte(in))
	return string(result.JSON), err
}

func codeOf(t *testing.T, err error) tools.Code {
	var refusal *tools.Error
	require.ErrorAs(t, err, &refusal)
	assert.NotContains(t, refusal.Message+refusal.Recovery, verceltest.Private)
	return refusal.Code
}

func TestAnAccountIsLinkedOnTheWebAloneAndItsTokenStaysSealed(t *testing.T) {
	w := newWorld(t)
	for _, tool := range w.Gate.Tools("admin") {
		if strings.HasPrefix(tool.Name, "vercel_") || strings.HasPrefix(tool.Name, "connection_") {
			assert.Equal(t, []tools.Via{tools.ViaWeb}, tool.Interfaces, tool.Name)
		}
	}
	w.owner.Refused(tools.Invalid, "vercel_link", args{"token": "not-the-token"})
	w.owner.Refused(tools.Invalid, "vercel_link", args{"token": "two\nlines of text"})
	id := w.owner.Must("vercel_link", args{"token": "\ufeff " + verceltest.Token + "\r\n"}).Text("id")
	w.grant(true)
	again := w.owner.Must("vercel_link", args{"token": verceltest.Token})
	assert.Equal(t, []any{id, []any{"ada"}}, []any{again.At("id"), again.At("agents")}, "linking again keeps the grants")

	stored := w.Stored()
	assert.NotContains(t, string(stored), verceltest.Token)
	w.Restart()
	assert.Equal(t, "[redacted]", w.Office.Office.Store.Redactor.Text(verceltest.Token))

	w.owner.Must("connection_unlink", args{"id": id})
	_, err := w.read(t, "vercel_projects", `{}`)
	assert.Equal(t, tools.NotFound, codeOf(t, err))
	assert.Len(t, w.Entries("connection"), 4)
}

func TestAGrantShowsOnlyWhatTheRestrictionAllows(t *testing.T) {
	w := newWorld(t)
	id := w.owner.Must("vercel_link", args{"token": verceltest.Token}).Text("id")
	listed := w.owner.Must("list_connected_tools", args{"agentId": "ada"})
	assert.Equal(t, []any{"vercel", false}, []any{listed.At("items.0.provider"), listed.At("items.0.enabled")})
	_, err := w.read(t, "vercel_projects", `{}`)
	assert.Equal(t, tools.NotFound, codeOf(t, err))

	w.grant(true)
	all, err := w.read(t, "vercel_projects", `{"teamId":"acme"}`)
	require.NoError(t, err)
	assert.Contains(t, all, "prj_shop")

	w.owner.Refused(tools.NotFound, "vercel_restrict", args{"id": id, "projectId": "site", "teamId": "team_other"})
	w.owner.Refused(tools.Invalid, "vercel_restrict", args{"id": id, "projectId": "../user"})
	w.owner.Must("vercel_restrict", args{"id": id, "projectId": "site"})
	one, _ := w.read(t, "vercel_projects", `{}`)
	assert.JSONEq(t, `{"complete":true,"items":[{"projectId":"prj_site","name":"site","teamId":"team_acme","repository":"acme/site","productionBranch":"main"}]}`, one)
	previews, _ := w.read(t, "vercel_previews", `{"branch":"a&b"}`)
	assert.JSONEq(t, `{"complete":true,"items":[{"deploymentId":"dpl_1","url":"https://site-1.example.com","state":"READY","branch":"hero","createdAt":"2027-01-02T00:00:00Z"}]}`, previews)
	assert.Contains(t, w.vercel.Requests(), "GET /v7/deployments?branch=a%26b&limit=20&projectId=prj_site&target=preview&teamId=team_acme")
	for _, tool := range []string{"vercel_projects", "vercel_previews"} {
		_, err = w.read(t, tool, `{"projectId":"shop"}`)
		assert.Equal(t, tools.Forbidden, codeOf(t, err))
	}
	w.grant(false)
	_, err = w.read(t, "vercel_previews", `{}`)
	assert.Equal(t, tools.NotFound, codeOf(t, err))
}

func TestEachKindOfReplyGetsAClearAnswer(t *testing.T) {
	w := granted(t)
	const item = `{"id":"prj_a","name":"a"}`
	for reply, want := range map[string]string{
		`[]`:              `{"items":[],"complete":true}`,
		`{"projects":[]}`: `{"items":[],"complete":true}`,
		`[` + item + `]`:  `"complete":true`,
		`[` + strings.Repeat(item+",", 19) + item + `]`:                      `],"complete":false`,
		`{"projects":[],"pagination":{"next":1540095775951}}`:                `"nextCursor":"1540095775951","complete":false`,
		`{"projects":[],"pagination":{"next":"JBSW"}}`:                       `"nextCursor":"JBSW","complete":false`,
		`[{"id":"prj_a","name":"a","framework":"` + verceltest.Token + `"}]`: `"framework":"[redacted]"`,
	} {
		w.vercel.Answer("/v10/projects", http.StatusOK, reply)
		got, err := w.read(t, "vercel_projects", `{"cursor":"JBSW"}`)
		require.NoError(t, err, reply)
		assert.Contains(t, got, want)
	}
	assert.Contains(t, w.vercel.Requests(), "GET /v10/projects?from=JBSW&limit=20")
	for _, reply := range []string{``, `null`, `{}`, `{"projects":null}`, `[1]`, `<html>` + verceltest.Private} {
		w.vercel.Answer("/v10/projects", http.StatusOK, reply)
		_, err := w.read(t, "vercel_projects", `{}`)
		assert.Equal(t, tools.Unavailable, codeOf(t, err), reply)
	}
	for status, want := range map[int]tools.Code{302: tools.Unavailable, 400: tools.Invalid, 401: tools.Forbidden, 410: tools.NotFound, 429: tools.Limit, 500: tools.Unavailable} {
		w.vercel.Answer("/v10/projects", status, fmt.Sprintf(`{"error":{"message":%q}}`, verceltest.Private))
		before := len(w.vercel.Requests())
		_, err := w.read(t, "vercel_projects", `{}`)
		assert.Equal(t, want, codeOf(t, err), status)
		assert.Len(t, w.vercel.Requests(), before+1, "nothing is followed or tried again")
	}
}

func TestACredentialGoesToNoOtherAddress(t *testing.T) {
	w, other := granted(t), verceltest.New(t)
	w.owner.Must("vercel_app_set", args{"client_id": verceltest.ClientID, "client_secret": verceltest.ClientSecret})
	w.WritePolicy("office.yaml", "name: Acme\n"+other.Settings())
	_, err := w.read(t, "vercel_projects", `{}`)
	assert.Equal(t, tools.Conflict, codeOf(t, err))
	w.owner.Refused(tools.Conflict, "vercel_signin_begin", nil)
	assert.Empty(t, other.Requests())
}

// signIn returns what Vercel sends the owner back with.
func (w world) signIn(t *testing.T) args {
	w.owner.Must("vercel_app_set", args{"client_id": verceltest.ClientID, "client_secret": verceltest.ClientSecret})
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, w.owner.Must("vercel_signin_begin", nil).Text("url"), nil)
	require.NoError(t, err)
	assert.Equal(t, "S256", req.URL.Query().Get("code_challenge_method"))
	resp, err := http.DefaultTransport.RoundTrip(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	back, err := url.Parse(resp.Header.Get("Location"))
	require.NoError(t, err)
	return args{"state": back.Query().Get("state"), "code": back.Query().Get("code")}
}

func TestManyCallersSpendARefreshTokenOnce(t *testing.T) {
	w := newWorld(t)
	back := w.signIn(t)
	w.As(officetest.Admin).Refused(tools.Invalid, "vercel_signin_finish", back)
	w.owner.Refused(tools.Invalid, "vercel_signin_finish", args{"state": "other", "code": back["code"]})
	w.owner.Must("vercel_signin_finish", back)
	w.owner.Refused(tools.Invalid, "vercel_signin_finish", back)
	w.grant(true)

	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			_, err := w.read(t, "vercel_projects", `{}`)
			assert.NoError(t, err)
		})
	}
	callers.Wait()
	w.Restart()
	_, err := w.read(t, "vercel_projects", `{}`)
	require.NoError(t, err)
	assert.Equal(t, 2, strings.Count(strings.Join(w.vercel.Requests(), "\n"), "/login/oauth/token"), "one code and one refresh")
	assert.Len(t, w.Entries("connection.renewed"), 1)
}

func TestOnlyARefusedRefreshEndsAnAuthorization(t *testing.T) {
	w := newWorld(t)
	w.owner.Must("vercel_signin_finish", w.signIn(t))
	w.grant(true)
	for _, step := range []struct{ reply, status string }{{verceltest.Private, "connected"}, {"invalid_grant", "expired"}} {
		w.vercel.Answer("/login/oauth/token", http.StatusBadRequest, `{"error":"`+step.reply+`"}`)
		_, err := w.read(t, "vercel_projects", `{}`)
		assert.Equal(t, tools.Unavailable, codeOf(t, err))
		assert.Equal(t, step.status, w.owner.Must("list_connected_tools", args{"agentId": "ada"}).Text("items.0.status"))
	}
	w.vercel.Answer("/login/oauth/token", 0, "")
	w.owner.Must("vercel_signin_finish", w.signIn(t))
	_, err := w.read(t, "vercel_projects", `{}`)
	assert.NoError(t, err)
}
