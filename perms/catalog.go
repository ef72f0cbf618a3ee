package perms

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/officed/officed/internal/yamlfile"
)

// Permission names something that a subject may do, such as "agent.chat".
type Permission string

// Spec declares what a program's policy files can speak of.
type Spec struct {
	// Scopes are the kinds of scope, such as "department". Each becomes a key
	// that a grant may have.
	Scopes      []string
	Permissions []PermissionSpec
	// Roles are the built-in roles, from the least powerful to the most.
	Roles []RoleSpec
	// Subjects is the file's key for the list of subjects, and SubjectKey the
	// key that identifies one. They default to "humans" and "email". Emails
	// are compared without regard to case, and all other ids exactly.
	Subjects, SubjectKey string
	// Baseline is the permissions that every role has, a file's own included.
	Baseline []Permission
	// LowerScopes makes a file's scope ids lower case as they are read. Set it
	// if yours all are, so that "Sales" means "sales".
	LowerScopes bool
	// Everywhere is how explanations say that a grant has no scope. It
	// defaults to "everywhere".
	Everywhere string
}

// PermissionSpec declares a permission.
type PermissionSpec struct {
	Name        Permission
	Description string
}

// RoleSpec declares a role: all that the role named by Inherits has, if any,
// and Permissions. Names are in lower case.
type RoleSpec struct {
	Name, Inherits, Description string
	Permissions                 []Permission
}

// Catalog is a checked [Spec]. It never changes, and is safe for concurrent use.
type Catalog struct {
	spec  Spec
	index map[Permission]int // position in spec.Permissions
	roles roleSet
}

const maxName = 64

var (
	lowerName      = regexp.MustCompile(`^[\p{Ll}\p{Lo}\d][\p{Ll}\p{Lo}\p{M}\d_.-]*$`)
	permissionName = regexp.MustCompile(`^[A-Za-z\d][\w.:/-]*$`)
)

func validName(name string) bool { return len(name) <= maxName && lowerName.MatchString(name) }

const nameRule = "must be up to 64 lower-case letters, digits, dots, dashes and underscores"

// NewCatalog checks spec and reports all that is wrong with it.
func NewCatalog(spec Spec) (*Catalog, error) {
	spec.Subjects = cmp.Or(spec.Subjects, "humans")
	spec.SubjectKey = cmp.Or(spec.SubjectKey, emailKey)
	spec.Everywhere = cmp.Or(spec.Everywhere, "everywhere")
	spec.Scopes, spec.Permissions = slices.Clone(spec.Scopes), slices.Clone(spec.Permissions)
	spec.Baseline, spec.Roles = slices.Clone(spec.Baseline), cloneRoles(spec.Roles)

	var errs []error
	fail := func(format string, args ...any) { errs = append(errs, fmt.Errorf("perms: "+format, args...)) }
	checkKeys := func(what string, keys []string, taken ...string) {
		for i, key := range keys {
			if !validName(key) {
				fail("%s %q %s", what, key, nameRule)
			} else if slices.Contains(taken, key) || slices.Contains(keys[:i], key) {
				fail("%s %q is already in use as a key", what, key)
			}
		}
	}
	checkKeys("scope kind", spec.Scopes, "role", "until")
	checkKeys("Subjects", []string{spec.Subjects}, "roles")
	checkKeys("SubjectKey", []string{spec.SubjectKey}, "roles", "disabled")

	c := &Catalog{spec: spec, index: make(map[Permission]int, len(spec.Permissions))}
	for i, p := range spec.Permissions {
		if !permissionName.MatchString(string(p.Name)) {
			fail("permission %q must be letters, digits and any of . : / - _", p.Name)
		} else if c.Has(p.Name) {
			fail("permission %q is declared twice", p.Name)
		}
		c.index[p.Name] = i
	}
	for _, p := range spec.Baseline {
		if !c.Has(p) {
			fail("Baseline: %s", c.unknown(p))
		}
	}
	defs := make([]*role, len(spec.Roles))
	for i, r := range spec.Roles {
		defs[i] = &role{RoleSpec: r}
	}
	c.roles = c.define(defs, func(_ *role, message string) { fail("%s", message) })
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return c, nil
}

// MustCatalog is [NewCatalog] for a spec in the source code. It panics if the
// spec is wrong.
func MustCatalog(spec Spec) *Catalog {
	c, err := NewCatalog(spec)
	if err != nil {
		panic(err)
	}
	return c
}

// Has reports whether p is declared.
func (c *Catalog) Has(p Permission) bool {
	_, ok := c.index[p]
	return ok
}

// Permissions returns the permissions as they were declared.
func (c *Catalog) Permissions() []PermissionSpec { return slices.Clone(c.spec.Permissions) }

// Roles returns the built-in roles as they were declared.
func (c *Catalog) Roles() []RoleSpec { return cloneRoles(c.spec.Roles) }

// Scopes returns the kinds of scope.
func (c *Catalog) Scopes() []string { return slices.Clone(c.spec.Scopes) }

// LeastRole returns the first built-in role that has p, or "" if none has.
func (c *Catalog) LeastRole(p Permission) string {
	if i, ok := c.index[p]; ok {
		for _, r := range c.roles.list {
			if r.has[i] {
				return r.Name
			}
		}
	}
	return ""
}

// unknown says that p is not declared, and what may have been meant.
func (c *Catalog) unknown(p Permission) string {
	names := make([]string, len(c.spec.Permissions))
	for i, known := range c.spec.Permissions {
		names[i] = string(known.Name)
	}
	return "there is no permission " + yamlfile.Quote(string(p)) + yamlfile.Suggest(string(p), names)
}

func cloneRoles(roles []RoleSpec) []RoleSpec {
	roles = slices.Clone(roles)
	for i := range roles {
		roles[i].Permissions = slices.Clone(roles[i].Permissions)
	}
	return roles
}
