package web

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/money"
)

// namedSeries is how many series a chart names. The rest are one more.
const namedSeries = 5

var breakdowns = map[string]func(budget.Day) []budget.Share{
	"agent":      func(d budget.Day) []budget.Share { return d.Agents },
	"department": func(d budget.Day) []budget.Share { return d.Departments },
	"model":      func(d budget.Day) []budget.Share { return d.Models },
}

// chart is a stacked bar for each day. A day is 10 wide, and Top is 100 high.
type chart struct {
	Width               int
	Top, Half           money.USD
	First, Middle, Last string
	Series              []budget.Share
	Bars                template.HTML
}

func newChart(days []budget.Day, shares func(budget.Day) []budget.Share) chart {
	c := chart{Width: 10 * len(days), First: dayName(days[0]), Middle: dayName(days[len(days)/2]), Last: "Today", Series: topShares(days, shares)}
	var most, others money.USD
	for _, day := range days {
		most = max(most, day.Spend)
	}
	c.Top = roundUp(most)
	c.Half = c.Top / 2
	var bars strings.Builder
	for i, day := range days {
		var stacked money.USD
		var label, rects strings.Builder
		stack := func(series int, part budget.Share) {
			if part.Spend > 0 {
				stacked += part.Spend
				fmt.Fprintf(&label, "\n%s: %s", part.Name, dollars(part.Spend))
				fmt.Fprintf(&rects, `<rect class="series-%d" x="%d.5" width="7" y="%.1f" height="%.1f"/>`,
					series, 10*i+1, 100-c.height(stacked), max(0.5, c.height(part.Spend)))
			}
		}
		for n, series := range c.Series {
			if at := slices.IndexFunc(shares(day), func(s budget.Share) bool { return s.Name == series.Name }); at >= 0 {
				stack(n, shares(day)[at])
			}
		}
		others += day.Spend - stacked
		stack(len(c.Series), budget.Share{Name: "Others", Spend: day.Spend - stacked})
		fmt.Fprintf(&bars, `<g><title>%s: %s%s</title><rect class="day" x="%d" width="10" height="100"/>%s</g>`,
			dayName(day), dollars(day.Spend), template.HTMLEscapeString(label.String()), 10*i, rects.String())
	}
	if c.Bars = template.HTML(bars.String()); others > 0 {
		c.Series = append(c.Series, budget.Share{Name: "Others", Spend: others})
	}
	return c
}

func (c chart) height(spend money.USD) float64 { return 100 * float64(spend) / float64(c.Top) }

func topShares(days []budget.Day, shares func(budget.Day) []budget.Share) (top []budget.Share) {
	totals := map[string]money.USD{}
	for _, day := range days {
		for _, share := range shares(day) {
			totals[share.Name] += share.Spend
		}
	}
	names := slices.SortedFunc(maps.Keys(totals), func(a, b string) int { return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a, b)) })
	for _, name := range names[:min(len(names), namedSeries)] {
		top = append(top, budget.Share{Name: name, Spend: totals[name]})
	}
	return top
}

// roundUp returns a round sum for the top of an axis, whose half is round too.
func roundUp(most money.USD) money.USD {
	if most == 0 {
		return money.Dollar
	}
	step := max(2*money.Cent, money.USD(math.Pow10(int(math.Log10(float64(most))))))
	return (most + step - 1) / step * step
}

func dayName(d budget.Day) string {
	date, _ := time.Parse(time.DateOnly, d.Date) // the report wrote it
	return date.Format("2 Jan")
}

func percent(spent, limit money.USD) int {
	if spent == 0 {
		return 0
	}
	return int(min(100, 100*float64(spent)/float64(limit)))
}

// meter shows how much of a budget is spent.
func meter(spent, limit money.USD) template.HTML {
	used, tone := percent(spent, limit), ""
	if used == 100 {
		tone = "bad"
	} else if used >= 80 {
		tone = "warn"
	}
	return htmlf(`<progress class="%s" max="100" value="%v" aria-label="%s of %s spent"></progress>`, tone, used, dollars(spent), dollars(limit))
}
