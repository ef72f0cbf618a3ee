package policy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/officed/officed/office/money"
	"github.com/officed/officed/perms"
)

// Autonomy is how readily an agent acts without asking.
type Autonomy string

// The modes of autonomy, from the most careful to the least.
const (
	// Supervised agents ask before each write but a reply.
	Supervised Autonomy = "supervised"
	// Balanced agents ask before effects outside the office.
	Balanced Autonomy = "balanced"
	// Autonomous agents ask only for a capability that they lack.
	Autonomous Autonomy = "autonomous"
	// Unrestricted agents never ask. Only the agent's own file can say so.
	Unrestricted Autonomy = "unrestricted"
)

// The runtimes that officed comes with.
const (
	RuntimeModel      = "model"
	RuntimeClaudeCode = "claude-code"
	RuntimeCodex      = "codex"
	RuntimeCommand    = "command"
	RuntimeDemo       = "demo"
	// RuntimeExternal is an agent that runs elsewhere. Every program has it.
	RuntimeExternal = "external"
)

// Agent is an agent's file, resolved against its template and the office's
// defaults. Callers must not change it.
type Agent struct {
	Slug, Name string
	// Role is the id of its [Template].
	Role       string
	Department string
	// Manager is a person's email, an agent's slug, or empty. They may have left.
	Manager string
	// Budget is what it may spend in a day.
	Budget  money.USD
	Runtime string
	// Model and FallbackModel are "provider/model", or empty if no file names one.
	Model, FallbackModel string
	Autonomy             Autonomy
	Charter              string
	// Capabilities are its template's, and then the baseline.
	Capabilities          []perms.Permission
	Skills                []string
	ReadRepos, WriteRepos []string
	Command               []string
	Sandbox               Sandbox
	Limits                Limits

	// words are what a search looks at, in lower case.
	words string
}

// Words returns the slug, role and name in lower case, one a line.
func (a *Agent) Words() string { return a.words }

// Mentions reports whether the slug, name or role holds some text that is in lower case.
func (a *Agent) Mentions(text string) bool {
	return strings.Contains(a.words, text) && !strings.Contains(text, "\n")
}

// Limits cap an agent's runs, whatever they cost. Each is above zero.
type Limits struct {
	// Turns, Tokens and Duration are for one run.
	Turns, Tokens int
	Duration      time.Duration
	RunsPerDay    int
}

// Target is where the agent lies, for checking a person's permission on it.
func (a *Agent) Target() perms.Target {
	return perms.At(AgentScope(a.Slug), DepartmentScope(a.Department))
}

// Has reports whether the agent has a capability.
func (a *Agent) Has(capability perms.Permission) bool {
	return slices.Contains(a.Capabilities, capability)
}

// MayWake reports whether one of the agent's capabilities names another agent.
func (a *Agent) MayWake(other *Agent) bool {
	return a.Has(perms.Permission(wakePrefix+other.Slug)) || a.Has(perms.Permission(wakeDepartmentPrefix+other.Department))
}

// settings may stand in an agent's file, in a template, and under defaults in
// office.yaml. A zero value is one that the file leaves open.
type settings struct {
	// HasBudget tells a budget of 0 from none.
	HasBudget                     bool
	Budget                        money.USD
	Runtime, Model, FallbackModel string
	Autonomy                      Autonomy
	Limits                        Limits
}

// builtIn is what an agent has where no file says otherwise.
var builtIn = settings{
	HasBudget: true, Budget: 5 * money.Dollar, Runtime: RuntimeModel, Autonomy: Balanced,
	Limits: Limits{Turns: 50, Tokens: 2_000_000, Duration: 30 * time.Minute, RunsPerDay: 1000},
}

// over fills in what s leaves open. Its literals have no keys, so that no setting can be forgotten.
func (s settings) over(under settings) settings {
	if !s.HasBudget {
		s.HasBudget, s.Budget = under.HasBudget, under.Budget
	}
	return settings{
		s.HasBudget, s.Budget,
		cmp.Or(s.Runtime, under.Runtime), cmp.Or(s.Model, under.Model), cmp.Or(s.FallbackModel, under.FallbackModel), cmp.Or(s.Autonomy, under.Autonomy),
		Limits{
			cmp.Or(s.Limits.Turns, under.Limits.Turns), cmp.Or(s.Limits.Tokens, under.Limits.Tokens),
			cmp.Or(s.Limits.Duration, under.Limits.Duration), cmp.Or(s.Limits.RunsPerDay, under.Limits.RunsPerDay),
		},
	}
}

// layer is what one file says of an agent: its own, its template, or
// office.yaml. [Policy.Parsed] keeps the fields that are exported.
type layer struct {
	file     string
	Settings settings
	// Lines are those of the keys that a check between files may point to, or zero.
	Lines struct{ Role, Manager, Runtime, Model, FallbackModel, Skills, Command, Sandbox int }

	// Only an agent's own file has the rest.
	Name, Role, Department, Manager, Charter string
	Skills, ReadRepos, WriteRepos, Command   []string
	Sandbox                                  Sandbox
}

func (l *layer) problem(line int, format string, args ...any) Problem {
	return Problem{File: l.file, Line: max(line, 1), Message: fmt.Sprintf(format, args...)}
}

