package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/officed/officed/internal/yamlfile"
)

// forAgents is the part of office.yaml that agents rest on. While it stays the
// same, no agent is resolved again.
type forAgents struct {
	defaults settings
	apis     map[string]API // by provider
}

func (o *Office) forAgents() forAgents {
	apis := make(map[string]API, len(o.Providers))
	for name, provider := range o.Providers {
		apis[name] = provider.API
	}
	return forAgents{o.defaults.Settings, apis}
}

// resolver makes agents of their files, and checks what those refer to. It has
// no [Policy] or [Office], so that it can read nothing whose change [Policy.build] would miss.
type resolver struct {
	forAgents
	runtimes   []string
	templates  map[string]*Template
	skills     map[string]string
	mismatches []mismatch
}

func (p *Policy) resolver() *resolver {
	return &resolver{forAgents: p.Office.forAgents(), runtimes: p.runtimes, templates: p.templates, skills: p.skills}
}

// Defaults returns what an agent with a template has where its own file is silent.
func (p *Policy) Defaults(t *Template) Agent { return *p.resolver().resolve("", t, &layer{}) }

func (r *resolver) resolve(slug string, t *Template, own *layer) *Agent {
	s := own.Settings.over(t.layer.Settings).over(r.defaults).over(builtIn)
	return &Agent{
		Slug: slug, Name: own.Name, Role: t.ID, Department: own.Department, Manager: own.Manager,
		Budget: s.Budget, Runtime: s.Runtime, Model: s.Model, FallbackModel: s.FallbackModel, Autonomy: s.Autonomy, Limits: s.Limits,
		Charter: cmp.Or(own.Charter, t.Charter), Capabilities: t.all, Skills: union(t.Skills, own.Skills),
		ReadRepos: own.ReadRepos, WriteRepos: own.WriteRepos, Command: own.Command, Sandbox: own.Sandbox,
		words: slug + "\n" + t.ID + "\n" + strings.ToLower(own.Name),
	}
}

func (r *resolver) report(problem Problem, causes ...string) {
	r.mismatches = append(r.mismatches, mismatch{problem, append([]string{problem.File}, causes...)})
}

// checkShared checks what the defaults and the templates refer to.
func (r *resolver) checkShared(defaults *layer) {
	r.checkLayer(defaults, nil)
	for _, t := range r.templates {
		r.checkLayer(&t.layer, t.Skills)
	}
}

// checkLayer checks what one file's settings and skills refer to.
func (r *resolver) checkLayer(l *layer, skills []string) {
	if runtime := l.Settings.Runtime; runtime != "" && !slices.Contains(r.runtimes, runtime) {
		r.report(l.problem(l.Lines.Runtime, "this program has no runtime %q%s", runtime, yamlfile.Suggest(runtime, r.runtimes)))
	}
	for _, m := range l.models(l.Settings.Model, l.Settings.FallbackModel) {
		if provider := providerOf(m.name); m.name != "" && !has(r.apis, provider) {
			r.report(l.problem(m.line, "office.yaml has no provider %q%s", provider, suggest(provider, r.apis)), OfficeFile)
		}
	}
	for _, name := range skills {
		if !has(r.skills, name) {
			r.report(l.problem(l.Lines.Skills, "there is no %s%s", SkillFile(name), suggest(name, r.skills)), SkillFile(name))
		}
	}
}

// namedModel is a model, and the key and line at which a file would name it.
type namedModel struct {
	name, key string
	line      int
}

func (l *layer) models(first, fallback string) [2]namedModel {
	return [2]namedModel{{first, "model", l.Lines.Model}, {fallback, "fallback_model", l.Lines.FallbackModel}}
}

func has[V any](m map[string]V, key string) bool {
	_, ok := m[key]
	return ok
}

func suggest[V any](word string, known map[string]V) string {
	return yamlfile.Suggest(word, slices.Sorted(maps.Keys(known)))
}

func (r *resolver) resolveChecked(slug string, own *layer) *Agent {
	r.checkLayer(own, own.Skills)
	t, ok := r.templates[own.Role]
	if !ok {
		r.report(own.problem(own.Lines.Role, "there is no role template %q%s", own.Role, suggest(own.Role, r.templates)), templateFile(own.Role))
		return r.resolve(slug, &Template{ID: own.Role}, own)
	}
	a := r.resolve(slug, t, own)
	report := func(line int, format string, args ...any) {
		r.report(own.problem(line, format, args...), t.layer.file, OfficeFile)
	}
	switch {
	case own.Lines.Runtime+t.layer.Lines.Runtime == 0 && r.defaults.Runtime == "" && !slices.Contains(r.runtimes, a.Runtime):
		report(own.Lines.Runtime, "this program lacks the default runtime, model; set runtime to one of: %s", strings.Join(r.runtimes, ", "))
	case a.Runtime == RuntimeCommand && (len(a.Command) == 0 || a.Command[0] == ""):
		report(own.Lines.Runtime, "the runtime command needs a command, such as [python3, agent.py]")
	case a.Sandbox.None && len(a.Sandbox.Hosts)+len(a.Sandbox.Paths) > 0:
		report(own.Lines.Sandbox, "with sandbox: none every host and path is open, so remove it, or else allowed_hosts and read_paths")
	case a.Runtime != RuntimeCommand && len(a.Command) > 0:
		report(own.Lines.Command, "a command needs runtime: command")
	}
	for _, m := range own.models(a.Model, a.FallbackModel) {
		if api, known := r.apis[providerOf(m.name)]; known && !speaks(a.Runtime, api) {
			report(m.line, "the runtime %s cannot use %s; give it a %s whose provider has api: %s", a.Runtime, m.name, m.key, spoken[a.Runtime])
		}
	}
	return a
}
