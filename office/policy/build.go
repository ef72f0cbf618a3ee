package policy

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/officed/officed/internal/yamlfile"
)

// mismatch is a problem between files that are each valid alone.
type mismatch struct {
	Problem
	// causes are the files whose change could have brought it about, the likeliest first.
	causes []string
}

func (l *layer) problem(key, format string, args ...any) Problem {
	return Problem{File: l.file, Line: max(l.lines[key], 1), Message: fmt.Sprintf(format, args...)}
}

// build returns p with docs in place of its files, and what does not fit together.
func (p *Policy) build(docs map[string]*doc) (*Policy, []mismatch) {
	next := *p
	next.files, next.templates, next.skills = maps.Clone(p.files), maps.Clone(p.templates), maps.Clone(p.skills)
	var slugs []string         // of the agents to resolve again
	roles := map[string]bool{} // the templates that change
	shared, everyone := false, false
	for file, d := range docs {
		put(next.files, file, d.data, d.data != nil)
		switch dir, id := Locate(file); {
		case file == AccessFile:
			next.written, next.people = d.access, d.people
		case dir == AgentsDir:
			if len(slugs) == 0 {
				next.layers = maps.Clone(p.layers)
			}
			put(next.layers, id, d.agent, d.agent != nil)
			slugs = append(slugs, id)
		case dir == RolesDir:
			put(next.templates, id, d.template, d.template != nil)
			shared, roles[id] = true, true
		case dir == SkillsDir:
			put(next.skills, id, d.skill, d.data != nil)
			// An agent holds only the names of its skills, so only a removal can concern it.
			shared, everyone = true, everyone || d.data == nil
		case d.office != nil:
			next.Office = *d.office
			shared, everyone = true, everyone || !p.Office.alikeForAgents(d.office)
		}
	}
	b := builder{Policy: &next}
	if shared {
		b.checkShared()
	}
	if everyone || len(roles) > 0 {
		for _, a := range p.sorted {
			if everyone || roles[a.Role] {
				slugs = append(slugs, a.Slug)
			}
		}
	}
	if len(slugs) > 0 || !slices.Equal(p.Office.departments, next.Office.departments) {
		slices.Sort(slugs)
		b.restaff(slices.Compact(slugs))
	}
	// Every grant stays if each had its scope, and no scope has gone.
	if next.written != p.written || p.Access != p.written ||
		slices.ContainsFunc(slugs, func(slug string) bool { return next.agents[slug] == nil }) ||
		slices.ContainsFunc(p.departments, func(name string) bool { return !next.Exists(DepartmentScope(name)) }) {
		next.Access = next.written.Within(next.Exists)
	}
	return &next, b.mismatches
}

// alikeForAgents reports whether every agent resolves, and passes its checks,
// the same under both. It covers all that [builder.resolveChecked] reads of an office.
func (o *Office) alikeForAgents(other *Office) bool {
	was, is := builtIn, builtIn
	o.defaults.apply(&was)
	other.defaults.apply(&is)
	return reflect.DeepEqual(was, is) && (o.defaults.lines["runtime"] == 0) == (other.defaults.lines["runtime"] == 0) &&
		maps.EqualFunc(o.Providers, other.Providers, func(a, b Provider) bool { return a.API == b.API })
}

func put[V any](m map[string]V, key string, v V, present bool) {
	if present {
		m[key] = v
	} else {
		delete(m, key)
	}
}

type builder struct {
	*Policy
	mismatches []mismatch
}

func (b *builder) report(problem Problem, causes ...string) {
	b.mismatches = append(b.mismatches, mismatch{problem, append([]string{problem.File}, causes...)})
}

// restaff resolves some agents again, given by sorted slugs, and indexes all.
func (b *builder) restaff(slugs []string) {
	agents, kept, touched := make(map[string]*Agent, len(slugs)), b.sorted, map[string]bool{}
	if b.agents != nil {
		agents = maps.Clone(b.agents)
	}
	ordered := make([]*Agent, 0, len(b.layers))
	for _, slug := range slugs {
		i, found := slices.BinarySearchFunc(kept, slug, func(a *Agent, slug string) int { return cmp.Compare(a.Slug, slug) })
		if ordered, kept = append(ordered, kept[:i]...), kept[i:]; found {
			touched[kept[0].Department], kept = true, kept[1:]
			delete(agents, slug)
		}
		if own := b.layers[slug]; own != nil {
			a := b.resolveChecked(slug, own)
			ordered, agents[slug], touched[a.Department] = append(ordered, a), a, true
		}
	}
	ordered = append(ordered, kept...)
	byDepartment := map[string][]*Agent{}
	for _, name := range b.Office.departments {
		byDepartment[name] = nil
	}
	for name, members := range b.byDepartment {
		if len(members) > 0 && !touched[name] {
			byDepartment[name] = members
		}
	}
	for _, a := range ordered {
		if touched[a.Department] {
			byDepartment[a.Department] = append(byDepartment[a.Department], a)
		}
	}
	b.staff = staff{agents, slices.Clip(ordered), byDepartment, slices.Sorted(maps.Keys(byDepartment))}
	b.checkManagers(slugs)
}

