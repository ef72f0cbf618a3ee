package policy_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/perms"
)

const (
	ada      = "name: Ada\nrole: engineer\ndepartment: engineering\n"
	adaFile  = "agents/ada.yaml"
	roleFile = "roles/engineer.yaml"
	owner    = "humans:\n  - {email: sam@example.com, roles: [owner]}\n"
)

// files returns a small valid policy, with pairs of a path and a text added.
func files(pairs ...string) policy.Files {
	all := policy.Files{}
	maps.Copy(all, changes(append([]string{
		policy.OfficeFile, "name: Acme\n", policy.AccessFile, owner, adaFile, ada,
		roleFile, "charter: Build.\ncapabilities: [deploy]\nskills: [care]\n", "skills/care.md", "Take care.\n",
	}, pairs...)...))
	maps.DeleteFunc(all, func(_ string, data []byte) bool { return data == nil })
	return all
}

const gone = "(gone)"

func changes(pairs ...string) policy.Files {
	all := policy.Files{}
	for pair := range slices.Chunk(pairs, 2) {
		if all[pair[0]] = []byte(pair[1]); pair[1] == gone {
			all[pair[0]] = nil
		}
	}
	return all
}

func parse(t require.TestingT, pairs ...string) *policy.Policy {
	p, err := policy.Parse(files(pairs...), policy.Options{})
	require.NoError(t, err)
	return p
}

func agent(t *testing.T, p *policy.Policy, slug string) *policy.Agent {
	a, ok := p.Agent(slug)
	require.True(t, ok, slug)
	return a
}

func TestAnAgentIsItsFileOverItsTemplateOverTheDefaults(t *testing.T) {
	p := parse(t,
		policy.OfficeFile, "name: Acme\ndefaults: {model: openai/small, budget_usd_per_day: 1, limits: {turns: 1, tokens: 1, duration: 90s}}",
		roleFile, "charter: Build.\ncapabilities: [deploy]\nskills: [care]\nbudget_usd_per_day: 2\nautonomy: supervised\nlimits: {turns: 2, tokens: 2}",
		"skills/wit.md", "",
		adaFile, ada+"manager: Sam@Example.com\nbudget_usd_per_day: 0\nskills: [wit, care]\nlimits: {turns: 3}\nread_repos: [acme/api]")
	a := *agent(t, p, "ada")
	assert.True(t, a.Has(policy.CapDeploy) && a.Has(policy.CapMailRead))
	assert.False(t, a.Has(policy.CapMailSend))
	a.Capabilities = nil
	assert.EqualExportedValues(t, policy.Agent{
		Slug: "ada", Name: "Ada", Role: "engineer", Department: "engineering", Manager: "sam@example.com", Budget: 0,
		Runtime: "model", Model: "openai/small", Autonomy: policy.Supervised, Charter: "Build.", Skills: []string{"care", "wit"},
		ReadRepos: []string{"acme/api"}, Limits: policy.Limits{Turns: 3, Tokens: 2, Duration: 90 * time.Second, RunsPerDay: 1000},
	}, a)
}

func TestOfficeSettings(t *testing.T) {
	assert.Equal(t, 50*money.Dollar, parse(t).Office.Budget, "an office is never without a cap")
	p := parse(t, policy.OfficeFile, `name: Acme
timezone: UTC
budget_usd_per_day: 0.10
two_person: yes
departments: {R&D: {budget_usd_per_day: 7}, sales: }
providers:
  anthropic: {base_url: "http://127.0.0.1:1/"}
  local: {api: openai-chat, base_url: "http://127.0.0.1:2/v1", prices: {llama3: {input: 0.15, output: 0.6, cache_read: 0}}}
`)
	assert.Equal(t, 10*money.Cent, p.Office.Budget)
	assert.True(t, p.Office.TwoPerson)
	assert.Equal(t, []string{"engineering", "r&d", "sales"}, p.Departments())
	assert.Equal(t, map[string]money.USD{"r&d": 7 * money.Dollar}, p.Office.DepartmentBudgets)
	assert.Equal(t, policy.Provider{API: policy.APIAnthropic, BaseURL: "http://127.0.0.1:1"}, p.Office.Providers["anthropic"])
	assert.Equal(t, policy.Price{Input: 150_000, Output: 600_000, CacheWrite: 187_500}, p.Office.Providers["local"].Prices["llama3"])
	assert.Contains(t, p.Office.Providers, "openai")
}

