package perms

import (
	"fmt"
	"strings"
	"time"

	"github.com/officed/officed/internal/yamlfile"
)

// Grant returns the grant that allowed d: the first in the file that does.
func (d Decision) Grant() (Grant, bool) {
	i := d.policy.deciding(d.subject, d.permission, &d.target, d.now)
	if i < 0 {
		return Grant{}, false
	}
	return d.policy.find(d.subject).Grants[i], true
}

// Explain says yes or no, and which file and line decides. A refusal goes on
// with one indented line for each grant, saying why it falls short. It shows
// the policy's contents: give a refused caller [Decision.Needs].
func (d Decision) Explain() string {
	p := d.policy
	if p.empty() {
		return "no: there is no policy"
	}
	s := p.find(d.subject)
	switch {
	case !p.catalog.Has(d.permission):
		return "no: " + p.catalog.unknown(d.permission)
	case s == nil:
		return fmt.Sprintf("no: %s is not in %s", printable(d.subject), p.file)
	case s.Disabled:
		return fmt.Sprintf("no: %s is disabled (%s)", s.ID, p.place(s.Line))
	}
	what := string(d.permission) + " " + p.catalog.where(d.target)
	if g, ok := d.Grant(); ok {
		return fmt.Sprintf("yes: %s has %s as %s (%s)%s", s.ID, what, g, p.place(g.Line), p.origin(g, d.permission))
	}
	var b strings.Builder
	fmt.Fprintf(&b, "no: %s (%s) lacks %s%s", s.ID, p.place(s.Line), what, p.catalog.takes(d.permission))
	for _, g := range s.Grants {
		fmt.Fprintf(&b, "\n  %s: %s %s", p.place(g.Line), g, d.shortfall(g))
	}
	for _, g := range p.dropped[s.ID] {
		fmt.Fprintf(&b, "\n  %s: %s names a scope that does not exist", p.place(g.Line), g)
	}
	return b.String()
}

// Needs names the permission, the scope and the least built-in role that the
// check takes, as in "agent.chat on agent ada, which takes the role member".
// It says nothing of what the policy file holds.
func (d Decision) Needs() string {
	if d.policy.empty() {
		return strings.TrimSpace(string(d.permission) + " under a policy, and none is loaded")
	}
	c := d.policy.catalog
	return printable(string(d.permission)) + " " + c.where(d.target) + c.takes(d.permission)
}

// shortfall says why g did not allow d.
func (d Decision) shortfall(g Grant) string {
	switch p := d.policy; {
	case !p.roles.byName[g.Role].has[p.catalog.index[d.permission]]:
		return "does not include " + string(d.permission)
	case !d.target.reachedBy(g.Scope):
		return "holds only on " + g.Scope.words()
	}
	return "has expired"
}

// origin says how g's role comes by perm, unless a built-in role lists it itself.
func (p *Policy) origin(g Grant, perm Permission) string {
	switch from := p.roles.byName[g.Role].source(perm); {
	case from == nil:
		return "; every role has it"
	case from.line > 0:
		return fmt.Sprintf("; it comes from the role %s (%s)", from.Name, p.place(from.line))
	case from.Name != g.Role:
		return "; it comes from the role " + from.Name
	}
	return ""
}

func (p *Policy) place(line int) string { return fmt.Sprintf("%s:%d", p.file, line) }

func (c *Catalog) takes(perm Permission) string {
	if least := c.LeastRole(perm); least != "" {
		return ", which takes the role " + least
	}
	return ", which no built-in role has"
}

func (c *Catalog) where(t Target) string {
	switch {
	case t.anywhere:
		return "on some scope"
	case t.n == 0:
		return c.spec.Everywhere
	}
	return "on " + joinScopes(t.scopes[:t.n], " or ")
}

func joinScopes(scopes []Scope, separator string) string {
	words := make([]string, len(scopes))
	for i, s := range scopes {
		words[i] = s.words()
	}
	return strings.Join(words, separator)
}

func (s Scope) words() string { return printable(s.Kind) + " " + printable(s.ID) }

// printable quotes a caller's text if it could pass for more than one word of ours.
func printable(text string) string {
	if text == "" || len(text) > maxIDBytes || strings.ContainsFunc(text, invisible) {
		return yamlfile.Quote(text)
	}
	return text
}

// instant words the end of a grant as its file would have it.
func instant(t time.Time) string {
	if t = t.UTC(); t.Equal(t.Truncate(24 * time.Hour)) {
		return "the end of " + t.AddDate(0, 0, -1).Format(time.DateOnly) + " UTC"
	}
	return t.Format(time.DateTime) + " UTC"
}
