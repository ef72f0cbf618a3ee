package proposals_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/forgetest"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/runners/demo"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

func roles(grants ...args) []args { return grants }

func TestProposingIsCheckedAgainstTheDepartment(t *testing.T) {
	o := newOffice(t)
	for _, department := range []string{"sales", "unheard of"} {
		o.As(lead).Refused(tools.Forbidden, "hire_propose", args{"role": "engineer", "name": "Cy", "department": department})
		o.As(lead).Refused(tools.Forbidden, "agent_update", args{"slug": "ada", "department": department})
	}
	o.As(member).Refused(tools.Forbidden, "hire_propose", hireArgs("Cy"))
	o.As(lead).Must("hire_propose", args{"role": "Engineer", "name": "Cy", "department": "Engineering"})
}

func TestMergingTakesThePermissionOnEveryScopeBeforeAndAfter(t *testing.T) {
	const sees = "lead, "
	o := newOffice(t,
		person("from", sees+"{role: approver, department: engineering}"), person("to", sees+"{role: approver, department: sales}"),
		person("agent", sees+"{role: approver, agent: ada}"),
		person("both", "{role: approver, department: engineering}, {role: approver, department: sales}"))
	move := o.file(admin, "agent_update", args{"slug": "ada", "department": "sales"})
	for _, who := range []string{"from", "to", "agent"} {
		o.As(who+"@example.com").Refused(tools.Forbidden, "proposal_merge", move)
	}
	o.As("both@example.com").Must("proposal_merge", move)
	o.As("agent@example.com").Must("proposal_merge", o.file(admin, "agent_update", args{"slug": "ada", "name": "A"}))
}

func TestFilesOutsideAgentsTakeAnOfficeWideAdmin(t *testing.T) {
	o := newOffice(t, person("reader", "approver, auditor"), person("local", "auditor, {role: admin, department: engineering}"))
	for _, id := range []args{
		o.file(owner, "policy_propose", args{"file": "roles/cook.yaml", "text": "charter: Cook.\n"}),
		o.file(owner, "policy_propose", args{"file": "skills/wit.md", "text": "Be witty.\n"}),
		o.file(owner, "policy_propose", args{"file": policy.OfficeFile, "text": settings + "budget_usd_per_day: 9\n"}),
		o.file(owner, "person_add", args{"email": "new@example.com", "roles": roles(args{"role": "viewer", "department": "engineering"})}),
	} {
		o.As("reader@example.com").Refused(tools.Forbidden, "proposal_merge", id)
		o.As("local@example.com").Refused(tools.Forbidden, "proposal_merge", id)
		o.As(admin).Must("proposal_merge", id)
	}
	assert.Equal(t, "Be witty.\n", o.As(admin).Must("policy_file", args{"file": "skills/wit.md"}).Text("text"))
	for _, file := range []string{adaFile, "../keys/x", "roles/../agents/x.yaml", ".git/config"} {
		o.As(owner).Refused(tools.Invalid, "policy_propose", args{"file": file, "text": "x"})
	}
	o.As(owner).Refused(tools.Invalid, "policy_propose", args{"file": "roles/engineer.yaml", "remove": true})
}

func TestProvidersTakeAnOwner(t *testing.T) {
	o := newOffice(t)
	id := o.file(admin, "policy_propose", args{
		"file": policy.OfficeFile, "text": settings + "<<: {providers: {anthropic: {base_url: 'http://127.0.0.1:1'}}}\n", "merge": true,
	})
	assert.Contains(t, o.As(admin).Refused(tools.Forbidden, "proposal_merge", id).Message, "office.own")
	o.As(owner).Must("proposal_merge", id)
}

