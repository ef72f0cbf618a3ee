package perms

import (
	"slices"
	"time"
)

// Holder is a subject that holds a permission, and the grant that gives it.
type Holder struct {
	Subject string
	Grant   Grant
}

// Who returns all who may use perm on t at now, in the file's order.
func (p *Policy) Who(perm Permission, t Target, now time.Time) []Holder {
	if p.empty() {
		return nil
	}
	var holders []Holder
	for _, s := range p.subjects {
		if i := p.deciding(s.ID, perm, &t, now); i >= 0 {
			holders = append(holders, Holder{s.ID, s.Grants[i]})
		}
	}
	return holders
}

// Ability is a permission that a subject holds, and the grant that says where
// and until when.
type Ability struct {
	Permission Permission
	Grant      Grant
}

// Abilities returns all that subject may do at now, in the catalog's order and
// then by scope. An ability that another makes redundant is left out.
func (p *Policy) Abilities(subject string, now time.Time) []Ability {
	s := p.find(subject)
	if s == nil || s.Disabled {
		return nil
	}
	// The unscoped grants come first, and for each scope the longest.
	grants := slices.DeleteFunc(slices.Clone(s.Grants), func(g Grant) bool { return !g.Live(now) })
	slices.SortStableFunc(grants, func(a, b Grant) int {
		if c := compareScopes(a.Scope, b.Scope); c != 0 || a.Until.Equal(b.Until) {
			return c
		}
		if outlasts(a.Until, b.Until) {
			return -1
		}
		return 1
	})
	var all []Ability
	for i, perm := range p.catalog.spec.Permissions {
		start := len(all)
		for _, g := range grants {
			if p.roles.byName[g.Role].has[i] && !redundant(g, all[start:]) {
				all = append(all, Ability{perm.Name, g})
			}
		}
	}
	return all
}

// redundant reports whether g adds nothing to the abilities, for one
// permission, that sort before it.
func redundant(g Grant, earlier []Ability) bool {
	if len(earlier) == 0 {
		return false
	}
	first, last := earlier[0].Grant, earlier[len(earlier)-1].Grant
	return last.Scope == g.Scope || first.Scope.IsZero() && outlasts(first.Until, g.Until)
}
