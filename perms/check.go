package perms

import (
	"slices"
	"time"
)

// rules returns a subject's rules and the position of perm in them. There are
// none if either is unknown.
func (p *Policy) rules(subject string, perm Permission) (ruleList, int) {
	if p.empty() {
		return nil, 0
	}
	list, _ := p.lookup(subject)
	n, ok := p.catalog.index[perm]
	if !ok {
		return nil, 0
	}
	return list, n
}

// deciding returns the position of the subject's first grant that gives perm
// on t at now, or -1.
func (p *Policy) deciding(subject string, perm Permission, t *Target, now time.Time) int {
	list, n := p.rules(subject, perm)
	for i := range list.len() {
		if r := p.index.rule(list, i); r.has[n] && t.reachedBy(r.scope) && live(r.until, now) {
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
	list, n := p.rules(subject, perm)
	for i := range list.len() {
		if r := p.index.rule(list, i); r.has[n] && t.reachedBy(r.scope) && live(r.until, now) && outlasts(r.until, until) {
			return true
		}
	}
	return false
}

// Reach returns where subject holds perm at now, for filtering a list.
func (p *Policy) Reach(subject string, perm Permission, now time.Time) Reach {
	var scopes []Scope
	list, n := p.rules(subject, perm)
	for i := range list.len() {
		switch r := p.index.rule(list, i); {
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
