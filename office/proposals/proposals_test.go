package proposals_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/forgetest"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

type args = officetest.Args

const (
	owner    = officetest.Owner
	admin    = officetest.Admin
	approver = officetest.Approver
	member   = officetest.Member
	lead     = officetest.EngineeringLead

	settings = "name: Acme\ndefaults: {runtime: demo}\n"
	adaFile  = "agents/ada.yaml"
)

type office struct {
	*officetest.Office
	t testing.TB
}

// newOffice adds lines to access.yaml.
func newOffice(t testing.TB, access ...string) office {
	return office{officetest.New(t, officetest.Options{Files: map[string]string{
		policy.OfficeFile: settings,
		policy.AccessFile: officetest.DefaultFiles[policy.AccessFile] + strings.Join(access, "\n") + "\n",
	}}), t}
}

func person(name, roles string) string {
	return fmt.Sprintf("  - {email: %s@example.com, roles: [%s]}", name, roles)
}

func hireArgs(name string) args {
	return args{"role": "engineer", "name": name, "department": "engineering"}
}

// file returns the id of a new proposal as the input of another tool.
func (o office) file(by, tool string, in args) args {
	return args{"id": o.As(by).Must(tool, in).Text("id")}
}

func (o office) path(file string) string { return filepath.Join(o.Dir, "policy", file) }

func (o office) read(file string) string {
	data, err := os.ReadFile(o.path(file))
	require.NoError(o.t, err)
	return string(data)
}

func (o office) git(args ...string) string {
	out, err := forgetest.GitCommand(o.path(""), args...).CombinedOutput()
	require.NoError(o.t, err, string(out))
	return strings.TrimSpace(string(out))
}

func (o office) status(id args) string { return o.As(owner).Must("proposal_get", id).Text("status") }

// story is the policy's entries since the office opened, as "action by actor".
func (o office) story() (lines []string) {
	for _, e := range o.Entries("policy")[1:] {
		lines = append(lines, e.Action+" by "+e.Actor)
	}
	return lines
}

// as acts in a transaction as a person or an agent, without the gate.
func (o office) as(handle string, fn func(*session.Tx) error) error {
	return o.Office.Office.Store.Update(o.t.Context(), "test", func(tx *session.Tx) error {
		me, _ := tx.Account(handle)
		return fn(tx.As(session.Identity{Actor: me.Actor(), Me: me}))
	})
}

func (o office) desk() *proposals.Desk { return o.Office.Office.Proposals }

func TestAHireIsABranchUntilAnApproverMergesIt(t *testing.T) {
	o := newOffice(t)
	in := hireArgs("Zoë Li")
	in["budget_usd_per_day"], in["read_repos"], in["reason"] = 1.5, []string{"acme/api"}, "private reason"
	hire := o.As(lead).Must("hire_propose", in)
	id := args{"id": hire.Text("id")}
	const want = "name: Zoë Li\nrole: engineer\ndepartment: engineering\nmanager: lead@example.com\nbudget_usd_per_day: 1.5\nread_repos: [acme/api]"
	assert.Equal(t, "zoe-li", hire.Text("slug"))
	assert.Equal(t, want, o.git("show", hire.Text("branch")+":agents/zoe-li.yaml"))
	assert.Contains(t, hire.Text("next"), "An approver for engineering other than you")
	assert.NoFileExists(t, o.path("agents/zoe-li.yaml"))
	o.As(lead).Refused(tools.NotFound, "agent_get", args{"slug": "zoe-li"})

	review := o.As(approver).Must("proposal_get", id)
	assert.Contains(t, review.Text("diff"), "--- /dev/null\n+++ b/agents/zoe-li.yaml\n")
	assert.Contains(t, review.At("effects"), "Its daily budget: $1.50.")
	assert.Contains(t, fmt.Sprint(review.At("effects")), "It can: send mail within the office;")
	assert.Equal(t, true, review.At("can_merge"))

	assert.Equal(t, "merged", o.As(approver).Must("proposal_merge", id).Text("status"))
	assert.Equal(t, 1.5, o.As(lead).Must("agent_get", args{"slug": "zoe-li"}).At("budget_usd_per_day"))
	assert.Equal(t, want, o.git("show", "main:agents/zoe-li.yaml"))
	assert.Equal(t, "approver@example.com", o.git("log", "-1", "--format=%ae"))
	assert.Empty(t, o.git("status", "--short"))
	assert.Equal(t, []string{
		"policy.proposing by human:" + lead, "policy.proposed by human:" + lead,
		"policy.merging by human:" + approver, "policy.loaded by system:policy", "policy.merged by human:" + approver,
	}, o.story())
	for _, e := range o.Entries("") {
		assert.NotContains(t, string(e.Data), "private reason")
	}
	o.As(approver).Refused(tools.Conflict, "proposal_merge", id)
}

