package autonomy_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

type args = officetest.Args

type shipInput struct {
	Outside bool   `json:"outside" doc:"Whether it reaches outside."`
	Lacking bool   `json:"lacking" doc:"Whether it takes deploy."`
	Note    string `json:"note" doc:"Any text."`
}

type shipped struct {
	Thread string   `json:"thread"`
	People []string `json:"people"`
}

func ship(tx *kit.Tx, in *shipInput) (out shipped, _ error) {
	if in.Outside {
		tx.Outside()
	}
	if in.Lacking {
		if err := tx.Permit(policy.CapDeploy, tx.TargetOf(tx.Me.ID)); err != nil {
			return out, err
		}
	}
	tx.Record("test.shipped", "", nil)
	out.Thread = tx.Thread.ID
	for _, id := range tx.Origin.People {
		out.People = append(out.People, people.Handle(tx, id))
	}
	return out, nil
}

// caller is a runner that makes the call that a person's message spells, as a
// tool's name and its arguments, and replies to any other wake with its text.
type caller struct{}

func (caller) Run(ctx context.Context, job *runs.Job) (string, error) {
	turn := job.Prompt.New[0]
	call, ok := strings.CutPrefix(turn.Quoted(), "call ")
	if !ok {
		return turn.Text, nil
	}
	tool, input, _ := strings.Cut(strings.ReplaceAll(call, "THREAD", job.Thread.ID), " ")
	result, err := job.Call(ctx, tool, []byte(input))
	if err != nil {
		return "refused: " + err.Error(), nil //nolint:nilerr // the refusal is the reply
	}
	return string(result), nil
}

// world is an office whose agents ada (run by the office) and ext have one mode.
type world struct {
	*officetest.Office
	t               *testing.T
	ext, approver   officetest.Client
	launchesMayFail chan error
}

func newWorld(t *testing.T, mode policy.Autonomy) *world {
	w := &world{t: t, launchesMayFail: make(chan error, 1)}
	declarations := []kit.Declaration{
		kit.Tool[shipInput, shipped]{Name: "ship", Title: "Ship it", Description: "Ships.", Permission: policy.CapChatPost, Write: ship},
		kit.Tool[shipInput, shipped]{Name: "deploy", Description: "Deploys.", Permission: policy.CapDeploy, Write: ship},
		kit.Tool[shipInput, shipped]{
			Name: "launch", Description: "Launches.", Permission: policy.CapChatPost, Outside: true,
			Effect: func(_ *kit.Tx, in *shipInput) (kit.Act[shipped], error) {
				return func(context.Context) (kit.Finish[shipped], error) {
					if err := <-w.launchesMayFail; err != nil {
						return nil, err
					}
					return func(tx *kit.Tx) (shipped, error) { return ship(tx, in) }, nil
				}, nil
			},
		},
	}
	autonomy := "autonomy: " + string(mode) + "\n"
	w.Office = officetest.New(t, officetest.Options{
		Files: map[string]string{
			"agents/ada.yaml": officetest.Agent("Ada", "engineering", "caller") + autonomy,
			"agents/ext.yaml": officetest.Agent("Ext", "engineering", policy.RuntimeExternal) + autonomy,
		},
		Config: officed.Config{Runners: map[string]runs.Runner{"caller": caller{}}, Tools: map[string][]kit.Declaration{"agent": declarations}},
	})
	w.ext, w.approver = w.As("ext"), w.As(officetest.Approver)
	return w
}

func (w *world) ask(tool string, a args) string {
	w.t.Helper()
	return w.ext.Refused(tools.ApprovalRequired, tool, a).ApprovalID
}

func (w *world) decide(id string, approve bool) officetest.Result {
	w.t.Helper()
	return w.approver.Must("approval_decide", args{"id": id, "approve": approve})
}

func (w *world) pending() officetest.Result { return w.approver.Must("approvals_list", nil) }

func (w *world) shipments() int { return len(w.Entries("test.shipped")) }

