package perms

import (
	"slices"
	"time"
)

// rules returns a subject's rules, one for each grant unless it is disabled,
// and the position of perm in them. There are none if either is unknown.
func (p *Policy) rules(subject string, perm Permission) ([]rule, int) {
	if p.empty() {
		return nil, 0
	}
	i, ok := p.catalog.index[perm]
	if !ok {
		return nil, 0
	}
	return p.rulesOf(subject), i
}

func (p *Policy) rulesOf(subject string) []rule {
	e, _ := p.lookup(subject)
	return p.index.rules[e.first : e.first+e.count]
}

// deciding returns the position of the subject's first grant that gives perm
// on t at now, or -1.
func (p *Policy) deciding(subject string, perm Permission, t *Target, now time.Time) int {
	rules, n := p.rules(subject, perm)
	for i := range rules {
		if r := &rules[i]; r.has[n] && t.reachedBy(r.scope) && live(r.until, now) {
			return i
		}
	}
	return -1
}

// Decision is the answer to [Policy.Check]. The zero Decision denies.
type Decision struct {
	Allowed bool

	policy     *Policy
	subject    string
	permission Permission
	target     Target
	now        time.Time
}

// Check decides whether subject may use perm on t at now. It allocates
// nothing, and its cost does not grow with the number of subjects.
func (p *Policy) Check(subject string, perm Permission, t Target, now time.Time) Decision {
	return Decision{p.deciding(subject, perm, &t, now) >= 0, p, subject, perm, t, now}
}

// Covers reports whether subject holds perm on t from now to until, or for
// good if until is zero. It is the test of "grant only what you hold".
func (p *Policy) Covers(subject string, perm Permission, t Target, until, now time.Time) bool {
	rules, n := p.rules(subject, perm)
	return slices.ContainsFunc(rules, func(r rule) bool {
		return r.has[n] && t.reachedBy(r.scope) && live(r.until, now) && outlasts(r.until, until)
	})
}

// Reach returns where subject holds perm at now, for filtering a list.
func (p *Policy) Reach(subject string, perm Permission, now time.Time) Reach {
	var scopes []Scope
	rules, n := p.rules(subject, perm)
	for i := range rules {
		switch r := &rules[i]; {
		case !r.has[n] || !live(r.until, now):
		case r.scope.IsZero():
			return Reach{All: true}
		default:
			scopes = append(scopes, r.scope)
		}
	}
	slices.SortFunc(scopes, compareScopes)
	return Reach{Scopes: slices.Compact(scopes)}
}
