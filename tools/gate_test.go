package tools_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
	"github.com/officed/officed/tools"
)

func TestReadIsRecordedWithItsCaller(t *testing.T) {
	f := newFixture(t)
	caller := as("sam")
	caller.Run, caller.For, caller.OSUser = "run_1", "kim", "root"
	result, err := f.Call(t.Context(), caller, tools.ViaCLI, "notes", "note_get", []byte(`{"id":"atlas/plan"}`))
	require.NoError(t, err)
	assert.Equal(t, `{"text":"draft","tags":[]}`, string(result.JSON))
	assert.Equal(t, note{Text: "draft"}, result.Value)
	assert.Equal(t, []entry{{"human:sam", "cli.notes.note_get", "note:atlas/plan", map[string]any{
		"ok": true, "request_id": result.RequestID, "credential": "tok_sam", "run": "run_1", "for": "kim", "os_user": "root",
		"args": map[string]any{"id": "atlas/plan"},
	}}}, f.fresh())
}

func TestRefusalsTellNoMoreThanTheCallerMayKnow(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		name, who, id  string
		code           tools.Code
		reason, target any
	}{
		{"may see but not write", "kim", "borealis/plan", tools.Forbidden, nil, "note:borealis/plan"},
		{"may see, and write nowhere", "lee", "atlas/plan", tools.Forbidden, nil, "note:atlas/plan"},
		{"outside the scope", "kim", "cygnus/plan", tools.NotFound, "hidden", "note:cygnus/plan"},
		{"hidden by its record", "kim", "atlas/.diary", tools.NotFound, "hidden", "note:atlas/.diary"},
		{"absent in the scope", "kim", "atlas/private-text", tools.NotFound, "absent", "server:officed"},
		{"absent outside the scope", "kim", "cygnus/private-text", tools.NotFound, "absent", "server:officed"},
	} {
		_, err := f.call(c.who, "note_put", fmt.Sprintf(`{"id":%q,"text":"x"}`, c.id))
		if refusal := failure(t, err, c.code); c.code == tools.NotFound {
			assert.Equal(t, "no such note, or you may not see it", refusal.Message, c.name)
		}
		e := f.expect("cli.notes.note_put")
		assert.Equal(t, []any{false, string(c.code), c.reason, c.target, nil}, []any{e.Data["ok"], e.Data["code"], e.Data["reason"], e.Target, e.Data["args"]}, c.name)
	}

	_, exists := f.call("stranger", "note_get", `{"id":"atlas/plan"}`)
	_, absent := f.call("stranger", "note_get", `{"id":"atlas/none"}`)
	assert.Equal(t, failure(t, exists, tools.Forbidden), failure(t, absent, tools.Forbidden))
	assert.NotContains(t, exists.Error(), "atlas")

	_, err := f.call("kim", "audit", ``)
	failure(t, err, tools.Forbidden)
}

func TestWriteCommitsWithItsEntry(t *testing.T) {
	f := newFixture(t)
	_, err := f.call("kim", "note_put", `{"id":"atlas/plan","text":"private-text"}`)
	require.NoError(t, err)
	assert.Equal(t, "private-text", f.stored("notes", "atlas/plan"))
	assert.NotContains(t, fmt.Sprint(f.expect("note.written", "cli.notes.note_put")), "private-text")
}

func TestFailedWriteLeavesOnlyItsEntry(t *testing.T) {
	f := newFixture(t)
	for text, want := range map[string][]any{"conflict": {"conflict", nil}, "error": {"internal", "error"}, "panic": {"internal", "panic"}} {
		_, err := f.call("sam", "note_put", `{"id":"atlas/plan","text":"`+text+`"}`)
		assert.EqualValues(t, "not_applied", failure(t, err, tools.Code(want[0].(string))).Outcome)
		assert.NotContains(t, err.Error(), "secret")
		assert.Equal(t, "draft", f.stored("notes", "atlas/plan"))
		e := f.expect("cli.notes.note_put")
		assert.Equal(t, want, []any{e.Data["code"], e.Data["reason"]})
	}
}

func TestBrokenTransactionIsStillRecorded(t *testing.T) {
	f := newFixture(t, with(tool[struct{}, bool]{
		Name: "overflow", Description: "Appends too much.", Permission: "audit",
		Write: func(t *tx, _ *struct{}) (bool, error) {
			t.put("atlas/plan", "changed")
			t.store.Append(ledger.Event{Actor: "system:test", Action: "big", Target: strings.Repeat("x", ledger.MaxEventSize)})
			return true, nil
		},
	}))
	_, err := f.call("sam", "overflow", ``)
	failure(t, err, tools.Internal)
	assert.Equal(t, "draft", f.stored("notes", "atlas/plan"))
	assert.Equal(t, false, f.expect("cli.notes.overflow").Data["ok"])
}

