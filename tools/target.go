package tools

import (
	"cmp"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/perms"
)

// Target is what a call acts on.
type Target struct {
	// ID is the entry's target, such as "agent:ada". That of an absent target
	// is the caller's own text, and is not recorded.
	ID string
	// In is where the tool's permission is checked.
	In perms.Target
	// Absent means that it does not exist, and Hidden that a rule about this
	// record hides it. The caller cannot tell the two apart.
	Absent, Hidden bool
}

// Finder finds a call's target. The zero Finder is the whole office.
type Finder[V Session, In any] struct {
	// Kind names the target in a not_found message, such as "agent".
	Kind string
	// See is the permission to know that the target exists. A caller who has
	// it but lacks the tool's permission is told forbidden; any other is told
	// not_found. Empty means the tool's own permission.
	See perms.Permission
	// Public means that the target's existence is no secret, as when the input
	// names a department to create something in. A refusal is always forbidden.
	Public bool
	Find   func(V, *In) (Target, error)
}

// Anywhere is the Finder of a list, or of the caller's own account: the
// permission is needed on some scope, and the handler filters.
func Anywhere[V Session, In any]() Finder[V, In] {
	return Finder[V, In]{Public: true, Find: func(V, *In) (Target, error) { return Target{In: perms.Anywhere()}, nil }}
}

// access is what a tool asks of its caller.
type access struct {
	permission, see perms.Permission
	kind            string
	public          bool
	// unscoped means that the target is always the whole office.
	unscoped bool
}

// usable reports whether some call of the tool could be permitted.
func (a *access) usable(s Session) bool {
	if a.unscoped {
		return s.Permit(a.permission, perms.At()) == nil
	}
	return s.Permit(a.permission, perms.Anywhere()) == nil
}

// check returns nil, or the refusal that tells the caller no more than it may
// know. findErr is the error from looking for t.
func (a *access) check(s Session, t Target, findErr error) error {
	var denied error
	if findErr == nil && !t.Absent && !t.Hidden {
		denied = s.Permit(a.permission, t.In)
		if denied == nil || a.public || a.unscoped || !fault.Is(denied, Forbidden) {
			return denied
		}
	}
	see := cmp.Or(a.see, a.permission)
	if err := s.Permit(a.permission, perms.Anywhere()); err != nil && s.Permit(see, perms.Anywhere()) != nil {
		return err
	}
	switch {
	case findErr != nil:
		return findErr
	case denied != nil && s.Permit(see, t.In) == nil:
		return denied
	}
	missing := Errorf(NotFound, "no such %s, or you may not see it", cmp.Or(a.kind, "target"))
	if t.Absent {
		return missing.Because("absent")
	}
	return missing.Because("hidden")
}
