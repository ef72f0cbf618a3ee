package matrix_test

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/agent"
)

// holds says whether a role has a permission, by the catalog's inheritance alone.
func holds(role string, p perms.Permission) bool {
	for _, r := range policy.Catalog.Roles() {
		if r.Name == role {
			return slices.Contains(r.Permissions, p) || holds(r.Inherits, p)
		}
	}
	return false
}

func TestEachPermissionHasItsDocumentedLeastRole(t *testing.T) {
	ladder := []string{policy.Viewer, policy.Member, policy.Lead, policy.Approver, policy.Admin, policy.Owner}
	for step, added := range []string{
		"account.manage office.read agent.read",
		"agent.chat mail.send run.read approval.read",
		"run.transcript.read run.kill agent.pause approval.request hire.propose",
		"approval.decide policy.merge",
		"ledger.read",
	} {
		for p := range strings.FieldsSeq(added) {
			for i, role := range ladder {
				assert.Equal(t, i >= step, holds(role, perms.Permission(p)), "%s, %s", role, p)
			}
			assert.Equal(t, step == 0 || p == "run.read" || p == "approval.read" || p == "ledger.read", holds(policy.Auditor, perms.Permission(p)), p)
		}
	}
}

// outcome is all that a caller learns from a call.
type outcome struct {
	code tools.Code
	text string
}

func (o outcome) refused() bool { return o.code == tools.Forbidden || o.code == tools.NotFound }

// call makes one call, and checks the entries that it leaves.
func (w *world) call(t *testing.T, handle string, tool tools.Info, in args) (out outcome) {
	t.Helper()
	caller, err := admission.Authority{Office: w.Office.Office}.Authenticate(t.Context(), tool.Table, w.Token(credentials.Kind(tool.Table), handle))
	if err != nil {
		return outcome{code: tools.Unauthenticated}
	}
	raw, err := json.Marshal(in)
	require.NoError(t, err)
	synctest.Wait()
	via, before := tool.Interfaces[0], w.Office.Office.Ledger.Head().Seq
	var result tools.Result
	if tool.Uploads {
		result, err = w.Gate.Upload(t.Context(), caller, via, tool.Table, tool.Name, raw, strings.NewReader("x"), 1)
	} else {
		result, err = w.Gate.Call(t.Context(), caller, via, tool.Table, tool.Name, raw)
	}
	out.text = string(result.JSON)
	if content := result.Download.Content; content != nil {
		body, err := io.ReadAll(content)
		require.NoError(t, errors.Join(err, content.Close()))
		out.text += string(body)
	}
	if f, ok := errors.AsType[*tools.Error](err); ok {
		out = outcome{f.Code, f.Message + " " + f.Recovery}
	}
	require.NotEqual(t, tools.Internal, out.code, "as %s with %s", handle, raw)

	synctest.Wait()
	added, err := w.Office.Office.Ledger.Query(t.Context(), ledger.Query{Limit: int(w.Office.Office.Ledger.Head().Seq - before)})
	require.NoError(t, err)
	if out.refused() && tool.Kind != tools.KindEffect {
		require.Len(t, added, 1, "a refusal changes nothing")
	}
	own := slices.DeleteFunc(added, func(e ledger.Entry) bool {
		return e.Action != fmt.Sprintf("%s.%s.%s", via, tool.Table, tool.Name) || !strings.Contains(string(e.Data), result.RequestID)
	})
	require.Len(t, own, 1)
	require.Equal(t, caller.Actor, own[0].Actor)
	require.Contains(t, string(own[0].Data), fmt.Sprintf(`"ok":%t`, out.code == ""))
	require.NotContains(t, string(own[0].Data), `"reason":"arguments"`, "teach the world this tool's fields: %s", out.text)
	return out
}

// firstKind returns the first of a target's kinds, such as "agent or department".
func firstKind(tool tools.Info) string {
	kind, _, _ := strings.Cut(tool.TargetKind, " or ")
	return kind
}

// eachTool runs a test for each tool of people or of agents. One that may
// change the world gets a world of its own.
func eachTool(t *testing.T, ofAgents bool, test func(t *testing.T, w *world, tool tools.Info)) {
	var reads, writes []tools.Info
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		for _, table := range w.Gate.Tables() {
			for _, tool := range w.Gate.Tools(table) {
				tool.TargetKind = firstKind(tool)
				if (table == agent.Name) != ofAgents {
					continue
				} else if tool.Kind == tools.KindRead {
					reads = append(reads, tool)
				} else {
					writes = append(writes, tool)
				}
			}
		}
		require.NotEmpty(t, reads)
		for _, tool := range reads {
			test(t, w, tool)
		}
	})
	for _, tool := range writes {
		t.Run(tool.Table+"."+tool.Name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { test(t, newWorld(t), tool) })
		})
	}
}

// scoped lists the kinds of target that lie with an agent or its department,
// and that no further rule hides.
var scoped = []string{"agent", "department", "run", "approval", "window", "alert", "proposal", "task"}

