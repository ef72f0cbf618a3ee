package admin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools"
)

func TestPolicyStatusNamesFileAndLineUntilMended(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	o.WritePolicy("agents/cy.yaml", "name: Cy\nrole: cook\ndepartment: sales\nruntime: demo\n")
	status := o.As(officetest.Admin).Must("policy_status", nil)
	assert.Equal(t, []any{false, "agents/cy.yaml", 2.0, 4.0},
		[]any{status.At("ok"), status.At("problems.0.file"), status.At("problems.0.line"), status.At("agents")})
	o.WritePolicy("roles/cook.yaml", "charter: Cook.\nbudget_usd_per_day: 0.5\n")
	assert.Equal(t, true, o.As(officetest.Admin).Must("policy_status", nil).At("ok"))

	templates := o.As(officetest.EngineeringLead).Must("templates_list", officetest.Args{"limit": 1})
	cook := o.As(officetest.EngineeringLead).Must("templates_list", officetest.Args{"cursor": templates.Text("next_cursor")})
	assert.Equal(t, []any{"cook", 0.5}, []any{cook.At("items.0.id"), cook.At("items.0.budget_usd_per_day")})
}

func TestPolicyExplainSaysWhichLineDecides(t *testing.T) {
	admin := officetest.New(t, officetest.Options{}).As(officetest.Admin)
	ask := func(permission, target string) officetest.Args {
		return officetest.Args{"email": officetest.EngineeringLead, "permission": permission, "target": target}
	}
	for target, want := range map[string]bool{"ada": true, "agent:ada": true, "Engineering": true, "department:sales": false, "bo": false, "": false} {
		assert.Equal(t, want, admin.Must("policy_explain", ask("agent.chat", target)).At("allowed"), target)
	}
	assert.Contains(t, admin.Must("policy_explain", ask("agent.chat", "ada")).Text("explanation"), "access.yaml:7")
	assert.Equal(t, true, admin.Must("policy_explain", ask("account.manage", "")).At("allowed"))
	assert.Contains(t, admin.Refused(tools.Invalid, "policy_explain", ask("agent.caht", "")).Message, `"agent.chat"`)
	admin.Refused(tools.NotFound, "policy_explain", ask("agent.chat", "department:ada"))

	admin.Must("person_suspend", officetest.Args{"email": officetest.EngineeringLead})
	assert.Contains(t, admin.Must("policy_explain", ask("agent.chat", "ada")).Text("explanation"), "no: lead@example.com is suspended")
	assert.Contains(t, admin.Must("roles_list", nil).Each("items", "name"), "auditor")
}
