package web_test

import (
	"html"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/internal/verceltest"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
	"github.com/officed/officed/office/runners/model"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
	"github.com/officed/officed/tools/platform"
)

const reviewPage = "/onboarding/review"

// firstJob waits for the first job's runs to end, and returns its status.
func firstJob(o *officetest.Office) platform.OnboardingStatus {
	for {
		s := o.As(officetest.Owner).Must("get_onboarding_status", nil).Value.(platform.OnboardingStatus)
		if s.Phase != "running" {
			return s
		}
		o.Wait(string(s.RunID))
	}
}

func TestAnOwnerTakesAnEmptyOfficeToAnAcceptedResult(t *testing.T) {
	provider := modeltest.New(t, modeltest.InTurn(modeltest.Reply{Text: "First <b>try</b>."}, modeltest.Reply{Text: "Second try."}, modeltest.Reply{Text: "Thanks."}))
	o := officetest.New(t, officetest.Options{
		Files:  map[string]string{"agents/ada.yaml": "", "agents/bo.yaml": "", "agents/ext.yaml": "", "agents/far.yaml": ""},
		Config: officed.Config{Runners: map[string]runs.Runner{"model": model.Runner{}}, ModelTransport: provider.Transport()},
	})
	owner := visitAs(t, o, officetest.Owner)
	assert.Contains(t, owner.reads("/"), "Choose a first job")
	assert.NotContains(t, visitAs(t, o, officetest.Member).reads("/"), "Set up your office")
	assert.Contains(t, owner.reads(reviewPage), "No result waits")

	stale := owner.filled("/onboarding", "/onboarding/brief", "goal", "Stale")
	owner.led(owner.post("/onboarding/draft", owner.filled("/onboarding", "/onboarding/brief", "goal", "Half a thought")))
	assert.Equal(t, "Half a thought", o.As(officetest.Owner).Must("get_onboarding_draft", nil).Text("draft.goal"))
	assert.Contains(t, owner.reads("/onboarding"), "Half a thought")
	owner.does("/onboarding", "/onboarding/brief", "goal", "What should we charge?", "acceptanceCriteria", "Short, and plain\r\n\r\nIn euros")
	assert.Equal(t, http.StatusConflict, owner.post("/onboarding/brief", stale).Code)
	assert.Equal(t, []string{"Short, and plain", "In euros"}, firstJob(o).Brief.AcceptanceCriteria)

	owner.does("/onboarding", "/onboarding/key", "provider", "anthropic", "key", modeltest.Key)
	assert.Equal(t, http.StatusUnprocessableEntity, owner.submit("/onboarding", "/onboarding/prepare").Code, "the box is not ticked")
	owner.does("/onboarding", "/onboarding/prepare", "consent", "true")
	owner.does("/onboarding", "/onboarding/start")
	firstJob(o)
	assert.NotContains(t, owner.get(reviewPage).Body.String(), "<b>try")

	first := owner.filled(reviewPage, reviewPage+"/accept")
	owner.does(reviewPage, reviewPage+"/return", "note", "Give a number.")
	firstJob(o)
	assert.Contains(t, provider.Requests()[1].Last().Text, "Give a number.")
	assert.Contains(t, wording(owner.post(reviewPage+"/accept", first)), "The result changed after you opened it")
	assert.False(t, firstJob(o).Proof.HumanAccepted)

	owner.does(reviewPage, reviewPage+"/accept")
	s := firstJob(o)
	o.Wait(string(s.RunID))
	assert.True(t, s.Proof.HumanAccepted)
	assert.Equal(t, "done", o.As(officetest.Owner).Must("read_task", officetest.Args{"taskId": s.TaskID}).Text("status"))
	shown := owner.reads(reviewPage)
	assert.Regexp(t, `Second try\. .*Accepted by owner@example.com`, shown)
	assert.NotRegexp(t, `First|Thanks`, shown)
	assert.NotContains(t, owner.reads("/"), "Set up your office")
	assert.Contains(t, owner.reads("/onboarding"), "Your first job is accepted")
}