// tell has a person make ada call a tool, and returns the chat and her reply.
func (w *world) tell(person, call string) (chat, reply string) {
	sent := w.As(person).Must("agent_chat", args{"slug": "ada", "message": "call " + call})
	return sent.Text("chat_id"), w.Wait(sent.Text("run_id")).Text("reply")
}

func TestEachModeAsksForWhatItShould(t *testing.T) {
	const done, asks, forbidden = tools.Code(""), tools.ApprovalRequired, tools.Forbidden
	calls := [4]struct {
		tool string
		args args
	}{{"ship", nil}, {"ship", args{"outside": true}}, {"ship", args{"lacking": true}}, {"deploy", nil}}
	for mode, want := range map[policy.Autonomy][4]tools.Code{
		policy.Supervised:   {asks, asks, asks, asks},
		policy.Balanced:     {done, asks, asks, asks},
		policy.Autonomous:   {done, done, asks, asks},
		policy.Unrestricted: {done, done, forbidden, forbidden},
	} {
		t.Run(string(mode), func(t *testing.T) {
			w := newWorld(t, mode)
			for i, c := range calls {
				before := w.shipments()
				if want[i] == done {
					w.ext.Must(c.tool, c.args)
					assert.Equal(t, before+1, w.shipments())
					continue
				}
				refusal := w.ext.Refused(want[i], c.tool, c.args)
				assert.Equal(t, before, w.shipments())
				if want[i] == asks {
					assert.Equal(t, "done", w.decide(refusal.ApprovalID, true).Text("call_status"))
					assert.Equal(t, before+1, w.shipments())
				}
			}
			assert.NotContains(t, w.ext.Must("account_status", nil).At("capabilities"), "deploy")
		})
	}
}

func TestASupervisedAgentRepliesAndAsksFreely(t *testing.T) {
	w := newWorld(t, policy.Supervised)
	_, reply := w.tell(officetest.Member, `chat_post {"chatId":"THREAD","text":"On it"}`)
	assert.Contains(t, reply, `"position"`)
	group := w.As("far").Must("chat_create", args{"members": []string{"ada", officetest.Owner}}).Text("chatId")
	_, reply = w.tell(officetest.Owner, fmt.Sprintf(`chat_post {"chatId":%q,"text":"Elsewhere"}`, group))
	assert.Contains(t, reply, "must approve")

	woke := w.As(officetest.Member).Must("agent_chat", args{"slug": "ext", "message": "Hello"}).Text("chat_id")
	w.ext.Must("chat_post", args{"chatId": woke, "text": "Hello yourself"})
	w.ext.Must("approval_request", args{"title": "May I?"})
	note := w.ext.Must("notifications_list", nil)
	w.ext.Must("notifications_read", args{"through": note.At("through")})

	id := w.ask("chat_create", args{"members": []string{"far"}})
	w.decide(id, true)
	w.ask("chat_post", args{"chatId": w.ext.Must("approval_status", args{"approvalId": id}).Text("result.chatId"), "text": "Unasked"})
}

func TestAnApprovedCallRunsInItsThreadAndWakesItsAgent(t *testing.T) {
	w := newWorld(t, policy.Balanced)
	chat, _ := w.tell(officetest.Member, `ship {"outside":true}`)
	id := w.pending().Text("approvals.0.id")
	woken := w.Wait(w.decide(id, true).Text("run_id"))
	assert.Equal(t, chat, woken.Text("chat_id"))
	assert.Contains(t, woken.Text("reply"), fmt.Sprintf(`{"thread":%q,"people":[%q]}`, chat, officetest.Member))

	entries := w.Entries("mcp.agent.ship")
	require.Len(t, entries, 2)
	assert.Contains(t, string(entries[0].Data), `"code":"approval_required"`)
	assert.Equal(t, "agent:ada", entries[1].Actor)
	assert.Contains(t, string(entries[1].Data), `"ok":true`)
	assert.Contains(t, string(entries[1].Data), `"credential":"approval:`+id)
	w.approver.Refused(tools.Conflict, "approval_decide", args{"id": id, "approve": true})
	assert.Equal(t, 1, w.shipments())
}

