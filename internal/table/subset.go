package table

import (
	"iter"

	"github.com/officed/officed/ledger"
)

// seeksPerRecord is about how many seeks cost as much as reading one record.
const seeksPerRecord = 8

// Subset names the same records in two ways: as those of a query with many
// prefixes, and as those of a query with few that pass a test. Both queries
// must give a record the same position.
type Subset[R any] struct {
	// Whole has the few prefixes. Its direction and its start hold for both.
	Whole Query
	Has   func(*R) bool
	// Prefixes returns the many, and Seeks says about what it costs to merge them.
	Prefixes func() []string
	Seeks    int
}

// ScanSubset is [Index.Scan] of a subset, by [Walk].
func (ix *Index[K, R]) ScanSubset(r ledger.Reader, s Subset[R]) iter.Seq2[string, *R] {
	return Walk(ix.Scan(r, s.Whole), s.Has, s.Seeks, s.Whole.After, func(after string) iter.Seq2[string, *R] {
		return ix.Scan(r, Query{s.Prefixes(), after, s.Whole.Reverse})
	})
}

// Walk yields what merge(after) would, which costs about so many seeks to start.
// whole starts at the same position, and has picks the same records from it.
// Walk reads whole until what it has passed over has cost as much as those seeks,
// and merges from there. So a page of a thick subset costs no seek for each
// prefix, and a page of a thin one about twice the merge.
func Walk[V any](whole iter.Seq2[string, V], has func(V) bool, seeks int, after string, merge func(after string) iter.Seq2[string, V]) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		last := after
		if patience := seeks / seeksPerRecord; patience > 0 {
			for position, rec := range whole {
				if last = position; has(rec) {
					if !yield(position, rec) {
						return
					}
				} else if patience--; patience == 0 {
					break
				}
			}
			if patience > 0 {
				return
			}
		}
		merge(last)(yield)
	}
}
