package perms_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/perms"
)

var (
	spec = perms.Spec{
		Scopes:      []string{"department", "agent"},
		Permissions: []perms.PermissionSpec{{Name: "account"}, {Name: "read"}, {Name: "chat"}, {Name: "kill"}, {Name: "audit"}, {Name: "spare"}},
		Roles: []perms.RoleSpec{
			{Name: "viewer", Permissions: []perms.Permission{"read"}},
			{Name: "member", Inherits: "viewer", Permissions: []perms.Permission{"chat"}},
			{Name: "lead", Inherits: "member", Permissions: []perms.Permission{"kill"}},
			{Name: "owner", Inherits: "lead", Permissions: []perms.Permission{"audit"}},
		},
		Baseline:    []perms.Permission{"account"},
		LowerScopes: true,
		Everywhere:  "office-wide",
	}
	catalog = perms.MustCatalog(spec)

	now         = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	july        = time.Date(2027, 7, 1, 0, 0, 0, 0, time.UTC)
	engineering = perms.Scope{Kind: "department", ID: "engineering"}
	sales       = perms.Scope{Kind: "department", ID: "sales"}
	bo          = perms.Scope{Kind: "agent", ID: "bo"}
)

const (
	sam, kim = "sam@example.com", "kim@example.com"

	access = `humans:
  - email: sam@example.com
    name: Sam
    roles: [owner]
  - email: Kim@Example.com
    name: Kim
    disabled: false
    roles:
      - {role: Lead, department: Engineering}
      - {role: support, agent: bo, until: 2027-06-30}
  - email: lee@example.com
    disabled: true
    roles: [owner]
roles:
  support: {inherits: viewer, permissions: [chat]}
`
)

func parse(t require.TestingT, text string) *perms.Policy {
	p, err := catalog.Parse("access.yaml", []byte(text))
	require.NoError(t, err, text)
	return p
}

func TestExplanationsNameTheLineThatDecides(t *testing.T) {
	p := parse(t, access)
	for want, d := range map[string]perms.Decision{
		"yes: sam@example.com has audit office-wide as owner (access.yaml:4)": p.Check(sam, "audit", perms.At(), now),

		"yes: kim@example.com has account on some scope as lead (department engineering) (access.yaml:9); " +
			"every role has it": p.Check(kim, "account", perms.Anywhere(), now),

		"yes: sam@example.com has read on agent bo as owner (access.yaml:4); " +
			"it comes from the role viewer": p.Check("SAM@example.com", "read", perms.At(bo), now),

		"yes: kim@example.com has chat on department sales or agent bo as support (agent bo, until the end of 2027-06-30 UTC) " +
			"(access.yaml:10); it comes from the role support (access.yaml:15)": p.Check(kim, "chat", perms.At(sales, bo), now),

		"no: kim@example.com (access.yaml:5) lacks chat on agent bo, which takes the role member\n" +
			"  access.yaml:9: lead (department engineering) holds only on department engineering\n" +
			"  access.yaml:10: support (agent bo, until the end of 2027-06-30 UTC) has expired": p.Check(kim, "chat", perms.At(bo), july),

		"no: sam@example.com (access.yaml:2) lacks spare office-wide, which no built-in role has\n" +
			"  access.yaml:4: owner does not include spare": p.Check(sam, "spare", perms.At(), now),

		"no: lee@example.com is disabled (access.yaml:11)":        p.Check("lee@example.com", "read", perms.At(), now),
		`no: "eve\nyes: eve" is not in access.yaml`:               p.Check("eve\nyes: eve", "read", perms.At(), now),
		`no: there is no permission "chta"; did you mean "chat"?`: p.Check(sam, "chta", perms.At(), now),
	} {
		assert.Equal(t, want, d.Explain())
		assert.Equal(t, strings.HasPrefix(want, "yes"), d.Allowed, want)
	}
}

func TestNeedsIsTheSameWhoeverAsks(t *testing.T) {
	p := parse(t, access)
	for _, subject := range []string{kim, "lee@example.com", "stranger@example.com"} {
		assert.Equal(t, "kill on agent bo, which takes the role lead", p.Check(subject, "kill", perms.At(bo), now).Needs())
	}
}

func TestZeroValuesDeny(t *testing.T) {
	assert.Equal(t, "no: there is no policy", perms.Decision{}.Explain())
	for _, p := range []*perms.Policy{nil, {}} {
		p = p.Within(func(perms.Scope) bool { return true })
		assert.False(t, p.Check(sam, "read", perms.Anywhere(), now).Allowed)
		assert.False(t, p.Covers(sam, "read", perms.Anywhere(), july, now))
		assert.False(t, p.Reach(sam, "read", now).Includes(perms.Anywhere()))
		assert.Empty(t, p.Subjects())
		assert.Empty(t, p.Who("read", perms.Anywhere(), now))
		assert.Empty(t, p.Abilities(sam, now))
		assert.Empty(t, perms.Diff(p, p, now))
	}
	p := parse(t, access)
	assert.False(t, p.Check(kim, "read", perms.Target{}, now).Allowed, "a scoped grant does not reach the zero target")
	assert.False(t, p.Check(kim, "read", perms.At(perms.Scope{Kind: "department"}), now).Allowed)
	assert.False(t, p.Check(kim, "read", perms.At(bo), time.Time{}).Allowed, "the zero time revives no grant")
}