func TestWhoeverSetACallOffDoesNotDecideIt(t *testing.T) {
	w := newWorld(t, policy.Balanced)
	w.tell(officetest.Approver, `ship {"outside":true}`)
	w.approver.Refused(tools.Forbidden, "approval_decide", args{"id": w.pending().Text("approvals.0.id"), "approve": true})
}

func TestACallThatWouldFailIsRefusedNotFiled(t *testing.T) {
	w := newWorld(t, policy.Supervised)
	w.ext.Refused(tools.Invalid, "files_text", args{"target": args{"name": "a/b"}, "text": "x"})
	theirs := w.As("far").Must("files_text", args{"target": args{"name": "plan"}, "text": "x"}).Text("fileId")
	hidden := w.ext.Refused(tools.NotFound, "files_trash", args{"fileId": theirs})
	assert.Equal(t, hidden.Message, w.ext.Refused(tools.NotFound, "files_trash", args{"fileId": "none"}).Message)
	assert.Empty(t, w.Entries("approval"))
}

func TestDetailsShowTheWholeCallToThoseWhoMayReadIt(t *testing.T) {
	w := newWorld(t, policy.Balanced)
	w.ask("ship", args{"outside": true, "lacking": true, "note": "pay \u202e100\r\n- outside: false"})
	assert.Equal(t, "Ship it, outside the office, without the capability deploy", w.pending().Text("approvals.0.title"))
	assert.Equal(t, `If you approve, the office calls ship once, as ext.
It takes the capability deploy (Deploy software), which is lent for this call alone.
It has an effect outside the office.

Its input, as the agent wrote it:
- lacking: true
- note:
> pay \u202e100
> - outside: false
- outside: true`, w.pending().Text("approvals.0.details"))
	assert.NotContains(t, string(w.As(officetest.Member).Must("approvals_list", nil).JSON), "pay")
}

func TestApprovalChecksTheCallAgain(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(w *world, file string)
		failure   string
	}{
		"new version": {func(w *world, file string) {
			w.As("far").Must("files_text", args{"target": args{"fileId": file, "expectedVersion": 1}, "text": "new"})
		}, "changed while the call waited"},
		"moved out of sight": {func(w *world, file string) {
			w.As("far").Must("files_organize", args{"fileId": file, "space": "vault"})
		}, "no such"},
		"agent paused":  {func(w *world, _ string) { w.approver.Must("agent_pause", args{"slug": "ext"}) }, "ext is paused"},
		"office paused": {func(w *world, _ string) { w.As(officetest.Owner).Must("office_pause", nil) }, "office is paused"},
		"capability lost": {func(w *world, _ string) {
			w.WritePolicy("agents/ext.yaml", strings.Replace(officetest.Agent("Ext", "sales", policy.RuntimeExternal), "engineer", "assistant", 1))
		}, "files.share"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, policy.Supervised)
			file := w.As("far").Must("files_text", args{"target": args{"name": "plan", "space": "shared"}, "text": "old"}).Text("fileId")
			request := args{"fileId": file, "operationId": "one"}
			id := w.ask("files_trash", request)
			assert.Contains(t, w.pending().Text("approvals.0.details"), `plan", version 1`)
			c.meanwhile(w, file)

			decided := w.decide(id, true)
			assert.Equal(t, "failed", decided.Text("call_status"))
			assert.Contains(t, decided.Text("call_error"), c.failure)
			assert.Contains(t, w.ext.Must("approval_status", args{"approvalId": id}).Text("outcome"), "nothing changed")
			_, err := w.ext.Call("files_trash", request)
			require.ErrorContains(t, err, c.failure)
			assert.Empty(t, w.Entries("file.trashed"))
		})
	}
}

func TestRemovingAnAgentCancelsItsCalls(t *testing.T) {
	w := newWorld(t, policy.Supervised)
	id := w.ask("ship", nil)
	w.WritePolicy("agents/ext.yaml", "")
	w.approver.Refused(tools.Conflict, "approval_decide", args{"id": id, "approve": true})
	assert.Zero(t, w.shipments())
}

