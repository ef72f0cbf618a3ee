package tools_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/tools"
)

func TestWait(t *testing.T) {
	put := func(f *fixture, text string) {
		_, err := f.call("sam", "note_put", `{"id":"atlas/plan","text":"`+text+`"}`)
		require.NoError(f.t, err)
	}
	for name, c := range map[string]struct {
		then  func(f *fixture, leave func())
		text  string
		code  tools.Code
		after time.Duration
	}{
		"until the change":      {then: func(f *fixture, _ func()) { put(f, "done") }, text: "done"},
		"past another change":   {then: func(f *fixture, _ func()) { put(f, "other") }, text: "other", after: 50 * time.Second},
		"until the gate drains": {then: func(f *fixture, _ func()) { f.Drain() }, text: "draft"},
		"until the caller goes": {then: func(_ *fixture, leave func()) { leave() }, code: tools.Unavailable},
		"and checks again":      {then: func(f *fixture, _ func()) { f.dead.Store("lee", true); put(f, "done") }, code: tools.Unauthenticated},
		"also at the limit":     {then: func(f *fixture, _ func()) { f.dead.Store("lee", true) }, code: tools.Unauthenticated, after: 50 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f, start := newFixture(t), time.Now()
				ctx, leave := context.WithCancel(t.Context())
				defer leave()
				go func() {
					synctest.Wait()
					c.then(f, leave)
				}()
				result, err := f.Call(ctx, as("lee"), tools.ViaCLI, "notes", "note_wait", []byte(`{"id":"atlas/plan","text":"done"}`))
				synctest.Wait()
				assert.Equal(t, c.after, time.Since(start))
				if c.code != "" {
					failure(t, err, c.code)
				} else {
					assert.Equal(t, note{Text: c.text}, result.Value)
				}
				waits := 0
				for _, e := range f.fresh() {
					if e.Action == "cli.notes.note_wait" {
						waits++
					}
				}
				assert.Equal(t, 1, waits)
			})
		})
	}
}

// The change lands after the first snapshot is taken and before any watch begins.
func TestWaitLosesNoWakeUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f *fixture
		reads := 0
		f = newFixture(t, with(tool[struct{}, note]{
			Name: "raced", Description: "Is overtaken.", Permission: "audit",
			Read: func(v *view, _ *struct{}) (note, error) {
				if reads++; reads == 1 {
					written := make(chan error)
					go func() { _, err := f.call("sam", "note_put", published); written <- err }()
					require.NoError(t, <-written)
				}
				return readNote(v, "atlas/plan")
			},
			Wait: func(_ *view, _ *struct{}, n note) (string, time.Duration) {
				if n.Text == "draft" {
					return "atlas/plan", time.Minute
				}
				return "", 0
			},
		}))
		start := time.Now()
		result, err := f.call("sam", "raced", ``)
		require.NoError(t, err)
		assert.Equal(t, "published 2 0s", fmt.Sprint(result.Value.(note).Text, " ", reads, time.Since(start)))
	})
}