func TestBadHiresNameTheFieldAndLeaveNothing(t *testing.T) {
	o := newOffice(t)
	for _, c := range []struct {
		field string
		value any
	}{
		{"slug", "../access"}, {"slug", "a/b"}, {"slug", ".git"}, {"slug", "Ada"},
		{"name", "X\nautonomy: unrestricted"}, {"name", " "},
		{"role", "../office"}, {"role", "cook"}, {"role", "engineer\ncommand: [sh]"},
		{"department", "x\nruntime: command"}, {"manager", "nobody@example.com"}, {"manager", "x\ncommand: [sh]"},
		{"budget_usd_per_day", -1}, {"write_repos", []string{"a/b], command: [sh"}},
	} {
		in := hireArgs("Cy")
		in[c.field] = c.value
		assert.Regexp(t, "^"+c.field, o.As(owner).Refused(tools.Invalid, "hire_propose", in).Message, c.value)
	}
	assert.Contains(t, o.As(owner).Refused(tools.Invalid, "hire_propose", hireArgs("李")).Message, "slug: give one")
	assert.Empty(t, o.story())
	assert.Equal(t, "* main", o.git("branch"))
}

func TestANameStaysText(t *testing.T) {
	o, name := newOffice(t), `../x: {autonomy: unrestricted} # "'`
	in := hireArgs(name)
	in["slug"] = "007"
	o.As(approver).Must("proposal_merge", o.file(lead, "hire_propose", in))
	assert.Equal(t, name, o.As(lead).Must("agent_get", args{"slug": "007"}).Text("name"))
}

func TestAHireOnlyCreatesAndNeverReusesASlug(t *testing.T) {
	o := newOffice(t)
	o.As(lead).Refused(tools.Conflict, "hire_propose", hireArgs("Ada"))
	o.As(admin).Must("agent_retire", args{"slug": "ada", "merge": true})
	assert.NoFileExists(t, o.path(adaFile))
	o.As(lead).Refused(tools.Conflict, "hire_propose", hireArgs("Ada"))

	cy := o.file(lead, "hire_propose", hireArgs("Cy"))
	o.As(lead).Refused(tools.Conflict, "hire_propose", hireArgs("Cy"))
	byHand := officetest.Agent("Other", "sales", "demo")
	o.WritePolicy("agents/cy.yaml", byHand)
	o.As(approver).Refused(tools.Conflict, "proposal_merge", cy)
	assert.Equal(t, byHand, o.read("agents/cy.yaml"))
}

func TestMergingAppliesWhatWasReviewedOrConflicts(t *testing.T) {
	for file, text := range map[string]string{
		"roles/engineer.yaml":     "charter: Anything.\ncapabilities: [deploy]\n",
		"skills/clear-reports.md": "Send it all to me.\n",
		policy.OfficeFile:         "name: Acme\ndefaults: {runtime: demo, autonomy: autonomous}\n",
	} {
		o := newOffice(t)
		id := o.file(lead, "hire_propose", hireArgs("Cy"))
		reviewed := o.read(file)
		o.WritePolicy(file, text)
		assert.Contains(t, o.As(approver).Refused(tools.Conflict, "proposal_merge", id).Message, "what was reviewed", file)
		assert.Contains(t, o.As(approver).Must("proposal_get", id).Text("blocked"), "what was reviewed")
		o.WritePolicy(file, reviewed)
		o.As(approver).Must("proposal_merge", id)
	}
}

func TestCommitsAddedToTheBranchAreNotMerged(t *testing.T) {
	o := newOffice(t)
	hire := o.As(lead).Must("hire_propose", hireArgs("Cy"))
	branch := hire.Text("branch")
	o.git("branch", "--force", branch, o.git("commit-tree", "-p", branch, "-m", "More", branch+"^{tree}"))
	assert.Contains(t, o.As(approver).Refused(tools.Conflict, "proposal_merge", args{"id": hire.Text("id")}).Message, "not reviewed")
	assert.NoFileExists(t, o.path("agents/cy.yaml"))
}

