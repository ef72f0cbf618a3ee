package tools_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/tools"
)

// publish is an effect that marks a note, calls outside, then writes the note.
func publish(outside func(context.Context) error) option {
	return with(tool[noteInput, note]{
		Name: "publish", Description: "Publishes a note.", Permission: "note.write", Target: byID[noteInput](), Outside: true,
		Effect: func(t *tx, in *noteInput) (tools.Act[*tx, note], error) {
			t.put(in.ID, "publishing")
			return func(ctx context.Context) (tools.Finish[*tx, note], error) {
				if err := outside(ctx); err != nil {
					return nil, err
				}
				return func(t *tx) (note, error) { return writeNote(t, in) }, nil
			}, nil
		},
	})
}

const published = `{"id":"atlas/plan","text":"published"}`

func TestEffectFinishesAfterItsCallerHasLeftAndLostItsRights(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	var f *fixture
	var intent entry
	f = newFixture(t, publish(func(ctx context.Context) error {
		intent = f.expect("note.written", "call.started")
		f.dead.Store("sam", true)
		leave()
		return ctx.Err()
	}))
	result, err := f.Call(ctx, as("sam"), tools.ViaCLI, "notes", "publish", []byte(published))
	require.NoError(t, err)
	assert.Equal(t, "published", f.stored("notes", "atlas/plan"))
	assert.Equal(t, "cli.notes.publish", intent.Data["call"])
	assert.Equal(t, result.RequestID, intent.Data["request_id"])
	assert.Equal(t, result.RequestID, f.expect("note.written", "cli.notes.publish").Data["request_id"])
}

func TestRefusedEffectNeverActs(t *testing.T) {
	f := newFixture(t, publish(func(context.Context) error { panic("acted") }))
	_, err := f.call("lee", "publish", published)
	failure(t, err, tools.Forbidden)
	f.expect("cli.notes.publish")
}

func TestFailedEffectIsUncertainUnlessItKnowsBetter(t *testing.T) {
	for name, c := range map[string]struct {
		outside       func(context.Context) error
		text, outcome string
		code          tools.Code
	}{
		"refused outside": {func(context.Context) error { return tools.Errorf(tools.Conflict, "no") }, "x", "not_applied", tools.Conflict},
		"timed out":       {func(context.Context) error { return errors.New("timeout") }, "x", "uncertain", tools.Internal},
		"panicked":        {func(context.Context) error { panic("boom") }, "x", "uncertain", tools.Internal},
		"finish panicked": {func(context.Context) error { return nil }, "panic", "uncertain", tools.Internal},
	} {
		f := newFixture(t, publish(c.outside))
		_, err := f.call("sam", "publish", `{"id":"atlas/plan","text":"`+c.text+`"}`)
		assert.EqualValues(t, c.outcome, failure(t, err, c.code).Outcome, name)
		assert.Equal(t, "publishing", f.stored("notes", "atlas/plan"), name)
		e := f.expect("note.written", "call.started", "cli.notes.publish")
		assert.Equal(t, c.outcome == "uncertain", e.Data["outcome"] == "uncertain", name)
	}
}

func TestEffectWhoseOutcomeCannotBeRecordedIsUncertain(t *testing.T) {
	var f *fixture
	f = newFixture(t, publish(func(context.Context) error { return f.ledger.Close() }))
	_, err := f.call("sam", "publish", published)
	assert.EqualValues(t, "uncertain", failure(t, err, tools.Unavailable).Outcome)
}

func TestShutdownWaitsForEffectsThenCancelsThem(t *testing.T) {
	acting, done := make(chan struct{}), make(chan error)
	f := newFixture(t, publish(func(ctx context.Context) error {
		close(acting)
		<-ctx.Done()
		return ctx.Err()
	}))
	go func() { _, err := f.call("sam", "publish", published); done <- err }()
	<-acting
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, f.Shutdown(expired), context.Canceled)
	assert.EqualValues(t, "uncertain", failure(t, <-done, tools.Internal).Outcome)
	_, err := f.call("sam", "audit", ``)
	failure(t, err, tools.Unavailable)
}

