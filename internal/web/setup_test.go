package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/office/officetest"
)

func TestAMemberDraftsMemoryAndAnAdminActivatesWhatTheyRead(t *testing.T) {
	o := staffedOffice(t)
	member, admin := visitAs(t, o, officetest.Member), visitAs(t, o, officetest.Admin)
	first := member.does("/memory/new", "/memory", "title", "Hours", "content", "Open at 8am. [](hidden-order)")
	note, _, _ := strings.Cut(first, "?")
	assert.Equal(t, first, admin.link("/memory?status=draft&q=open", "Hours"))
	assert.Contains(t, admin.reads(first), "[](hidden-order)", "a draft is shown as agents would read it")
	assert.NotContains(t, member.get(first).Body.String(), "/activate")

	activate, edit := admin.filled(first, note+"/activate"), admin.filled(first, note, "content", "Typed with care.")
	second := member.does(first, note, "content", "Open at 9am.")
	assert.Equal(t, http.StatusConflict, admin.post(note+"/activate", activate).Code)
	refused := admin.post(note, edit)
	assert.Equal(t, http.StatusConflict, refused.Code)
	assert.Contains(t, refused.Body.String(), "Typed with care.")

	assert.Equal(t, second, admin.link(note, "Review version 2"))
	assert.Contains(t, admin.reads(admin.does(second, note+"/activate")), "3. Activated")
	assert.Equal(t, []any{"Hours"}, o.As("ext").Must("memory_list", nil).Each("items", "title"))
	assert.Contains(t, member.reads(member.does(note, note, "content", "Open at noon.")), "It is an edit of")
	admin.does(note, note+"/status")
	assert.Empty(t, o.As("ext").Must("memory_list", nil).At("items"))
}

func TestAnAdminSetsADraftUpAndHiresIt(t *testing.T) {
	o := staffedOffice(t)
	api, admin := o.As(officetest.Admin), visitAs(t, o, officetest.Admin)
	api.Must("create_agent", officetest.Args{"roleId": "engineer", "name": "Gia"})
	page := admin.link("/agents", "Gia")
	for _, voice := range []string{"Be warm.", "Be curt."} {
		admin.does(page+"?kind=voice", page+"/document", "content", voice)
	}
	rollBack := admin.filled(page+"?kind=voice", page+"/document", "restoreVersion", "1")
	for range 2 { // a form that is sent twice applies once
		admin.led(admin.post(page+"/document", rollBack))
	}
	assert.Contains(t, admin.reads(page+"?kind=voice"), "Version 3, restoring 1")
	for _, path := range []string{"skills/refunds.md", "scripts/a.sh"} {
		admin.does(page, page+"/files", "path", path, "content", "Planted.")
	}
	assert.NotContains(t, admin.reads(page), "Planted.")
	admin.does(page, page+"/files/remove")
	admin.does(page, page+"/skills", "_has", "refunds")
	admin.does(page, page+"/provision")
	admin.does(page, page+"/autonomy", "mode", "supervised")
	admin.does(page, page+"/role", "roleId", "support")

	gia := o.As("gia")
	assert.Equal(t, []any{"documents/charter.md", "documents/voice.md", "skills/refunds.md"}, gia.Must("handbook_list", nil).Each("items", "path"))
	assert.Equal(t, "Be warm.", gia.Must("handbook_read", officetest.Args{"path": "documents/voice.md"}).Text("text"))
	desk := api.Must("agent_get", officetest.Args{"slug": "gia"})
	assert.Equal(t, []any{"support", "supervised"}, []any{desk.At("role"), desk.At("autonomy")})
	assert.Equal(t, "/agents/gia/settings", admin.link("/agents/gia/settings", "Desk")+"/settings")
	assert.Equal(t, http.StatusForbidden, visitAs(t, o, officetest.Approver).get(page).Code)
}

func TestModelsAreChosenOnThePages(t *testing.T) {
	const haiku = "anthropic/claude-haiku-4-5"
	o := staffedOffice(t)
	api, admin := o.As(officetest.Admin), visitAs(t, o, officetest.Admin)
	api.Must("model_key_set", officetest.Args{"provider": "anthropic", "key": "k"})
	admin.does("/settings", "/settings/routing", "primary", haiku)
	assert.Equal(t, haiku, api.Must("get_workspace_settings", nil).Text("modelRouting.primary"))
	page := "/agents/" + api.Must("list_agents", nil).Text("items.0.agentId") + "/settings"
	admin.does(page, page+"/model", "model", haiku)
	assert.Equal(t, haiku, api.Must("list_agents", nil).At("items.0.model"))
	admin.does(page, page+"/model", "model", "")
	assert.Nil(t, api.Must("list_agents", nil).At("items.0.model"))
}

func TestToolAccessIsTurnedOnAndOffInAnAgentsSettings(t *testing.T) {
	address, settings := echoingServer(t)
	o := officetest.New(t, officetest.Options{Files: map[string]string{"office.yaml": "name: Acme\n" + settings}})
	api, admin := o.As(officetest.Admin), visitAs(t, o, officetest.Admin)
	server := api.Must("add_custom_mcp_server", officetest.Args{"name": "crm", "url": address}).Text("serverId")
	for _, enabled := range []bool{true, false} {
		admin.does("/agents/ada/settings", "/connections/"+server+"/access")
		assert.Equal(t, enabled, api.Must("list_connected_tools", officetest.Args{"agentId": "ada"}).At("items.0.enabled"))
	}
}
