package model_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
)

func TestASmallBudgetBuysWorkWithTools(t *testing.T) {
	onEachAPI(t, func(t *testing.T, model string) {
		o, server := open(t, model+"\nbudget_usd_per_day: 0.02", modeltest.InTurn(
			modeltest.Calling("load_tools", `{"names":["mail_list","nothing","mail_list"]}`), modeltest.Calling("mail_list", "{}"), reply{Text: "No mail."}))
		run := ask(o, "Any mail?")
		ended(t, run, "succeeded", "")
		asked := server.Requests()
		require.Equal(t, []string{"load_tools"}, asked[0].Tools)
		require.Contains(t, string(asked[0].Body), " mail_send ")
		require.Equal(t, []string{"load_tools", "mail_list"}, asked[1].Tools)
		require.Contains(t, asked[1].Last().Text, "no tool named nothing.")
		require.Contains(t, asked[2].Last().Text, `"items":[]`)
		require.Empty(t, o.Entries("approval"))
	})
}

func TestOneCentBuysAReply(t *testing.T) {
	o, _ := open(t, "model: "+haiku+"\nbudget_usd_per_day: 0.01", modeltest.InTurn(reply{Text: "Hello."}))
	require.Equal(t, "Hello.", ask(o, "Hello").Text("reply"))
}

func TestASmallWindowIsNotFilledWithTools(t *testing.T) {
	o, server := open(t, "model: local/narrow", modeltest.InTurn(reply{Text: "Hello."}))
	ended(t, ask(o, "Hello"), "succeeded", "")
	require.Equal(t, []string{"load_tools"}, server.Requests()[0].Tools)
}

func TestAModelIsNotSentWhatOnlyRemoteCallersNeed(t *testing.T) {
	o, server := open(t, "model: "+haiku, modeltest.InTurn(reply{Text: "Hello."}))
	ask(o, "Hello")
	asked := server.Requests()[0]
	require.Contains(t, asked.Tools, "mail_send")
	require.NotContains(t, asked.Tools, "load_tools")
	for _, waste := range []string{"Requires: ", `"expiresAt"`, `"workplaceId"`, `"additionalProperties":false`} {
		require.NotContains(t, string(asked.Body), waste)
	}
}

func TestAnAllowanceSpentOnThinkingAsksForARaiseOnlyIfTheBudgetShortenedIt(t *testing.T) {
	thinker := func(req *modeltest.Request) reply {
		if req.MaxOutput > 8000 && req.Model == "m" {
			return reply{Text: "Solved."}
		}
		return reply{Reasoning: "hm", AtLimit: true, Usage: usage{Input: 1000, Output: req.MaxOutput}}
	}
	synctest.Test(t, func(t *testing.T) {
		o, server := open(t, "model: openai/m\nbudget_usd_per_day: 0.07", thinker)
		ended(t, ask(o, "Think"), "killed", "An approver can raise today's budget")
		require.Len(t, server.Requests(), 1)
		raise := o.As(officetest.Approver).Must("approvals_list", nil)
		require.Equal(t, []any{"budget.raise"}, raise.Each("approvals", "kind"))
		resumed := o.As(officetest.Approver).Must("approval_decide", args{"id": raise.Text("approvals.0.id"), "approve": true})
		require.Equal(t, "Solved.", o.Wait(resumed.Text("run_id")).Text("reply"))
	})
	synctest.Test(t, func(t *testing.T) {
		o, server := open(t, "model: "+haiku, thinker)
		ended(t, ask(o, "Think"), "killed", "used all 16384 tokens")
		require.Len(t, server.Requests(), 1)
		require.Empty(t, o.Entries("approval"))
	})
}

func TestAModelThatUsesAllThatItMayStaysWithinTheCapOnTokens(t *testing.T) {
	o, _ := open(t, "model: local/m\nlimits: {tokens: 90000}", func(req *modeltest.Request) reply {
		return reply{Calls: []modeltest.Call{{Name: "account_status"}}, Usage: usage{Input: len(req.Body), Output: req.MaxOutput}}
	})
	run := ask(o, "Hello")
	ended(t, run, "killed", "limit of 90000 tokens")
	require.InDelta(t, 85_000, run.At("tokens"), 5000)
}
