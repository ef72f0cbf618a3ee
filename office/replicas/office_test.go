package replicas_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/control"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/pgtest"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
)

type args = officetest.Args

// running gives the demo agents another runner.
func running(r officetest.RunnerFunc) func(*officed.Config) {
	return func(c *officed.Config) { c.Runners = map[string]runs.Runner{policy.RuntimeDemo: r} }
}

func ownFolder(t *testing.T) func(*officed.Config) {
	return func(c *officed.Config) {
		dir := filepath.Join(t.TempDir(), "copy")
		require.NoError(t, os.CopyFS(dir, os.DirFS(c.Dir)))
		c.Dir = dir
	}
}

// pausable is a store whose process can be made to stall between two commits.
type pausable struct {
	sharedStore
	gate *sync.RWMutex
}

type sharedStore interface {
	ledger.SharedStore
	ledger.StoreWithBlobs
}

func (p pausable) Write(ctx context.Context) (ledger.Batch, error) {
	p.gate.RLock()
	defer p.gate.RUnlock()
	return p.sharedStore.Write(ctx)
}

func stalledBy(gate *sync.RWMutex) func(*officed.Config) {
	return func(c *officed.Config) {
		open := c.OpenStore
		c.OpenStore = func(dir string) (ledger.Store, error) {
			s, err := open(dir)
			if err != nil {
				return nil, err
			}
			return pausable{s.(sharedStore), gate}, nil
		}
	}
}

func chat(o *officetest.Office, message string) string {
	return o.As(officetest.Owner).Must("agent_chat", args{"slug": "ada", "message": message}).Text("run_id")
}

// until waits for a condition that commits under a topic bring about.
func until(t *testing.T, o *officetest.Office, topic string, holds func(*session.View) bool) {
	t.Helper()
	fired, stop := o.Office.Ledger.Watch(topic)
	defer stop()
	for giveUp := time.After(30 * time.Second); ; {
		var held bool
		require.NoError(t, o.Office.Store.View(t.Context(), func(v *session.View) error { held = holds(v); return nil }))
		if held {
			return
		}
		select {
		case <-fired:
		case <-giveUp:
			t.Fatal("it never came about")
		}
	}
}

func TestReplicas(t *testing.T) {
	server := pgtest.New(t, "max_connections=300")
	for name, test := range map[string]func(*testing.T, *officetest.Office){
		"take runs in turn, each once":                      takeRunsInTurn,
		"see each other's drafts and kill each other's run": watchAndKill,
		"fail the runs of one that stalls, and fence it":    outliveAStall,
		"share roles and secrets from the next call":        shareState,
		"keep folders of their own in step":                 keepFoldersInStep,
		"need the same keys":                                needTheSameKeys,
	} {
		t.Run(name, func(t *testing.T) {
			test(t, officetest.New(t, officetest.Options{Database: server.URL, Config: officed.Config{Idle: true}}))
		})
	}
}

func working(c *officed.Config) { c.Idle = false }

func takeRunsInTurn(t *testing.T, o *officetest.Office) {
	var counts [3]atomic.Int32
	var all []*officetest.Office
	for i := range counts {
		all = append(all, o.Replica(working, running(func(context.Context, *runs.Job) (string, error) {
			counts[i].Add(1)
			return "done", nil
		})))
	}
	for i := range 30 {
		require.Equal(t, "done", all[1].Wait(chat(all[0], fmt.Sprint(i))).Text("reply"))
	}
	for i := range counts {
		assert.InDelta(t, 10, counts[i].Load(), 2)
	}
	assert.EqualValues(t, 30, counts[0].Load()+counts[1].Load()+counts[2].Load())
}

func watchAndKill(t *testing.T, o *officetest.Office) {
	stopped := make(chan struct{})
	o.Replica(working, running(func(ctx context.Context, job *runs.Job) (string, error) {
		job.Stream("So far")
		<-ctx.Done()
		close(stopped)
		return "", ctx.Err()
	}))
	id := runs.ID(chat(o, "Hello"))
	draftIs := func(want string) func(*session.View) bool {
		return func(v *session.View) bool { draft, _ := o.Office.Runs.DraftAnywhere(v, id); return draft == want }
	}
	until(t, o, runs.Topic(id), draftIs("So far"))
	o.Replica(working) // whose start must not take that run for one that a crash left
	o.As(officetest.Owner).Must("run_kill", args{"id": id})
	<-stopped
	assert.Equal(t, "killed", o.Wait(string(id)).Text("status"))
	until(t, o, runs.Topic(id), draftIs(""))
}

