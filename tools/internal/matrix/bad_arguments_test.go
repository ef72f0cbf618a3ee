package matrix_test

import (
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/tools"
)

// tooDeep stands for deepValue, which no encoder would write.
const tooDeep = `"too deep"`

var deepValue = []byte(strings.Repeat(`{"a":`, 20_000) + `1` + strings.Repeat(`}`, 20_000))

// badValues holds JSON texts, by the type that they nearly are. None is a URL or a
// repository's name, so no call leaves this machine.
var badValues = map[string][]string{
	"string": {
		`""`, `" "`, `"\u0000"`, `"a\u0000b"`, `"a\nb: [c"`, `"\r\n"`, `"\u202e\ufeff"`, `"😀"`, `"İ"`, `"."`, `".."`, `"../../a"`, `"/"`, `"-a"`, `"%zz"`, `"*"`, `"null"`, `"@"`,
		`"x"`, `"0"`, `"-1"`, `"99999999999999999999"`, `"0000-00-00"`, `"0001-01-01T00:00:00Z"`, `"9999-12-31"`, `"9999-12-31T23:59:59-23:59"`,
		`"00000000-0000-7000-8000-000000000000"`, `"\ud800"`,
	},
	"integer": {`0`, `-1`, `1`, `1.5`, `2147483648`, `9223372036854775807`, `-9223372036854775808`, `18446744073709551615`, `1e30`},
	"number":  {`0`, `-1`, `1e-300`, `9223372036854.775807`, `1e18`, `1e308`, `1e999`, `"NaN"`},
	"boolean": {`true`, `false`, `"yes"`},
	"array":   {`[]`, `[null]`},
	"object":  {`{}`, `{"":""}`, `{"a\u0000":"\n"}`, `{"a":"\r\n"}`, tooDeep},
	"":        {`null`, `true`, `7`, `[[]]`, `{"a":1}`},
}

// spoiled returns values for a schema that are each wrong, or extreme, in one place.
// names are real, but mostly of another kind of thing than a field takes.
func spoiled(schema *jsonschema.Schema, valid any, names []any) (values []any) {
	for _, text := range slices.Concat(badValues[schema.Type], badValues[""]) {
		values = append(values, jsontext.Value(text))
	}
	values = append(values, schema.Enum...)
	for _, bound := range []*float64{schema.Minimum, schema.Maximum} {
		if bound != nil {
			values = append(values, *bound)
		}
	}
	switch {
	case schema.Type == "string" && schema.Enum == nil:
		longest := 40_000
		if schema.MaxLength != nil {
			longest = *schema.MaxLength
		}
		values = append(append(values, names...), strings.Repeat("a", longest), strings.Repeat("😀", longest), strings.Repeat("\x01", longest))
		if text, ok := valid.(string); ok {
			values = append(values, strings.ToUpper(text), " "+text+"\n", text+"\x00", text+"/..")
		}
	case schema.Items != nil:
		item := example(schema.Items, nil)
		if items, _ := valid.([]any); len(items) > 0 {
			item = items[0]
		}
		values = append(values, []any{item, item}, slices.Repeat([]any{item}, 2000))
		for _, bad := range spoiled(schema.Items, item, names) {
			values = append(values, []any{bad})
		}
	}
	fields, _ := valid.(args)
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		for _, bad := range spoiled(schema.Properties[name], fields[name], names) {
			one := args{}
			maps.Copy(one, fields)
			one[name] = bad
			values = append(values, one)
		}
	}
	return values
}

// The short form plays the script once, and tries a few cases of each tool. The
// long one tries every case of every line. Lines take turns: a program that one
// started during another's [os.CopyFS] would inherit a policy file that is open for
// writing, and a bubble's clock does not wait for it.
func TestBadArgumentsGetAClearAnswerAndChangeNothingWithoutAnEntry(t *testing.T) {
	all := paragraphs(t)
	if os.Getenv("OFFICED_FULL") == "" {
		x := newOutside(t)
		synctest.Test(t, func(t *testing.T) {
			s, tried := newStage(t, x), map[string]bool{}
			for _, st := range slices.Concat(all...) {
				// An effect with no arguments has only the fields that all share, and is not worth a copy.
				if st.tool.Name == "" || tried[st.verb] || st.tool.Kind == tools.KindEffect && st.given == "" {
					s.take(st)
				} else {
					s.sample(st)
				}
				tried[st.verb] = true
			}
		})
		return
	}
	for _, steps := range all {
		for i, st := range steps {
			if st.tool.Name == "" {
				continue
			}
			t.Run(st.verb, func(t *testing.T) {
				x := newOutside(t)
				synctest.Test(t, func(t *testing.T) {
					s := newStage(t, x)
					for _, earlier := range steps[:i] {
						if !earlier.plain {
							s.take(earlier)
						}
					}
					s.exhaust(s.ready(st), all[0])
				})
			})
		}
	}
}

// cases returns a call's spoiled arguments, in an order that is always the same.
func (s *stage) cases(c call) []any {
	var schema jsonschema.Schema
	require.NoError(s.t, json.Unmarshal(c.tool.InputSchema, &schema))
	var names []any
	for _, kind := range slices.Sorted(maps.Keys(s.near.ids)) {
		names = append(names, s.near.ids[kind])
	}
	cases := spoiled(&schema, c.valid, names)
	rand.New(rand.NewPCG(1, uint64(len(cases)))).Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
	return cases
}

// sampled is how many cases of a tool the short form gets past the decoder.
const sampled = 4

// sample tries a few cases of a step where they leave no trace on the stage, and takes the step.
func (s *stage) sample(st step) {
	c := s.ready(st)
	w, tried := s.watched, s.rehearse
	if c.tool.Kind == tools.KindEffect {
		var discard func()
		w, discard = copyOf(s.t, s.Dir)
		defer discard()
		s.take(st) // first, as the copy shares what is outside
	} else {
		defer s.take(st)
	}
	if c.tool.Kind != tools.KindWrite {
		tried = func(c call, in any) *tools.Error {
			_, f := w.try(c, in)
			return f
		}
	}
	decoded := 0
	for _, in := range s.cases(c) {
		if tried(c, in).Reason != "arguments" {
			decoded++
		}
		if decoded == sampled {
			return
		}
	}
}

// exhaust tries every case on a copy of the stage. When one is refused after
// others succeeded, they may have used its target up. So all is read back, as
// what they stored must break no read, and it is tried again on a new copy.
func (s *stage) exhaust(c call, reads []step) {
	var readBack []call
	for _, st := range reads {
		readBack = append(readBack, s.ready(st))
	}
	synctest.Wait()
	w, discard := copyOf(s.t, s.Dir)
	changed := false
	retire := func() {
		for i := 0; changed && i < len(readBack); i++ {
			_, _ = w.try(readBack[i], readBack[i].valid) // it checks the answer itself
		}
		discard()
	}
	for _, in := range s.cases(c) {
		_, f := w.try(c, in)
		if changed && f.Code != "" && f.Code != tools.Invalid {
			retire()
			w, discard = copyOf(s.t, s.Dir)
			changed = false
			_, f = w.try(c, in)
		}
		changed = changed || f.Code == "" && c.tool.Kind != tools.KindRead
	}
	retire()
}