func TestAnOwnersKeysAreReadAsThePolicyReadsThem(t *testing.T) {
	const (
		provider = `{api: openai-chat, base_url: "https://models.example.com"}`
		withOne  = settings + "providers:\n  first: " + provider + "\n"
	)
	for name, c := range map[string]struct {
		before, after string
		needsOwner    bool
	}{
		"behind an empty document": {settings, "---\n---\n" + withOne, true},
		"named null":               {withOne, withOne + "  null: " + provider + "\n", true},
		"only respelled":           {withOne, "providers: {first: {base_url: 'https://models.example.com', api: openai-chat}}\n" + settings, false},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t)
			o.WritePolicy(policy.OfficeFile, c.before)
			id := o.file(admin, "policy_propose", args{"file": policy.OfficeFile, "text": c.after})
			if c.needsOwner {
				assert.Contains(t, o.As(admin).Refused(tools.Forbidden, "proposal_merge", id).Message, "office.own")
			} else {
				o.As(admin).Must("proposal_merge", id)
			}
		})
	}
}

func TestOpeningASandboxTakesAnOwner(t *testing.T) {
	o := newOffice(t)
	for _, key := range []proposals.Key{
		{Key: "sandbox", Value: "none"}, {Key: "allowed_hosts", Value: []string{"pypi.org"}}, {Key: "read_paths", Value: []string{"/srv"}},
	} {
		var p *proposals.Proposal
		require.NoError(t, o.as(lead, func(tx *session.Tx) (err error) {
			p, err = o.desk().Propose(tx, proposals.UpdateAgent{Slug: "ada", Keys: []proposals.Key{key}}, "")
			return err
		}))
		assert.Contains(t, o.As(admin).Refused(tools.Forbidden, "proposal_merge", args{"id": p.ID}).Message, "office.own", key.Key)
		o.As(owner).Must("proposal_close", args{"id": p.ID})
	}
}

func TestACommandTakesAnOwner(t *testing.T) {
	o := newOffice(t)
	o.Restart(func(c *officed.Config) { c.Runners = map[string]runs.Runner{policy.RuntimeCommand: demo.Runner{}} })
	var p *proposals.Proposal
	require.NoError(t, o.as(lead, func(tx *session.Tx) (err error) {
		keys := []proposals.Key{{Key: "runtime", Value: "command"}, {Key: "command", Value: []string{"python3", "agent.py"}}}
		p, err = o.desk().Propose(tx, proposals.UpdateAgent{Slug: "ada", Keys: keys}, "")
		return err
	}))
	require.NoError(t, o.desk().Reconcile(t.Context()))
	assert.Contains(t, o.As(admin).Refused(tools.Forbidden, "proposal_merge", args{"id": p.ID}).Message, "office.own")
	assert.Contains(t, o.As(owner).Must("proposal_merge", args{"id": p.ID}).At("effects"), `The command of ada: "python3" "agent.py", in place of none.`)
	o.As(approver).Must("proposal_merge", o.file(lead, "agent_update", args{"slug": "ada", "name": "A"}))
	require.Contains(t, o.read(adaFile), "agent.py]")
	o.WritePolicy(adaFile, strings.Replace(o.read(adaFile), "agent.py]", "agent.py, 1.10]", 1))
	require.NoError(t, o.as(lead, func(tx *session.Tx) (err error) {
		p, err = o.desk().Propose(tx, proposals.UpdateAgent{Slug: "ada", Keys: []proposals.Key{{Key: "command", Value: []any{"python3", "agent.py", 1.1}}}}, "")
		return err
	}))
	require.NoError(t, o.desk().Reconcile(t.Context()))
	assert.Contains(t, o.As(admin).Refused(tools.Forbidden, "proposal_merge", args{"id": p.ID}).Message, "office.own")
	o.As(approver).Must("proposal_merge", o.file(lead, "agent_retire", args{"slug": "ada"}))
}

func TestNoToolSetsUnrestricted(t *testing.T) {
	o := newOffice(t)
	o.As(owner).Refused(tools.Invalid, "agent_update", args{"slug": "ada", "autonomy": "Unrestricted"})
	o.As(owner).Refused(tools.Invalid, "policy_propose", args{"file": "roles/engineer.yaml", "text": "autonomy: unrestricted"})
	o.WritePolicy(adaFile, o.read(adaFile)+"autonomy: unrestricted\n")
	assert.Equal(t, "merged", o.As(admin).Must("agent_update", args{"slug": "ada", "name": "A", "merge": true}).Text("status"))
}