func outliveAStall(t *testing.T, o *officetest.Office) {
	var gate sync.RWMutex
	started, resumed, late := make(chan *runs.Job), make(chan struct{}), make(chan error)
	quick := func(c *officed.Config) { c.Heartbeat = 100 * time.Millisecond }
	o.Restart(quick)
	stalled := o.Replica(working, stalledBy(&gate), running(func(ctx context.Context, job *runs.Job) (string, error) {
		started <- job
		<-ctx.Done()
		return "too late", nil
	}))
	first := chat(o, "One")
	job := <-started
	require.Empty(t, chat(o, "Two"), "it waits in the inbox")
	resume := sync.OnceFunc(func() { gate.Unlock(); close(resumed) })
	before := stalled.Office.Store.Replicas.Self()
	go func() {
		late <- stalled.Office.Store.Replicas.Hold(t.Context(), "lease", func(ctx context.Context) error {
			gate.Lock()
			started <- nil
			<-resumed
			return stalled.Office.Ledger.Update(context.WithoutCancel(ctx), func(tx *ledger.Tx) error {
				tx.Append(ledger.Event{Actor: "system:test", Action: "late.write"})
				return nil
			})
		})
	}()
	<-started
	defer resume()
	heir := o.Replica(working)
	assert.Equal(t, "failed", heir.Wait(first).Text("status"))
	require.NoError(t, heir.Office.Store.Replicas.Hold(t.Context(), "lease", func(context.Context) error { return nil }))
	until(t, o, "runs/queue", func(v *session.View) bool {
		run, _ := runs.Get(v, runs.ID(first))
		return runs.LiveIn(v, run.Agent, run.Thread) == ""
	})
	assert.Len(t, o.Entries("run.succeeded"), 1, "the inbox went on")

	resume()
	assert.ErrorContains(t, <-late, "stalled past its lease")
	_, err := job.Tools(t.Context())
	assert.True(t, fault.Is(err, fault.Unauthenticated), err)
	require.NoError(t, stalled.Office.Store.Replicas.Hold(t.Context(), "lease", func(context.Context) error { return nil }))
	assert.NotEqual(t, before, stalled.Office.Store.Replicas.Self())
	assert.Empty(t, o.Entries("late"))
	assert.Equal(t, "failed", o.Wait(first).Text("status"))
}

func demote(t *testing.T, o *officetest.Office) {
	t.Helper()
	o.As(officetest.Admin).Must("agent_pause", args{"slug": "bo"})
	o.WritePolicy(policy.AccessFile, "humans:\n  - {email: owner@example.com, name: O, roles: [owner]}\n  - {email: admin@example.com, name: A, roles: [viewer]}\n")
}

func shareState(t *testing.T, a *officetest.Office) {
	b := a.Replica()
	b.As(officetest.Admin).Must("agent_pause", args{"slug": "ada"})
	demote(t, a)
	b.As(officetest.Admin).Refused(fault.Forbidden, "agent_resume", args{"slug": "ada"})
	assert.Len(t, a.Entries("policy.loaded"), 2)

	const key = "sk-a-key-that-only-one-replica-saw"
	require.NoError(t, a.Office.Store.Update(t.Context(), "test", func(tx *session.Tx) error {
		tx.Store.Bookkeeping()
		a.Office.Secrets.Put(tx.Store, "model/acme", key)
		return nil
	}))
	assert.NotContains(t, string(a.Stored()), key)
	_, err := a.Office.Rekey(t.Context())
	require.NoError(t, err)
	require.NoError(t, b.Office.Store.View(t.Context(), func(v *session.View) error {
		assert.Equal(t, secrets.Mask, v.Redact(key))
		value, err := b.Office.Secrets.Get(v, "model/acme")
		assert.Equal(t, key, value)
		return err
	}))
}

func keepFoldersInStep(t *testing.T, a *officetest.Office) {
	b := a.Replica(ownFolder(t))
	write := func(file, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(b.Dir, office.PolicyDir, file), []byte(text), 0o600))
	}
	write("agents/cy.yaml", officetest.Agent("Cy", "sales", policy.RuntimeDemo))
	write("agents/bo.yaml", officetest.Agent("Bo of b", "sales", policy.RuntimeDemo))
	demote(t, a)
	a.WritePolicy("agents/bo.yaml", officetest.Agent("Bo of a", "sales", policy.RuntimeDemo))

	b.Restart()
	b.As(officetest.Admin).Refused(fault.Forbidden, "agent_resume", args{"slug": "bo"})
	require.NoError(t, a.Office.Store.View(t.Context(), func(v *session.View) error {
		assert.Contains(t, string(v.Policy.File("agents/bo.yaml")), "Bo of a", "what is in force wins")
		assert.Contains(t, v.Policy.Files(), "agents/cy.yaml", "an edit that meets no other is loaded")
		return nil
	}))
	kept, err := os.ReadFile(filepath.Join(b.Dir, office.PolicyDir, ".git/officed/replaced/agents/bo.yaml"))
	require.NoError(t, err)
	assert.Contains(t, string(kept), "Bo of b")
	require.NoError(t, a.Office.Policy.Reload(t.Context()))
	assert.FileExists(t, filepath.Join(a.Dir, office.PolicyDir, "agents/cy.yaml"))
}

func needTheSameKeys(t *testing.T, a *officetest.Office) {
	var cfg officed.Config
	b := a.Replica(working, ownFolder(t), func(c *officed.Config) { cfg = *c })
	_, err := a.Office.Rekey(t.Context())
	require.ErrorContains(t, err, "other replicas are serving")
	rekey := control.Command{Ledger: &control.LedgerCommand{Verb: control.Rekey}}
	require.ErrorContains(t, control.Target{Ledger: a.Office.Ledger, Office: a.Office}.Do(t.Context(), rekey, io.Discard), "other replicas are serving")
	require.NoError(t, b.Close())
	_, err = a.Office.Rekey(t.Context())
	require.NoError(t, err)
	_, err = officed.Open(cfg)
	require.ErrorIs(t, err, secrets.ErrWrongKey)
	require.NoError(t, os.Remove(filepath.Join(b.Dir, secrets.KeyFile)))
	_, err = officed.Open(cfg)
	require.ErrorIs(t, err, secrets.ErrWrongKey)
	assert.NoFileExists(t, filepath.Join(b.Dir, secrets.KeyFile))
}
