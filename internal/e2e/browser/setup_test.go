package browser

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/internal/e2e/tsclient"
)

// fillSetup gives the pages of memory and of agents' settings something to show.
func (o *office) fillSetup() {
	boss := o.As(owner)
	for _, voice := range []string{"Be warm.", "Write short sentences.\n\nLead with the result, and name what you did not check."} {
		boss.Must("write_agent_config", args{"agentId": "ada", "kind": "voice", "content": voice})
	}
	boss.Must("write_agent_file", args{"agentId": "ada", "path": "skills/releases.md", "content": "Tag, build, announce."})
	boss.Must("write_agent_file", args{"agentId": "ada", "path": "scripts/changelog.sh", "content": "git log --oneline\n"})
	o.ids["draft"] = boss.Must("create_agent", args{"roleId": "support", "name": "Gia", "department": "support"}).Text("agentId")
	o.ids["memory"] = boss.Must("create_memory", args{
		"title": "Release days", "content": "We release on **Tuesdays**.\n\n- Freeze on Monday noon\n- Never on a Friday", "source": "The planning meeting", "activate": true,
	}).Text("memoryId")
	o.ids["memory-edit"] = o.As("ext").Must("memory_write", args{
		"memoryId": o.ids["memory"], "expectedVersion": 2, "content": "We release on **Tuesdays and Thursdays**.\n\n- Never on a Friday",
	}).Text("memoryId")
	o.ids["sales-memory"] = boss.Must("create_memory", args{"agentId": "zane", "title": "The quota", "content": "Forty a month."}).Text("memoryId")
}

func TestAPlatformKeyIsMadeWithItsScopes(t *testing.T) {
	t.Parallel()
	o := newOffice(t, false)
	b := o.signIn(owner)
	b.open("/account")
	eval[bool](b, `document.querySelector("#platform").open = true`)
	eval[bool](b, `document.querySelector('#platform [value="workspace:write"]').checked = true`)
	eval[string](b, `document.querySelector('#platform [name=name]').value = "operator"`)
	b.inspect("platform-key")
	b.press("Create key")
	b.see("/mcp/platform")
	listed := tsclient.Connect(t, tsclient.Modern, o.URL+"/mcp/platform", b.text("#secret pre")).Tools()
	assert.True(t, listed.Get(`#(name=="create_agent")`).Exists())
	assert.False(t, listed.Get(`#(name=="set_model_provider_key")`).Exists())
}