// reaches says whether a person's grant covers a tool's target on a side, and
// whether grants alone settle that.
func (p person) reaches(tool tools.Info, near bool) (reaches, settled bool) {
	switch {
	case !holds(p.role, tool.Permission):
		return false, true
	case tool.OfficeWide || tool.TargetKind == "person":
		return p.scope == officeWide, true
	case tool.TargetKind == "department" || tool.TargetKind == "proposal":
		return p.scope == officeWide || near && p.scope == onDepartment, true
	case slices.Contains(scoped, tool.TargetKind):
		return p.scope == officeWide || near, true
	}
	return true, false
}

func TestEveryToolAsEveryRoleAtEveryScope(t *testing.T) {
	eachTool(t, false, func(t *testing.T, w *world, tool tools.Info) {
		type attempt struct {
			person
			side side
		}
		// Those who must be refused go first, while the target is untouched.
		var later []attempt
		for _, p := range everyone() {
			for _, s := range []side{w.near, w.far} {
				if reaches, _ := p.reaches(tool, s.slug == w.near.slug); reaches {
					later = append(later, attempt{p, s})
					continue
				}
				out := w.asPerson(t, p, tool, s)
				assert.True(t, out.refused(), "%s as %v on %s: %v", tool.Name, p, s.slug, out)
			}
		}
		spent := map[string]bool{}
		for _, a := range later {
			out := w.asPerson(t, a.person, tool, a.side)
			if _, settled := a.reaches(tool, true); settled && !spent[a.side.slug] {
				byGate := out.code == tools.Forbidden && strings.Contains(out.text, string(tool.Permission)) || strings.Contains(out.text, "or you may not see it")
				assert.False(t, byGate, "%s as %v on %s: %v", tool.Name, a.person, a.side.slug, out)
			}
			spent[a.side.slug] = spent[a.side.slug] || out.code == "" && tool.Destructive
		}
	})
}

// asPerson makes a call, and checks that someone confined to the near side
// cannot tell the far side from nothing.
func (w *world) asPerson(t *testing.T, p person, tool tools.Info, s side) outcome {
	out := w.call(t, p.email(), tool, s.arguments(t, tool))
	switch {
	case p.scope == officeWide:
	case s.slug == w.far.slug && out.code != "":
		w.likeNothing(t, p.email(), tool, out)
	default:
		assert.NotRegexp(t, secretName+"|"+secretText, out.text, "%s as %v", tool.Name, p)
	}
	return out
}

// likeNothing checks that a refusal on the far side reads as one on nothing
// does, apart from the names that the caller gave.
func (w *world) likeNothing(t *testing.T, handle string, tool tools.Info, far outcome) {
	absent := w.call(t, handle, tool, w.nowhere.arguments(t, tool))
	for kind, id := range w.far.ids {
		if kind != "agent" && kind != "person" {
			far.text = strings.ReplaceAll(far.text, id, w.nowhere.ids[kind])
		}
	}
	far.text = strings.ReplaceAll(far.text, w.far.slug, w.nowhere.slug)
	assert.Equal(t, absent, far, "%s as %s", tool.Name, handle)
}

var times = regexp.MustCompile(`"last_used_at":"[^"]*"`)

func TestWorkOnTheFarSideChangesNoListOrCountOnTheNearSide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		readAll := func() map[string]string {
			seen := map[string]string{}
			for _, table := range slices.DeleteFunc(w.Gate.Tables(), func(table string) bool { return table == agent.Name }) {
				for _, tool := range w.Gate.Tools(table) {
					for _, p := range everyone() {
						if p.scope == officeWide || tool.Kind != tools.KindRead {
							continue
						}
						in := w.near.arguments(t, tool)
						if delete(in, "agent"); strings.HasPrefix(tool.Name, "agent_") {
							in = w.near.arguments(t, tool)
						}
						seen[tool.Name+" as "+p.email()] = times.ReplaceAllString(w.call(t, p.email(), tool, in).text, "")
					}
				}
			}
			return seen
		}
		readAll() // It mints each person's tokens, which they then see.
		before := readAll()
		w.work(t, w.far.slug, w.far.department, secretText+"2")
		for call, text := range readAll() {
			assert.Equal(t, before[call], text, call)
			assert.NotRegexp(t, secretName+"|"+secretText, text, call)
		}
	})
}

func TestEveryToolAsAnAgentWithAndWithoutItsCapability(t *testing.T) {
	eachTool(t, true, func(t *testing.T, w *world, tool tools.Info) {
		capability, ok := policy.LookupCapability(tool.Permission)
		require.True(t, ok, "%s takes %s", tool.Name, tool.Permission)
		for _, slug := range []string{"bare", "able"} {
			out := w.call(t, slug, tool, w.far.arguments(t, tool))
			assert.NotContains(t, out.text, secretText, "%s as %s", tool.Name, slug)
			if slug == "bare" && !capability.Baseline {
				assert.True(t, out.refused(), "%s as %s: %v", tool.Name, slug, out)
			}
			// Accounts are the one kind of record that all agents share.
			if tool.TargetKind != "" && tool.TargetKind != "account" && out.code != "" {
				w.likeNothing(t, slug, tool, out)
			}
		}
	})
}
