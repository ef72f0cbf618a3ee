package clients_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/e2e/daemon"
	"github.com/officed/officed/internal/e2e/tsclient"
)

type args = tsclient.Args

func TestTheOwnerRunsTheDemoOfficeThroughAnMCPClient(t *testing.T) {
	for _, era := range []tsclient.Era{tsclient.Legacy, tsclient.Modern} {
		t.Run(string(era), func(t *testing.T) {
			officed := daemon.Build(t)
			token := officed.Demo()
			owner := tsclient.Connect(t, era, officed.URL+"/mcp/human", token)
			reply := func(run string) string {
				ended := owner.Call("run_get", args{"id": run, "wait_seconds": 20})
				require.Equal(t, "succeeded", ended.Get("status").String())
				return ended.Get("reply").String()
			}
			assert.Len(t, owner.Tools().Array(), 12)
			assert.Len(t, owner.Call("office_overview", nil).Get("agents").Array(), 5)

			asking := owner.Call("agent_chat", args{"slug": "ada", "message": "Please deploy."}).Get("run_id").String()
			assert.Contains(t, reply(asking), "asked for a window")
			request := owner.Call("approvals_list", nil).Get(`approvals.#(agent=="ada")`)
			assert.Equal(t, asking, request.Get("run_id").String())
			decided := owner.Call("approval_decide", args{"id": request.Get("id").String(), "approve": true})
			assert.Contains(t, reply(decided.Get("run_id").String()), "was approved")
			assert.Equal(t, "conflict", owner.Refused("approval_decide", args{"id": request.Get("id").String(), "approve": false}).Get("code").String())

			hire := owner.Call("hire_propose", args{"role": "engineer", "name": "Zoë", "department": "engineering"})
			assert.Equal(t, "not_found", owner.Refused("agent_get", args{"slug": "zoe"}).Get("code").String())
			officed.Run("policy", "merge", "--as", "sam@example.com", hire.Get("id").String())
			assert.Contains(t, reply(owner.Call("agent_chat", args{"slug": "zoe", "message": "Welcome."}).Get("run_id").String()), "Zoë here")
			assert.Contains(t, reply(owner.Call("mail_send", args{"to": "zoe", "subject": "Hello", "body": "Your desk is ready."}).Get("run_id").String()), "desk is ready")
			assert.Len(t, owner.Call("runs_list", args{"agent": "zoe"}).Get("runs").Array(), 2)
			assert.Len(t, owner.Call("agent_get", args{"slug": "zoe"}).Get("runs").Array(), 2)
			assert.Len(t, owner.Call("agents_list", nil).Get("agents").Array(), 6)

			var actions []string
			for _, action := range owner.Call("ledger_query", args{"limit": 200}).Get("entries.#.action").Array() {
				actions = append(actions, action.String())
			}
			assert.Subset(t, actions, []string{
				"token.minted", "mcp.human.agent_chat", "chat.sent", "run.started", "mcp.agent.approval_request", "approval.requested",
				"run.succeeded", "approval.decided", "capability.window.opened", "policy.proposed", "policy.merged", "policy.loaded", "mail.sent",
			})
			assert.True(t, owner.Call("ledger_verify", nil).Get("ok").Bool())
			assert.Contains(t, officed.Run("ledger", "verify"), "OK")
		})
	}
}