func TestRejectedTextStaysOutOfTheLedger(t *testing.T) {
	f := newFixture(t)
	_, err := f.call("sam", "private_text", `{}`)
	failure(t, err, tools.NotFound)
	unknown := f.expect("cli.notes.unknown")
	assert.Equal(t, "unknown_tool", unknown.Data["reason"])
	assert.NotContains(t, fmt.Sprint(unknown), "private_text")

	_, err = f.call("sam", "note_put", `{"id":"private_text","private_text":1}`)
	assert.Equal(t, "private_text is not a field; the fields are id, text", failure(t, err, tools.Invalid).Message)
	assert.NotContains(t, fmt.Sprint(f.expect("cli.notes.note_put")), "private_text")
}

func TestListShowsWhatCouldBeUsed(t *testing.T) {
	f := newFixture(t)
	readOnly := as("sam")
	readOnly.ReadOnly = true
	for want, caller := range map[string]tools.Caller{
		"note_get note_wait note_put audit": as("sam"),
		"note_get note_wait note_put":       as("kim"), // an owner, but of one project
		"note_get note_wait":                as("lee"),
		"note_get note_wait audit":          readOnly,
		"":                                  as("stranger"),
	} {
		infos, err := f.List(t.Context(), caller, tools.ViaMCP, "notes")
		require.NoError(t, err)
		var names []string
		for _, info := range infos {
			names = append(names, info.Name)
		}
		assert.Equal(t, want, strings.Join(names, " "))
	}
	f.expect()

	_, err := f.Call(t.Context(), readOnly, tools.ViaCLI, "notes", "note_put", []byte(`{"id":"atlas/plan","text":"x"}`))
	failure(t, err, tools.Forbidden)
	assert.Equal(t, "read_only", f.expect("cli.notes.note_put").Data["reason"])
	_, err = f.call("sam", "api_only", ``)
	assert.Equal(t, "Call it by api.", failure(t, err, tools.NotFound).Recovery)
}

func TestNothingIsServedThatCannotBeRecorded(t *testing.T) {
	var f *fixture
	f = newFixture(t, with(tool[struct{}, string]{
		Name: "slow", Description: "Outlives the ledger.", Permission: "audit",
		Detached: func(*view, *struct{}) (func(context.Context) (string, error), error) {
			return func(context.Context) (string, error) { return "private-text", f.ledger.Close() }, nil
		},
	}))
	for _, name := range []string{"slow", "audit", "no_such_tool"} {
		result, err := f.call("sam", name, ``)
		assert.EqualValues(t, "not_applied", failure(t, err, tools.Unavailable).Outcome)
		assert.Empty(t, result.JSON)
	}
}

func TestCallIsRecordedAfterItsCallerHasLeft(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := f.Call(ctx, as("sam"), tools.ViaCLI, "notes", "audit", nil)
	require.NoError(t, err)
	f.expect("cli.notes.audit")
}

func TestCommonFields(t *testing.T) {
	type workplace struct {
		ID string `json:"workplaceId"`
	}
	type operation struct {
		ID string `json:"operationId"`
	}
	type own struct {
		ID string `json:"operationId" required:"true"`
	}
	f := newFixture(t, func(c *config) { c.Tables[0].Common, c.Tables[0].CommonWrite = workplace{}, operation{} },
		with(tool[own, []string]{Name: "echo", Description: "Echoes.", Permission: "audit", Write: func(t *tx, in *own) ([]string, error) {
			return []string{t.request.Common.(workplace).ID, t.request.CommonWrite.(operation).ID, in.ID}, nil
		}}))
	result, err := f.call("sam", "echo", `{"workplaceId":"w","operationId":"o"}`)
	require.NoError(t, err)
	assert.Equal(t, []string{"w", "o", "o"}, result.Value)
	_, err = f.call("sam", "echo", `{}`)
	assert.EqualError(t, err, "operationId is required")
	_, err = f.call("sam", "audit", `{"workplaceId":"w","operationId":"o"}`)
	assert.EqualError(t, err, "operationId is not a field; the fields are workplaceId")
}