func TestIdenticalCallsMergeAndShareTheOutcome(t *testing.T) {
	w := newWorld(t, policy.Supervised)
	id := w.ask("ship", args{"operationId": "one"})
	assert.Equal(t, id, w.ask("ship", args{"operationId": "one"}))
	assert.Equal(t, id, w.ask("ship", args{"operationId": "two"}))
	assert.NotEqual(t, id, w.ask("ship", args{"note": "other"}))
	w.Restart()
	w.decide(id, true)
	w.ext.Must("ship", args{"operationId": "one"})
	w.ext.Must("ship", args{"operationId": "two"})
	assert.Equal(t, 1, w.shipments())
}

func TestADenialCoolsOffAndAnExpiryEndsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, policy.Supervised)
		w.decide(w.ask("ship", args{"operationId": "one"}), false)
		assert.Contains(t, w.ext.Refused(tools.Conflict, "ship", nil).Message, "cannot be filed again")
		time.Sleep(time.Hour)
		assert.Contains(t, w.ext.Refused(tools.Conflict, "ship", args{"operationId": "one"}).Message, "denied")

		id := w.ask("ship", args{"expiresAt": time.Now().Add(time.Minute)})
		time.Sleep(time.Minute)
		w.approver.Refused(tools.Conflict, "approval_decide", args{"id": id, "approve": true})
		assert.Zero(t, w.shipments())
	})
}

func TestAnApprovedEffectIsCarriedOutInTheBackground(t *testing.T) {
	for status, failure := range map[string]error{
		"done": nil, "failed": fault.New(fault.Limit, "no room"), "uncertain": fault.New(fault.Unavailable, "no answer").MaybeApplied(),
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, policy.Balanced)
			id := w.ask("launch", args{"operationId": "one"})
			w.Restart(func(c *officed.Config) { c.Idle = true })
			assert.Equal(t, "running", w.decide(id, true).Text("call_status"))
			w.ext.Refused(tools.Unavailable, "launch", args{"operationId": "one"})

			w.launchesMayFail <- failure
			w.Restart(func(c *officed.Config) { c.Idle = false })
			synctest.Wait()
			w.Restart()
			synctest.Wait()
			assert.Equal(t, status, w.approver.Must("approvals_list", args{"status": "approved"}).Text("approvals.0.call_status"))
			assert.Len(t, w.Entries("call.started"), 1)
			assert.Len(t, w.ext.Must("notifications_list", nil).Each("items", "notificationId"), 1)
			_, err := w.ext.Call("launch", args{"operationId": "one"})
			assert.Equal(t, failure == nil, err == nil)
		})
	}
}

func TestAKeyListsWhatItsAgentMayDoOrAskFor(t *testing.T) {
	for mode, asks := range map[policy.Autonomy]bool{policy.Autonomous: true, policy.Unrestricted: false} {
		w := newWorld(t, mode)
		caller, err := admission.Authority{Office: w.Office.Office}.Authenticate(t.Context(), "agent", w.Token(credentials.Agent, "ext"))
		require.NoError(t, err)
		infos, err := w.Gate.List(t.Context(), caller, tools.ViaMCP, "agent")
		require.NoError(t, err)
		listed := map[string]bool{}
		for _, info := range infos {
			listed[info.Name] = true
		}
		for name, want := range map[string]bool{
			"ship": true, "deploy": asks, "invitations_create": asks,
			"join": false, "leave": false, "keys_list": false, "keys_create": false, "keys_rotate": false, "keys_revoke": false,
		} {
			assert.Equal(t, want, listed[name], "%s: %s", mode, name)
		}
	}
}

func TestAWindowLendsACapability(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, policy.Autonomous)
		w.decide(w.ext.Must("approval_request", args{"kind": "capability.window", "capability": "deploy", "title": "Ship"}).Text("approvalId"), true)
		w.ext.Must("deploy", nil)
		time.Sleep(30 * time.Minute)
		w.ask("deploy", nil)
	})
}
