package policy

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
)

// mismatch is a problem between files that are each valid alone.
type mismatch struct {
	Problem
	// causes are the files whose change could have brought it about, the likeliest first.
	causes []string
}

// build returns p with docs in place of its files, and what does not fit together.
func (p *Policy) build(docs map[string]*doc) (*Policy, []mismatch) {
	next := *p
	next.templates, next.skills, next.lastMade = maps.Clone(p.templates), maps.Clone(p.skills), new(lastMade)
	var slugs []string         // of the agents to resolve again
	roles := map[string]bool{} // the templates that change
	shared, everyone := false, false
	for file, d := range docs {
		if d.data == nil {
			next.docs.set(&p.docs, file, nil)
		} else {
			next.docs.set(&p.docs, file, d)
		}
		switch dir, id := Locate(file); {
		case file == AccessFile:
			next.written = d.access
		case dir == AgentsDir:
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
			shared, everyone = true, everyone || !reflect.DeepEqual(p.Office.forAgents(), d.office.forAgents())
		}
	}
	r := next.resolver()
	if shared {
		r.checkShared(&next.Office.defaults)
	}
	if everyone || len(roles) > 0 {
		for _, a := range p.sorted {
			if everyone || roles[a.Role] {
				slugs = append(slugs, a.Slug)
			}
		}
	}
	slices.Sort(slugs)
	changes := next.resolveAgain(r, slices.Compact(slugs))
	if len(changes) > 0 || !slices.Equal(p.Office.departments, next.Office.departments) {
		next.staff = p.restaffed(changes, next.Office.departments)
		next.checkManagers(r, changes)
	}
	if next.written != p.written || !slices.Equal(p.departments, next.departments) ||
		slices.ContainsFunc(changes, func(c AgentChange) bool { return c.Before == nil || c.After == nil }) {
		next.Access = next.written.Within(next.Exists)
	}
	return &next, r.mismatches
}

// layerOf returns an agent's own file, or nil.
func (p *Policy) layerOf(slug string) *layer {
	if d := p.docs.get(AgentFile(slug)); d != nil {
		return d.agent
	}
	return nil
}

// resolveAgain returns what becomes of some agents under p's files.
func (p *Policy) resolveAgain(r *resolver, slugs []string) []AgentChange {
	changes := make([]AgentChange, len(slugs))
	for i, slug := range slugs {
		changes[i] = AgentChange{Slug: slug, Before: p.agents.get(slug)}
		if own := p.layerOf(slug); own != nil {
			changes[i].After = r.resolveChecked(slug, own)
		}
	}
	return changes
}

// restaffed returns the staff after some changes, which are sorted. The listed departments exist even with no agent.
func (s *staff) restaffed(changes []AgentChange, listed []string) staff {
	next := staff{agents: s.agents, sorted: spliced(s.sorted, changes), byDepartment: map[string][]*Agent{}}
	moves := map[string][]AgentChange{}
	for _, c := range changes {
		next.agents.set(&s.agents, c.Slug, c.After)
		if c.Before != nil {
			moves[c.Before.Department] = append(moves[c.Before.Department], AgentChange{Slug: c.Slug})
		}
		if c.After != nil {
			moves[c.After.Department] = append(moves[c.After.Department], c)
		}
	}
	maps.Copy(next.byDepartment, s.byDepartment)
	for name, changes := range moves {
		next.byDepartment[name] = spliced(s.byDepartment[name], changes)
	}
	maps.DeleteFunc(next.byDepartment, func(_ string, members []*Agent) bool { return len(members) == 0 })
	for _, name := range listed {
		if next.byDepartment[name] == nil {
			next.byDepartment[name] = nil
		}
	}
	next.departments = slices.Sorted(maps.Keys(next.byDepartment))
	return next
}

// spliced returns a list of agents after some changes. Both are sorted by slug.
func spliced(agents []*Agent, changes []AgentChange) []*Agent {
	all := make([]*Agent, 0, len(agents)+len(changes))
	for _, c := range changes {
		i, found := slices.BinarySearchFunc(agents, c.Slug, func(a *Agent, slug string) int { return cmp.Compare(a.Slug, slug) })
		if all, agents = append(all, agents[:i]...), agents[i:]; found {
			agents = agents[1:]
		}
		if c.After != nil {
			all = append(all, c.After)
		}
	}
	return slices.Clip(append(all, agents...))
}

// checkManagers finds the circles of managers that changed agents lead into.
func (p *Policy) checkManagers(r *resolver, changes []AgentChange) {
	walk := map[*Agent]int{} // the walk that first met each agent
	for n, c := range changes {
		if c.After == nil || p.agents.get(c.After.Manager) == nil {
			continue
		}
		var path []string
		a := c.After
		for ; a != nil && walk[a] == 0; a = p.agents.get(a.Manager) {
			walk[a], path = n+1, append(path, AgentFile(a.Slug))
		}
		if a != nil && walk[a] == n+1 {
			own := p.layerOf(a.Slug)
			r.report(own.problem(own.Lines.Manager, "%s would be its own manager, by way of %s", a.Slug, a.Manager), path[slices.Index(path, own.file):]...)
		}
	}
}
