package perms

import (
	"fmt"
	"maps"
	"slices"

	"github.com/officed/officed/internal/yamlfile"
)

// role is a built-in role or one of a file's own, with inheritance resolved.
type role struct {
	RoleSpec
	line   int // 0 for a built-in role
	parent *role
	has    []bool // by position in the catalog
}

// source returns the role, r or one that it inherits from, that lists p. It is
// nil for a baseline permission.
func (r *role) source(p Permission) *role {
	for r != nil && !slices.Contains(r.Permissions, p) {
		r = r.parent
	}
	return r
}

type roleSet struct {
	list   []*role
	byName map[string]*role
}

// unknown says that there is no such role, and what may have been meant.
func (s roleSet) unknown(name string) string {
	names := make([]string, len(s.list))
	for i, r := range s.list {
		names[i] = r.Name
	}
	return "there is no role " + yamlfile.Quote(name) + yamlfile.Suggest(name, names)
}

// define returns c's roles and defs together, and calls fail for each fault in defs.
func (c *Catalog) define(defs []*role, fail func(r *role, message string)) roleSet {
	set := roleSet{slices.Clone(c.roles.list), map[string]*role{}}
	maps.Copy(set.byName, c.roles.byName)
	for _, r := range defs {
		name := yamlfile.Quote(r.Name)
		switch {
		case !validName(r.Name):
			fail(r, "the role name "+name+" "+nameRule)
		case c.roles.byName[r.Name] != nil:
			fail(r, "the role "+name+" is built in; choose another name and inherit from it")
		case set.byName[r.Name] != nil:
			fail(r, "the role "+name+" is defined twice")
		default:
			set.list = append(set.list, r)
			set.byName[r.Name] = r
		}
	}
	for _, r := range set.list {
		c.resolve(set, r, fail)
	}
	return set
}

// resolve fills in r.has, after that of the role that it inherits from.
func (c *Catalog) resolve(set roleSet, r *role, fail func(r *role, message string)) {
	if r.has != nil {
		return
	}
	r.has = make([]bool, len(c.spec.Permissions))
	if parent := set.byName[r.Inherits]; parent != nil {
		r.parent = parent
		for up := parent; up != nil; up = up.parent {
			if up == r {
				fail(r, fmt.Sprintf("the role %q inherits from itself, by way of %q", r.Name, r.Inherits))
				r.parent = nil
				return
			}
		}
		c.resolve(set, parent, fail)
		copy(r.has, parent.has)
	} else if r.Inherits != "" {
		fail(r, fmt.Sprintf("the role %q cannot inherit: %s", r.Name, set.unknown(r.Inherits)))
	}
	for _, p := range r.Permissions {
		if !c.Has(p) {
			fail(r, fmt.Sprintf("role %q: %s", r.Name, c.unknown(p)))
		}
	}
	for _, p := range slices.Concat(c.spec.Baseline, r.Permissions) {
		if i, ok := c.index[p]; ok {
			r.has[i] = true
		}
	}
}
