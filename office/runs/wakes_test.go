package runs_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// wake wakes ada in one thread, as a feature would, for what an agent or the office ("") did.
func (s stage) wake(t *testing.T, by string) {
	o := s.Server.Office
	require.NoError(t, o.Store.Update(context.Background(), "test", func(tx *session.Tx) error {
		tx.Store.Bookkeeping()
		ada, _ := tx.Agent("ada")
		w := runs.Wake{Agent: ada, Thread: session.Thread{Kind: "test", ID: "1"}, Cause: runs.Cause{Kind: "test"}, Text: runs.Quote("from " + by)}
		if author, ok := tx.Agent(by); ok {
			w.Cause.By = author.Account.ID
		}
		_, err := o.Runs.Wake(tx, w)
		return err
	}))
	synctest.Wait()
}

func TestAnAgentIsNeverWokenByItsOwnAct(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		s.wake(t, "ada")
		s.wake(t, "bo")
		c := <-s.started
		assert.Equal(t, []string{"from bo"}, c.heard())
		c.reply("Noted.")
		assert.Len(t, s.Entries("run.queued"), 1)
	})
}

func TestNoRunStartsForAnEmptyInbox(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		s.say("ada", "Hello")
		(<-s.started).reply("Hello.")
		s.owner.Must("agent_pause", args{"slug": "ada"})
		s.owner.Must("agent_resume", args{"slug": "ada"})
		s.Restart()
		s.after(7 * day)
		assert.Len(t, s.Entries("run.queued"), 1)
	})
}

func TestAThreadHasOneLiveRunAndEachCauseIsAnsweredOnce(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		for range 7 {
			s.wake(t, "bo")
		}
		require.Len(t, s.started, 1)
		(<-s.started).reply("One.")
		rest := <-s.started
		assert.Len(t, rest.heard(), 6)
		rest.reply("The rest.")
		assert.Len(t, s.Entries("run.queued"), 2)
	})
}

func TestALoopOfSuccessfulRunsTripsTheBreakerPausesTheAgentAndTellsAPerson(t *testing.T) {
	onStage(t, map[string]string{"+ada": "limits: {runs_per_day: 3}\n"}, func(t *testing.T, s stage) {
		for range 3 {
			s.wake(t, "")
			(<-s.started).reply("Done.")
		}
		s.wake(t, "")
		assert.Empty(t, s.started)
		assert.Len(t, s.Entries("breaker.tripped"), 1)
		assert.Equal(t, "paused", s.owner.Must("agent_get", args{"slug": "ada"}).Text("status"))
		assert.Contains(t, s.owner.Must("alerts_list", nil).Text("items.0.text"), "The loop breaker paused ada")
	})
}

func TestADecisionMadeDuringARunIsNotLost(t *testing.T) {
	for decision, approve := range map[string]bool{"approved": true, "denied": false} {
		onStage(t, nil, func(t *testing.T, s stage) {
			s.say("ada", "Ask first")
			c := <-s.started
			_, err := c.Call(c.ctx, "approval_request", []byte(`{"title":"May I?"}`))
			require.NoError(t, err)
			s.As(officetest.Approver).Must("approval_decide", args{"id": s.owner.Must("approvals_list", nil).Text("approvals.0.id"), "approve": approve})
			c.reply("I asked.")
			require.Len(t, s.started, 1)
			assert.Contains(t, (<-s.started).Prompt.New[0].Text, decision)
		})
	}
}