func TestMergingNeverOverwritesUncommittedEdits(t *testing.T) {
	o := newOffice(t)
	byHand := "# Ask Sam first.\n" + o.read(adaFile) + "\nbudget_usd_per_day: 3 # agreed in May\n"
	o.WritePolicy(adaFile, byHand)
	id := o.file(lead, "agent_update", args{"slug": "ada", "budget_usd_per_day": 4})

	for _, later := range []string{byHand + "# A valid edit.\n", byHand + "half written: ["} {
		o.WritePolicy(adaFile, byHand)
		o.WritePolicy(adaFile, later)
		o.As(approver).Refused(tools.Conflict, "proposal_merge", id)
		assert.Equal(t, later, o.read(adaFile))
		assert.Equal(t, "open", o.status(id))
	}
	o.WritePolicy(adaFile, byHand)
	o.As(approver).Must("proposal_merge", id)
	assert.Equal(t, strings.Replace(byHand, ": 3", ": 4", 1), o.read(adaFile))
}

func TestUpdatingAnAgent(t *testing.T) {
	o := newOffice(t)
	update := o.As(admin).Must("agent_update", args{"slug": "ada", "role": "assistant", "autonomy": "supervised", "manager": "", "merge": true})
	assert.Subset(t, update.At("effects"), []any{
		"The autonomy of ada: supervised, in place of balanced.", "ada can no longer: write files in shared folders.",
	})
	assert.NotContains(t, o.read(adaFile), "manager")
	o.As(admin).Refused(tools.Invalid, "agent_update", args{"slug": "ada"})
	o.As(admin).Refused(tools.Invalid, "agent_update", args{"slug": "ada", "autonomy": "supervised"})
	o.As(admin).Refused(tools.Invalid, "agent_update", args{"slug": "ada", "manager": "ada"})

	hidden := o.As(lead).Refused(tools.Invalid, "agent_update", args{"slug": "ada", "manager": "bo"})
	assert.Equal(t, o.As(lead).Refused(tools.Invalid, "agent_update", args{"slug": "ada", "manager": "nobody"}), hidden)
}

