package meter

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/policy"
)

func TestCost(t *testing.T) {
	office := &policy.Office{}
	for _, c := range []struct {
		provider, model string
		used            tokens
		want            string
	}{
		{anthropic, "claude-haiku-4-5-20251001", tokens{input: 1000, output: 100, cacheRead: 10_000, cacheWrite: 2000, cacheWriteHour: 500}, "0.006"},
		{anthropic, "claude-haiku-5-5", tokens{input: 100_000, output: 1000}, "0.0105"},
		{anthropic, "claude-haiku-5-5", tokens{input: 1, cacheRead: 100_000, output: 1000}, "0.007501"},
		{anthropic, "claude-opus-5-5", tokens{input: 1000, output: 1000, regional: true}, "0.0264"},
		{anthropic, "claude-sonnet-4-5", tokens{input: 300_000, output: 1000}, "1.8225"},
		{openAI, "gpt-6.1-sol", tokens{input: 300_000, output: 1000}, "1.215"},
		{openAI, "gpt-6-luna", tokens{cacheRead: 1}, "0.000001"},
	} {
		price, ok := PriceOf(office, c.provider, c.model)
		require.True(t, ok)
		require.Equal(t, c.want, price.cost(c.used).Number(), "%+v", c)
	}
	require.Equal(t, money.Max, Rates{Output: money.Max}.cost(tokens{output: maxCount}))
}

func TestNoUsageWithinACeilingCostsMoreThanItsWorst(t *testing.T) {
	office := &policy.Office{}
	rapid.Check(t, func(t *rapid.T) {
		provider := rapid.SampledFrom([]string{anthropic, openAI}).Draw(t, "provider")
		price, _ := PriceOf(office, provider, rapid.SampledFrom(Priced(office, provider)).Draw(t, "model"))
		c := ceiling{rapid.IntRange(1, 400_000).Draw(t, "prompt"), rapid.Bool().Draw(t, "hour"), rapid.Bool().Draw(t, "regional")}
		left, output := c.prompt, rapid.IntRange(1, 64_000).Draw(t, "output")
		take := func() int {
			n := left - rapid.IntRange(0, left).Draw(t, "rest")
			left -= n
			return n
		}
		used := tokens{output: output, regional: c.regional}
		if c.hour {
			used.cacheWriteHour = take()
		}
		used.cacheWrite, used.input, used.cacheRead = take(), take(), take()
		require.LessOrEqual(t, price.cost(used), price.worst(c, output))
	})
}