func TestOnlyAdminsMergeTheirOwnProposalsUnlessTheOfficeWantsTwoPeople(t *testing.T) {
	o := newOffice(t)
	rename := func(who, name string) officetest.Result {
		return o.As(who).Must("agent_update", args{"slug": "ada", "name": name, "merge": true})
	}
	own := rename(approver, "A")
	assert.Equal(t, "open", own.Text("status"))
	o.As(approver).Refused(tools.Forbidden, "proposal_merge", args{"id": own.Text("id")})
	o.As(admin).Must("proposal_merge", args{"id": own.Text("id")})
	assert.Equal(t, "merged", rename(admin, "B").Text("status"))
	merged := o.Entries("policy.merged")
	assert.NotContains(t, string(merged[0].Data), "self")
	assert.Contains(t, string(merged[1].Data), `"self":true`)

	o.WritePolicy(policy.OfficeFile, settings+"two_person: true\n")
	assert.Equal(t, "open", rename(owner, "C").Text("status"))
	assert.Equal(t, "open", o.As(owner).Must("policy_propose", args{"file": policy.OfficeFile, "text": settings, "merge": true}).Text("status"))
}

func TestPeopleGrantRemoveAndRedefineOnlyWhatTheyHold(t *testing.T) {
	const temp = "temp@example.com"
	o := newOffice(t, person("temp", "{role: admin, until: 2999-06-30}"), person("second", "owner"),
		"  - {email: asleep@example.com, disabled: true, roles: [owner]}", "roles:", "  helper: {permissions: [agent.chat]}")
	access := o.read(policy.AccessFile)
	add := func(grant args) args { return args{"email": "new@example.com", "roles": roles(grant)} }
	for name, c := range map[string]struct {
		by, tool string
		in       args
	}{
		"grant more":            {admin, "person_add", add(args{"role": "owner"})},
		"grant more on a scope": {admin, "person_add", add(args{"role": "owner", "agent": "ada"})},
		"raise oneself":         {admin, "person_update", args{"email": admin, "roles": roles(args{"role": "owner"})}},
		"demote":                {admin, "person_update", args{"email": "second@example.com", "roles": roles(args{"role": "admin"})}},
		"disable":               {admin, "person_update", args{"email": "second@example.com", "disabled": true}},
		"enable":                {admin, "person_update", args{"email": "asleep@example.com", "disabled": false}},
		"remove":                {admin, "person_remove", args{"email": "asleep@example.com"}},
		"redefine":              {admin, "policy_propose", args{"file": policy.AccessFile, "text": strings.Replace(access, "agent.chat", "office.own", 1)}},
		"grant for good":        {temp, "person_add", add(args{"role": "viewer"})},
		"grant for longer":      {temp, "person_add", add(args{"role": "viewer", "until": "2999-07-01"})},
		"remove what outlasts":  {temp, "person_remove", args{"email": member}},
	} {
		refusal := o.As(c.by).Refused(tools.Forbidden, "proposal_merge", o.file(owner, c.tool, c.in))
		assert.Contains(t, refusal.Message, "you must hold", name)
	}
	assert.Equal(t, access, o.read(policy.AccessFile))
	o.As(temp).Must("proposal_merge", o.file(owner, "person_add", add(args{"role": "admin", "until": "2999-06-30"})))
}

func TestAWakeCapabilityIsGrantedOnlyByThoseWhoCouldWakeThatAgent(t *testing.T) {
	o := newOffice(t, person("local", "{role: approver, department: engineering}"))
	o.WritePolicy("roles/relay.yaml", "capabilities: ['wake:bo']\n")
	id := o.file(lead, "hire_propose", args{"role": "relay", "name": "Cy", "department": "engineering"})
	assert.NotContains(t, o.As("local@example.com").Refused(tools.Forbidden, "proposal_merge", id).Message, "sales")
	o.As(approver).Must("proposal_merge", id)
}