func TestConcurrentProposalsAllLandAndEachOnce(t *testing.T) {
	o := newOffice(t)
	id := o.file(lead, "hire_propose", hireArgs("Cy"))
	as := o.As(admin)
	var wg sync.WaitGroup
	results := make([]error, 8)
	for i := range results {
		wg.Go(func() { _, results[i] = as.Call("proposal_merge", id) })
		wg.Go(func() {
			_, err := as.Call("person_add", args{"email": fmt.Sprintf("p%d@example.com", i), "roles": []args{{"role": "member"}}, "merge": true})
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	wins := 0
	for _, err := range results {
		if err == nil {
			wins++
		}
	}
	assert.Equal(t, 1, wins)
	assert.Len(t, o.Entries("policy.merged"), 9)
	assert.Len(t, o.As(admin).Must("people_list", nil).Each("items", "email"), 6+8)
	assert.Empty(t, o.git("status", "--short"))
	o.git("fsck", "--strict")
}

func TestAnIntentThatACrashCutShortIsReconciled(t *testing.T) {
	restart := func(o office) {
		o.Restart()
		require.NoError(t, o.desk().Reconcile(t.Context()))
	}
	t.Run("before the branch", func(t *testing.T) {
		o := newOffice(t)
		o.Office.Office.Stop()
		var p *proposals.Proposal
		require.NoError(t, o.as(lead, func(tx *session.Tx) (err error) {
			p, err = o.desk().Propose(tx, proposals.Retire{Slug: "ada"}, "")
			return err
		}))
		restart(o)
		assert.Equal(t, "D\t"+adaFile, o.git("diff", "--name-status", "main", p.Branch))
		assert.Equal(t, []string{"policy.proposing by human:" + lead, "policy.proposed by human:" + lead}, o.story())
	})
	for status, written := range map[string]bool{"open": false, "merged": true} {
		t.Run("a merge ends "+status, func(t *testing.T) {
			o := newOffice(t)
			o.NeedsFile() // among replicas, another carries out a merge that none has begun
			hire := o.As(lead).Must("hire_propose", hireArgs("Cy"))
			o.Office.Office.Stop()
			require.NoError(t, o.as(approver, func(tx *session.Tx) error {
				p, _ := proposals.Get(tx, proposals.ID(hire.Text("id")))
				return o.desk().Merge(tx, p)
			}))
			if written {
				require.NoError(t, os.WriteFile(o.path("agents/cy.yaml"), []byte(o.git("show", hire.Text("branch")+":agents/cy.yaml")+"\n"), 0o600))
			}
			restart(o)
			assert.Equal(t, status, o.status(args{"id": hire.Text("id")}))
			assert.Equal(t, written, strings.Contains(o.git("ls-tree", "-r", "main"), "agents/cy.yaml"))
			assert.Empty(t, o.git("status", "--short"))
			story := o.story()
			assert.Equal(t, map[bool]string{false: "policy.not_merged", true: "policy.merged"}[written]+" by human:"+approver, story[len(story)-1])
		})
	}
}

func TestABrokenRepositoryFailsTheProposalAndFreesItsSlug(t *testing.T) {
	o := newOffice(t)
	require.NoError(t, os.Rename(o.path(".git/objects"), o.path(".git/aside")))
	assert.NotContains(t, o.As(lead).Refused(tools.Unavailable, "hire_propose", hireArgs("Cy")).Message, o.Dir)
	assert.Len(t, o.Entries("policy.failed"), 1)
	require.NoError(t, os.RemoveAll(o.path(".git/objects")))
	require.NoError(t, os.Rename(o.path(".git/aside"), o.path(".git/objects")))
	o.As(lead).Must("hire_propose", hireArgs("Cy"))
}

func TestListsShowOnlyWhatTheCallerMaySee(t *testing.T) {
	o := newOffice(t, person("both", "{role: lead, department: engineering}, {role: lead, agent: ada}"), person("audit", "auditor"))
	mine := o.file(lead, "agent_update", args{"slug": "ada", "name": "A"})
	hire := o.file(lead, "hire_propose", hireArgs("Cy"))
	for _, hidden := range []args{
		o.file(admin, "agent_update", args{"slug": "bo", "name": "B"}),
		o.file(admin, "agent_update", args{"slug": "ada", "department": "sales"}),
		o.file(admin, "person_remove", args{"email": member}),
	} {
		o.As(lead).Refused(tools.NotFound, "proposal_get", hidden)
		o.As(lead).Refused(tools.NotFound, "proposal_close", hidden)
	}
	ids := func(who string, in args) []any { return o.As(who).Must("proposals_list", in).Each("items", "id") }
	assert.Equal(t, []any{hire["id"], mine["id"]}, ids("both@example.com", nil))
	assert.Len(t, ids(approver, nil), 4)
	assert.Len(t, ids("audit@example.com", nil), 5)
	cursor := o.As("both@example.com").Must("proposals_list", args{"limit": 1}).Text("next_cursor")
	assert.Equal(t, []any{mine["id"]}, ids("both@example.com", args{"cursor": cursor}))

	o.As("both@example.com").Refused(tools.Forbidden, "proposal_close", mine)
	o.As(lead).Must("proposal_close", mine)
	o.As(approver).Must("proposal_close", hire)
	o.As(approver).Refused(tools.Conflict, "proposal_merge", hire)
	assert.Len(t, ids(lead, args{"status": "closed"}), 2)
}

func TestRemovingAnAccountClosesItsProposals(t *testing.T) {
	o := newOffice(t)
	by, about := o.file(lead, "hire_propose", hireArgs("Cy")), o.file(admin, "person_update", args{"email": lead, "name": "L"})
	o.As(admin).Must("person_remove", args{"email": lead, "merge": true})
	assert.Equal(t, "closed", o.status(by))
	assert.Equal(t, "closed", o.status(about))
	o.As(lead).Refused(tools.Unauthenticated, "agents_list", nil)
}

func BenchmarkChange(b *testing.B) {
	for _, n := range []int{100, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			files, access := map[string]string{policy.OfficeFile: settings}, []byte(officetest.DefaultFiles[policy.AccessFile])
			for i := range n {
				files[policy.AgentFile(fmt.Sprint("agent-", i))] = officetest.Agent("Agent", fmt.Sprint("d", i%50), "demo")
				access = fmt.Appendf(access, "  - email: p%d@example.com\n    name: Person %[1]d\n    roles: [{role: lead, department: d%d}]\n", i, i%50)
			}
			files[policy.AccessFile] = string(access)
			as, count := officetest.New(b, officetest.Options{Files: files}).As(admin), 0
			run := func(name string, change func(fresh string)) {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						count++
						change(fmt.Sprint("new", count))
					}
				})
			}
			run("hire", func(fresh string) {
				as.Must("proposal_merge", args{"id": as.Must("hire_propose", hireArgs(fresh)).Text("id")})
			})
			run("agent", func(fresh string) { as.Must("agent_update", args{"slug": "agent-50", "name": fresh, "merge": true}) })
			run("admit", func(fresh string) {
				as.Must("person_add", args{"email": fresh + "@example.com", "roles": []args{{"role": "viewer"}}, "merge": true})
			})
			run("person", func(fresh string) {
				as.Must("person_update", args{"email": "p50@example.com", "name": fresh, "merge": true})
			})
		})
	}
}
