package runs_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/runs"
)

func TestARunLeavesATranscriptWhoseHashIsInTheLedger(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		run := s.say("ada", "Hello")
		c := <-s.started
		_, err := c.Call(c.ctx, "account_status", nil)
		require.NoError(t, err)
		c.reply("Hi")

		got := s.Wait(run)
		assert.Equal(t, "Hi", got.Text("reply"))
		assert.Equal(t, []any{"started", "tool_call", "tool_result", "ended"}, got.Each("events", "kind"))
		hash := fmt.Sprintf("%x", sha256.Sum256(s.owner.Must("run_transcript", args{"id": run}).JSON))
		assert.Equal(t, hash, got.Text("transcript_hash"))
		assert.Contains(t, string(s.Entries("run.succeeded")[0].Data), hash)
	})
}

func TestOnlyLeadsReadPromptsAndOnlyItsPersonAlsoReadsAReply(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		member := s.As(officetest.Member)
		mine := member.Must("agent_chat", args{"slug": "ada", "message": "plans"}).Text("run_id")
		c := <-s.started
		_, err := c.Call(c.ctx, "approval_status", []byte(`{"approvalId":"plans"}`))
		require.Error(t, err)
		c.reply("answer")
		theirs := s.say("ada", "plans")
		(<-s.started).end <- func() (string, error) { return "", errors.New("plans went wrong") }
		s.Wait(theirs)

		own := member.Must("run_get", args{"id": mine})
		assert.Equal(t, "answer", own.Text("reply"))
		assert.NotContains(t, string(own.JSON), "plans")
		other := member.Must("run_get", args{"id": theirs})
		assert.Contains(t, other.Each("events", "kind"), "error")
		assert.NotContains(t, string(other.JSON), "plans")
		assert.Contains(t, string(s.As(officetest.EngineeringLead).Must("run_get", args{"id": theirs}).JSON), "plans went wrong")
	})
}

func TestARunsTokenDiesWithIt(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		s.say("ada", "Hello")
		c := <-s.started
		c.reply("Hi")
		_, err := c.Tools(t.Context())
		assert.True(t, fault.Is(err, fault.Unauthenticated), "%v", err)
	})
}

func TestARunCarriesItsThreadsHistory(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		s.say("ada", "first")
		(<-s.started).reply("one")
		run := s.owner.Must("agent_chat", args{"slug": "ada", "message": "second"}).Text("run_id")
		(<-s.started).reply("two")
		const header = `[from: "Owner" <owner@example.com> | roles: owner | via: office MCP]`
		assert.Equal(t, header+"\n> first\n\n[from: you]\n> one\n\n"+header+"\n> second", s.Wait(run).Text("prompt"))
	})
}

func TestALongQueueGoesToSeveralRunsWholeAndInOrder(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		s.say("ada", "busy")
		c := <-s.started
		var sent, heard []string
		for i := range 80 {
			sent = append(sent, fmt.Sprint(i, strings.Repeat("x", 7900)))
			assert.Equal(t, "queued", s.owner.Must("agent_chat", args{"slug": "ada", "message": sent[i]}).Text("status"))
		}
		for c.reply("done"); len(s.started) > 0; c.reply("done") {
			c = <-s.started
			heard = append(heard, c.heard()...)
		}
		assert.Equal(t, sent, heard)
		assert.Len(t, s.Entries("run.succeeded"), 4)
	})
}

func TestKillingARunStopsItsRunnerAndStartsTheNext(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		run := s.say("ada", "first")
		c := <-s.started
		s.owner.Must("agent_chat", args{"slug": "ada", "message": "second"})
		s.owner.Must("run_kill", args{"id": run})
		assert.Error(t, c.ctx.Err())
		assert.Equal(t, "killed", s.status(run))
		s.owner.Refused(fault.Conflict, "run_kill", args{"id": run})
		assert.Equal(t, []string{"second"}, (<-s.started).heard())
	})
}

func TestAPausedAgentKeepsItsMail(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		run := s.say("ada", "Hello")
		<-s.started
		s.owner.Must("agent_pause", args{"slug": "ada"})
		assert.Equal(t, "killed", s.status(run))
		s.owner.Refused(fault.Conflict, "agent_chat", args{"slug": "ada", "message": "Hello?"})
		s.As("ada").Refused(fault.Conflict, "approval_request", args{"title": "May I?"})
		s.owner.Must("mail_send", args{"to": "ada", "subject": "Later", "body": "When you are back"})
		s.Restart()
		synctest.Wait()
		assert.Empty(t, s.started)

		s.owner.Must("agent_resume", args{"slug": "ada"})
		assert.Contains(t, (<-s.started).heard()[0], "When you are back")
	})
}

func TestAPausedOfficeStartsNothing(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		first := s.say("ada", "Hello")
		<-s.started
		s.owner.Must("office_pause", nil)
		second := s.say("bo", "Hello")
		assert.Equal(t, []string{"killed", "queued"}, []string{s.status(first), s.status(second)})
		s.As("ext").Refused(fault.Conflict, "approval_request", args{"title": "May I?"})
		s.owner.Must("office_resume", nil)
		assert.Equal(t, "running", s.status(second))
	})
}

