package scalebench

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/officed/officed/internal/bench/measure"
)

// goal is the most that a call may cost in the large office, against the small one.
const goal = 3

// result holds a case's medians, in the small office and in the large one.
type result struct {
	key
	whole     bool
	wall, cpu [2]time.Duration
}

func ratio(times [2]time.Duration) float64 { return float64(times[1]) / float64(times[0]) }

// worse is the ratio of elapsed time, or that of processor time, which a slow disk does not flatter.
func (r result) worse() float64 { return max(ratio(r.wall), ratio(r.cpu)) }

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// results returns the cases, the worst first.
func (b *bench) results() (all []result) {
	for k, s := range b.samples {
		if len(s.wall[0]) == 0 || len(s.wall[1]) == 0 {
			if len(b.failures) == 0 { // or its scenario has said why
				b.failures = append(b.failures, fmt.Errorf("%s, as %s: %s is allowed in one office only", k.via, k.cast, k.line))
			}
			continue
		}
		all = append(all, result{k, s.whole, [2]time.Duration{median(s.wall[0]), median(s.wall[1])}, [2]time.Duration{median(s.cpu[0]), median(s.cpu[1])}})
	}
	slices.SortFunc(all, func(a, b result) int { return cmp.Compare(b.worse(), a.worse()) })
	return all
}

func (b *bench) report(w io.Writer, sizes [2]size, every bool) {
	fmt.Fprintf(w, "%s agents, %s people, %s runs and %s entries, against %d agents and %d people. ", measure.Count(sizes[1].Agents),
		measure.Count(sizes[1].People), measure.Count(sizes[1].Runs), measure.Count(sizes[1].Entries), sizes[0].Agents, sizes[0].People)
	fmt.Fprint(w, "A case's ratio is the worse of those of its elapsed time and its processor time.\n\n")
	all := b.results()
	pick := func(keep func(result) bool) []result {
		return slices.DeleteFunc(slices.Clone(all), func(r result) bool { return !keep(r) })
	}
	table := measure.NewTable(w, "Interface", "Cases", "Median ratio", "Worst", "Over 3x")
	for _, via := range interfaces {
		if cases := pick(func(r result) bool { return r.via == via && !r.whole }); len(cases) > 0 {
			over := pick(func(r result) bool { return r.via == via && !r.whole && r.worse() > goal })
			table.Row(via, measure.Count(len(cases)), measure.Ratio(cases[len(cases)/2].worse(), 1), measure.Ratio(cases[0].worse(), 1), measure.Count(len(over)))
		}
	}
	table.End()
	// One row stands for a step's other interfaces and callers, but a command that opens the office itself has its own.
	seen := map[string]bool{}
	list(w, "Over 3x, each where it is worst:", pick(func(r result) bool {
		name := r.line
		if r.via == viaStopped {
			name += " " + r.via
		}
		first := !seen[name]
		seen[name] = true
		return first && !r.whole && r.worse() > goal
	}))
	list(w, "Those that must read everything:", pick(func(r result) bool { return r.whole }))
	if every {
		list(w, "Every case:", all)
	}
}

func list(w io.Writer, title string, results []result) {
	if len(results) == 0 {
		return
	}
	fmt.Fprint(w, title, "\n\n")
	table := measure.NewTable(w, "Case", "Interface", "As", "Small", "Large", "Ratio", "Processor time")
	for _, r := range results {
		table.Row("`"+r.line+"`", r.via, r.cast, measure.Duration(r.wall[0]), measure.Duration(r.wall[1]), measure.Ratio(r.wall[1], r.wall[0]), measure.Ratio(r.cpu[1], r.cpu[0]))
	}
	table.End()
}
