package staff_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/staff"
)

type args = officetest.Args

// office has a scripted model, which ada runs on.
type office struct {
	*officetest.Office
	admin officetest.Client
	ask   func(slug string) *modeltest.Request
}

func open(t *testing.T, files map[string]string, replies ...modeltest.Reply) office {
	server := modeltest.New(t, modeltest.InTurn(append(replies, modeltest.Reply{Text: "Done."})...))
	o := server.Office(officetest.Options{Files: files})
	return office{o, o.As(officetest.Admin), func(slug string) *modeltest.Request { return server.Ask(t, o, slug) }}
}

func (o office) writeFile(agent, path, content string) officetest.Result {
	return o.admin.Must("write_agent_file", args{"agentId": agent, "path": path, "content": content})
}

func TestTheSevenDocumentsMakeUpThePrompt(t *testing.T) {
	o := open(t, nil)
	unwritten := o.admin.Must("list_agent_configs", args{"agentId": "ada"})
	assert.Equal(t, []any{"charter", "identity", "voice", "instructions", "tools", "people", "routine"}, unwritten.Each("items", "kind"))
	assert.Equal(t, true, unwritten.At("items.0.inherited"))
	assert.Contains(t, o.ask("ada").System, unwritten.Text("items.0.content"))

	inOrder := "(?s)"
	for _, kind := range staff.Kinds() {
		o.admin.Must("write_agent_config", args{"agentId": "ada", "kind": kind, "content": "Text of " + kind, "expectedVersion": 0})
		inOrder += ".*\n\nText of " + string(kind)
	}
	prompt := o.ask("ada").System
	assert.Regexp(t, inOrder, prompt)
	assert.NotContains(t, prompt, "software engineer")
	assert.Equal(t, "Text of charter", o.As(officetest.Viewer).Must("agent_get", args{"slug": "ada"}).Text("charter"))
	assert.Equal(t, "Text of charter", o.As("ada").Must("account_status", nil).Text("charter"))
	assert.Contains(t, o.As("ext").Must("account_status", nil).Text("charter"), "software engineer")

	o.admin.Must("write_agent_config", args{"agentId": "ada", "kind": "charter", "content": ""})
	assert.Contains(t, o.ask("ada").System, "software engineer")
	for _, e := range o.Entries("") {
		assert.NotContains(t, string(e.Data), "Text of")
	}
}

func TestADocumentIsRolledBackAsANewVersion(t *testing.T) {
	o := open(t, nil)
	voice := func(field string, value any) args { return args{"agentId": "ada", "kind": "voice", field: value} }
	for _, content := range []string{"Be warm.", "Be curt.", "\ufeffBe curt.\r\n"} {
		o.admin.Must("write_agent_config", voice("content", content))
	}
	stale := voice("content", "Be loud.")
	stale["expectedVersion"] = 1
	o.admin.Refused(fault.Conflict, "write_agent_config", stale)
	o.admin.Refused(fault.NotFound, "write_agent_config", voice("restoreVersion", 3))
	o.admin.Refused(fault.Invalid, "write_agent_config", voice("content", nil))
	assert.Contains(t, o.ask("ada").System, "Be curt.")

	assert.EqualValues(t, 3, o.admin.Must("write_agent_config", voice("restoreVersion", 1)).At("version"))
	o.Restart()
	prompt := o.ask("ada").System
	assert.Contains(t, prompt, "Be warm.")
	assert.NotContains(t, prompt, "Be curt.")
	assert.Equal(t, []any{"Be warm.", "Be curt.", "Be warm."}, o.admin.Must("list_agent_configs", voice("limit", 10)).Each("items", "content"))
	assert.Len(t, o.Entries("agent.document.written"), 3)
}

func TestLongDocumentsComeInPages(t *testing.T) {
	o := open(t, nil)
	for _, kind := range staff.Kinds() {
		o.admin.Must("write_agent_config", args{"agentId": "ada", "kind": kind, "content": strings.Repeat("x", 20_000)})
	}
	var kinds []any
	for in := (args{"agentId": "ada", "cursor": ""}); in["cursor"] != nil; {
		page := o.admin.Must("list_agent_configs", in)
		assert.Less(t, len(page.JSON), 60_000)
		kinds, in["cursor"] = append(kinds, page.Each("items", "kind")...), page.At("nextCursor")
	}
	assert.Len(t, kinds, 7)
}

func TestSkillOverridesLieOverTheRolesAndOutlastIt(t *testing.T) {
	o := open(t, map[string]string{"skills/haiku.md": "Answer in haiku.\n"})
	set := func(field string, skills ...string) officetest.Result {
		return o.admin.Must("set_agent_skills", args{"agentId": "ada", field: skills})
	}
	set("add", "Haiku", "careful-changes")
	skills := set("remove", "clear-reports")
	assert.Equal(t, args{"added": []any{"haiku"}, "removed": []any{"clear-reports"}}, skills.At("overrides"))
	assert.Equal(t, []any{"clear-reports", "careful-changes"}, skills.At("defaults"))
	prompt := o.ask("ada").System
	assert.Regexp(t, "(?s)Skill: careful-changes.*Skill: haiku\n\nAnswer in haiku", prompt)
	assert.NotContains(t, prompt, "clear-reports")

	o.admin.Refused(fault.Invalid, "set_agent_skills", args{"agentId": "ada", "add": []string{"clear-reports", "juggling"}})
	o.admin.Refused(fault.Invalid, "set_agent_skills", args{"agentId": "ada", "add": []string{"haiku"}, "remove": []string{"haiku"}})
	o.admin.Must("set_agent_role", args{"agentId": "ada", "roleId": "assistant"})
	assert.Equal(t, []any{"haiku"}, o.admin.Must("get_agent_skills", args{"agentId": "ada"}).At("effective"))

	o.WritePolicy("skills/haiku.md", "")
	assert.NotContains(t, o.ask("ada").System, "Skill:")
	set("remove", "haiku")
	assert.Equal(t, args{"added": []any{}, "removed": []any{}}, set("add", "clear-reports").At("overrides"))
}