// checkShared checks what the defaults and the templates refer to.
func (b *builder) checkShared() {
	b.checkLayer(&b.Office.defaults)
	for _, t := range b.templates {
		b.checkLayer(&t.layer)
		b.checkSkills(&t.layer, t.Skills)
	}
}

// checkLayer checks what one file's settings refer to, and returns them.
func (b *builder) checkLayer(l *layer) *Agent {
	var a Agent
	l.apply(&a)
	if a.Runtime != "" && !slices.Contains(b.runtimes, a.Runtime) {
		b.report(l.problem("runtime", "this program has no runtime %q%s", a.Runtime, yamlfile.Suggest(a.Runtime, b.runtimes)))
	}
	for _, m := range [...]struct{ key, model string }{{"model", a.Model}, {"fallback_model", a.FallbackModel}} {
		provider, _, _ := strings.Cut(m.model, "/")
		if _, ok := b.Office.Providers[provider]; !ok && m.model != "" {
			b.report(l.problem(m.key, "office.yaml has no provider %q%s", provider, suggest(provider, b.Office.Providers)), OfficeFile)
		}
	}
	b.checkSkills(l, a.Skills)
	return &a
}

func suggest[V any](word string, known map[string]V) string {
	return yamlfile.Suggest(word, slices.Sorted(maps.Keys(known)))
}

func (b *builder) checkSkills(l *layer, skills []string) {
	for _, name := range skills {
		if _, ok := b.skills[name]; !ok {
			b.report(l.problem("skills", "there is no %s%s", SkillFile(name), suggest(name, b.skills)), SkillFile(name))
		}
	}
}

func (b *builder) resolveChecked(slug string, own *layer) *Agent {
	role := b.checkLayer(own).Role
	t, ok := b.templates[role]
	if !ok {
		b.report(own.problem("role", "there is no role template %q%s", role, suggest(role, b.templates)), templateFile(role))
		return b.resolve(slug, &Template{ID: role}, own)
	}
	a := b.resolve(slug, t, own)
	report := func(key, message string) { b.report(own.problem(key, "%s", message), t.layer.file, OfficeFile) }
	switch {
	case a.Runtime == builtIn.Runtime && own.lines["runtime"]+t.layer.lines["runtime"]+b.Office.defaults.lines["runtime"] == 0 &&
		!slices.Contains(b.runtimes, a.Runtime):
		report("runtime", "this program lacks the default runtime, model; set runtime to one of: "+strings.Join(b.runtimes, ", "))
	case a.Runtime == RuntimeCommand && (len(a.Command) == 0 || a.Command[0] == ""):
		report("runtime", "the runtime command needs a command, such as [python3, agent.py]")
	case a.Sandbox.None && len(a.Sandbox.Hosts)+len(a.Sandbox.Paths) > 0:
		report("sandbox", "with sandbox: none every host and path is open, so remove it, or else allowed_hosts and read_paths")
	case a.Runtime != RuntimeCommand && len(a.Command) > 0:
		report("command", "a command needs runtime: command")
	}
	b.Office.checkSuits(a, report)
	return a
}

// checkManagers finds the circles of managers that some agents lead into.
func (b *builder) checkManagers(slugs []string) {
	walk := map[string]int{} // the walk that first met each agent
	for n, slug := range slugs {
		var path []string
		a := b.agents[slug]
		for ; a != nil && walk[a.Slug] == 0; a = b.agents[a.Manager] {
			walk[a.Slug], path = n+1, append(path, a.Slug)
		}
		if a == nil || walk[a.Slug] != n+1 {
			continue
		}
		var files []string
		for _, member := range path[slices.Index(path, a.Slug):] {
			files = append(files, AgentFile(member))
		}
		b.report(b.layers[a.Slug].problem("manager", "%s would be its own manager, by way of %s", a.Slug, a.Manager), files...)
	}
}
