package perms_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/officed/officed/perms"
)

func TestMain(m *testing.M) {
	if os.Getenv("OFFICED_FULL") == "" {
		_ = flag.Set("rapid.seed", "1") // a seed on the command line still wins
	}
	os.Exit(m.Run())
}

// model is the rule in the package comment, written with no index.
type model struct {
	roles    []perms.RoleSpec // the file's own
	subjects []perms.Subject
	missing  perms.Scope // a scope that does not exist, unless zero
}

var (
	people = []string{sam, kim, "lee@example.com"}
	// The two kinds share an id, so that confusing them shows.
	scopes  = []perms.Scope{{}, engineering, sales, bo, {Kind: "agent", ID: "sales"}}
	targets = [][]perms.Scope{{}, {engineering}, {sales}, {bo}, {scopes[4]}, {engineering, bo}}
	ends    = []time.Time{{}, now.Add(-time.Hour), now, now.Add(time.Hour), july}
	moments = []time.Time{now, now.Add(time.Hour), july}
)

func drawModel(t *rapid.T) (m model) {
	names := []string{"viewer", "member", "lead", "owner"}
	for i := range rapid.IntRange(0, 3).Draw(t, "roles") {
		r := perms.RoleSpec{Name: fmt.Sprint("own", i), Inherits: rapid.SampledFrom(append([]string{""}, names...)).Draw(t, "inherits")}
		for _, p := range rapid.SliceOfN(rapid.SampledFrom(spec.Permissions), 0, 2).Draw(t, "permissions") {
			r.Permissions = append(r.Permissions, p.Name)
		}
		m.roles, names = append(m.roles, r), append(names, r.Name)
	}
	m.roles = rapid.Permutation(m.roles).Draw(t, "order")
	for _, id := range rapid.SliceOfDistinct(rapid.SampledFrom(people), rapid.ID).Draw(t, "people") {
		s := perms.Subject{ID: id, Disabled: rapid.IntRange(0, 5).Draw(t, "disabled") == 5}
		for range rapid.IntRange(0, 6).Draw(t, "grants") {
			s.Grants = append(s.Grants, perms.Grant{
				Role:  rapid.SampledFrom(names).Draw(t, "role"),
				Scope: rapid.SampledFrom(scopes).Draw(t, "scope"),
				Until: rapid.SampledFrom(ends).Draw(t, "until"),
			})
		}
		m.subjects = append(m.subjects, s)
	}
	m.missing = rapid.SampledFrom(scopes).Draw(t, "missing")
	return m
}

// policy writes m as a file, notes each grant's line, and parses it.
func (m model) policy(t *rapid.T) *perms.Policy {
	lines := []string{"humans: ["}
	for _, s := range m.subjects {
		lines = append(lines, fmt.Sprintf("  {email: %s, disabled: %t, roles: [", s.ID, s.Disabled))
		for i, g := range s.Grants {
			line := "    {role: " + g.Role
			if !g.Scope.IsZero() {
				line += fmt.Sprintf(", %s: %s", g.Scope.Kind, g.Scope.ID)
			}
			if !g.Until.IsZero() {
				line += ", until: " + g.Until.Format(time.RFC3339)
			}
			lines = append(lines, line+"},")
			s.Grants[i].Line = len(lines)
		}
		lines = append(lines, "  ]},")
	}
	lines = append(lines, " ]", "roles:")
	for _, r := range m.roles {
		lines = append(lines, "  "+r.Name+":", "    permissions:")
		for _, p := range r.Permissions {
			lines = append(lines, "      - "+string(p))
		}
		if r.Inherits != "" {
			lines = append(lines, "    inherits: "+r.Inherits)
		}
	}
	return parse(t, strings.Join(lines, "\n")).Within(func(s perms.Scope) bool { return s != m.missing })
}

func (m model) roleHas(name string, p perms.Permission) bool {
	return slices.ContainsFunc(slices.Concat(spec.Roles, m.roles), func(r perms.RoleSpec) bool {
		return r.Name == name && (p == "account" || slices.Contains(r.Permissions, p) || m.roleHas(r.Inherits, p))
	})
}

