package approvals_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
)

type args = officetest.Args

func inOffice(t *testing.T, files map[string]string, test func(t *testing.T, o *officetest.Office)) {
	synctest.Test(t, func(t *testing.T) { test(t, officetest.New(t, officetest.Options{Files: files})) })
}

// askToDeploy has a person make ada ask for a window, and returns the request and its chat.
func askToDeploy(o *officetest.Office, person string) (id, chat string) {
	sent := o.As(person).Must("agent_chat", args{"slug": "ada", "message": "deploy"})
	o.Wait(sent.Text("run_id"))
	return o.As(officetest.Owner).Must("approvals_list", nil).Text("approvals.0.id"), sent.Text("chat_id")
}

func mayDeploy(t *testing.T, o *officetest.Office, chat string) (lent bool) {
	require.NoError(t, o.Office.Store.View(t.Context(), func(v *session.View) error {
		ada, _ := v.Agent("ada")
		lent = approvals.Lent(v, ada.Account.ID, session.Thread{Kind: "chat", ID: chat}, policy.CapDeploy)
		return nil
	}))
	return lent
}

func latestReply(o *officetest.Office) string {
	synctest.Wait()
	return o.Wait(o.As(officetest.Owner).Must("runs_list", nil).Text("runs.0.id")).Text("reply")
}

func TestOfFiftyConcurrentDecisionsOneWins(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	id, _ := askToDeploy(o, officetest.Member)
	var won, lost atomic.Int32
	var wg sync.WaitGroup
	for i := range 50 {
		wg.Go(func() {
			if _, err := o.As(officetest.Approver).Call("approval_decide", args{"id": id, "approve": i%2 == 0}); err == nil {
				won.Add(1)
			} else if fault.Is(err, fault.Conflict) {
				lost.Add(1)
			}
		})
	}
	wg.Wait()
	assert.Equal(t, []int32{1, 49}, []int32{won.Load(), lost.Load()})
	assert.Len(t, o.Entries("approval.decided"), 1)
	assert.Len(t, o.Entries("mcp.human.approval_decide"), 50)
	assert.Len(t, o.Entries("run.queued"), 2)
}

func TestAWindowHoldsInItsThreadAndClosesOnTimeAcrossARestart(t *testing.T) {
	inOffice(t, nil, func(t *testing.T, o *officetest.Office) {
		id, chat := askToDeploy(o, officetest.Member)
		assert.False(t, mayDeploy(t, o, chat))
		woken := o.Wait(o.As(officetest.Approver).Must("approval_decide", args{"id": id, "approve": true, "note": "Go"}).Text("run_id"))
		assert.Equal(t, chat, woken.Text("chat_id"))
		assert.Contains(t, woken.Text("reply"), `was approved. The note says: "Go"`)
		assert.True(t, mayDeploy(t, o, chat))
		assert.False(t, mayDeploy(t, o, "another"))

		time.Sleep(29 * time.Minute)
		o.Restart()
		assert.True(t, mayDeploy(t, o, chat))
		time.Sleep(time.Minute)
		synctest.Wait()
		assert.False(t, mayDeploy(t, o, chat))
		assert.Len(t, o.Entries("capability.window.closed"), 1)
	})
}

func TestALeadClosesAWindowEarly(t *testing.T) {
	inOffice(t, nil, func(t *testing.T, o *officetest.Office) {
		id, chat := askToDeploy(o, officetest.Member)
		o.As(officetest.Approver).Must("approval_decide", args{"id": id, "approve": true})
		lead := o.As(officetest.EngineeringLead)
		assert.Equal(t, []any{id}, lead.Must("windows_list", nil).Each("items", "id"))
		lead.Must("window_close", args{"id": id})
		assert.False(t, mayDeploy(t, o, chat))
	})
}

func TestEachOutcomeWakesTheAgent(t *testing.T) {
	for status, conclude := range map[string]func(o *officetest.Office, id string){
		"denied": func(o *officetest.Office, id string) {
			o.As(officetest.Approver).Must("approval_decide", args{"id": id, "approve": false})
		},
		"cancelled": func(o *officetest.Office, id string) {
			o.As(officetest.Approver).Must("approval_cancel", args{"id": id})
		},
		"expired": func(*officetest.Office, string) { time.Sleep(approvals.DefaultLifetime) },
	} {
		t.Run(status, func(t *testing.T) {
			inOffice(t, nil, func(t *testing.T, o *officetest.Office) {
				id, _ := askToDeploy(o, officetest.Member)
				conclude(o, id)
				assert.Contains(t, latestReply(o), "was "+status)
				approver := o.As(officetest.Approver)
				assert.Equal(t, []any{id}, approver.Must("approvals_list", args{"status": status}).Each("approvals", "id"))
				approver.Refused(fault.Conflict, "approval_decide", args{"id": id, "approve": true})
			})
		})
	}
}

