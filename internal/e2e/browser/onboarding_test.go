package browser

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/verceltest"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runners/model"
	"github.com/officed/officed/office/runs"
)

func TestANewOwnerIsGuidedToAnAcceptedResult(t *testing.T) {
	t.Parallel()
	vercel := verceltest.New(t)
	provider := modeltest.New(t, modeltest.InTurn(modeltest.Reply{Text: "## Price the team plan first\n\n- Most trials are teams\n- Churn is **unknown**"}))
	o := &office{t: t, Office: officetest.New(t, officetest.Options{
		Serve: true,
		Files: map[string]string{
			policy.OfficeFile: "name: Acme\n" + vercel.Settings(), "agents/ada.yaml": "", "agents/bo.yaml": "", "agents/ext.yaml": "", "agents/far.yaml": "",
		},
		Config: officed.Config{Runners: map[string]runs.Runner{policy.RuntimeModel: model.Runner{}}, ModelTransport: provider.Transport()},
	})}
	b := o.signIn(owner)
	b.see("Set up your office")
	b.inspect("first-run")
	b.press("Choose a first job")
	b.press("Site preview")
	b.fill("goal", "Which plan should we price first?")
	b.press("Save draft")
	b.see("The draft is saved")
	b.inspect("onboarding-brief")
	b.press("Approve brief")
	b.see("Vercel access token")
	b.inspect("onboarding-needs")
	b.fill("token", verceltest.Token+"\r")
	b.press("Choose a project")
	b.see("acme/shop")
	b.inspect("onboarding-project")
	b.press("Verify site")
	b.see("The project is verified")
	b.open("/connections")
	b.inspect("connected-accounts")

	b.open("/onboarding/brief")
	b.press("Research memo")
	b.press("Approve brief")
	b.fill("key", modeltest.Key+"\r")
	b.see("The key is stored")
	b.inspect("onboarding-consent")
	b.press(b.text("label.check"))
	b.press("Agree and hire")
	b.press("Start the job")
	b.press("Review the result")
	b.see("Price the team plan first")
	b.inspect("onboarding-review")
	b.press("Accept the result")
	b.see("Your first job is accepted")
	b.inspect("onboarding-done")
	assert.Len(t, o.Entries("onboarding.accepted"), 1)
}
