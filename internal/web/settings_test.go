package web_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/smtptest"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
)

func TestAModelKeyIsStoredAndNeverShown(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	v, form := visitAs(t, o, officetest.Admin), "/settings/keys/anthropic"
	assert.Contains(t, v.reads("/settings"), "Anthropic Needs a key")
	assert.NotContains(t, v.submit("/settings", form, "key", "has a space").Body.String(), "has a space")
	stored := v.get(v.does("/settings", form, "key", "sk-test-123"))
	assert.Contains(t, wording(stored), "Anthropic Ready")
	assert.NotContains(t, stored.Body.String(), "sk-test-123")
	assert.NotContains(t, visitAs(t, o, officetest.Viewer).reads("/settings"), "Store key")
	assert.Contains(t, v.reads(v.does("/settings", form+"/remove")), "Anthropic Needs a key")
}

func TestTodaysBudgetIsRaised(t *testing.T) {
	o := officetest.New(t, officetest.Options{Files: map[string]string{policy.OfficeFile: "name: Acme\nbudget_usd_per_day: 10\n"}})
	v := visitAs(t, o, officetest.Approver)
	assert.Contains(t, v.reads(v.does("/settings/budgets", "/budgets/raise", "by_usd", "2.50")), "$0.00 of $12.50")
	assert.NotContains(t, visitAs(t, o, officetest.Member).reads("/settings/budgets"), "Dollars to add")
}

func TestEmailAndTheWebhookAreSetUpAndTested(t *testing.T) {
	server := smtptest.New(t, smtptest.Options{Username: "office", Password: "open sesame"})
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer hook.Close()
	o := officetest.New(t, officetest.Options{Files: map[string]string{policy.OfficeFile: "name: Acme\n" + server.Policy()}})
	v, page := visitAs(t, o, officetest.Admin), "/settings/notices"
	test := func(channel string) string {
		result := v.does(page, "/settings/test", "channel", channel)
		_, id, _ := strings.Cut(result, "=")
		o.As(officetest.Admin).Must("delivery_get", officetest.Args{"id": id, "wait_seconds": 30})
		return v.reads(result)
	}

	v.does(page, "/settings/smtp", "password", "open sesame")
	assert.Contains(t, test("email"), "The test was delivered.")
	assert.Equal(t, officetest.Admin, server.Next().To)

	secret := regexp.MustCompile(`whsec_\S+`).FindString(wording(v.submit(page, "/settings/webhook", "url", hook.URL+"/private")))
	require.NotEmpty(t, secret)
	assert.Contains(t, test("webhook"), "The test was delivered.")
	for _, hidden := range []string{secret, "/private", "open sesame"} {
		assert.NotContains(t, v.reads(page), hidden)
	}
	v.does(page, "/settings/smtp/remove")
	assert.Regexp(t, `Password Store password Webhook Not set up`, v.reads(v.does(page, "/settings/webhook/remove")))

	approver := visitAs(t, o, officetest.Approver)
	assert.Contains(t, approver.reads(approver.does(page, page)), "You get no emails.")
	assert.Contains(t, approver.reads(approver.does(page, page)), "You will be emailed")
	assert.NotContains(t, approver.reads(page), "Webhook")
}

func TestThePolicyShowsItsFaultsAndTakesAProposal(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	v := visitAs(t, o, officetest.Admin)
	assert.Contains(t, v.reads("/settings/policy"), "Every policy file is in force. 4 agents in 2 departments, and 6 people.")
	assert.Contains(t, v.reads(v.link("/settings/policy", "roles/engineer.yaml")), "charter")
	proposal := v.does("/settings/policy/office.yaml", "/settings/policy", "text", "name: Acme\r\nbudget_usd_per_day: 7\r\n")
	assert.Contains(t, v.reads(proposal), "The office's daily budget changes")
	o.WritePolicy("agents/bo.yaml", "name: Bo\nbudgte: 3\n")
	assert.Contains(t, v.reads("/settings/policy"), "agents/bo.yaml, line 2")
	assert.Equal(t, http.StatusForbidden, visitAs(t, o, officetest.Approver).get("/settings/policy").Code)
}

func TestAdminsReadFeedback(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	o.As("ext").Must("feedback_send", officetest.Args{"message": "Search is <slow>."})
	assert.Contains(t, visitAs(t, o, officetest.Admin).reads("/settings/feedback"), "Search is <slow>.")
	assert.Equal(t, http.StatusForbidden, visitAs(t, o, officetest.Approver).get("/settings/feedback").Code)
}
