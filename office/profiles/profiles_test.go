package profiles_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/admin"
)

type args = officetest.Args

func TestAnUpdateChangesOnlyWhatItNames(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	ext := o.As("ext")
	ext.Must("profile_update", args{"status": "On\r\ncall", "about": "Ask me about builds."})
	assert.Equal(t, "On call", o.As("far").Must("profile_show", args{"accountId": "ext"}).Text("status"))
	ext.Must("profile_update", args{"status": ""})
	for _, shown := range []officetest.Result{ext.Must("profile_show", nil), o.As(officetest.Viewer).Must("profile_show", args{"slug": "ext"})} {
		assert.Equal(t, []any{"", "Ask me about builds."}, []any{shown.At("status"), shown.At("about")})
	}
	for _, bad := range []args{{}, {"name": "Owner"}, {"status": strings.Repeat("x", 141)}} {
		ext.Refused(tools.Invalid, "profile_update", bad)
	}
	ext.Refused(tools.NotFound, "profile_show", args{"accountId": "nobody"})
	assert.Len(t, o.Entries("profile.updated"), 2)
}

func TestAnAgentSeesItselfItsColleaguesAndTheWorkplace(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	ext := o.As("ext")
	status, workplace := ext.Must("account_status", nil), ext.Must("workplace_show", nil)
	assert.Equal(t, status.Text("workplaceId"), workplace.Text("workplaceId"))
	assert.Equal(t, []any{"Test office", 4.0, 6.0}, []any{workplace.At("name"), workplace.At("agents"), workplace.At("humans")})

	o.As(officetest.Owner).Must("agent_pause", args{"slug": "bo"})
	page := ext.Must("accounts_list", args{"limit": 3})
	assert.Equal(t, []any{"active", "paused", "active"}, page.Each("items", "state"))
	assert.Equal(t, status.Text("accountId"), page.Text("items.2.accountId"))
	assert.Equal(t, []any{"far", officetest.Admin}, ext.Must("accounts_list", args{"limit": 2, "cursor": page.At("nextCursor")}).Each("items", "handle"))
	assert.Len(t, ext.Must("accounts_list", args{"kind": "human"}).Each("items", "handle"), 6)
}

func TestAStopShowsOnlyToThoseWhoMaySeeIt(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	owner := o.As(officetest.Owner)
	in := args{"id": owner.Must("chat_create", args{"members": []string{"bo", officetest.Member, officetest.EngineeringLead}}).At("id")}
	owner.Must("agent_pause", args{"slug": "bo"})
	o.WritePolicy(policy.AccessFile, strings.Replace(officetest.DefaultFiles[policy.AccessFile], "name: Member", "name: Member, disabled: true", 1))
	assert.Equal(t, []any{"active", "paused", "suspended", "active"}, owner.Must("chat_read", in).Each("members", "state"))
	assert.Equal(t, []any{"active", "active", "active", "active"}, o.As(officetest.EngineeringLead).Must("chat_read", in).Each("members", "state"))
}

func TestMeSaysWhatAPersonMayDoWhere(t *testing.T) {
	o := officetest.New(t, officetest.Options{Files: map[string]string{policy.AccessFile: `humans:
  - {email: owner@example.com, name: Owner, roles: [owner]}
  - email: kim@example.com
    name: Kim
    roles: [viewer, {role: lead, department: engineering}, {role: member, agent: bo}, {role: admin, until: 2001-01-01}]
`}})
	me := o.As("kim@example.com").Must("me", nil).Value.(admin.Me)
	assert.Equal(t, []admin.MyRole{{Role: "viewer"}, {Role: "lead", Department: "engineering"}, {Role: "member", Agent: "bo"}}, me.Roles)
	held := map[string]admin.MyPermission{}
	for _, p := range me.Permissions {
		held[string(p.Name)] = admin.MyPermission{OfficeWide: p.OfficeWide, Departments: p.Departments, Agents: p.Agents}
	}
	assert.Equal(t, admin.MyPermission{OfficeWide: true}, held["agent.read"])
	assert.Equal(t, admin.MyPermission{Departments: []string{"engineering"}, Agents: []string{"bo"}}, held["agent.chat"])
	assert.NotContains(t, held, "ledger.read")
}
