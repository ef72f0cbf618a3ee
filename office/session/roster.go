package session

import (
	"reflect"
	"slices"
	"sync"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
)

// roster remembers which account each agent of one policy has, so that a list
// over a department does not look each up again. Accounts come and go only with
// the policy, so every snapshot that has this policy agrees.
type roster struct {
	policy *policy.Policy
	// ids is keyed by *policy.Agent.
	ids sync.Map
	// departments holds the sorted ids of each, by name.
	departments sync.Map
	// derived holds the results of [Derive], by type.
	derived sync.Map
}

// roster returns that of the view's policy. A transaction, which may yet be
// undone, gets one that nobody else sees.
func (v *View) roster() *roster {
	if _, writing := v.Reader.(*ledger.Tx); writing {
		return &roster{policy: v.Policy}
	}
	r := v.store.roster.Load()
	if r == nil || r.policy != v.Policy {
		r = &roster{policy: v.Policy}
		v.store.roster.Store(r)
	}
	return r
}

// Derive returns compute(v.Policy), and remembers it as long as that policy is in
// force. A type T belongs to one function, and the caller must not change the result.
func Derive[T any](v *View, compute func(*policy.Policy) T) T {
	derived, key := &v.roster().derived, reflect.TypeFor[T]()
	value, ok := derived.Load(key)
	if !ok {
		value, _ = derived.LoadOrStore(key, compute(v.Policy))
	}
	return value.(T)
}

func (r *roster) id(v *View, a *policy.Agent) (people.ID, bool) {
	if id, ok := r.ids.Load(a); ok {
		return id.(people.ID), true
	}
	id, ok := people.FindID(v, people.Agent, a.Slug)
	if ok {
		r.ids.Store(a, id)
	}
	return id, ok
}

// owners returns the sorted ids of some agents. The caller must not change them.
func (r *roster) owners(v *View, agents []*policy.Agent) []people.ID {
	if len(agents) == 0 {
		return []people.ID{}
	}
	name := agents[0].Department
	whole := slices.Equal(agents, r.policy.Department(name))
	if ids, ok := r.departments.Load(name); ok && whole {
		return ids.([]people.ID)
	}
	ids := make([]people.ID, 0, len(agents))
	for _, a := range agents {
		if id, ok := r.id(v, a); ok {
			ids = append(ids, id)
		}
	}
	if slices.Sort(ids); whole {
		r.departments.Store(name, ids)
	}
	return ids
}