var settingKeys = keys[layer]{
	"budget_usd_per_day": func(l *layer, v value) { l.Settings.Budget, l.Settings.HasBudget = readMoney(v), true },
	"runtime":            func(l *layer, v value) { l.Settings.Runtime, l.Lines.Runtime = readRuntime(v), v.Line() },
	"model":              func(l *layer, v value) { l.Settings.Model, l.Lines.Model = readModel(v), v.Line() },
	"fallback_model":     func(l *layer, v value) { l.Settings.FallbackModel, l.Lines.FallbackModel = readModel(v), v.Line() },
	"autonomy":           func(l *layer, v value) { l.Settings.Autonomy = readSharedAutonomy(v) },
	"limits":             func(l *layer, v value) { limitsMapping.read(&l.Settings.Limits, v) },
}

var limitsMapping = newMapping(keys[Limits]{
	"turns":        func(l *Limits, v value) { l.Turns = readCount(v) },
	"tokens":       func(l *Limits, v value) { l.Tokens = readCount(v) },
	"duration":     func(l *Limits, v value) { l.Duration = readDuration(v) },
	"runs_per_day": func(l *Limits, v value) { l.RunsPerDay = readCount(v) },
})

// agentKeys may stand only in an agent's own file.
var agentKeys = keys[layer]{
	"name":        func(l *layer, v value) { l.Name = readName(v) },
	"role":        func(l *layer, v value) { l.Role, l.Lines.Role = readSlug(v, "role"), v.Line() },
	"department":  func(l *layer, v value) { l.Department = readDepartment(v) },
	"manager":     func(l *layer, v value) { l.Manager, l.Lines.Manager = readManager(v), v.Line() },
	"autonomy":    func(l *layer, v value) { l.Settings.Autonomy = readAutonomy(v) },
	"charter":     func(l *layer, v value) { l.Charter = readCharter(v) },
	"skills":      func(l *layer, v value) { l.Skills, l.Lines.Skills = readSkills(v), v.Line() },
	"read_repos":  func(l *layer, v value) { l.ReadRepos = readRepos(v) },
	"write_repos": func(l *layer, v value) { l.WriteRepos = readRepos(v) },
	"command":     func(l *layer, v value) { l.Command, l.Lines.Command = v.Texts(), v.Line() },
}

var (
	defaultsMapping = newMapping(settingKeys)
	agentMapping    = newMapping(with(with(with(keys[layer]{}, settingKeys, self), agentKeys, self), sandboxKeys, self), "name", "role", "department")
)

func self(l *layer) *layer { return l }

func readRuntime(v value) string { return readSlug(v, "runtime") }

func readAutonomy(v value) Autonomy {
	return Autonomy(v.OneOf(string(Supervised), string(Balanced), string(Autonomous), string(Unrestricted)))
}

func readSharedAutonomy(v value) Autonomy {
	mode := readAutonomy(v)
	if mode == Unrestricted {
		v.Errorf("only an agent's own file can make it unrestricted")
	}
	return mode
}

func readDepartment(v value) string { return checked(v, "department", DepartmentRule, DepartmentName) }

func readSkills(v value) []string {
	return readSet(v, func(item value) string { return readSlug(item, "a skill") })
}

var (
	modelForm = regexp.MustCompile(`^[!-~]{1,200}$`)
	repoForm  = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}/[\w.-]{1,100}$`)
	emailForm = regexp.MustCompile(`^[^@\s\pC\pZ]+@[^@\s\pC\pZ]+$`)
)

func readModel(v value) string {
	return checked(v, "a model", "must be provider/model, such as anthropic/claude-haiku-4-5", func(s string) (string, bool) {
		provider, model, _ := strings.Cut(s, "/")
		provider, ok := cleanSlug(provider)
		return provider + "/" + model, ok && modelForm.MatchString(model)
	})
}

func readRepos(v value) []string { return readSet(v, readRepo) }

func readManager(v value) string {
	if !v.IsList() && !v.IsMapping() && strings.TrimSpace(v.Text()) == "" {
		return ""
	}
	return checked(v, "manager", "must be a person's email or an agent's slug", func(s string) (string, bool) {
		s = Catalog.SubjectID(s)
		return s, ValidSlug(s) || utf8.RuneCountInString(s) <= maxEmail && emailForm.MatchString(s)
	})
}

// Template is a role for agents: roles/<id>.yaml. Callers must not change it.
type Template struct {
	ID string
	// Name defaults to the id.
	Name, Description string
	Charter           string
	// Capabilities leaves out the baseline, unless the file lists it.
	Capabilities []perms.Permission
	Skills       []string

	layer layer
	all   []perms.Permission // Capabilities and the baseline
}

var templateMapping = newMapping(with(keys[Template]{
	"name":         func(t *Template, v value) { t.Name = readName(v) },
	"description":  func(t *Template, v value) { t.Description = readCharter(v) },
	"charter":      func(t *Template, v value) { t.Charter = readCharter(v) },
	"skills":       func(t *Template, v value) { t.Skills, t.layer.Lines.Skills = readSkills(v), v.Line() },
	"capabilities": func(*Template, value) {}, // read by readTemplate, which knows the embedder's
}, settingKeys, func(t *Template) *layer { return &t.layer }))

// union returns a, and then what b adds to it.
func union[T comparable](a, b []T) []T {
	all := slices.Clip(a)
	for _, x := range b {
		if !slices.Contains(all, x) {
			all = append(all, x)
		}
	}
	return all
}
