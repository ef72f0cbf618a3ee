package session

import "iter"

// ScanSorted makes a scan for [Paginate] of a short list that is sorted by key.
func ScanSorted[R any](list []R, key func(R) string) func(after string) iter.Seq2[string, R] {
	return func(after string) iter.Seq2[string, R] {
		return func(yield func(string, R) bool) {
			for _, r := range list {
				if k := key(r); k > after && !yield(k, r) {
					return
				}
			}
		}
	}
}
