package model_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
)

var messageID = regexp.MustCompile(`"messageId":"([^"]+)"`)

// clerk reads its mail, files a note and asks before it pays, going by what it was last told.
func clerk(req *modeltest.Request) (r reply) {
	switch last := req.Last(); {
	case strings.Contains(last.Text, "is approved, by "+officetest.Approver):
		r.Text = "Approved, so I will pay invoice 17."
	case last.Role == "user":
		r = modeltest.Calling("mail_list", `{}`)
	case len(req.Messages) == 2:
		r = modeltest.Calling("mail_read", fmt.Sprintf(`{"messageId": %q}`, messageID.FindStringSubmatch(last.Text)[1]))
	case strings.Contains(last.Text, "Please pay invoice 17"):
		r = modeltest.Calling("files_text", `{"target": {"name": "invoices.md"}, "text": "17 is due"}`)
	case strings.Contains(last.Text, `"fileId"`):
		r = modeltest.Calling("approval_request", `{"kind": "action", "title": "Pay invoice 17"}`)
	case strings.Contains(last.Text, `"approvalId"`):
		r.Text = "I have asked for approval."
	}
	r.Usage = usage{Input: 200, CacheWrite: 400, CacheRead: 3000, Output: 60}
	return r
}

func TestAnAgentReadsMailWritesAFileAsksAndIsWokenByTheDecision(t *testing.T) {
	onEachAPI(t, func(t *testing.T, model string) {
		o, _ := open(t, model, clerk)
		member := o.As(officetest.Member)
		first := o.Wait(member.Must("mail_send", args{"to": "ada", "subject": "Invoice", "body": "Please pay invoice 17."}).Text("run_id"))
		require.Equal(t, "I have asked for approval.", first.At("reply"), "%s", first.JSON)
		file := o.As("ada").Must("files_list", nil).Text("items.0.fileId")
		require.Equal(t, "17 is due", o.As("ada").Must("files_get", args{"fileId": file}).At("text"))

		request := member.Must("approvals_list", nil).Text("approvals.0.id")
		second := o.Wait(o.As(officetest.Approver).Must("approval_decide", args{"id": request, "approve": true}).Text("run_id"))
		require.Equal(t, "Approved, so I will pay invoice 17.", second.At("reply"))

		// A turn costs 200 x $1 + 400 x $1.25 + 3000 x $0.10 + 60 x $5 a million, which is $0.0013.
		for run, want := range map[*officetest.Result][2]float64{&first: {5, 0.0065}, &second: {1, 0.0013}} {
			require.Equal(t, []any{want[0], want[1], model}, []any{run.At("turns"), run.At("cost_usd"), "model: " + run.Text("model")})
		}
		require.InDelta(t, 0.0078, member.Must("agent_get", args{"slug": "ada"}).At("spend_today_usd"), 0)
	})
}

func TestTheModelIsToldThatACallWaitsAndIsWokenWithItsResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, server := open(t, "autonomy: supervised", modeltest.InTurn(
			modeltest.Calling("files_text", `{"target": {"name": "note.md"}, "text": "Hi"}`), reply{Text: "Waiting."}, reply{Text: "Written."},
		))
		require.Equal(t, "Waiting.", ask(o, "Write a note").At("reply"))
		request := o.As(officetest.Approver).Must("approvals_list", nil).Text("approvals.0.id")
		require.Contains(t, server.Requests()[1].Last().Text, "has not been carried out. It waits for a person, as the request "+request)
		require.Empty(t, o.As("ada").Must("files_list", nil).At("items"))

		o.As(officetest.Approver).Must("approval_decide", args{"id": request, "approve": true})
		synctest.Wait()
		require.Contains(t, server.Requests()[2].Last().Text, o.As("ada").Must("files_list", nil).Text("items.0.fileId"))
	})
}
