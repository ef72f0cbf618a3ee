package runs_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

const day = 24 * time.Hour

func (s stage) after(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (s stage) leftovers(t *testing.T) (n int) {
	require.NoError(t, s.Server.Office.Store.View(context.Background(), func(v *session.View) error {
		n = runs.Leftovers(v)
		return nil
	}))
	return n
}

func TestATranscriptIsErasedOnTimeAndItsHashStays(t *testing.T) {
	onStage(t, map[string]string{"+office": "transcript_days: 2\n"}, func(t *testing.T, s stage) {
		chat := func(message string) string {
			run := s.owner.Must("agent_chat", args{"slug": "ada", "message": message}).Text("run_id")
			(<-s.started).reply("re " + message)
			return run
		}
		first := chat("first")
		hash := s.Wait(first).Text("transcript_hash")
		s.after(day)
		second := chat("second")
		s.Restart()
		s.after(day - time.Second)
		assert.Equal(t, "re first", s.Wait(first).Text("reply"))

		s.after(time.Second)
		erased := func() {
			run := s.Wait(first)
			assert.Equal(t, []string{"succeeded", hash, "", ""}, []string{run.Text("status"), run.Text("transcript_hash"), run.Text("prompt"), run.Text("reply")})
			assert.Empty(t, run.At("events"))
			assert.NotEmpty(t, run.At("transcript_erased_at"))
		}
		erased()
		assert.Contains(t, s.owner.Refused(fault.Conflict, "run_transcript", args{"id": first}).Message, "transcript_days")
		entries := s.Entries("transcript.erased")
		require.Len(t, entries, 1)
		assert.Equal(t, "run:"+first, entries[0].Target)
		assert.NotContains(t, s.Wait(second).Text("prompt"), "first")
		assert.Equal(t, "re second", s.owner.Must("run_transcript", args{"id": second}).Text("reply"))

		s.after(day)
		assert.Zero(t, s.leftovers(t))
		assert.Contains(t, s.Wait(chat("third")).Text("prompt"), "> third")
		erased() // The thread's new inbox uses the same numbers.
	})
}

func TestAShorterRetentionErasesAtOnceAndSparesLiveRuns(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		s.say("ada", "old")
		(<-s.started).reply("done")
		s.after(89 * day)
		s.owner.Must("agent_chat", args{"slug": "ada", "message": "live"})
		live := <-s.started
		s.owner.Must("agent_chat", args{"slug": "ada", "message": "waiting"})
		assert.Empty(t, s.Entries("transcript.erased"))

		s.WritePolicy("office.yaml", "name: Stage\ntranscript_days: 30\n")
		synctest.Wait()
		assert.Len(t, s.Entries("transcript.erased"), 1)
		live.reply("done")
		assert.Equal(t, []string{"waiting"}, (<-s.started).heard())
	})
}

func TestChainsAndTheInboxesOfARemovedAgentAreNotKeptForEver(t *testing.T) {
	onStage(t, nil, func(t *testing.T, s stage) {
		s.say("ada", "Ask Bo")
		c := <-s.started
		_, err := c.Call(c.ctx, "mail_send", []byte(`{"to":["bo"],"subject":"Price","body":"How much?"}`))
		require.NoError(t, err)
		woken := <-s.started
		require.EqualValues(t, 2, s.owner.Must("run_get", args{"id": woken.ID}).At("depth"))
		woken.reply("")
		s.owner.Must("agent_chat", args{"slug": "ada", "message": "never read"})
		s.WritePolicy("agents/ada.yaml", "")

		assert.NotZero(t, s.leftovers(t))
		s.after(90 * day)
		assert.Zero(t, s.leftovers(t))
	})
}
