package perms

import (
	"cmp"
	"slices"
)

// Scope is a part of the world that a grant can be confined to. The zero Scope
// is everything.
type Scope struct {
	Kind string `json:"kind"`
	ID   string `json:"id"`
}

// IsZero reports whether s is everything.
func (s Scope) IsZero() bool { return s == Scope{} }

// String gives "department:engineering", or "everything".
func (s Scope) String() string {
	if s.IsZero() {
		return "everything"
	}
	return s.Kind + ":" + s.ID
}

// MaxScopes is the most scopes that one [Target] can lie in.
const MaxScopes = 4

// Target is what a permission is used on. Only an unscoped grant reaches the
// zero Target.
type Target struct {
	scopes   [MaxScopes]Scope
	n        uint8
	anywhere bool
}

// At returns a thing that lies in the given scopes: a grant on any one of
// them reaches it, as does an unscoped grant. Scopes with no ID are left out.
// At panics if given more than [MaxScopes].
func At(scopes ...Scope) (t Target) {
	if len(scopes) > MaxScopes {
		panic("perms: a target lies in at most 4 scopes")
	}
	for _, s := range scopes {
		if s.ID != "" {
			t.scopes[t.n] = s
			t.n++
		}
	}
	return t
}

// Anywhere returns the target that a grant on any scope reaches. It suits a
// list, which [Policy.Reach] then filters, and a subject's own account.
func Anywhere() Target { return Target{anywhere: true} }

// Scopes returns the scopes that t lies in.
func (t Target) Scopes() []Scope { return slices.Clone(t.scopes[:t.n]) }

func (t *Target) reachedBy(s Scope) bool {
	return t.anywhere || s.Kind == "" || slices.Contains(t.scopes[:t.n], s)
}

// Reach is where a subject holds a permission. The zero Reach is nowhere.
type Reach struct {
	// All is set if an unscoped grant gives it. Scopes is then empty.
	All    bool
	Scopes []Scope
}

// Any reports whether the permission is held on some scope.
func (r Reach) Any() bool { return r.All || len(r.Scopes) > 0 }

// Includes reports whether the permission is held on t.
func (r Reach) Includes(t Target) bool {
	return r.All || slices.ContainsFunc(r.Scopes, t.reachedBy)
}

func compareScopes(a, b Scope) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID))
}
