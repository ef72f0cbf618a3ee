package model

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
)

func TestAFittedConversationIsOneThatAModelAccepts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := func() string { return strings.Repeat("[from: é]\n", rapid.IntRange(1, 2000).Draw(t, "lines")) }
		said := func() runs.Turn { return runs.Turn{Text: "[header]\n" + runs.Quote(words())} }
		prompt := runs.Prompt{New: []runs.Turn{{Text: "[task]\n" + runs.Quote(words())}}}
		for range rapid.IntRange(0, 4).Draw(t, "history") {
			prompt.History = append(prompt.History, said(), runs.Turn{Mine: true, Text: words()})
		}
		c := newConversation("system", nil, prompt)
		room := rapid.IntRange(8000, 100_000).Draw(t, "room")
		for i := range rapid.IntRange(1, 12).Draw(t, "turns") {
			require.True(t, c.fit(room))
			require.LessOrEqual(t, c.size(), room)
			require.True(t, strings.HasPrefix(c.messages[c.task].text, "[task]"))
			for j, m := range c.messages {
				require.Equal(t, j%2 == 1, m.mine)
				if len(m.calls) > 0 {
					require.Equal(t, m.calls[0].id, c.messages[j+1].results[0].id)
				}
				require.False(t, !m.mine && strings.Contains(m.text, "\n[from:"), "a quoted line became a header")
			}
			if i > 0 {
				require.Equal(t, fmt.Sprint(i-1), c.messages[len(c.messages)-1].results[0].id)
			}
			id := fmt.Sprint(i)
			c.messages = append(c.messages, message{mine: true, calls: []call{{id, "tool", words()}}}, message{results: []result{{id: id, text: words()}}})
		}
	})
}

func TestARunWithMoreToolsThanChatCompletionsTakesIsLean(t *testing.T) {
	for n, lean := range map[int]bool{128: false, 129: true} {
		l := &loop{conversation: &conversation{tools: make([]runs.Tool, n)}}
		l.use(runs.Model{API: policy.APIOpenAIChat, Context: 128_000})
		require.Equal(t, lean, l.lean())
	}
}

func TestGrammarRulesAreDroppedAndTheirNamesakesStay(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type":"string","maxLength":20000}`:                            `{"type":"string"}`,
		`{"maxLength":1e+21,"pattern":"\\d\"","type":"string"}`:          `{"type":"string"}`,
		`{"items":{"maxLength":5},"maxItems":9,"minItems":1}`:            `{"items":{},"minItems":1}`,
		`{"properties":{"pattern":{},"x":{"enum":["a","maxItems"]}}}`:    "",
		`{"description":"as {\"maxLength\":5,\"pattern\":\"a\"} would"}`: "",
		`{"properties":{"a\"maxItems":{}},"default":{"b\"maxItems":3}}`:  "",
	} {
		tools := []runs.Tool{{InputSchema: []byte(schema)}}
		dropGrammarRules(tools)
		require.Equal(t, cmp.Or(want, schema), string(tools[0].InputSchema))
	}
}