func TestAGrantLastsToTheEndOfItsDay(t *testing.T) {
	p := parse(t, access)
	assert.True(t, p.Check(kim, "chat", perms.At(bo), july.Add(-time.Nanosecond)).Allowed)
	assert.False(t, p.Check(kim, "chat", perms.At(bo), july).Allowed)
}

func TestOnlyEmailsIgnoreCase(t *testing.T) {
	p := parse(t, access)
	assert.True(t, p.Check("KIM@EXAMPLE.COM", "read", perms.Anywhere(), now).Allowed)
	assert.False(t, p.Check("\u212aim@example.com", "read", perms.Anywhere(), now).Allowed, "the Kelvin sign is not a K")
	assert.True(t, parse(t, "humans: [{email: zoë@example.com, roles: [viewer]}]").Check("ZOË@example.com", "read", perms.At(), now).Allowed)

	own := spec
	own.Subjects, own.SubjectKey, own.Scopes, own.LowerScopes = "services", "id", []string{"bucket"}, false
	p, err := perms.MustCatalog(own).Parse("f", []byte("services: [{id: aB, roles: [{role: viewer, bucket: Logs}]}, {id: ab}]"))
	require.NoError(t, err)
	logs := perms.At(perms.Scope{Kind: "bucket", ID: "Logs"})
	assert.True(t, p.Check("aB", "read", logs, now).Allowed)
	assert.False(t, p.Check("AB", "read", logs, now).Allowed)
	assert.False(t, p.Check("ab", "read", logs, now).Allowed)
	assert.False(t, p.Check("aB", "read", perms.At(perms.Scope{Kind: "bucket", ID: "logs"}), now).Allowed)
}

func TestAGrantOnAMissingScopeGrantsNothingAndSaysSo(t *testing.T) {
	whole := parse(t, access)
	p := whole.Within(func(s perms.Scope) bool { return s == bo })
	d := p.Check(kim, "kill", perms.Anywhere(), now)
	assert.False(t, d.Allowed)
	assert.Contains(t, d.Explain(), "access.yaml:9: lead (department engineering) names a scope that does not exist")
	assert.EqualError(t, p.Warnings(),
		"access.yaml:9: there is no department engineering, so the role lead gives kim@example.com nothing there")
	assert.True(t, whole.Check(kim, "kill", perms.Anywhere(), now).Allowed, "the original is unchanged")
}

func TestResultsDoNotShareThePolicysMemory(t *testing.T) {
	p := parse(t, access)
	s, _ := p.Subject(kim)
	s.Grants[0].Role, p.Subjects()[1].Grants[0].Role = "owner", "owner"
	var yielded []perms.Subject
	for s := range p.All() {
		yielded = append(yielded, perms.Subject{ID: s.ID, Name: s.Name, Disabled: s.Disabled, Grants: append([]perms.Grant(nil), s.Grants...), Line: s.Line})
		clear(s.Grants)
	}
	assert.Equal(t, p.Subjects(), yielded)
	s, _ = p.Subject(kim)
	assert.Equal(t, perms.Subject{ID: kim, Name: "Kim", Line: 5, Grants: []perms.Grant{
		{Role: "lead", Scope: engineering, Line: 9}, {Role: "support", Scope: bo, Until: july, Line: 10},
	}}, s)
	all, _ := p.RolePermissions("support")
	assert.Equal(t, []perms.Permission{"account", "read", "chat"}, all)
}

func TestCheckAllocatesNothing(t *testing.T) {
	p := parse(t, access)
	for subject, want := range map[string]bool{kim: true, strings.ToUpper(kim): true, strings.Repeat("Ë", 100): false} {
		var d perms.Decision
		assert.Zero(t, testing.AllocsPerRun(10, func() { d = p.Check(subject, "chat", perms.At(sales, bo), now) }))
		assert.Equal(t, want, d.Allowed)
	}
}

func TestDiffInPlainWords(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"name: Sam", "name: Samuel", "nobody gains or loses anything"},
		{"[owner]\n  - email: Kim", "[viewer, owner]\n  - email: Kim", "nobody gains or loses anything"},
		{"disabled: true", "disabled: false", "lee@example.com gains account, read, chat, kill, audit office-wide"},
		{"role: Lead", "role: viewer", "kim@example.com loses chat, kill on department engineering"},
		{"[chat]", "[chat, audit]", "kim@example.com gains audit on agent bo until the end of 2027-06-30 UTC"},
		{", until: 2027-06-30", "", "kim@example.com gains account, read, chat on agent bo from the end of 2027-06-30 UTC"},
		{"2027-06-30", "2027-03-01T09:30:00Z",
			"kim@example.com loses account, read, chat on agent bo from 2027-03-01 09:30:00 UTC until the end of 2027-06-30 UTC"},
		{"[owner]\n  - email: Kim", "[lead, {role: owner, agent: bo}]\n  - email: Kim",
			"sam@example.com loses audit office-wide (unchanged on agent bo)"},
	} {
		assert.Equal(t, c.want, perms.Diff(parse(t, access), parse(t, strings.Replace(access, c.old, c.new, 1)), now).String())
	}
}