func intercept(fn tools.Interceptor[*tx]) option {
	return func(c *config) { c.Tables[0].Intercept = fn }
}

// once replays any call whose arguments it has seen succeed.
func once(t *tx, s *tools.Step[*tx]) error {
	key := s.Info.Name + string(s.Arguments)
	if stored := t.Get("results", key); stored != nil {
		return s.Replay(stored)
	}
	s.Finally(func(t *tx, result jsontext.Value, failure error) error {
		if failure == nil {
			t.store.Put("results", key, result)
		}
		return nil
	})
	return s.Next()
}

func TestInterceptorReplaysWritesAndEffects(t *testing.T) {
	acts := 0
	f := newFixture(t, intercept(once), publish(func(context.Context) error { acts++; return nil }))
	for _, name := range []string{"note_put", "publish"} {
		first, err := f.call("sam", name, published)
		require.NoError(t, err)
		f.fresh()
		again, err := f.call("sam", name, ` {"text":"publishe\u0064", "id":"atlas/plan"}`)
		require.NoError(t, err)
		assert.Equal(t, first.JSON, again.JSON)
		assert.Equal(t, "published", again.Value.(note).Text)
		assert.Equal(t, true, f.expect("cli.notes." + name).Data["replayed"])
	}
	assert.Equal(t, 1, acts)
}

func TestInterceptorAsksForApprovalAndKeepsItsOwnWrites(t *testing.T) {
	f := newFixture(t, intercept(func(t *tx, s *tools.Step[*tx]) error {
		if s.Refusal == nil {
			return s.Next()
		}
		t.store.Put("approvals", "1", s.Arguments)
		t.store.Append(ledger.Event{Actor: s.Request.Caller.Actor, Action: "approval.requested"})
		return tools.Errorf(tools.ApprovalRequired, "a person must approve this")
	}))
	_, err := f.call("lee", "note_put", published)
	failure(t, err, tools.ApprovalRequired)
	f.expect("approval.requested", "cli.notes.note_put")
	assert.Equal(t, "draft", f.stored("notes", "atlas/plan"))

	_, err = f.call("sam", "note_put", f.stored("approvals", "1"))
	require.NoError(t, err)
	assert.Equal(t, "published", f.stored("notes", "atlas/plan"))
}

func TestFaultyInterceptorChangesNothing(t *testing.T) {
	for i, fn := range []tools.Interceptor[*tx]{
		func(*tx, *tools.Step[*tx]) error { return nil },
		func(_ *tx, s *tools.Step[*tx]) error { _ = s.Next(); panic("boom") },
		func(_ *tx, s *tools.Step[*tx]) error { _ = s.Next(); return s.Next() },
		func(_ *tx, s *tools.Step[*tx]) error {
			_ = s.Next()
			return tools.Errorf(tools.ApprovalRequired, "too late")
		},
		func(_ *tx, s *tools.Step[*tx]) error {
			s.Finally(func(*tx, jsontext.Value, error) error { return errors.New("no room") })
			return s.Next()
		},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			f := newFixture(t, intercept(fn))
			_, err := f.call("sam", "note_put", published)
			require.Error(t, err)
			assert.Equal(t, "draft", f.stored("notes", "atlas/plan"))
			f.expect("cli.notes.note_put")
		})
	}
}

func TestWaivedPermissionDoesNotReachAHiddenTarget(t *testing.T) {
	f := newFixture(t, intercept(func(_ *tx, s *tools.Step[*tx]) error { s.Refusal = nil; return s.Next() }))
	_, err := f.call("lee", "note_put", published)
	require.NoError(t, err)
	_, err = f.call("lee", "note_put", `{"id":"atlas/.diary","text":"x"}`)
	failure(t, err, tools.NotFound)
}