func TestExtraToolsBelongToOneCaller(t *testing.T) {
	forward := func(name, schema string) declaration {
		return tool[jsontext.Value, jsontext.Value]{
			Name: name, Description: "Echoes.", Permission: "note.read", Target: tools.Anywhere[*view, jsontext.Value](),
			Schema: jsontext.Value(schema),
			Read:   func(_ *view, in *jsontext.Value) (jsontext.Value, error) { return *in, nil },
		}
	}
	f := newFixture(t, func(c *config) {
		c.Tables[0].Extra = func(v *view) ([]declaration, error) {
			if v.request.Caller.Account != "lee" {
				return nil, nil
			}
			const object = `{"type":"object"}`
			return []declaration{
				forward("crm__Find-Lead", object), forward("note_get", object), forward("has.dot", object),
				forward("crm__loose", `{"type":"object","properties":{"x":true}}`),
			}, nil
		}
	})
	infos, err := f.List(t.Context(), as("lee"), tools.ViaMCP, "notes")
	require.NoError(t, err)
	require.Len(t, infos, 3)
	assert.Equal(t, "crm__Find-Lead", infos[2].Name)

	result, err := f.call("lee", "crm__Find-Lead", `{"n":9007199254740993}`)
	require.NoError(t, err)
	assert.Equal(t, `{"n":9007199254740993}`, string(result.JSON))
	_, err = f.call("lee", "crm__Find-Lead", `{"n":1,"n":2}`)
	failure(t, err, tools.Invalid)
	_, err = f.call("sam", "crm__Find-Lead", `{}`)
	failure(t, err, tools.NotFound)
	f.expect("cli.notes.crm__Find-Lead", "cli.notes.crm__Find-Lead", "cli.notes.unknown")
}

func TestPageViewIsOneEntry(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.Page(t.Context(), as("kim"), "desk", func(p *tools.Page) error {
		_, err := p.Call("notes", "note_get", []byte(`{"id":"atlas/plan"}`))
		require.NoError(t, err)
		_, err = p.Call("notes", "note_wait", []byte(`{"id":"borealis/plan","text":"never"}`))
		require.NoError(t, err)
		_, err = p.Call("notes", "note_put", []byte(`{"id":"atlas/plan","text":"x"}`))
		failure(t, err, tools.Invalid)
		return nil
	}))
	assert.Equal(t, map[string]any{"page": "desk", "reads": []any{
		map[string]any{"tool": "notes.note_wait", "target": "note:borealis/plan"},
		map[string]any{"tool": "notes.note_put", "code": "invalid", "reason": "not_a_read"},
	}}, f.expect("web.notes.note_get").Data["notes"])

	err := f.Page(t.Context(), as("sam"), "desk", func(p *tools.Page) error {
		_, err := p.Call("notes", "audit", nil)
		return errors.Join(err, f.ledger.Close())
	})
	failure(t, err, tools.Unavailable)
}

func TestUnrecordedReadIsStillChecked(t *testing.T) {
	f := newFixture(t)
	_, err := f.ReadUnrecorded(t.Context(), as("lee"), "notes", "note_get", []byte(`{"id":"atlas/plan"}`))
	require.NoError(t, err)
	_, err = f.ReadUnrecorded(t.Context(), as("lee"), "notes", "note_get", []byte(`{"id":"cygnus/plan"}`))
	failure(t, err, tools.NotFound)
	_, err = f.ReadUnrecorded(t.Context(), as("sam"), "notes", "note_put", []byte(`{"id":"atlas/plan","text":"x"}`))
	failure(t, err, tools.Invalid)
	f.expect()
}

func TestWrongDeclarationsAreAllReported(t *testing.T) {
	type plain = tool[struct{}, bool]
	type loose struct {
		X any `json:"x"`
	}
	read := func(*view, *struct{}) (bool, error) { return true, nil }
	wrong := map[string]declaration{
		"has.dot: the name must match":    plain{Name: "has.dot", Description: "d", Permission: "p", Read: read},
		"a: it needs exactly one":         plain{Name: "a", Description: "d", Permission: "p"},
		"b: it needs a Permission":        plain{Name: "b", Description: "d", Read: read},
		"c: it needs a Description":       plain{Name: "c", Permission: "p", Read: read},
		"d: clients cut descriptions":     plain{Name: "d", Description: strings.Repeat("d", 2048), Permission: "p", Read: read},
		"e: its Target needs a Find":      plain{Name: "e", Description: "d", Permission: "p", Read: read, Target: tools.Finder[*view, struct{}]{Kind: "note"}},
		`f: "smtp" is not an interface`:   plain{Name: "f", Description: "d", Permission: "p", Read: read, Only: []tools.Via{"smtp"}},
		"unknown: the name is kept":       plain{Name: "unknown", Description: "d", Permission: "p", Read: read},
		"audit: it is declared twice":     plain{Name: "audit", Description: "d", Permission: "p", Read: read},
		"g: output: field X: interface {": tool[struct{}, loose]{Name: "g", Description: "d", Permission: "p", Read: func(*view, *struct{}) (loose, error) { return loose{}, nil }},
	}
	cfg := config{Ledger: ledgertest.New(t), Authority: &fixture{}, Tables: []table{{Name: "notes", Tools: notebook[3:4:4]}}}
	for _, d := range wrong {
		with(d)(&cfg)
	}
	_, err := tools.NewGate(cfg)
	for message := range wrong {
		assert.ErrorContains(t, err, "tool notes."+message)
	}
}
