package perms

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/officed/officed/internal/yamlfile"
)

// Problem is one thing that is wrong with a policy file, and where.
type Problem = yamlfile.Problem

// Problems is the error that [Catalog.Parse] returns. It prints one
// "file:line: message" a line.
type Problems = yamlfile.Problems

const (
	emailKey = "email"

	maxID     = 254 // characters in a subject's id or name, or a scope's id
	maxRoles  = 1000
	maxGrants = 10_000 // of one subject
)

var emailShape = regexp.MustCompile(`^[^@\s\p{Z}<>(),;:"\\\[\]]+@[^@\s\p{Z}<>(),;:"\\\[\]]+$`)

// Parse reads a policy file. The filename is only for messages and
// explanations. The error is [Problems], and comes with a nil policy.
func (c *Catalog) Parse(filename string, data []byte) (*Policy, error) {
	p := &Policy{catalog: c, file: filename}
	err := yamlfile.Read(filename, data, func(root yamlfile.Value) {
		f := root.Fields(c.spec.Subjects, "roles")
		p.roles = c.parseRoles(f.Get("roles"))
		p.parseSubjects(f.Require(c.spec.Subjects))
	})
	if err != nil {
		return nil, err
	}
	p.compile()
	return p, nil
}

func (c *Catalog) parseRoles(v yamlfile.Value) roleSet {
	entries := v.Entries()
	if len(entries) > maxRoles {
		v.Errorf("a file can define at most %d roles", maxRoles)
		return c.roles
	}
	var defs []*role
	places := map[*role]yamlfile.Value{}
	for _, e := range entries {
		f := e.Value.Fields("inherits", "permissions", "description")
		r := &role{line: e.Value.Line(), RoleSpec: RoleSpec{
			Name:        lower(e.Key),
			Inherits:    lower(f.Get("inherits").Word()),
			Description: f.Get("description").Text(),
		}}
		for _, item := range f.Get("permissions").List() {
			switch p := Permission(item.Word()); {
			case c.Has(p):
				r.Permissions = append(r.Permissions, p)
			case p != "":
				item.Errorf("%s", c.unknown(p))
			}
		}
		defs, places[r] = append(defs, r), e.Value
	}
	return c.define(defs, func(r *role, message string) { places[r].Errorf("%s", message) })
}

func (p *Policy) parseSubjects(v yamlfile.Value) {
	spec := &p.catalog.spec
	subjectKeys := slices.Compact([]string{spec.SubjectKey, "name", "disabled", "roles"})
	grantKeys := slices.Concat([]string{"role"}, spec.Scopes, []string{"until"})
	items := v.List()
	p.subjects, p.inBlock = make([]Subject, 0, len(items)), v.IsBlockList()
	lines := make(map[string]int, len(items))
	for _, item := range items {
		f := item.Fields(subjectKeys...)
		s := Subject{
			ID:       p.catalog.parseID(f.Require(spec.SubjectKey)),
			Name:     oneLine(f.Get("name"), "name", strings.TrimSpace(f.Get("name").Text())),
			Disabled: f.Get("disabled").Bool(),
			Line:     item.Line(),
		}
		if first, twice := lines[s.ID]; twice && s.ID != "" {
			item.Errorf("%s is already on line %d; list all of their roles there", yamlfile.Quote(s.ID), first)
			continue
		}
		lines[s.ID] = s.Line
		grants := f.Get("roles").List()
		if len(grants) > maxGrants {
			f.Get("roles").Errorf("at most %d roles can be listed here", maxGrants)
			continue
		}
		for _, g := range grants {
			s.Grants = append(s.Grants, p.parseGrant(g, grantKeys))
		}
		p.subjects = append(p.subjects, s)
	}
}

func (c *Catalog) parseID(v yamlfile.Value) string {
	id := oneLine(v, c.spec.SubjectKey, v.Word())
	if id != "" && c.spec.SubjectKey == emailKey && (!emailShape.MatchString(id) || strings.ContainsFunc(id, invisible)) {
		v.Errorf("%s is not an email address such as sam@example.com", yamlfile.Quote(id))
	}
	return c.SubjectID(id)
}

func (p *Policy) parseGrant(v yamlfile.Value, keys []string) Grant {
	g, name := Grant{Line: v.Line()}, v
	if v.IsMapping() {
		f := v.Fields(keys...)
		name, g.Scope, g.Until = f.Require("role"), p.catalog.parseScope(f), f.Get("until").Deadline()
	}
	g.Role = lower(name.Word())
	if g.Role != "" && p.roles.byName[g.Role] == nil {
		name.Errorf("%s", p.roles.unknown(g.Role))
	}
	return g
}

func (c *Catalog) parseScope(f yamlfile.Fields) (scope Scope) {
	for _, kind := range c.spec.Scopes {
		v := f.Get(kind)
		if !v.Present() {
			continue
		}
		if scope.Kind != "" {
			v.Errorf("a role has one scope, but this has both %s and %s; list the role once for each", scope.Kind, kind)
		}
		scope = Scope{kind, oneLine(v, kind, v.Word())}
		if scope.ID == "*" {
			v.Errorf("there are no wildcards; leave out %s to give the role %s", kind, c.spec.Everywhere)
		}
	}
	if c.spec.LowerScopes {
		scope.ID = lower(scope.ID)
	}
	return scope
}

// oneLine returns the text of v if it is fit to print in a line of an explanation.
func oneLine(v yamlfile.Value, what, text string) string {
	switch {
	case utf8.RuneCountInString(text) > maxID:
		v.Errorf("%s is longer than %d characters", what, maxID)
	case strings.ContainsFunc(text, breaksLine):
		v.Errorf("%s must be one line with no control characters, not %s", what, yamlfile.Quote(text))
	default:
		return text
	}
	return ""
}

func breaksLine(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }

func invisible(r rune) bool { return r == utf8.RuneError || !unicode.IsGraphic(r) }

// SubjectID returns id as a policy holds it: in lower case if subjects are
// known by email, and otherwise unchanged.
func (c *Catalog) SubjectID(id string) string {
	if c.spec.SubjectKey != emailKey {
		return id
	}
	return lower(id)
}

func lower(s string) string { return strings.Map(lowerRune, s) }

// lowerRune never turns another script's letter into an ASCII one, as
// [unicode.ToLower] does the Kelvin sign: that would let one address pass for another.
func lowerRune(r rune) rune {
	if l := unicode.ToLower(r); r < utf8.RuneSelf || l >= utf8.RuneSelf {
		return l
	}
	return r
}