func TestNothingButTheReviewPageMakesTheReceipt(t *testing.T) {
	o := modeltest.New(t, modeltest.InTurn(modeltest.Reply{Text: "The memo."})).Office(officetest.Options{})
	owner, browser := o.As(officetest.Owner), visitAs(t, o, officetest.Owner)
	owner.Must("save_onboarding_brief", officetest.Args{"expectedRevision": 0, "goal": "Why?"})
	owner.Must("prepare_onboarding", officetest.Args{"consent": true})
	task := owner.Must("start_onboarding_first_job", nil).Text("taskId")
	for _, move := range []func(){
		func() { owner.Must("move_task", officetest.Args{"taskId": task, "status": "done"}) },
		func() { owner.Must("update_task", officetest.Args{"taskId": task, "status": "in_review"}) },
		func() {
			owner.Must("update_management_grant", officetest.Args{"agentId": "ext", "authority": "WORK_TRANSITION", "granted": true})
			o.As("ext").Must("tasks_update", officetest.Args{"taskId": task, "status": "done"})
		},
	} {
		firstJob(o)
		move()
		assert.EqualValues(t, "awaiting_review", firstJob(o).Phase)
	}

	form := browser.filled(reviewPage, reviewPage+"/accept")
	in := `{"digest":"` + form.Get("digest") + `"}`
	token := o.Token(credentials.Admin, officetest.Owner)
	holder, err := admission.Authority{Office: o.Office}.Authenticate(t.Context(), "admin", token)
	require.NoError(t, err)
	for _, caller := range []tools.Caller{holder, kit.Local("root", "", ""), kit.Local("root", officetest.Owner, "")} {
		for _, via := range []tools.Via{tools.ViaAPI, tools.ViaCLI, tools.ViaMCP, tools.ViaWeb} {
			_, err := o.Gate.Call(t.Context(), caller, via, "admin", "first_job_accept", []byte(in))
			assert.Error(t, err, "%s by %s", caller.Kind, via)
		}
	}
	bearer := newVisitor(t, o)
	for path, body := range map[string]string{"/api/v1/admin/first_job_accept": in, reviewPage + "/accept": form.Encode()} {
		r := bearer.request(http.MethodPost, path, nil)
		r.Body, r.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
		want := http.StatusUnauthorized
		if r.Header.Set("Authorization", "Bearer "+token); body == in {
			r.Header.Set("Content-Type", "application/json")
			want = http.StatusNotFound
		}
		assert.Equal(t, want, bearer.send(r).Code, path)
	}
	assert.Equal(t, http.StatusForbidden, visitAs(t, o, officetest.Approver).post(reviewPage+"/accept", form).Code)
	assert.Empty(t, o.Entries("onboarding.accepted"))
	assert.False(t, firstJob(o).Proof.HumanAccepted)

	browser.led(browser.post(reviewPage+"/accept", form))
	assert.Len(t, o.Entries("web.admin.first_job_accept"), 5)
	assert.Len(t, o.Entries("onboarding.accepted"), 1)
}

func TestAResultThatIsCutShortCannotBeAccepted(t *testing.T) {
	o := modeltest.New(t, modeltest.InTurn(modeltest.Reply{Text: strings.Repeat("a & ", 25_000)})).Office(officetest.Options{})
	owner := visitAs(t, o, officetest.Owner)
	owner.does("/onboarding", "/onboarding/brief", "goal", "Why?")
	owner.does("/onboarding", "/onboarding/prepare", "consent", "true")
	owner.does("/onboarding", "/onboarding/start")
	firstJob(o)
	assert.False(t, strings.Contains(owner.get(reviewPage).Body.String(), "Accept the result"))
	owner.does(reviewPage+"?whole=1", reviewPage+"/accept")
	assert.True(t, firstJob(o).Proof.HumanAccepted)
}

func TestVercelIsLinkedAndGrantedOnThePages(t *testing.T) {
	vercel := verceltest.New(t)
	o := officetest.New(t, officetest.Options{Files: map[string]string{"office.yaml": "name: Acme\n" + vercel.Settings()}})
	owner := visitAs(t, o, officetest.Owner)
	assert.NotContains(t, owner.submit("/connections", "/connections/vercel/link", "token", "a-wrong-token").Body.String(), "a-wrong-token")
	owner.does("/connections", "/connections/vercel/app", "client_id", verceltest.ClientID, "client_secret", verceltest.ClientSecret)
	_, link, _ := strings.Cut(owner.submit("/connections", "/connections/vercel/signin").Body.String(), `data-result href="`)
	link, _, _ = strings.Cut(link, `"`)
	away, err := http.NewRequestWithContext(t.Context(), http.MethodGet, html.UnescapeString(link), nil)
	require.NoError(t, err)
	resp, err := http.DefaultTransport.RoundTrip(away)
	require.NoError(t, err)
	defer resp.Body.Close()
	back, err := url.Parse(resp.Header.Get("Location"))
	require.NoError(t, err)
	assert.Equal(t, http.StatusUnprocessableEntity, visitAs(t, o, officetest.Owner).get(back.RequestURI()).Code, "another browser")
	assert.Equal(t, "/connections", owner.led(owner.get(back.RequestURI())))

	account := "/connections/accounts/" + o.As(officetest.Owner).Must("connections_list", nil).Text("items.0.id")
	owner.does("/connections", account+"/access", "agentId", "ada")
	owner.does("/connections", account+"/restrict", "projectId", "site")
	assert.Regexp(t, `Vercel: sam .*Only site .*ada`, owner.reads("/connections"))

	owner.does("/onboarding", "/onboarding/brief", "job", "site_preview", "goal", "A new hero")
	assert.Contains(t, owner.reads("/onboarding/project"), "acme/shop")
	owner.does("/onboarding/project", "/onboarding/project")
	assert.Contains(t, owner.reads("/onboarding"), "site , verified")
	vercel.Answer("/v10/projects", http.StatusBadGateway, verceltest.Private)
	assert.Contains(t, owner.reads("/onboarding/project"), "Vercel answered with status 502")

	owner.does("/connections", account+"/unlink")
	assert.Contains(t, owner.reads("/onboarding"), "Vercel access token")
}
