package policy

import (
	"cmp"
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

// builtIn is what an agent has where no file says otherwise.
var builtIn = Agent{
	Budget: 5 * money.Dollar, Runtime: RuntimeModel, Autonomy: Balanced,
	Limits: Limits{Turns: 50, Tokens: 2_000_000, Duration: 30 * time.Minute, RunsPerDay: 1000},
}

// layer is what one file says of an agent. The office's defaults, the template
// and the agent's own file are applied in that order.
type layer struct {
	file  string
	sets  []func(*Agent)
	lines map[string]int // of the keys that it has
}

func (l *layer) apply(a *Agent) {
	for _, set := range l.sets {
		set(a)
	}
}

// setting makes a key that a later layer can override.
func setting[T any](read func(value) T, field func(*Agent) *T) func(*layer, value) {
	return func(l *layer, v value) {
		x := read(v)
		l.sets = append(l.sets, func(a *Agent) { *field(a) = x })
	}
}

// settingKeys may stand in an agent's file, in a template, and under defaults in office.yaml.
var settingKeys = keys[layer]{
	"budget_usd_per_day": setting(readMoney, func(a *Agent) *money.USD { return &a.Budget }),
	"runtime":            setting(readRuntime, func(a *Agent) *string { return &a.Runtime }),
	"model":              setting(readModel, func(a *Agent) *string { return &a.Model }),
	"fallback_model":     setting(readModel, func(a *Agent) *string { return &a.FallbackModel }),
	"autonomy":           setting(readSharedAutonomy, func(a *Agent) *Autonomy { return &a.Autonomy }),
	"limits":             func(l *layer, v value) { limitsMapping.read(l, v) },
}

var limitsMapping = newMapping(keys[layer]{
	"turns":        setting(readCount, func(a *Agent) *int { return &a.Limits.Turns }),
	"tokens":       setting(readCount, func(a *Agent) *int { return &a.Limits.Tokens }),
	"duration":     setting(readDuration, func(a *Agent) *time.Duration { return &a.Limits.Duration }),
	"runs_per_day": setting(readCount, func(a *Agent) *int { return &a.Limits.RunsPerDay }),
})

// agentKeys may stand only in an agent's own file.
var agentKeys = keys[layer]{
	"name":        setting(readName, func(a *Agent) *string { return &a.Name }),
	"role":        setting(func(v value) string { return readSlug(v, "role") }, func(a *Agent) *string { return &a.Role }),
	"department":  setting(readDepartment, func(a *Agent) *string { return &a.Department }),
	"manager":     setting(readManager, func(a *Agent) *string { return &a.Manager }),
	"autonomy":    setting(readAutonomy, func(a *Agent) *Autonomy { return &a.Autonomy }),
	"charter":     setting(readCharter, func(a *Agent) *string { return &a.Charter }),
	"skills":      setting(readSkills, func(a *Agent) *[]string { return &a.Skills }),
	"read_repos":  setting(readRepos, func(a *Agent) *[]string { return &a.ReadRepos }),
	"write_repos": setting(readRepos, func(a *Agent) *[]string { return &a.WriteRepos }),
	"command":     setting(value.Texts, func(a *Agent) *[]string { return &a.Command }),
}

var (
	defaultsMapping = newMapping(settingKeys)
	agentMapping    = newMapping(with(with(with(keys[layer]{}, settingKeys, self), agentKeys, self), sandboxKeys, self), "name", "role", "department")
)

func self(l *layer) *layer { return l }

// read fills the layer from a mapping that m reads into it.
func (l *layer) read(m mapping[layer], v value) {
	m.read(l, v)
	l.noteLines(v)
}

func (l *layer) noteLines(v value) {
	l.lines = map[string]int{}
	for _, e := range v.Entries() {
		l.lines[e.Key] = e.Value.Line()
	}
}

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
	"skills":       func(t *Template, v value) { t.Skills = readSkills(v) },
	"capabilities": func(*Template, value) {}, // read by readTemplate, which knows the embedder's
}, settingKeys, func(t *Template) *layer { return &t.layer }))

// Defaults returns what an agent with a template has where its own file is silent.
func (p *Policy) Defaults(t *Template) Agent { return *p.resolve("", t, &layer{}) }

func (p *Policy) resolve(slug string, t *Template, own *layer) *Agent {
	a := builtIn
	p.Office.defaults.apply(&a)
	t.layer.apply(&a)
	own.apply(&a)
	a.Slug, a.Role, a.Charter = slug, t.ID, cmp.Or(a.Charter, t.Charter)
	a.Skills = union(t.Skills, a.Skills)
	a.Capabilities, a.words = t.all, slug+"\n"+a.Role+"\n"+strings.ToLower(a.Name)
	return &a
}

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
