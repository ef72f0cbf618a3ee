package measure

import "slices"

// Plus joins two runs of the same work.
func (r Result) Plus(other Result) Result {
	all := slices.Concat(r.Latencies, other.Latencies)
	slices.Sort(all)
	return Result{r.Elapsed + other.Elapsed, all}
}
