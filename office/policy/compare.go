package policy

import (
	"reflect"
	"slices"
	"time"

	"github.com/officed/officed/perms"
)

// Difference is what changes for people and agents between two policies.
type Difference struct {
	People perms.Changes
	// Agents are sorted by slug. A change to a template shows in its agents.
	Agents []AgentChange
}

// AgentChange is one agent that is hired, changed or retired.
type AgentChange struct {
	Slug string
	// Before is nil for a hire, and After for a retirement.
	Before, After *Agent
}

// Compare returns what changes from now on if after replaces before, which may be nil.
func Compare(before, after *Policy, now time.Time) Difference {
	if before == nil {
		before = &Policy{}
	}
	d := Difference{People: perms.Diff(before.Access, after.Access, now)}
	for was, is := before.TouchedAgents(after); len(was)+len(is) > 0; {
		switch {
		case len(was) > 0 && len(is) > 0 && (was[0] == is[0] || was[0].Slug == is[0].Slug):
			if was[0] != is[0] && !reflect.DeepEqual(was[0], is[0]) {
				d.Agents = append(d.Agents, AgentChange{is[0].Slug, was[0], is[0]})
			}
			was, is = was[1:], is[1:]
		case len(is) == 0 || len(was) > 0 && was[0].Slug < is[0].Slug:
			d.Agents, was = append(d.Agents, AgentChange{was[0].Slug, was[0], nil}), was[1:]
		default:
			d.Agents, is = append(d.Agents, AgentChange{is[0].Slug, nil, is[0]}), is[1:]
		}
	}
	return d
}

// Gained returns the capabilities that the agent has only after the change.
func (c AgentChange) Gained() []perms.Permission { return onlyIn(c.After, c.Before) }

// Lost returns the capabilities that the agent has only before the change.
func (c AgentChange) Lost() []perms.Permission { return onlyIn(c.Before, c.After) }

func onlyIn(a, other *Agent) []perms.Permission {
	if a == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.Capabilities), func(c perms.Permission) bool { return other != nil && other.Has(c) })
}

// Leavers returns the agents' slugs and people's emails that p has and next lacks.
func (p *Policy) Leavers(next *Policy) []string {
	var leavers []string
	was, _ := p.TouchedAgents(next)
	for _, a := range was {
		if next.agents.get(a.Slug) == nil {
			leavers = append(leavers, a.Slug)
		}
	}
	people, _ := p.TouchedPeople(next)
	for _, s := range people {
		if !next.Knows(s.ID) {
			leavers = append(leavers, s.ID)
		}
	}
	return leavers
}

// TouchedPeople returns a part of each policy's people, as they are written. All others are the same in both.
func (p *Policy) TouchedPeople(next *Policy) (was, is []perms.Subject) {
	if p.written == next.written {
		return nil, nil
	}
	return perms.Touched(p.written, next.written)
}

// TouchedAgents is [Policy.TouchedPeople] for agents.
func (p *Policy) TouchedAgents(next *Policy) (was, is []*Agent) {
	for was, is = p.sorted, next.sorted; len(was) > 0 && len(is) > 0 && was[0] == is[0]; {
		was, is = was[1:], is[1:]
	}
	for len(was) > 0 && len(is) > 0 && was[len(was)-1] == is[len(is)-1] {
		was, is = was[:len(was)-1], is[:len(is)-1]
	}
	return was, is
}

// SameGrant reports whether two grants differ at most in where they are written.
func SameGrant(a, b perms.Grant) bool {
	return a.Role == b.Role && a.Scope == b.Scope && a.Until.Equal(b.Until)
}

// Changes is [Files.Changes] for the files of two policies. It is quick if one was made from the other.
func (p *Policy) Changes(next *Policy) Files {
	changes := Files{}
	for file := range p.docs.unlike(&next.docs) {
		if next.docs.get(file) == nil {
			changes[file] = nil
		}
	}
	for file, d := range next.docs.unlike(&p.docs) {
		if !Same(d.data, p.File(file)) {
			changes[file] = d.data
		}
	}
	return changes
}

// Changes returns what turns the files f into next: the contents of each file
// that differs, and nil for each that is gone.
func (f Files) Changes(next Files) Files {
	changes := Files{}
	for file, data := range next {
		if !Same(data, f[file]) {
			changes[file] = data
		}
	}
	for file := range f {
		if next[file] == nil {
			changes[file] = nil
		}
	}
	return changes
}
