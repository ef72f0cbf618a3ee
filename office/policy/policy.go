// Package policy says who people and agents are, and what they may do.
//
// A policy is a folder of files: office.yaml, access.yaml, roles/*.yaml,
// agents/*.yaml and skills/*.md. This package reads their contents and touches
// neither disk nor store. Package repo keeps the files in git, and package live
// keeps them in force.
package policy

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/officed/officed/internal/yamlfile"
	"github.com/officed/officed/perms"
)

// Files holds the contents of a policy's files by path, such as
// "agents/ada.yaml". As a set of changes, nil contents remove a file.
type Files map[string][]byte

// Problem is one thing that is wrong with a file, and where.
type Problem = yamlfile.Problem

// Problems is an error that prints one "file:line: message" a line.
type Problems = yamlfile.Problems

// Options is what a program adds to the vocabulary of the files.
type Options struct {
	// Runtimes are those that this program has, besides [RuntimeExternal].
	// Nil stands for all that officed comes with.
	Runtimes     []string
	Permissions  []Permission
	Capabilities []Capability
}

// Policy is a valid set of files. It never changes, and is safe for concurrent
// use. Callers must not change what its methods return.
type Policy struct {
	Office Office
	// Access holds no grant on an agent or a department that does not exist.
	Access *perms.Policy

	*vocabulary
	docs      shelf[doc]    // by file
	written   *perms.Policy // access.yaml with all its grants
	templates map[string]*Template
	skills    map[string]string
	staff
	lastMade *lastMade
}

// staff is the agents, resolved and indexed.
type staff struct {
	agents       shelf[Agent]
	sorted       []*Agent
	byDepartment map[string][]*Agent
	departments  []string
}

// Agent returns the agent with a slug.
func (p *Policy) Agent(slug string) (*Agent, bool) {
	a := p.agents.get(slug)
	return a, a != nil
}

// Agents returns all agents by slug.
func (p *Policy) Agents() []*Agent { return p.sorted }

// Departments returns, in order, those that have an agent or that office.yaml lists.
func (p *Policy) Departments() []string { return p.departments }

// Department returns a department's agents by slug.
func (p *Policy) Department(name string) []*Agent { return p.byDepartment[name] }

// Exists reports whether a scope names an agent or a department of the office.
func (p *Policy) Exists(s perms.Scope) bool {
	if s.Kind == DepartmentKind {
		_, ok := p.byDepartment[s.ID]
		return ok
	}
	return s.IsZero() || s.Kind == AgentKind && p.agents.get(s.ID) != nil
}

// Template returns the role template with an id.
func (p *Policy) Template(id string) (*Template, bool) {
	t, ok := p.templates[id]
	return t, ok
}

// Templates returns all role templates by id.
func (p *Policy) Templates() []*Template {
	return slices.SortedFunc(maps.Values(p.templates), func(a, b *Template) int { return cmp.Compare(a.ID, b.ID) })
}

// Skill returns the text of a skill.
func (p *Policy) Skill(name string) (string, bool) {
	text, ok := p.skills[name]
	return text, ok
}

// Skills returns the names of all skills, in order.
func (p *Policy) Skills() []string { return slices.Sorted(maps.Keys(p.skills)) }

// Capability finds a built-in capability or an embedder's, or describes a wake capability.
func (p *Policy) Capability(name perms.Permission) (Capability, bool) {
	return lookupIn(p.capabilities, name)
}

// Capabilities lists the built-in capabilities and an embedder's.
func (p *Policy) Capabilities() []Capability { return p.capabilities }

// Catalog holds the built-in permissions and roles, and an embedder's permissions.
func (p *Policy) Catalog() *perms.Catalog { return p.catalog }

// File returns one of the files that the policy was read from, or nil.
func (p *Policy) File(name string) []byte {
	if d := p.docs.get(name); d != nil {
		return d.data
	}
	return nil
}

// FileNames yields the paths of all of them, in no order.
func (p *Policy) FileNames() iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := range p.docs.unlike(new(shelf[doc])) {
			if !yield(name) {
				return
			}
		}
	}
}

// Files returns all of them.
func (p *Policy) Files() Files { return new(Policy).Changes(p) }

// WrittenAccess is [Policy.Access] together with the grants on agents and
// departments that do not exist. It is for judging a change, never a call.
func (p *Policy) WrittenAccess() *perms.Policy { return p.written }

// Owners returns the people who are enabled, office-wide and lasting owners.
func (p *Policy) Owners() []string { return ownersIn(p.written) }

// Knows reports whether a name is a person's email or an agent's slug.
func (p *Policy) Knows(name string) bool {
	_, person := p.Access.Subject(name)
	return person || p.agents.get(name) != nil
}

// Warnings lists what is valid but has no effect: grants on what does not
// exist, and managers who are not in the office.
func (p *Policy) Warnings() Problems {
	warnings := p.Access.Warnings()
	for _, a := range p.sorted {
		if a.Manager != "" && !p.Knows(a.Manager) {
			own := p.layerOf(a.Slug)
			warnings = append(warnings, own.problem(own.Lines.Manager, "the manager %s is not in the office", a.Manager))
		}
	}
	return warnings
}