// question is one check. A grant on any scope answers it if in is nil.
type question struct {
	subject    string
	permission perms.Permission
	in         []perms.Scope
	at         time.Time
}

func (q question) target() perms.Target {
	if q.in == nil {
		return perms.Anywhere()
	}
	return perms.At(q.in...)
}

func (q question) within(scope perms.Scope, until time.Time) bool {
	return (scope.IsZero() || q.in == nil || slices.Contains(q.in, scope)) && (until.IsZero() || q.at.Before(until))
}

func (m model) decide(q question) (perms.Grant, bool) {
	for _, s := range m.subjects {
		for _, g := range s.Grants {
			exists := g.Scope.IsZero() || g.Scope != m.missing
			if s.ID == q.subject && !s.Disabled && exists && m.roleHas(g.Role, q.permission) && q.within(g.Scope, g.Until) {
				return g, true
			}
		}
	}
	return perms.Grant{}, false
}

func (m model) allows(q question) bool {
	_, ok := m.decide(q)
	return ok
}

func questions(targets [][]perms.Scope) (all []question) {
	for _, subject := range people {
		for _, p := range spec.Permissions {
			for _, in := range targets {
				for _, at := range moments {
					all = append(all, question{subject, p.Name, in, at})
				}
			}
		}
	}
	return all
}

func TestEveryAnswerAgreesWithTheModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := drawModel(t)
		p := m.policy(t)
		for _, q := range questions(append(targets, nil)) {
			grant, want := m.decide(q)
			d := p.Check(q.subject, q.permission, q.target(), q.at)
			deciding, _ := d.Grant()
			for name, got := range map[string]bool{
				"Check":   d.Allowed,
				"Explain": strings.HasPrefix(d.Explain(), "yes") && deciding == grant,
				"Reach":   p.Reach(q.subject, q.permission, q.at).Includes(q.target()),
				"Who": slices.ContainsFunc(p.Who(q.permission, q.target(), q.at), func(h perms.Holder) bool {
					return h.Subject == q.subject && (!want || h.Grant == grant)
				}),
				"Abilities": slices.ContainsFunc(p.Abilities(q.subject, now), func(a perms.Ability) bool {
					return a.Permission == q.permission && q.within(a.Grant.Scope, a.Grant.Until)
				}),
				"Covers": p.Covers(q.subject, q.permission, q.target(), q.at.Add(1), now),
			} {
				if got != want {
					t.Fatalf("%s says %t for %+v", name, got, q)
				}
			}
			if q.at.Equal(july) { // no grant ends later
				require.Equal(t, want, p.Covers(q.subject, q.permission, q.target(), time.Time{}, now))
			}
		}
	})
}

// A diff must list each answer that changes, and each of its lines must be
// true of its own scope for its whole period.
func TestDiffAgreesWithTheModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, after := drawModel(t), drawModel(t)
		if rapid.Bool().Draw(t, "only the roles and scopes change") && len(after.roles) >= len(before.roles) {
			after.subjects = before.subjects
		}
		changes := perms.Diff(before.policy(t), after.policy(t), now)
		for _, q := range questions(targets) {
			was, is, listed := before.allows(q), after.allows(q), false
			for _, c := range changes {
				excepted := slices.ContainsFunc(c.Except, func(s perms.Scope) bool { return slices.Contains(q.in, s) })
				if c.Subject != q.subject || !slices.Contains(c.Permissions, q.permission) || !q.within(c.Scope, c.Until) || q.at.Before(c.From) {
					continue
				}
				listed = listed || c.Gained == is && !excepted
				if excepted && (!was || !is) || slices.Equal(q.in, c.Target().Scopes()) && (is != c.Gained || was == is) {
					t.Fatalf("%q is false of %+v", c, q)
				}
			}
			if was != is && !listed {
				t.Fatalf("%+v went from %t to %t, but the diff is\n%s", q, was, is, changes)
			}
		}
	})
}
