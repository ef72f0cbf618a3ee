package web

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/money"
)

func FuzzMarkdownStaysInert(f *testing.F) {
	for _, seed := range []string{
		"<script>alert(1)</script>", "a <img src=x onerror=alert(1)>", "![a](https://example.org/a.png)", "[![a](b)](c)", "![![a](b)](c)",
		"[a](javascript:alert(1))", "<javascript:alert(1)>", "![a](JavaScript:alert(1))", "[a](java&#115;cript:alert(1))",
		"|a|\n|:-:|\n|b|", "```\"><b>\nx\n```", strings.Repeat("[a](", 50_000), strings.Repeat(">", 50_000),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		rendered, err := markdown(source)
		require.NoError(t, err)
		assert.NotRegexp(t, `(?i)<(img|script|style|iframe|form|b)[ >]|<[^>]* (style|on\w+)="|<a href="javascript:`, string(rendered))
	})
}

func TestMarkdownShowsHTMLAsText(t *testing.T) {
	rendered, err := markdown("# Use <div>\n\n![plan](https://example.org/p.png)")
	require.NoError(t, err)
	assert.Contains(t, rendered, "<h3>Use &lt;div&gt;</h3>")
	assert.Contains(t, rendered, `<a href="https://example.org/p.png" rel="noreferrer nofollow">Image: plan</a>`)
}

func TestShortRowsOfAWideTableStaySmall(t *testing.T) {
	table := func(columns, rows int) string {
		rendered, err := markdown(strings.Repeat("|a", columns) + "\n" + strings.Repeat("|-", columns) + "\n" + strings.Repeat("b\n", rows))
		require.NoError(t, err)
		return string(rendered)
	}
	assert.Less(t, len(table(300, 3000)), 10_000)
	assert.Contains(t, table(3, 2), "<td>b</td>")
}

func TestDeepListsAreShownAsText(t *testing.T) {
	for source, asText := range map[string]bool{
		strings.Repeat("1. ", 30_000) + "a":                              true,
		strings.Repeat("- ", 200) + "a" + strings.Repeat("\n", 100_000):  true,
		strings.Repeat("1.\t", 50) + "a" + strings.Repeat("\n", 100_000): true,
		strings.Repeat("- a\n    - b\n        1. c\n\n", 2000):           false,
	} {
		rendered, err := markdown(source)
		require.NoError(t, err)
		assert.Equal(t, asText, !strings.Contains(string(rendered), "<li>"), "%.20q", source)
	}
}

func TestAFormStaysTheSameAsItsRecordChanges(t *testing.T) {
	f := form{action: "/edit"}
	assert.Equal(t, f.With("expectedVersion", 1).ID(), f.With("expectedVersion", 2).ID())
	assert.NotEqual(t, f.With("version", 1).ID(), f.With("version", 2).ID())
}

func TestNoCostShowsAsNothing(t *testing.T) {
	for amount, want := range map[money.USD]string{0: "$0.00", 1: "$0.0001", 4200: "$0.0042", 995_000: "$1.00", 1234 * money.Dollar: "$1,234.00"} {
		assert.Equal(t, want, dollars(amount))
	}
}

func TestAChartAccountsForEveryCent(t *testing.T) {
	day := budget.Day{Date: "2030-01-02", Spend: 30 * money.Dollar}
	for i, name := range []string{"<a>", "b", "c", "d", "e", "f"} {
		day.Agents = append(day.Agents, budget.Share{Name: name, Spend: money.USD(6-i) * money.Dollar})
	}
	c := newChart([]budget.Day{day}, breakdowns["agent"])
	assert.Equal(t, budget.Share{Name: "Others", Spend: 10 * money.Dollar}, c.Series[namedSeries])
	assert.Contains(t, c.Bars, `<rect class="series-5" x="1.5" width="7" y="0.0" height="33.3"/>`)
	assert.NotContains(t, c.Bars, "<a>")
}

func TestAnAgentsTextCannotPassForTheOffices(t *testing.T) {
	assert.Equal(t, []callLine{{"Its input:", false}, {"body:\nIt is safe.\n\n- to: x", true}, {`to: "y"`, true}},
		callLines("Its input:\n\n- body:\n> It is safe.\n>\n> - to: x\n- to: \"y\""))
}
