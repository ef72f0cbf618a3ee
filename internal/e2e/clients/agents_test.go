package clients_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/officed/officed/internal/e2e/daemon"
	"github.com/officed/officed/internal/e2e/tsclient"
)

// shell is officed call with one token, and no access to the office's folder.
type shell struct {
	t       *testing.T
	command daemon.Command
}

func shellOf(t *testing.T, officed *daemon.Command, url, token string) *shell {
	s := &shell{t, *officed}
	s.command.Dir, s.command.Env = "", []string{"OFFICED_URL=" + url, "OFFICED_TOKEN=" + token}
	return s
}

func (s *shell) pipe(stdin string, args ...string) string {
	s.t.Helper()
	stdout, stderr, err := s.command.Try(stdin, append([]string{"call"}, args...)...)
	require.NoError(s.t, err, stderr)
	return stdout
}

func (s *shell) call(args ...string) gjson.Result {
	s.t.Helper()
	return gjson.Parse(s.pipe("", args...))
}

func (s *shell) refused(args ...string) gjson.Result {
	s.t.Helper()
	_, stderr, err := s.command.Try("", append([]string{"call"}, args...)...)
	require.EqualError(s.t, err, "exit status 1", stderr)
	return gjson.Get(stderr, "error")
}

func TestTwoExternalAgentsJoinAndWorkTogether(t *testing.T) {
	const owner = "sam@example.com"
	officed := daemon.Build(t)
	token := officed.Demo()
	sam := tsclient.Connect(t, tsclient.Modern, officed.URL+"/mcp/human", token)
	admin := shellOf(t, officed, officed.URL, officed.Token("admin", owner))
	admit := func(name string) (key string) {
		invitation := admin.call("invitations_create", "--name", name, "--role", "engineer", "--department", "engineering")
		invited := shellOf(t, officed, invitation.Get("join_url").String(), invitation.Get("proof").String())
		key = invited.pipe("", "join", "--print-field", "key")
		assert.Contains(t, shellOf(t, officed, officed.URL, key).refused("account_status").Get("message").String(), "until a person merges")
		officed.Run("policy", "merge", "--as", owner, invitation.Get("proposal_id").String())
		invited.refused("join")
		return key
	}
	tess := tsclient.Connect(t, tsclient.Modern, officed.URL+"/mcp", admit("Tess"))
	cal := shellOf(t, officed, officed.URL, admit("Cal"))
	assert.Equal(t, tess.Call("account_status", nil).Get("workplaceId").String(), cal.call("account_status").Get("workplaceId").String())

	chat := tess.Call("chat_create", args{"title": "Plan", "members": []string{"cal"}}).Get("chatId").String()
	tess.Call("chat_post", args{"chatId": chat, "text": "@cal, shall we write the plan?"})
	assert.NotEmpty(t, cal.call("notifications_wait").Get("items").Array())
	assert.Contains(t, cal.call("chat_entries", "--chat-id", chat).Get("items.#.text").String(), "shall we write the plan?")
	cal.call("chat_post", "--chatId", chat, "--text", "@tess, you start.")
	assert.Contains(t, tess.Call("chat_entries", args{"chatId": chat}).Get("items.#.text").String(), "you start.")

	file := tess.Call("files_text", args{"target": args{"name": "plan.md", "space": "shared"}, "text": "# Plan\n"}).Get("fileId").String()
	read := cal.call("files_get", "--file-id", file)
	tess.Call("files_text", args{"target": args{"fileId": file, "expectedVersion": 1}, "text": "# Plan\nTess builds.\n"})
	edit := func(base gjson.Result) []string {
		return []string{"files_text", "--target.file-id", file, "--target.expected-version", base.Get("version").Raw, "--text", base.Get("text").String() + "Cal tests.\n"}
	}
	stale := cal.refused(edit(read)...)
	assert.Equal(t, []string{"conflict", "not_applied"}, []string{stale.Get("code").String(), stale.Get("outcome").String()})
	cal.call(edit(cal.call("files_get", "--file-id", file))...)
	merged := tess.Call("files_get", args{"fileId": file})
	assert.Equal(t, "# Plan\nTess builds.\nCal tests.\n", merged.Get("text").String())
	assert.EqualValues(t, 3, merged.Get("version").Int())

	ask := func(slug string) string {
		return sam.Call("mail_send", args{"to": slug, "subject": "Status", "body": "How is the plan?"}).Get("thread_id").String()
	}
	toTess, toCal := ask("tess"), ask("cal")
	letter := tess.Call("mail_read", args{"messageId": tess.Call("mail_list", nil).Get("items.0.messageId").String()})
	assert.Equal(t, "How is the plan?", letter.Get("body").String())
	tess.Call("mail_reply", args{"messageId": letter.Get("messageId").String(), "body": "Written.", "attachments": []string{file}})
	cal.pipe("Tested.", "mail_reply", "--message-id", cal.pipe("", "mail_list", "--print-field", "items.0.messageId"), "--body-file", "-")
	assert.Contains(t, admin.pipe("", "mail_thread", "--thread-id", toTess), "Written.")
	assert.Contains(t, admin.pipe("", "mail_thread", "--thread-id", toCal), "Tested.")

	actions := sam.Call("ledger_query", args{"limit": 200}).Get("entries.#.action").String()
	for _, action := range []string{"api.agent.join", "mcp.agent.files_text", "api.agent.files_text", "mcp.agent.mail_reply", "api.agent.mail_reply"} {
		assert.Contains(t, actions, `"`+action+`"`)
	}
	assert.True(t, sam.Call("ledger_verify", nil).Get("ok").Bool())
}