func TestADepartmentsApproverGivesNoRepository(t *testing.T) {
	o := newOffice(t, person("local", "{role: approver, department: engineering}"))
	o.WritePolicy(policy.OfficeFile, "name: Acme\ndefaults: {runtime: demo}\n"+forgetest.New(t).Settings("acme/policy"))
	local := o.As("local@example.com")
	hire := func(name, key, repo string) args {
		return o.file(lead, "hire_propose", args{"role": "engineer", "name": name, "department": "engineering", key: []string{repo}})
	}
	for _, id := range []args{hire("Cy", "write_repos", "acme/api"), hire("Flo", "read_repos", "acme/api")} {
		assert.Contains(t, local.Refused(tools.Forbidden, "proposal_merge", id).Message, "in the whole office")
		o.As(approver).Must("proposal_merge", id)
	}
	local.Must("proposal_merge", o.file(lead, "agent_update", args{"slug": "cy", "budget_usd_per_day": 4}))
	for _, id := range []args{hire("Di", "read_repos", "Acme/Policy.git"), hire("Ed", "write_repos", "acme/policy")} {
		assert.Contains(t, local.Refused(tools.Forbidden, "proposal_merge", id).Message, "policy's repository")
		o.As(owner).Must("proposal_merge", id)
	}
}

func TestAnOwnerAlwaysRemains(t *testing.T) {
	o := newOffice(t, person("second", "owner"))
	first, second := o.file(owner, "person_remove", args{"email": "second@example.com"}), o.file(owner, "person_update", args{"email": owner, "disabled": true})
	o.As(owner).Must("person_suspend", args{"email": "second@example.com"})
	assert.Contains(t, o.As(owner).Refused(tools.Conflict, "proposal_merge", second).Message, "suspended")
	o.As(owner).Must("proposal_merge", first)
	assert.Contains(t, o.As(owner).Refused(tools.Conflict, "proposal_merge", second).Message, "must have the role owner")
	o.As(owner).Refused(tools.Invalid, "person_remove", args{"email": owner})
}

func TestChangingPeople(t *testing.T) {
	o := newOffice(t, "# Keep this.")
	const kim = "kim@example.com"
	grants := roles(args{"role": "viewer"}, args{"role": "member", "agent": "ada", "until": "2999-06-30"})
	added := o.As(admin).Must("person_add", args{"email": "Kim@Example.com", "name": "Kim", "roles": grants, "merge": true})
	assert.Contains(t, added.At("access"), kim+" gets the role viewer.")
	assert.Contains(t, fmt.Sprint(added.At("access")), "on agent ada until the end of 2999-06-30 UTC: chat with an agent;")
	assert.Contains(t, o.read(policy.AccessFile), "# Keep this.")
	assert.Contains(t, o.As(admin).Must("people_list", nil).Each("items", "roles"), []any{grants[0], grants[1]})
	o.As(kim).Must("agent_chat", args{"slug": "ada", "message": "Hello"})

	o.As(admin).Refused(tools.Conflict, "person_add", args{"email": kim, "roles": grants})
	for _, wrong := range []args{
		{"role": "chief"}, {"role": "lead", "department": "slaes"}, {"role": "lead", "until": "2001-01-01"},
		{"role": "lead", "until": "01/02/2999"}, {"role": "lead", "agent": "ada", "department": "sales"},
		{"role": "lead", "department": " "}, {"role": "lead", "department": ""}, {"role": "lead", "agent": ""}, {"role": "lead", "until": ""},
	} {
		o.As(admin).Refused(tools.Invalid, "person_update", args{"email": kim, "roles": roles(wrong)})
	}
	stale := o.file(admin, "person_update", args{"email": kim, "roles": roles(args{"role": "lead"})})
	o.As(admin).Must("person_update", args{"email": kim, "disabled": true, "merge": true})
	o.As(kim).Refused(tools.Unauthenticated, "agents_list", nil)
	o.As(admin).Refused(tools.Conflict, "proposal_merge", stale)
}