func TestTheSameRequestIsMergedAndWaitsAfterADenial(t *testing.T) {
	inOffice(t, nil, func(t *testing.T, o *officetest.Office) {
		ext, request := o.As("ext"), args{"title": "Order lunch"}
		id := ext.Must("approval_request", request).Text("approvalId")
		assert.Equal(t, id, ext.Must("approval_request", request).Text("approvalId"))
		o.As(officetest.Approver).Must("approval_decide", args{"id": id, "approve": false})
		ext.Refused(fault.Conflict, "approval_request", request)
		time.Sleep(10 * time.Minute)
		assert.NotEqual(t, id, ext.Must("approval_request", request).Text("approvalId"))
		o.As("far").Refused(fault.NotFound, "approval_status", args{"approvalId": id})
	})
}

func TestWhoeverSetARunOffDoesNotDecideItsRequests(t *testing.T) {
	inOffice(t, nil, func(t *testing.T, o *officetest.Office) {
		id, _ := askToDeploy(o, officetest.Approver)
		o.As(officetest.Approver).Refused(fault.Forbidden, "approval_decide", args{"id": id, "approve": true})
		o.As(officetest.Admin).Must("approval_decide", args{"id": id, "approve": true})
		assert.NotContains(t, string(o.Entries("approval.decided")[0].Data), "self")
	})
}

func TestAnAdminDecidesTheirOwnUnlessTwoPeopleAreAskedFor(t *testing.T) {
	inOffice(t, nil, func(t *testing.T, o *officetest.Office) {
		id, _ := askToDeploy(o, officetest.Admin)
		o.WritePolicy("office.yaml", "name: Strict\ntwo_person: true\n")
		o.As(officetest.Admin).Refused(fault.Forbidden, "approval_decide", args{"id": id, "approve": true})
		o.WritePolicy("office.yaml", "name: Relaxed\n")
		o.As(officetest.Admin).Must("approval_decide", args{"id": id, "approve": true})
		assert.Contains(t, string(o.Entries("approval.decided")[0].Data), `"self":true`)
	})
}

func TestNobodyDecidesARequestThatTheyFiled(t *testing.T) {
	inOffice(t, nil, func(t *testing.T, o *officetest.Office) {
		owner := o.As(officetest.Owner)
		owner.Must("window_request", args{"slug": "ada", "capability": "deploy", "reason": "Release day"})
		id := owner.Must("approvals_list", nil).Text("approvals.0.id")
		owner.Refused(fault.Forbidden, "approval_decide", args{"id": id, "approve": true})
		o.As("ada").Refused(fault.NotFound, "approval_decide", args{"id": id, "approve": true})
	})
}

func TestAQuestionTakesOneOfItsChoices(t *testing.T) {
	inOffice(t, nil, func(t *testing.T, o *officetest.Office) {
		id := o.As("ext").Must("approval_request", args{"kind": "question", "title": "Which day?", "choices": []string{"Monday", "Friday"}}).Text("approvalId")
		approver := o.As(officetest.Approver)
		approver.Refused(fault.Invalid, "approval_decide", args{"id": id, "approve": true, "answer": "Sunday"})
		approver.Must("approval_decide", args{"id": id, "approve": true, "answer": "Friday"})
		assert.Equal(t, "Friday", o.As("ext").Must("approval_status", args{"approvalId": id}).Text("answer"))
	})
}

func TestABadRequestNamesItsField(t *testing.T) {
	inOffice(t, nil, func(t *testing.T, o *officetest.Office) {
		for field, request := range map[string]args{
			"capability": {"kind": "capability.window", "title": "Let me", "capability": "fly"},
			"choices":    {"title": "May I?", "choices": []string{"yes"}},
			"title":      {"title": ""},
		} {
			assert.Contains(t, o.As("ext").Refused(fault.Invalid, "approval_request", request).Message, field)
		}
		assert.Empty(t, o.Entries("approval"))
	})
}
