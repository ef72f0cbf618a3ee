package session

import "iter"

// maxPassed bounds the records that [Sift] passes over for one page.
const maxPassed = 1000

// CursorAt returns the cursor that resumes a list behind a position. It is for
// a scan that stops early to bound its work, which [Paginate] takes for the end.
func (v *View) CursorAt(p Page, position string) string { return v.cursor(p, position) }

// Sift is [Paginate] for a scan of which only some records are kept. Its work is
// bounded, so a page may be short, or empty, and still have a next.
func Sift[R, Item any](v *View, p Page, scan func(after string) iter.Seq2[string, R], keep func(R) bool, show func(R) Item) ([]Item, string, error) {
	var pausedAt string
	items, next, err := Paginate(v, p, func(after string) iter.Seq2[string, R] {
		return func(yield func(string, R) bool) {
			var passed int
			for position, record := range scan(after) {
				if keep(record) {
					if !yield(position, record) {
						return
					}
				} else if passed++; passed == maxPassed {
					pausedAt = position
					return
				}
			}
		}
	}, show)
	if pausedAt != "" {
		next = v.cursor(p, pausedAt)
	}
	return items, next, err
}