func TestAHandoverWaitsForTheNewOwner(t *testing.T) {
	const heir = officetest.Viewer
	o := newOffice(t)
	o.As(admin).Refused(tools.Forbidden, "ownership_offer", args{"email": admin})
	offer := func() args { return o.file(owner, "ownership_offer", args{"email": heir}) }
	answer := func(id args, accept bool) args { return args{"id": id["id"], "accept": accept} }

	declined := offer()
	assert.Equal(t, "closed", o.As(heir).Must("ownership_confirm", answer(declined, false)).Text("status"))
	o.As(heir).Refused(tools.Conflict, "ownership_confirm", answer(declined, true))

	id := offer()
	o.As(owner).Refused(tools.Forbidden, "proposal_merge", id)
	o.As(admin).Refused(tools.NotFound, "ownership_confirm", answer(id, true))
	assert.Equal(t, []any{id["id"]}, o.As(heir).Must("ownership_offers", nil).Each("items", "id"))
	assert.Equal(t, "merged", o.As(heir).Must("ownership_confirm", answer(id, true)).Text("status"))
	holds := func(email, permission string) any {
		return o.As(admin).Must("policy_explain", args{"email": email, "permission": permission}).At("allowed")
	}
	assert.Equal(t, []any{true, false, true}, []any{holds(heir, "office.own"), holds(owner, "office.own"), holds(owner, "people.manage")})
}

func TestAHandoverEndsWithTimeOrWithTheOfferersRights(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOffice(t, person("second", "owner"))
		accept := o.file("second@example.com", "ownership_offer", args{"email": member})
		accept["accept"] = true
		o.As(owner).Must("person_suspend", args{"email": "second@example.com"})
		assert.Contains(t, o.As(member).Refused(tools.Conflict, "ownership_confirm", accept).Message, "no longer")
		o.As(owner).Must("person_reinstate", args{"email": "second@example.com"})
		time.Sleep(proposals.HandoverLife)
		assert.Contains(t, o.As(member).Refused(tools.Conflict, "ownership_confirm", accept).Message, "expired")
	})
}

func TestAnAgentProposesOnlyAdmissionsAndNeverMerges(t *testing.T) {
	o := newOffice(t)
	var p *proposals.Proposal
	propose := func(c proposals.Change) error {
		return o.as("ada", func(tx *session.Tx) (err error) {
			behind, _ := tx.Account(approver)
			tx.Origin.People = []people.ID{behind.ID}
			p, err = o.desk().Propose(tx, c, "")
			return err
		})
	}
	guest := proposals.Hire{Role: "assistant", Name: "Guest", Department: "engineering", Runtime: policy.RuntimeExternal}
	assert.True(t, fault.Is(propose(guest), fault.Forbidden), "it takes the capability")
	o.WritePolicy("roles/engineer.yaml", "capabilities: [invitations.create]\n")
	for _, c := range []proposals.Change{
		proposals.Hire{Role: "engineer", Name: "Twin", Department: "engineering"}, proposals.Retire{Slug: "bo"},
		proposals.RemovePerson{Email: member}, proposals.PutFile{File: "skills/x.md", Contents: []byte("x")},
	} {
		assert.True(t, fault.Is(propose(c), fault.Forbidden), c)
	}
	require.NoError(t, propose(guest))
	p, err := o.desk().Settle(t.Context(), p.ID)
	require.NoError(t, err)
	assert.True(t, fault.Is(o.as("ada", func(tx *session.Tx) error { return o.desk().Merge(tx, p) }), fault.Forbidden))
	assert.Contains(t, o.As(approver).Refused(tools.Forbidden, "proposal_merge", args{"id": p.ID}).Message, "you set off")
	o.As(admin).Must("proposal_merge", args{"id": p.ID})

	for i := range proposals.MaxPendingByAgent {
		require.NoError(t, propose(proposals.AddPerson{Email: fmt.Sprintf("p%d@example.com", i)}))
	}
	assert.True(t, fault.Is(propose(proposals.AddPerson{Email: "more@example.com"}), fault.Limit))
}