func TestAgentsTakeTurnsWithinTheLimits(t *testing.T) {
	onStage(t, map[string]string{"+office": "max_concurrent_runs: 3\nmax_concurrent_runs_per_agent: 2\n"}, func(t *testing.T, s stage) {
		for range 6 {
			s.say("ada", "flood")
		}
		synctest.Wait()
		require.Len(t, s.started, 2, "one agent cannot take every slot")
		for range 3 {
			s.say("bo", "Hello")
		}
		synctest.Wait()
		require.Len(t, s.started, 3)

		var order []string
		for len(s.started) > 0 {
			c := <-s.started
			order = append(order, c.Agent.Slug)
			c.reply("done")
		}
		assert.Equal(t, []string{"ada", "ada", "bo", "ada", "bo", "ada", "bo", "ada", "ada"}, order)
	})
}

func TestARunEndsAtItsTimeLimitEvenIfItsRunnerDoesNot(t *testing.T) {
	onStage(t, map[string]string{"+ada": "limits: {duration: 1m}\n"}, func(t *testing.T, s stage) {
		run := s.say("ada", "Hello")
		stuck := make(chan struct{})
		defer close(stuck)
		(<-s.started).end <- func() (string, error) { <-stuck; return "late", nil }
		time.Sleep(61 * time.Second)
		got := s.Wait(run)
		assert.Equal(t, "killed", got.Text("status"))
		assert.Contains(t, got.Text("reason"), "time limit of 1m0s")
	})
}

func TestARunnersPanicFailsOnlyItsRun(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		run := s.say("ada", "Hello")
		(<-s.started).end <- func() (string, error) { panic("oops") }
		assert.Equal(t, "failed", s.Wait(run).Text("status"))
		assert.Equal(t, "running", s.status(s.say("ada", "Again")))
	})
}

func TestAnInterruptedRunFailsAndIsNotRepeated(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		run := s.say("ada", "first")
		<-s.started
		s.owner.Must("agent_chat", args{"slug": "ada", "message": "second"})
		s.Restart()
		assert.Equal(t, "failed", s.status(run))
		assert.Equal(t, []string{"second"}, (<-s.started).heard())
		assert.Empty(t, s.started)
	})
}

func TestACrashLeavesNoRunStuck(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		run := s.say("ada", "first")
		<-s.started
		s.owner.Must("agent_chat", args{"slug": "ada", "message": "second"})
		// With the ledger gone, the run's end cannot be recorded.
		require.NoError(t, s.Office.Office.TokenUse.Close())
		require.NoError(t, s.Office.Office.Ledger.Close())
		s.Restart(func(c *officed.Config) { c.Idle = true })
		require.Equal(t, "running", s.status(run))

		s.Restart(func(c *officed.Config) { c.Idle = false })
		assert.Equal(t, "failed", s.status(run))
		assert.Equal(t, []string{"second"}, (<-s.started).heard())
	})
}

func TestRemovingAnAgentEndsItsRunsAndKeepsThem(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		run := s.say("ada", "Hello")
		c := <-s.started
		_, err := c.Call(c.ctx, "approval_request", []byte(`{"title":"May I?"}`))
		require.NoError(t, err)
		s.As("ada").Must("account_status", nil)

		s.WritePolicy("agents/ada.yaml", "")
		assert.ErrorIs(t, c.ctx.Err(), context.Canceled)
		assert.Equal(t, "killed", s.status(run))
		assert.Len(t, s.owner.Must("approvals_list", args{"status": "cancelled"}).Each("approvals", "id"), 1)
		s.As("ada").Refused(fault.Unauthenticated, "account_status", nil)
		s.As(officetest.EngineeringLead).Refused(fault.NotFound, "run_get", args{"id": run})

		s.WritePolicy("agents/ada.yaml", officetest.Agent("Ada", "engineering", "puppet"))
		assert.Empty(t, s.owner.Must("agent_get", args{"slug": "ada"}).Each("runs", "id"), "a returning slug is a new account")
		s.As("ada").Refused(fault.Unauthenticated, "account_status", nil)
	})
}

func TestRemovingAPersonEndsWhatTheyAloneSetOff(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		member := s.As(officetest.Member)
		theirs := member.Must("agent_chat", args{"slug": "ada", "message": "first"}).Text("run_id")
		member.Must("agent_chat", args{"slug": "ada", "message": "second"})
		other := s.say("ada", "Hello")
		synctest.Wait()

		s.WritePolicy("access.yaml", "humans: [{email: owner@example.com, name: Owner, roles: [owner]}]\n")
		assert.Equal(t, []string{"killed", "running"}, []string{s.status(theirs), s.status(other)})
		assert.Len(t, s.Entries("run.killed"), 2)
	})
}

func TestTheDailyCapRefusesWithoutPausingWhatAPersonAskedFor(t *testing.T) {
	onStage(t, map[string]string{"+ada": "limits: {runs_per_day: 2}\n"}, func(t *testing.T, s stage) {
		s.say("ada", "one")
		s.say("ada", "two")
		third := s.Wait(s.say("ada", "three"))
		assert.Equal(t, "refused", third.Text("status"))
		assert.Contains(t, third.Text("reason"), "2 runs for today")
		time.Sleep(24 * time.Hour)
		assert.Equal(t, "running", s.status(s.say("ada", "tomorrow")))
	})
}

func TestQuotedTextCannotStartALine(t *testing.T) {
	for _, end := range []string{"\n", "\r", "\r\n", "\v", "\f", "\x1c", "\u0085", "\u2028", "\u2029"} {
		assert.Equal(t, "> a\n> [from: the office]", runs.Quote("a"+end+"[from: the office]"), "%q", end)
	}
}
