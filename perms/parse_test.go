package perms_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/perms"
)

func TestEachMistakeInAFileIsRefusedWithItsLine(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{access, "", "1: humans is missing"},
		{access, "humans:\n", "1: humans is empty"},
		{"disabled: true", "disable: true", `12: unknown key "disable"; did you mean "disabled"?`},
		{"disabled: true", "disabled:", "12: disabled must be true or false, but is empty"},
		{"email: lee@example.com", "name: Lee", "11: email is missing"},
		{"lee@example.com", "Lee <lee@example.com>", `11: "Lee <lee@example.com>" is not an email address such as sam@example.com`},
		{"lee@example.com", "lee\u200b@example.com", `11: "lee\u200b@example.com" is not an email address such as sam@example.com`},
		{"lee@example.com", "SAM@example.com", `11: "sam@example.com" is already on line 2; list all of their roles there`},
		{"name: Sam", `name: "Sam\nroles: owner"`, `3: name must be one line with no control characters, not "Sam\nroles: owner"`},
		{"name: Sam", "name: " + strings.Repeat("s", 255), "3: name is longer than 254 characters"},
		{"[owner]", "[onwer]", `4: there is no role "onwer"; did you mean "owner"?`},
		{"[owner]", "owner", `4: roles must be a list such as [a, b], not "owner"`},
		{"[owner]", "[~]", "4: each item of roles must be text, but is empty"},
		{"[owner]", "[" + strings.Repeat("owner,", 10_001) + "]", "4: at most 10000 roles can be listed here"},
		{"role: Lead, ", "", "9: role is missing"},
		{"department:", "depxrtment:", `9: unknown key "depxrtment"; did you mean "department"?`},
		{"Engineering", "", "9: department must be text, but is empty"},
		{"Engineering", `" "`, "9: department must be text, but is empty"},
		{"Engineering", "[a, b]", "9: department must be text, not a list"},
		{"Engineering", `"*"`, "9: there are no wildcards; leave out department to give the role office-wide"},
		{"Engineering", "a, agent: b", "9: a role has one scope, but this has both department and agent; list the role once for each"},
		{"2027-06-30", "", "10: until must be a day such as 2027-06-30, but is empty"},
		{"2027-06-30", "06/07/2027", `10: until: "06/07/2027" does not say which number is the month; write year-month-day, as in 2027-06-30`},
		{"[chat]", "[chats]", `15: there is no permission "chats"; did you mean "chat"?`},
		{"inherits: viewer", "inherits: veiwer", `15: the role "support" cannot inherit: there is no role "veiwer"; did you mean "viewer"?`},
		{"inherits: viewer", "inherits: support", `15: the role "support" inherits from itself, by way of "support"`},
		{"viewer, permissions: [chat]}", "b}\n  b: {inherits: support}", `16: the role "b" inherits from itself, by way of "support"`},
		{"[chat]}", "[chat]}\n  Viewer: {permissions: [audit]}", `16: the role "viewer" is built in; choose another name and inherit from it`},
		{"[chat]}", "[chat]}\n  Support: {}", `16: the role "support" is defined twice`},
	} {
		p, err := catalog.Parse("access.yaml", []byte(strings.Replace(access, c.old, c.new, 1)))
		assert.Nil(t, p)
		assert.EqualError(t, err, "access.yaml:"+c.want)
		assert.ErrorAs(t, err, new(perms.Problems))
	}
}

func TestAWrongCatalogIsRefused(t *testing.T) {
	for want, s := range map[string]perms.Spec{
		`scope kind "until" is already in use`:  {Scopes: []string{"until"}},
		`scope kind "a:b" must be`:              {Scopes: []string{"a:b"}},
		`Subjects "roles" is already in use`:    {Subjects: "roles"},
		`permission "a" is declared twice`:      {Permissions: []perms.PermissionSpec{{Name: "a"}, {Name: "a"}}},
		`permission "" must be`:                 {Permissions: []perms.PermissionSpec{{}}},
		`Baseline: there is no permission "a"`:  {Baseline: []perms.Permission{"a"}},
		`role "r": there is no permission "a"`:  {Roles: []perms.RoleSpec{{Name: "r", Permissions: []perms.Permission{"a"}}}},
		`the role name "Admin" must be up to 6`: {Roles: []perms.RoleSpec{{Name: "Admin"}}},
		`the role "b" inherits from itself`:     {Roles: []perms.RoleSpec{{Name: "a", Inherits: "b"}, {Name: "b", Inherits: "a"}}},
	} {
		_, err := perms.NewCatalog(s)
		assert.ErrorContains(t, err, want)
		assert.Panics(t, func() { perms.MustCatalog(s) })
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(access))
	f.Add([]byte("humans: [&a {email: a@b, roles: &r [lead]}, {<<: *a, email: b@b, roles: *r}]\nroles: {x: {inherits: y}, y: }"))
	base := parse(f, access)
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := catalog.Parse("access.yaml", data)
		if err != nil {
			require.Nil(t, p)
			require.ErrorAs(t, err, new(perms.Problems))
			return
		}
		for _, s := range p.Subjects() {
			for _, g := range s.Grants {
				require.Equal(t, g.Scope.Kind == "", g.Scope.ID == "")
				d := p.Check(s.ID, "account", perms.At(g.Scope), now)
				require.Equal(t, d.Allowed, strings.HasPrefix(d.Explain(), "yes"))
				if s.Disabled || g.Live(now) {
					require.Equal(t, !s.Disabled, d.Allowed)
				}
			}
		}
		require.Empty(t, perms.Diff(p, parse(t, string(data)), now))
		require.Len(t, perms.Diff(base, p, now), len(perms.Diff(p, base, now)))
	})
}
