package perms

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Change is permissions that one subject gains or loses on one scope.
type Change struct {
	Subject     string       `json:"subject"`
	Gained      bool         `json:"gained"`
	Permissions []Permission `json:"permissions"`
	Scope       Scope        `json:"scope,omitzero"`
	// Except is, for an unscoped change, the scopes on which both policies
	// give the permissions throughout.
	Except []Scope `json:"except,omitzero"`
	// From is zero if the change takes effect at once. It is set where a grant
	// is only lengthened or cut short.
	From time.Time `json:"from,omitzero"`
	// Until is the end of what is gained, or of what would have been held. It
	// is zero if that has no end.
	Until time.Time `json:"until,omitzero"`

	everywhere string
}

// Target returns the target on which to check whoever makes the change.
func (c Change) Target() Target { return At(c.Scope) }

// String gives "kim@example.com gains agent.chat, mail.send on agent bo until
// the end of 2027-06-30 UTC".
func (c Change) String() string {
	verb, where := "loses", cmp.Or(c.everywhere, "everywhere")
	if c.Gained {
		verb = "gains"
	}
	if !c.Scope.IsZero() {
		where = "on " + c.Scope.words()
	}
	names := make([]string, len(c.Permissions))
	for i, p := range c.Permissions {
		names[i] = string(p)
	}
	text := fmt.Sprintf("%s %s %s %s", c.Subject, verb, strings.Join(names, ", "), where)
	if !c.From.IsZero() {
		text += " from " + instant(c.From)
	}
	if !c.Until.IsZero() {
		text += " until " + instant(c.Until)
	}
	if len(c.Except) > 0 {
		text += " (unchanged on " + joinScopes(c.Except, ", ") + ")"
	}
	return text
}

// Changes prints one change a line.
type Changes []Change

func (cs Changes) String() string {
	if len(cs) == 0 {
		return "nobody gains or loses anything"
	}
	lines := make([]string, len(cs))
	for i, c := range cs {
		lines[i] = c.String()
	}
	return strings.Join(lines, "\n")
}

// Diff returns who gains and loses what, from now on, if after replaces
// before. It compares what subjects may do, so a redefined role or a disabled
// subject shows, and a mere rewording does not. Either policy may be nil.
// Changes are sorted by subject, gains first.
func Diff(before, after *Policy, now time.Time) Changes {
	if before == after {
		return nil
	}
	var changes Changes
	compare := func(id string) {
		if !sameRules(before, after, id) {
			was, is := before.Abilities(id, now), after.Abilities(id, now)
			changes = append(changes, after.excess(Change{Subject: id, Gained: true}, is, was)...)
			changes = append(changes, before.excess(Change{Subject: id}, was, is)...)
		}
	}
	was, is := touched(before, after)
	for _, s := range is {
		compare(s.ID)
	}
	for _, s := range was {
		if after.find(s.ID) == nil {
			compare(s.ID)
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.Subject, b.Subject) })
	return changes
}

// Touched returns a part of each policy's subjects. All others are alike in both, but for
// their lines, and may do the same. It is quick for a policy and its [Policy.Reparse].
func Touched(a, b *Policy) (was, is []Subject) {
	was, is = touched(a, b)
	return cloneSubjects(was), cloneSubjects(is)
}

func touched(a, b *Policy) (was, is []Subject) {
	if !a.empty() {
		was = a.subjects
	}
	if !b.empty() {
		is = b.subjects
	}
	sameRole := func(x, y *role) bool { return x.Name == y.Name && slices.Equal(x.has, y.has) }
	if a.empty() || b.empty() || a.catalog != b.catalog || !slices.EqualFunc(a.roles.list, b.roles.list, sameRole) {
		return was, is
	}
	for len(was) > 0 && len(is) > 0 && was[0].alike(&is[0]) {
		was, is = was[1:], is[1:]
	}
	for len(was) > 0 && len(is) > 0 && was[len(was)-1].alike(&is[len(is)-1]) {
		was, is = was[:len(was)-1], is[:len(is)-1]
	}
	return was, is
}

// sameRules is a quick test that passes most subjects of a large file.
func sameRules(a, b *Policy, id string) bool {
	if a.empty() || b.empty() || a.catalog != b.catalog {
		return false
	}
	listA, _ := a.lookup(id)
	listB, _ := b.lookup(id)
	same := listA.len() == listB.len()
	for i := 0; same && i < listA.len(); i++ {
		x, y := a.index.rule(listA, i), b.index.rule(listB, i)
		same = x.scope == y.scope && x.until.Equal(y.until) && slices.Equal(x.has, y.has)
	}
	return same
}

// excess returns, as changes like template, the part of have that other lacks.
func (p *Policy) excess(template Change, have, other []Ability) Changes {
	held := map[Permission][]Grant{}
	for _, a := range other {
		held[a.Permission] = append(held[a.Permission], a.Grant)
	}
	type group struct {
		scope       Scope
		from, until time.Time
		except      string
	}
	var changes Changes
	groups := map[group]int{}
	for _, a := range have {
		c, ok := beyond(template, a.Grant, held[a.Permission])
		if !ok {
			continue
		}
		key := group{c.Scope, c.From, c.Until, joinScopes(c.Except, "\n")}
		if _, ok := groups[key]; !ok {
			c.everywhere = p.catalog.spec.Everywhere
			groups[key], changes = len(changes), append(changes, c)
		}
		into := &changes[groups[key]]
		into.Permissions = append(into.Permissions, a.Permission)
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return compareScopes(a.Scope, b.Scope) })
	return changes
}

// beyond fills in c with where and when g holds and none of others does, and
// reports whether it ever does. Others are sorted by scope, one for each.
func beyond(c Change, g Grant, others []Grant) (Change, bool) {
	c.Scope, c.Until = g.Scope, g.Until
	for _, scope := range [...]Scope{{}, g.Scope} {
		i, ok := slices.BinarySearchFunc(others, scope, func(o Grant, s Scope) int { return compareScopes(o.Scope, s) })
		switch {
		case !ok:
		case outlasts(others[i].Until, g.Until):
			return c, false
		case others[i].Until.After(c.From):
			c.From = others[i].Until
		}
	}
	if g.Scope.IsZero() {
		for _, o := range others {
			if outlasts(o.Until, g.Until) {
				c.Except = append(c.Except, o.Scope)
			}
		}
	}
	return c, true
}
