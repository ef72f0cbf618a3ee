package policy

import (
	"reflect"
	"slices"
	"strings"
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
	for _, is := range after.sorted {
		if was := before.agents[is.Slug]; was != is && !reflect.DeepEqual(was, is) {
			d.Agents = append(d.Agents, AgentChange{is.Slug, was, is})
		}
	}
	for _, was := range before.sorted {
		if after.agents[was.Slug] == nil {
			d.Agents = append(d.Agents, AgentChange{was.Slug, was, nil})
		}
	}
	slices.SortFunc(d.Agents, func(a, b AgentChange) int { return strings.Compare(a.Slug, b.Slug) })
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
	for _, a := range p.sorted {
		if next.agents[a.Slug] == nil {
			leavers = append(leavers, a.Slug)
		}
	}
	if p.written != next.written {
		for _, s := range p.written.Subjects() {
			if !next.Knows(s.ID) {
				leavers = append(leavers, s.ID)
			}
		}
	}
	return leavers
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
