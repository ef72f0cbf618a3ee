package web_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
)

func policyFile(t *testing.T, o *officetest.Office, file string) string {
	data, err := os.ReadFile(filepath.Join(o.Dir, "policy", file))
	require.NoError(t, err)
	return string(data)
}

func staffedOffice(t *testing.T) *officetest.Office {
	return officetest.New(t, officetest.Options{Files: map[string]string{policy.OfficeFile: "name: Acme\ndefaults: {runtime: demo}\n"}})
}

func TestALeadHiresAndAnApproverMerges(t *testing.T) {
	o := staffedOffice(t)
	lead, approver := visitAs(t, o, officetest.EngineeringLead), visitAs(t, o, officetest.Approver)
	details := lead.link("/hire", "Engineer")
	assert.Contains(t, lead.reads(details), "Daily budget in dollars")
	review := details + "&step=review&name=Finn&department=engineering&budget_usd_per_day=2.5&read_repos=acme/api,+acme/web"
	assert.Contains(t, lead.reads(review), "Engineer in engineering")
	assert.Empty(t, o.Entries("proposal"), "a review proposes nothing")

	proposal := lead.does(review, "/hire", "reason", "We are behind.")
	assert.Contains(t, lead.reads(proposal), "Waiting for review")
	assert.Equal(t, proposal, approver.link("/proposals", "Hire finn into engineering"))
	for _, said := range []string{"We are behind.", "finn joins the office.", "Daily budget $2.5", "acme/api, acme/web", "+name: Finn", "Ready to merge"} {
		assert.Contains(t, approver.reads(proposal), said)
	}
	assert.Contains(t, approver.reads(approver.does(proposal, proposal+"/merge")), "Merged by "+officetest.Approver)
	assert.Contains(t, lead.reads("/agents/finn"), "Finn")
	assert.Contains(t, lead.reads("/proposals"), "Nothing to review")
}

func TestARefusedHireReturnsToItsDetails(t *testing.T) {
	w := visitAs(t, staffedOffice(t), officetest.Owner).submit("/hire?role=engineer&step=review&name=Twin&slug=No+Good&department=sales", "/hire", "reason", "Kept")
	assert.Equal(t, http.StatusUnprocessableEntity, w.Code)
	assert.Regexp(t, `name="slug"[^>]*aria-invalid[^>]*value="No Good"`, w.Body.String())
	assert.Contains(t, wording(w), "Kept")
}

func TestAProposalIsClosedWithANoteAndHiddenFromOtherDepartments(t *testing.T) {
	o := staffedOffice(t)
	proposal := "/proposals/" + o.As(officetest.Owner).Must("hire_propose", officetest.Args{"role": "engineer", "name": "Gus", "department": "sales"}).Text("id")
	assert.Equal(t, http.StatusNotFound, visitAs(t, o, officetest.EngineeringLead).get(proposal).Code)
	v := visitAs(t, o, officetest.Approver)
	assert.Contains(t, v.reads(v.does(proposal, proposal+"/close", "note", "Not this month.")), "Not this month.")
	assert.Equal(t, proposal, v.link("/proposals?status=closed", "Hire gus into sales"))
}

func TestALongDiffIsCutAndSaysSo(t *testing.T) {
	o := staffedOffice(t)
	id := o.As(officetest.Owner).Must("policy_propose", officetest.Args{"file": "skills/long.md", "text": strings.Repeat("<a line>\n", 5000)}).Text("id")
	w := visitAs(t, o, officetest.Owner).get("/proposals/" + id)
	assert.Less(t, w.Body.Len(), 150_000)
	assert.Regexp(t, `goes on for 3,\d+ more lines`, wording(w))
}

func TestEditingAnAgentWritesOnlyWhatWasTouched(t *testing.T) {
	o := staffedOffice(t)
	v, page := visitAs(t, o, officetest.Owner), "/agents/ada/edit"
	charter := strings.ReplaceAll(o.As(officetest.Owner).Must("agent_settings", officetest.Args{"slug": "ada"}).Text("charter"), "\n", "\r\n")
	fields := v.filled(page, page, "name", "Ada", "department", "engineering", "charter", charter, "autonomy", "balanced", "skills", "", "merge", "true")
	assert.Contains(t, wording(v.post(page, fields)), "Nothing was changed.")

	o.As(officetest.Owner).Must("agent_update", officetest.Args{"slug": "ada", "name": "Ada L", "merge": true})
	fields.Set("budget_usd_per_day", "7.5")
	fields.Set("manager", "")
	assert.Equal(t, "/agents/ada", v.led(v.post(page, fields)))
	assert.Equal(t, "name: Ada L\nrole: engineer\ndepartment: engineering\nruntime: demo\nbudget_usd_per_day: 7.5\n", policyFile(t, o, "agents/ada.yaml"))

	lead := visitAs(t, o, officetest.EngineeringLead)
	assert.Contains(t, lead.reads(lead.does(page, page, "autonomy", "supervised")), "supervised, in place of balanced")
	assert.Equal(t, http.StatusNotFound, lead.get("/agents/bo/edit").Code)
}
