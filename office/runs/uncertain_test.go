package runs_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office"
)

// faultyStore fails the first commit that holds an entry with some action.
type faultyStore struct {
	ledger.Store
	action string
	lands  bool
	failed atomic.Bool
}

type faultyBatch struct {
	ledger.Batch
	*faultyStore
}

func (s *faultyStore) Write(ctx context.Context) (ledger.Batch, error) {
	batch, err := s.Store.Write(ctx)
	return faultyBatch{batch, s}, err
}

func (b faultyBatch) Close() { b.Batch.Close() }

func (b faultyBatch) Commit(writes []ledger.Write, topics []string) error {
	hit := slices.ContainsFunc(writes, func(w ledger.Write) bool { return bytes.Contains(w.Value, []byte(`"action":"`+b.action+`"`)) })
	if !hit || b.failed.Swap(true) {
		return b.Batch.Commit(writes, topics)
	}
	failure := errors.New("the disk failed")
	if b.lands {
		return errors.Join(failure, b.Batch.Commit(writes, topics))
	}
	return failure
}

// withFailedCommit runs a test on an office with one slot, once where the
// commit of an action is lost and once where it lands.
func withFailedCommit(t *testing.T, action string, test func(t *testing.T, s stage, lands bool)) {
	for _, lands := range []bool{false, true} {
		t.Run(fmt.Sprint("lands=", lands), func(t *testing.T) {
			onStage(t, map[string]string{"+office": "max_concurrent_runs: 1\n"}, func(t *testing.T, s stage) {
				store := &faultyStore{action: action, lands: lands}
				s.Restart(func(c *officed.Config) {
					var err error
					store.Store, err = ledger.OpenFileStore(filepath.Join(c.Dir, office.StoreFile))
					require.NoError(t, err)
					c.Store = store
				})
				test(t, s, lands)
				assert.True(t, store.failed.Load())
			})
		})
	}
}

func TestARunLeasedInAFailedCommitStartsOnce(t *testing.T) {
	withFailedCommit(t, "run.started", func(t *testing.T, s stage, _ bool) {
		run := s.say("ada", "Hello")
		c := <-s.started
		_, err := c.Call(t.Context(), "account_status", []byte("{}"))
		require.NoError(t, err, "its token is the one that was stored")
		c.reply("Hi")
		assert.Equal(t, "Hi", s.Wait(run).Text("reply"))
		assert.Empty(t, s.started)
		assert.Len(t, s.Entries("run.started"), 1)
	})
}

func TestARunEndedInAFailedCommitFreesItsSlot(t *testing.T) {
	withFailedCommit(t, "run.succeeded", func(t *testing.T, s stage, _ bool) {
		first, _ := s.say("ada", "Hello"), s.say("bo", "Hello")
		(<-s.started).reply("Hi")
		assert.Equal(t, "bo", (<-s.started).Agent.Slug)
		assert.Equal(t, "Hi", s.Wait(first).Text("reply"))
		assert.Len(t, s.Entries("run.succeeded"), 1)
	})
}

func TestARunKilledInAFailedCommitStopsIfThatLanded(t *testing.T) {
	withFailedCommit(t, "run.killed", func(t *testing.T, s stage, lands bool) {
		first := s.say("ada", "Hello")
		c := <-s.started
		second := s.say("bo", "Hello")
		synctest.Wait()
		_, err := s.owner.Call("run_kill", args{"id": first})
		require.Error(t, err)
		assert.Equal(t, lands, s.status(first) == "killed")
		assert.Equal(t, lands, s.status(second) == "running")
		assert.Equal(t, lands, c.ctx.Err() != nil)
	})
}
