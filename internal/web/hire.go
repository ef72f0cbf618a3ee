package web

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/admin"
)

// mostChoices bounds the templates, and the models, that a form offers.
const mostChoices = 100

// hireFields are those of the wizard's second step, which the query carries to the third.
var hireFields = []string{"role", "name", "department", "slug", "manager", "budget_usd_per_day", "read_repos", "write_repos"}

type hirePage struct {
	// Step counts from 1: template, details, review.
	Step        int
	Templates   admin.List[admin.Template]
	Template    admin.Template
	Departments []string
	Fields      []string
}

// Budget returns the template's, as a field holds it.
func (p hirePage) Budget() string { return amount(p.Template.Budget) }

type editPage struct {
	Slug, Name string
	// Values are the agent's settings as the form's fields hold them.
	Values                    map[string]string
	Roles, Runtimes, Autonomy []option
	Departments, Models       []string
}

// Prints returns a digest of each value, by which [onlyChanges] knows what was touched.
func (p editPage) Prints() map[string]string {
	prints := map[string]string{}
	for name, value := range p.Values {
		prints[wasPrefix+name] = fieldPrint(value)
	}
	return prints
}

func (s *Site) hireRoutes() {
	s.page("/hire", "hire", loadHire)
	s.form("/hire", action{Tool: "human.hire_propose", Then: "/proposals/{id}", Done: "The hire is proposed."})
	s.page("/agents/{slug}/edit", "agent-edit", loadEdit)
	s.form("/agents/{slug}/edit", action{
		Tool: "admin.agent_update", Adjust: onlyChanges,
		KeepEmpty: []string{"manager", "model", "fallback_model", "charter", "skills", "read_repos", "write_repos"},
		After:     landed("The agent is changed.", func(p admin.Proposed) string { return join("/agents", []any{p.Subject}) }),
	})
}

func loadHire(v *view) any {
	v.Title = "Hire"
	p := hirePage{Step: 1, Fields: hireFields}
	p.Templates = read[admin.List[admin.Template]](v, "admin.templates_list", args{"limit": rowsPerPage, "cursor": v.Query("cursor")})
	i := slices.IndexFunc(p.Templates.Items, func(t admin.Template) bool { return t.ID == v.Query("role") })
	if i < 0 {
		return p
	}
	if p.Template, p.Step = p.Templates.Items[i], 2; v.Query("step") == "review" && v.failed == nil {
		p.Step = 3
	} else {
		p.Departments = readDepartments(v)
	}
	return p
}

func readDepartments(v *view) []string {
	staff, _ := try[admin.Staff](v, "admin.agents_find", args{"limit": 1})
	return staff.Departments
}

func readRoleOptions(v *view) (roles []option) {
	for _, t := range read[admin.List[admin.Template]](v, "admin.templates_list", args{"limit": mostChoices}).Items {
		roles = append(roles, option{Value: t.ID, Label: t.Name})
	}
	return roles
}

var (
	runtimeOptions = options(policy.RuntimeModel, "A model, run by the office", policy.RuntimeClaudeCode, "Claude Code", policy.RuntimeCodex, "Codex",
		policy.RuntimeExternal, "Elsewhere, with a key", policy.RuntimeDemo, "Demo, with no model")
	autonomyOptions = []option{
		{Value: "supervised", Label: "Supervised", Hint: "Asks before each write."},
		{Value: "balanced", Label: "Balanced", Hint: "Asks before acting outside the office."},
		{Value: "autonomous", Label: "Autonomous", Hint: "Asks only for a capability that it lacks."},
	}
)

func loadEdit(v *view) any {
	a := read[admin.AgentSettings](v, "admin.agent_settings", args{"slug": v.Param("slug")})
	v.Title = "Edit " + a.Name
	p := editPage{
		Slug: v.Param("slug"), Name: a.Name, Departments: readDepartments(v),
		Roles: offering(readRoleOptions(v), a.Role), Runtimes: offering(runtimeOptions, a.Runtime), Autonomy: offering(autonomyOptions, string(a.Autonomy)),
		Values: map[string]string{
			"name": a.Name, "role": a.Role, "department": a.Department, "manager": a.Manager, "budget_usd_per_day": amount(a.Budget),
			"runtime": a.Runtime, "model": a.Model, "fallback_model": a.FallbackModel, "autonomy": string(a.Autonomy), "charter": a.Charter,
			"skills": strings.Join(a.Skills, ", "), "read_repos": strings.Join(a.ReadRepos, ", "), "write_repos": strings.Join(a.WriteRepos, ", "),
		},
	}
	models, _ := try[admin.Models](v, "admin.models_list", nil)
	for _, provider := range models.Providers {
		for _, m := range provider.Models[:min(len(provider.Models), mostChoices)] {
			p.Models = append(p.Models, m.Name)
		}
	}
	return p
}

// offering adds the current value to some options that lack it.
func offering(all []option, current string) []option {
	if slices.ContainsFunc(all, func(o option) bool { return o.Value == current }) {
		return all
	}
	return append(slices.Clip(all), option{Value: current, Label: words(current)})
}

func amount(u money.USD) string {
	return strconv.FormatFloat(float64(u)/float64(money.Dollar), 'f', -1, 64)
}

const wasPrefix = "_was_"

func fieldPrint(value string) string {
	return digest(strings.TrimSpace(strings.ReplaceAll(value, "\r\n", "\n")))
}

// onlyChanges leaves out the fields that were not touched. So they go on
// following the template, and another person's change to them stands.
func onlyChanges(in args, fields url.Values) error {
	maps.DeleteFunc(in, func(name string, _ any) bool { return fields.Get(wasPrefix+name) == fieldPrint(fields.Get(name)) })
	for name := range in {
		if fields.Has(wasPrefix + name) {
			return nil
		}
	}
	return fault.New(fault.Invalid, "nothing was changed")
}