func TestEachProblemNamesItsFileLineAndCause(t *testing.T) {
	for _, c := range [][3]string{
		{adaFile, ada + "budget_usd_per_dya: 5", `agents/ada.yaml:4: unknown key "budget_usd_per_dya"; did you mean "budget_usd_per_day"?`},
		{adaFile, ada + "capabilities: [deploy]", `agents/ada.yaml:4: unknown key "capabilities"`},
		{adaFile, ada + "budget_usd_per_day:", "agents/ada.yaml:4: budget_usd_per_day must be"},
		{adaFile, ada + "budget_usd_per_day:", "agents/ada.yaml:4: budget_usd_per_day must be a number of dollars, but is empty"},
		{adaFile, ada + "limits: {duration: [30]}", "agents/ada.yaml:4: duration must be a length of time, not a list"},
		{adaFile, ada + "budget_usd_per_day: -1", "agents/ada.yaml:4: an amount cannot be negative"},
		{adaFile, ada + "budget_usd_per_day: 1,000", `agents/ada.yaml:4: "1,000" must be a number of dollars`},
		{adaFile, ada + "runtime: abacus", `agents/ada.yaml:4: this program has no runtime "abacus"`},
		{adaFile, ada + "runtime: command", "agents/ada.yaml:4: the runtime command needs a command"},
		{adaFile, ada + "allowed_hosts: ['https://pypi.org']", "agents/ada.yaml:4: a host must be a name"},
		{adaFile, ada + "read_paths: [data]", "agents/ada.yaml:4: a path must be absolute"},
		{adaFile, ada + "sandbox: none\nallowed_hosts: [pypi.org]", "agents/ada.yaml:4: with sandbox: none every host"},
		{roleFile, "sandbox: none", `roles/engineer.yaml:1: unknown key "sandbox"`},
		{adaFile, ada + "command: [sh]", "agents/ada.yaml:4: a command needs runtime: command"},
		{adaFile, ada + "runtime: codex\nmodel: anthropic/x", "agents/ada.yaml:5: the runtime codex cannot use anthropic/x"},
		{adaFile, ada + "runtime: claude-code\nfallback_model: openai/x", "agents/ada.yaml:5: the runtime claude-code cannot use openai/x"},
		{adaFile, ada + "model: haiku", "agents/ada.yaml:4: a model must be provider/model"},
		{adaFile, ada + "fallback_model: antropic/x", `agents/ada.yaml:4: office.yaml has no provider "antropic"; did you mean "anthropic"?`},
		{adaFile, ada + "limits: {turns: 0}", "agents/ada.yaml:4: 0 must be at least 1"},
		{adaFile, ada + "limits: {duration: 30}", `agents/ada.yaml:4: "30" is not a length of time`},
		{adaFile, ada + "write_repos: [acme/..]", "agents/ada.yaml:4: a repository must be owner/name"},
		{adaFile, ada + "skills: [wit]", "agents/ada.yaml:4: there is no skills/wit.md"},
		{adaFile, ada + "manager: ada", "agents/ada.yaml:4: ada would be its own manager"},
		{adaFile, "name: \"A\\nB\"\nrole: engineer\ndepartment: x", "agents/ada.yaml:1: a name must be one line"},
		{adaFile, "name: Ada\nrole: engineer\ndepartment: ''", "agents/ada.yaml:3: department is empty"},
		{adaFile, "name: Ada\nrole: enginear\ndepartment: x", `agents/ada.yaml:2: there is no role template "enginear"; did you mean "engineer"?`},
		{adaFile, strings.Repeat("#", policy.MaxFileSize+1), "agents/ada.yaml: the file is larger than 1 MiB"},
		{"agents/Bo Li.yml", ada, "agents/Bo Li.yml: the file's name is not a slug with the right ending; rename it to agents/bo-li.yaml"},
		{roleFile, "", "roles/engineer.yaml:1: charter is missing"},
		{roleFile, "capabilities: [mail.sned]", `roles/engineer.yaml:1: there is no capability "mail.sned"; did you mean "mail.send"?`},
		{roleFile, "autonomy: unrestricted", "roles/engineer.yaml:1: only an agent's own file can make it unrestricted"},
		{roleFile, "command: [sh]", `roles/engineer.yaml:1: unknown key "command"`},
		{"skills/care.md", "caf\xe9", "skills/care.md: the file is not text"},
		{policy.OfficeFile, gone, "office.yaml: the file is missing"},
		{policy.OfficeFile, "name: A\ntimezone: Mars/Olympus", `office.yaml:2: "Mars/Olympus" is not a time zone`},
		{policy.OfficeFile, "name: A\ndefaults: {autonomy: unrestricted}", "office.yaml:2: only an agent's own file"},
		{policy.OfficeFile, "name: A\ndepartments: {Sales: , sales: }", `office.yaml:2: "sales" is already on line 2`},
		{policy.OfficeFile, "name: A\nproviders: {x: {api: anthropic}}", "office.yaml:2: base_url is missing"},
		{policy.OfficeFile, "name: A\nproviders: {openai: {base_url: 'https://u:hunter2@x'}}", "office.yaml:2: base_url cannot hold a password"},
		{policy.OfficeFile, "name: A\nproviders: {openai: {prices: {m: {input: 1}}}}", "office.yaml:2: output is missing"},
		{policy.OfficeFile, "name: A\nvercel: {base_url: 'http://vercel.invalid'}", "office.yaml:2: this address must start with https://"},
		{policy.OfficeFile, "name: A\nvercel: {base_url: 'http://LOCALHOST'}", "office.yaml:2: this address must start with https://"},
		{policy.AccessFile, owner + "  - {email: k@example.com, roles: [{role: lead, department: }]}", "access.yaml:3: department must be"},
	} {
		_, err := policy.Parse(files(c[0], c[1]), policy.Options{})
		var problems policy.Problems
		require.ErrorAs(t, err, &problems, c[2])
		assert.Len(t, problems, 1, c[2])
		assert.ErrorContains(t, err, c[2])
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestOneEnabledOfficeWideLastingOwnerRemains(t *testing.T) {
	for _, person := range []string{
		"roles: [admin]", "disabled: true, roles: [owner]",
		"roles: [{role: owner, department: engineering}]", "roles: [{role: owner, until: 2999-01-01}]",
	} {
		_, err := policy.Parse(files(policy.AccessFile, "humans: [{email: sam@example.com, "+person+"}]"), policy.Options{})
		assert.ErrorContains(t, err, "must have the role owner", person)
	}
}

func TestFilesReadAlikeHoweverTheyWereSaved(t *testing.T) {
	want := parse(t)
	for name, save := range map[string]func(string) string{
		"CRLF": func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":   func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"BOM":  func(s string) string { return "\uFEFF" + s },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
		"letter case": strings.NewReplacer("engineer", "Engineer", "deploy", "Deploy", "[care]", "[Care]").Replace,
	} {
		saved := files()
		for file, data := range saved {
			saved[file] = []byte(save(string(data)))
		}
		got, err := policy.Parse(saved, policy.Options{})
		require.NoError(t, err, name)
		assert.Equal(t, want.Agents(), got.Agents(), name)
		skill, _ := got.Skill("care")
		assert.Equal(t, "Take care.", skill, name)
	}
}

func TestAGrantOnWhatDoesNotExistGrantsNothingUntilItDoes(t *testing.T) {
	p := parse(t, adaFile, ada+"manager: left@example.com",
		policy.AccessFile, owner+"  - {email: kim@example.com, roles: [{role: lead, department: Sales}, {role: lead, agent: bo}]}")
	leads := func(p *policy.Policy) bool {
		return p.Access.Check("kim@example.com", policy.HirePropose, perms.Anywhere(), time.Now()).Allowed
	}
	assert.False(t, leads(p))
	assert.Len(t, p.Warnings(), 3)
	next, problems := p.With(changes("agents/cy.yaml", "name: Cy\nrole: engineer\ndepartment: sales"))
	require.Empty(t, problems)
	assert.True(t, leads(next))
	assert.False(t, leads(p))
}

func TestTheBuiltInRoles(t *testing.T) {
	least := map[perms.Permission]string{
		"account.manage": "viewer", "office.read": "viewer", "agent.read": "viewer",
		"agent.chat": "member", "mail.send": "member", "run.read": "member", "approval.read": "member",
		"run.transcript.read": "lead", "run.kill": "lead", "agent.pause": "lead", "approval.request": "lead", "hire.propose": "lead",
		"approval.decide": "approver", "policy.merge": "approver", "ledger.read": "admin", "people.manage": "admin", "office.own": "owner",
	}
	for permission, role := range least {
		assert.Equal(t, role, policy.Catalog.LeastRole(permission), permission)
	}
	audits, _ := parse(t).Access.RolePermissions(policy.Auditor)
	assert.Subset(t, audits, []perms.Permission{"office.read", "run.read", "approval.read", "ledger.read", "people.read", "policy.read"})
	for _, p := range audits {
		assert.True(t, p == policy.AccountManage || strings.HasSuffix(string(p), ".read") && p != policy.RunTranscriptRead, p)
	}
}

func TestAnEmbedderAddsToTheVocabulary(t *testing.T) {
	o := policy.Options{
		Runtimes:     []string{"abacus"},
		Permissions:  []policy.Permission{{Name: "tea.order", Description: "Order tea", Roles: []string{policy.Member}}},
		Capabilities: []policy.Capability{{Name: "tea.make", Description: "Make tea"}, {Name: "tea.drink", Description: "Drink tea", Baseline: true}},
	}
	_, err := policy.Parse(files(), o)
	assert.ErrorContains(t, err, "agents/ada.yaml:1: this program lacks the default runtime, model; set runtime to one of: abacus, external")

	p, err := policy.Parse(files(roleFile, "runtime: abacus\ncapabilities: [tea.make]"), o)
	require.NoError(t, err)
	assert.Subset(t, agent(t, p, "ada").Capabilities, []perms.Permission{"tea.make", "tea.drink"})
	assert.Equal(t, policy.Member, p.Catalog().LeastRole("tea.order"))

	for _, wrong := range []policy.Options{
		{Permissions: []policy.Permission{{Name: policy.AgentChat, Description: "Again"}}},
		{Permissions: []policy.Permission{{Name: "tea.order", Description: "Order tea", Roles: []string{"memebr"}}}},
		{Capabilities: []policy.Capability{{Name: policy.CapDeploy, Description: "Again", Baseline: true}}},
	} {
		_, err := policy.Parse(files(), wrong)
		assert.ErrorContains(t, err, "policy: ")
	}
}

func TestWakeCapabilitiesNameOthers(t *testing.T) {
	p := parse(t, roleFile, "capabilities: ['wake:bo', 'wake:department:Customer Care']")
	a := agent(t, p, "ada")
	assert.True(t, a.MayWake(&policy.Agent{Slug: "bo", Department: "sales"}))
	assert.True(t, a.MayWake(&policy.Agent{Slug: "cy", Department: "customer care"}))
	assert.False(t, a.MayWake(&policy.Agent{Slug: "di", Department: "engineering"}))
	c, _ := policy.LookupCapability("wake:bo")
	assert.Equal(t, "Wake the agent bo", c.Description)
}

func TestSlug(t *testing.T) {
	for name, want := range map[string]string{
		"Ada": "ada", " Zoë  O'Neil! ": "zoe-oneil", "../../x": "x", "R2_D2": "r2-d2", "李": "", strings.Repeat("ab ", 40): strings.Repeat("ab-", 20) + "ab",
	} {
		assert.Equal(t, want, policy.Slug(name))
	}
}

func TestAChangeThatBreaksAnotherFileIsLeftOutAlone(t *testing.T) {
	p := parse(t)
	next, problems := p.With(changes(roleFile, gone, adaFile, ada+"budget_usd_per_day: 9", policy.OfficeFile, "name: New"))
	assert.ErrorContains(t, problems, `agents/ada.yaml:2: there is no role template "engineer"`)
	assert.Equal(t, 9*money.Dollar, agent(t, next, "ada").Budget)
	assert.Equal(t, "Build.", agent(t, next, "ada").Charter)
	assert.Equal(t, "New", next.Office.Name)

	same, problems := p.With(changes("skills/care.md", gone))
	assert.Same(t, p, same)
	assert.ErrorContains(t, problems, "roles/engineer.yaml:3: there is no skills/care.md")
}

func TestCompareShowsATemplatesChangeInItsAgents(t *testing.T) {
	p := parse(t, "agents/bo.yaml", ada)
	next, _ := p.With(changes(roleFile, "capabilities: [mail.send]", "agents/bo.yaml", gone))
	d := policy.Compare(p, next, time.Now())
	require.Len(t, d.Agents, 2)
	assert.Equal(t, []perms.Permission{policy.CapMailSend}, d.Agents[0].Gained())
	assert.Equal(t, []perms.Permission{policy.CapDeploy}, d.Agents[0].Lost())
	assert.Nil(t, d.Agents[1].After)
}

const everyKey = ada + `manager: gone@example.com
budget_usd_per_day: 1
runtime: command
command: [run, ""]
model: openai/a
fallback_model: openai/b
autonomy: unrestricted
limits: {turns: 1, tokens: 2, duration: 3s, runs_per_day: 4}
charter: Mine.
skills: [care]
read_repos: [a/b]
write_repos: [c/d]
sandbox: bubblewrap
allowed_hosts: ["example.com:22"]
read_paths: [/srv]
`

func requireAlike(t require.TestingT, want, got *policy.Policy) {
	require.Equal(t, want.Files(), got.Files())
	require.Empty(t, policy.Compare(want, got, time.Now()))
	require.Equal(t, want.WrittenAccess().Subjects(), got.WrittenAccess().Subjects())
	require.Equal(t, want.Access.Subjects(), got.Access.Subjects())
	require.Equal(t, want.Access.Roles(), got.Access.Roles())
	require.Equal(t, want.Warnings(), got.Warnings())
	require.Equal(t, want.Departments(), got.Departments())
	for _, name := range want.Departments() {
		require.Equal(t, want.Department(name), got.Department(name))
	}
	for _, slug := range []string{"a", "b", "ada"} {
		a, _ := want.Agent(slug)
		b, _ := got.Agent(slug)
		require.Equal(t, a, b)
	}
}

func TestEveryKeyOfAnAgentHasItsEffectAlsoWhenParsedAgain(t *testing.T) {
	p := parse(t, adaFile, everyKey)
	parsed, err := p.Parsed()
	require.NoError(t, err)
	again, err := policy.ParseAgain(p.Files(), policy.Options{}, parsed)
	require.NoError(t, err)
	for field, value := range reflect.ValueOf(*agent(t, again, "ada")).Fields() {
		assert.False(t, value.IsZero(), field.Name)
	}
	requireAlike(t, p, again)
}

func TestAnySeriesOfChangesGivesWhatAFreshParseDoes(t *testing.T) {
	agentTexts := []string{gone, "?", ada, ada + "manager: a", ada + "manager: b", ada + "model: local/x", "name: X\nrole: cook\ndepartment: sales",
		ada + "skills: [more]", ada + "model: local/x\nruntime: claude-code", ada + "manager: k@example.com\nbudget_usd_per_day: 0\nread_repos: []", everyKey}
	texts := map[string][]string{
		"agents/a.yaml": agentTexts, "agents/b.yaml": agentTexts, adaFile: agentTexts,
		roleFile: {gone, "charter: New.", "skills: [care]"}, "roles/cook.yaml": {gone, "charter: Cook.", "model: local/x"},
		"skills/care.md": {gone, "New."}, "skills/more.md": {gone, "More."},
		policy.OfficeFile: {gone, "name: A", "name: A\ndepartments: {legal: }", "name: A\ndefaults: {limits: {turns: 3}}",
			"name: A\ndefaults: {budget_usd_per_day: 0}", "name: A\ndefaults: {runtime: codex}", "name: A\ndefaults: {model: anthropic/x}",
			"name: B\nproviders: {local: {api: openai-chat, base_url: 'http://127.0.0.1'}}",
			"name: B\nproviders: {local: {api: anthropic, base_url: 'http://127.0.0.1'}}\ndepartments: {sales: }"},
		policy.AccessFile: {gone, owner, owner + "  - {email: k@example.com, roles: [{role: lead, agent: a}, {role: lead, department: sales}]}",
			owner + "  - {email: k@example.com, disabled: true, roles: [{role: help, agent: b, until: 2030-01-01}]}\nroles: {help: {inherits: viewer}}"},
	}
	names := slices.Sorted(maps.Keys(texts))
	rapid.Check(t, func(t *rapid.T) {
		p := parse(t)
		for range 6 {
			var pairs []string
			for _, file := range rapid.SliceOfN(rapid.SampledFrom(names), 1, 4).Draw(t, "files") {
				pairs = append(pairs, file, rapid.SampledFrom(texts[file]).Draw(t, file))
			}
			next, problems := p.With(changes(pairs...))
			fresh, err := policy.Parse(next.Files(), policy.Options{})
			require.NoError(t, err)
			requireAlike(t, fresh, next)
			require.Equal(t, p.Files().Changes(next.Files()), p.Changes(next))

			// The same change, and a part of it, are asked for while the result is remembered.
			again, sameProblems := p.With(changes(pairs...))
			requireAlike(t, fresh, again)
			require.Equal(t, problems, sameProblems)
			part, _ := p.With(changes(pairs[:2]...))
			require.Subset(t, pairs[:1], slices.Collect(maps.Keys(p.Changes(part))))

			parsed, err := next.Parsed()
			require.NoError(t, err)
			cached, err := policy.ParseAgain(next.Files(), policy.Options{}, parsed)
			require.NoError(t, err)
			requireAlike(t, fresh, cached)
			for file, data := range changes(pairs...) {
				require.True(t, len(problems) > 0 || policy.Same(data, next.File(file)), "%s was left out in silence", file)
			}
			if p = next; rapid.Bool().Draw(t, "restart") {
				p = cached
			}
		}
	})
}

func TestASharedFileTouchesOnlyTheAgentsThatRestOnIt(t *testing.T) {
	const local = "name: Acme\nproviders: {local: {base_url: 'http://127.0.0.1', api: "
	p := parse(t, policy.OfficeFile, local+"anthropic}}", "roles/cook.yaml", "charter: Cook.", "skills/more.md", "More.",
		"agents/bo.yaml", "name: Bo\nrole: cook\ndepartment: sales\nskills: [more]\nruntime: claude-code\nmodel: local/x")
	for _, c := range []struct {
		file, text string
		touched    int
		refused    bool
	}{
		{policy.OfficeFile, local + "anthropic}}\nbudget_usd_per_day: 9\ndepartments: {legal: }", 0, false},
		{policy.OfficeFile, local + "anthropic}}\ndefaults: {autonomy: supervised}", 2, false},
		{policy.OfficeFile, local + "openai-chat}}", 0, true},
		{policy.OfficeFile, "name: Acme", 0, true},
		{"skills/more.md", "Other.", 0, false},
		{"skills/more.md", gone, 0, true},
		{"roles/cook.yaml", "charter: Bake.", 1, false},
		{"roles/cook.yaml", gone, 0, true},
	} {
		next, problems := p.With(changes(c.file, c.text))
		assert.Equal(t, c.refused, len(problems) > 0, "%v: %v", c, problems)
		touched, _ := p.TouchedAgents(next)
		assert.Len(t, touched, c.touched, c)
	}
}

func FuzzFiles(f *testing.F) {
	f.Add(ada + "limits: {turns: 3}\nskills: [care]\nmanager: bo")
	f.Add("name: A\ndefaults: {model: a/b}\nproviders: {a: {api: anthropic, base_url: 'http://x', prices: {b: {input: 1, output: 2}}}}")
	p := parse(f)
	f.Fuzz(func(t *testing.T, text string) {
		for _, file := range []string{adaFile, roleFile, policy.OfficeFile, "skills/care.md"} {
			next, _ := p.With(changes(file, text))
			_, err := policy.Parse(next.Files(), policy.Options{})
			require.NoError(t, err)
		}
	})
}

func TestADepartmentHasAtMost63Characters(t *testing.T) {
	for n, want := range map[int]bool{0: false, 63: true, 64: false} {
		_, ok := policy.DepartmentName(strings.Repeat("é", n))
		assert.Equal(t, want, ok, n)
	}
}

func TestRestoreKeepsThePeopleOfAFileThatNoLongerParses(t *testing.T) {
	const access = "humans:\n  - {email: sam@example.com, name: Sam, roles: [retired], lost: key}\n"
	for _, start := range []string{"", "---\n---\n"} {
		p, err := policy.Restore(files(policy.AccessFile, start+access), policy.Options{})
		require.NoError(t, err)
		people := p.WrittenAccess().Subjects()
		require.Len(t, people, 1, start)
		assert.Equal(t, []string{"sam@example.com", "Sam"}, []string{people[0].ID, people[0].Name})
	}
}
