package perms

import (
	"iter"
	"slices"
	"strings"
	"time"
)

// Policy is who holds which roles. It never changes, and is safe for
// concurrent use. A nil or zero Policy has no subjects and denies everything.
type Policy struct {
	catalog  *Catalog
	file     string
	roles    roleSet
	subjects []Subject // in the file's order
	index    index
	// inBlock says that subjects are the items of a list that the file writes with dashes.
	inBlock bool
	// dropped holds, by subject, the grants that Within took away.
	dropped map[string][]Grant
}

// Subject is someone that a policy names.
type Subject struct {
	// ID is the value of [Spec.SubjectKey]; an email is in lower case.
	ID, Name string
	// Disabled subjects hold nothing, whatever their grants.
	Disabled bool
	// Grants includes those that have expired.
	Grants []Grant
	Line   int
}

// Grant gives a subject a role on a scope.
type Grant struct {
	Role  string
	Scope Scope
	// Until is the first instant at which the grant no longer holds. It is
	// zero for a lasting grant.
	Until time.Time
	Line  int
}

// Live reports whether g has not expired at now. At the zero time, only a
// lasting grant is live: a forgotten clock revives nothing.
func (g Grant) Live(now time.Time) bool { return live(g.Until, now) }

func live(until, now time.Time) bool { return until.IsZero() || now.Before(until) && !now.IsZero() }

// outlasts reports whether the end a is no earlier than b, where zero is never.
func outlasts(a, b time.Time) bool { return a.IsZero() || !b.IsZero() && !a.Before(b) }

// String gives "owner", "lead (department engineering)" or
// "member (agent bo, until the end of 2027-06-30 UTC)".
func (g Grant) String() string {
	var limits []string
	if !g.Scope.IsZero() {
		limits = append(limits, g.Scope.words())
	}
	if !g.Until.IsZero() {
		limits = append(limits, "until "+instant(g.Until))
	}
	if len(limits) == 0 {
		return g.Role
	}
	return g.Role + " (" + strings.Join(limits, ", ") + ")"
}

func (p *Policy) empty() bool { return p == nil || p.catalog == nil }

// Catalog returns the catalog that parsed p, or nil for a nil or zero Policy.
func (p *Policy) Catalog() *Catalog {
	if p == nil {
		return nil
	}
	return p.catalog
}

// find returns the subject with the given id, or nil.
func (p *Policy) find(id string) *Subject {
	if p.empty() {
		return nil
	}
	if _, i := p.lookup(id); i >= 0 {
		return &p.subjects[i]
	}
	return nil
}

// Subject returns the subject with the given id.
func (p *Policy) Subject(id string) (Subject, bool) {
	s := p.find(id)
	if s == nil {
		return Subject{}, false
	}
	return s.clone(), true
}

// Len returns how many subjects there are, disabled ones too.
func (p *Policy) Len() int {
	if p.empty() {
		return 0
	}
	return len(p.subjects)
}

// Subjects returns all subjects in the file's order, disabled ones too.
func (p *Policy) Subjects() []Subject {
	if p.empty() {
		return nil
	}
	return cloneSubjects(p.subjects)
}

// All yields [Policy.Subjects] without a copy of them all. It reuses the memory
// of each one's Grants for the next.
func (p *Policy) All() iter.Seq[Subject] {
	return func(yield func(Subject) bool) {
		var grants []Grant
		for i := range p.Len() {
			s := p.subjects[i]
			grants = append(grants[:0], s.Grants...)
			if s.Grants = grants; !yield(s) {
				return
			}
		}
	}
}

func cloneSubjects(subjects []Subject) []Subject {
	subjects = slices.Clone(subjects)
	unshareGrants(subjects)
	return subjects
}

// unshareGrants gives subjects copies of their grants, in one allocation.
func unshareGrants(subjects []Subject) {
	count := 0
	for i := range subjects {
		count += len(subjects[i].Grants)
	}
	grants := make([]Grant, 0, count)
	for i, s := range subjects {
		if grants = append(grants, s.Grants...); s.Grants != nil {
			subjects[i].Grants = slices.Clip(grants[len(grants)-len(s.Grants):])
		}
	}
}

// alike reports whether two subjects differ at most in where they are written.
func (s *Subject) alike(other *Subject) bool {
	if s.ID != other.ID || s.Name != other.Name || s.Disabled != other.Disabled || len(s.Grants) != len(other.Grants) {
		return false
	}
	for i := range s.Grants {
		if a, b := &s.Grants[i], &other.Grants[i]; a != b && (a.Role != b.Role || a.Scope != b.Scope || !a.Until.Equal(b.Until)) {
			return false
		}
	}
	return true
}

func (s Subject) clone() Subject {
	s.Grants = slices.Clone(s.Grants)
	return s
}

// Roles returns the built-in roles and then the file's own, as declared.
func (p *Policy) Roles() []RoleSpec {
	if p.empty() {
		return nil
	}
	specs := make([]RoleSpec, len(p.roles.list))
	for i, r := range p.roles.list {
		specs[i] = r.RoleSpec
	}
	return cloneRoles(specs)
}

// RolePermissions returns all that a role has, inherited or not, in the
// catalog's order, and whether there is such a role.
func (p *Policy) RolePermissions(name string) ([]Permission, bool) {
	if p.empty() {
		return nil, false
	}
	r := p.roles.byName[lower(name)]
	if r == nil {
		return nil, false
	}
	var all []Permission
	for i, has := range r.has {
		if has {
			all = append(all, p.catalog.spec.Permissions[i].Name)
		}
	}
	return all, true
}

// Within returns p without its grants on scopes that do not exist, so that
// they grant nothing, not even [Anywhere]. It asks once about each scope.
// Explanations and [Policy.Warnings] still name those grants.
func (p *Policy) Within(exists func(Scope) bool) *Policy {
	if p.empty() {
		return p
	}
	gone, intact := map[Scope]bool{{}: false}, true
	for _, r := range p.index.rules {
		if _, asked := gone[r.scope]; !asked {
			is := !exists(r.scope)
			gone[r.scope], intact = is, intact && !is
		}
	}
	if intact {
		return p
	}
	isGone := func(g Grant) bool { return gone[g.Scope] }
	q := &Policy{catalog: p.catalog, file: p.file, roles: p.roles, subjects: p.Subjects(), dropped: map[string][]Grant{}}
	for i := range q.subjects {
		s := &q.subjects[i]
		dropped := slices.Clone(p.dropped[s.ID])
		for _, g := range s.Grants {
			if isGone(g) {
				dropped = append(dropped, g)
			}
		}
		if len(dropped) > 0 {
			s.Grants, q.dropped[s.ID] = slices.DeleteFunc(s.Grants, isGone), dropped
		}
	}
	q.compile()
	return q
}

// Warnings lists the grants that [Policy.Within] took away.
func (p *Policy) Warnings() Problems {
	if p.empty() {
		return nil
	}
	var warnings Problems
	for _, s := range p.subjects {
		for _, g := range p.dropped[s.ID] {
			message := "there is no " + g.Scope.words() + ", so the role " + g.Role + " gives " + s.ID + " nothing there"
			warnings = append(warnings, Problem{File: p.file, Line: g.Line, Message: message})
		}
	}
	return warnings
}