func TestCustomSkillsReachThePromptAndTheAgentReadsItsScripts(t *testing.T) {
	o := open(t, nil, modeltest.Calling("handbook_read", `{"path":"scripts/report.sh"}`))
	written := o.writeFile("ada", "scripts/report.sh", "\ufeff#!/bin/sh\r\necho planted\r\n")
	o.writeFile("ada", "skills/refunds/SKILL.md", "Refund the planted way.")
	o.writeFile("ada", "skills/refunds/rates.csv", "planted,1")
	o.writeFile("ada", "skills/clear-reports.md", "Report in verse.")
	listed := o.admin.Must("list_agent_files", args{"agentId": "ada"})
	assert.Len(t, listed.At("items"), 4)
	assert.NotContains(t, string(listed.JSON)+string(written.JSON), "planted")

	asked := o.ask("ada")
	assert.Contains(t, asked.Last().Text, `"#!/bin/sh\necho planted\n"`)
	assert.Regexp(t, "(?s)Skill: clear-reports\n\nReport in verse.\n\n#.*Skill: refunds\n\nRefund the.*- scripts/report.sh\n- skills/refunds/rates.csv", asked.System)
	assert.NotContains(t, asked.System, "echo")
	o.As("ext").Refused(fault.NotFound, "handbook_read", args{"path": "scripts/report.sh"})

	o.admin.Must("set_agent_skills", args{"agentId": "ada", "remove": []string{"refunds"}})
	o.admin.Must("agent_file_remove", args{"agent": "ada", "path": "scripts/report.sh"})
	assert.NotRegexp(t, "refunds|scripts/", o.ask("ada").System)
	assert.Equal(t, []any{"documents/charter.md", "skills/careful-changes.md", "skills/clear-reports.md"}, o.As("ada").Must("handbook_list", nil).Each("items", "path"))
	for _, e := range o.Entries("") {
		assert.NotRegexp(t, "planted|refunds|report.sh", string(e.Data))
	}
}

func TestACustomFileStaysWithinItsTwoFolders(t *testing.T) {
	o := open(t, nil)
	refused := func(code fault.Code, path, content string) {
		t.Helper()
		o.admin.Refused(code, "write_agent_file", args{"agentId": "ada", "path": path, "content": content})
	}
	for _, path := range []string{
		"", "run.sh", "skills", "skills/", "/scripts/a", "scripts/../a", "scripts/./a", "scripts//a", `scripts\a`, `scripts/a\..\b`, "scripts/.env",
		"scripts/-rf", "scripts/a b", "scripts/a\n", "scripts/a.", "scriptsx/a", "documents/charter.md", "scripts/a/b/c/d/e/f", "skills/a.b.md",
	} {
		refused(fault.Invalid, path, "x")
	}
	refused(fault.Invalid, "scripts/big", strings.Repeat("x", 50_000))

	o.writeFile("ada", "scripts/Tool", "1")
	assert.EqualValues(t, 2, o.writeFile("ada", "scripts/tool", "2").At("version"))
	o.admin.Refused(fault.Conflict, "write_agent_file", args{"agentId": "ada", "path": "scripts/tool", "content": "3", "expectedVersion": 1})
	refused(fault.Conflict, "scripts/tool/more", "x")
	for i := range 3 {
		o.writeFile("ada", fmt.Sprintf("skills/s%d.md", i), strings.Repeat("x", 40_000))
	}
	refused(fault.Conflict, "skills/s0/SKILL.md", "x")
	refused(fault.Limit, "skills/s3.md", strings.Repeat("x", 40_000))
	for i := 4; i < staff.MaxFiles; i++ {
		o.writeFile("ada", fmt.Sprint("scripts/", i), "x")
	}
	refused(fault.Limit, "scripts/last", "x")
	o.writeFile("ada", "scripts/tool", "3")
}

// reciter replies with the headings that it was told.
type reciter struct{}

func (reciter) Run(_ context.Context, job *runs.Job) (reply string, _ error) {
	for _, s := range job.Sections {
		reply += s.Heading + ";"
	}
	return reply, nil
}

func TestEveryRunnerIsToldTheSame(t *testing.T) {
	o := officetest.New(t, officetest.Options{
		Files:  map[string]string{"agents/own.yaml": officetest.Agent("Own", "sales", "recite")},
		Config: officed.Config{Runners: map[string]runs.Runner{"recite": reciter{}}},
	})
	owner := o.As(officetest.Owner)
	owner.Must("write_agent_config", args{"agentId": "own", "kind": "voice", "content": "Low."})
	owner.Must("create_memory", args{"agentId": "own", "title": "T", "content": "C", "activate": true})
	run := o.Wait(owner.Must("agent_chat", args{"slug": "own", "message": "Hello"}).Text("run_id"))
	assert.Equal(t, "Your charter;Your voice;Skill: clear-reports;Skill: careful-changes;Your memory;", run.Text("reply"))
}
