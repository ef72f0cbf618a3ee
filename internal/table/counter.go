package table

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"github.com/officed/officed/ledger"
)

// Counter holds one integer a key. A key that was never added to holds zero.
type Counter struct{ space string }

// NewCounter declares a counter. Its name must be unique in the store.
func NewCounter(name string) *Counter { return &Counter{space: name} }

// Get returns the value under key.
func (c *Counter) Get(r ledger.Reader, key string) int64 {
	n, _ := binary.Varint(r.Get(c.space, key))
	return n
}

// Add adds delta to the value under key, and returns the sum.
func (c *Counter) Add(tx *ledger.Tx, key string, delta int64) int64 {
	n := c.Get(tx, key) + delta
	if n == 0 {
		tx.Delete(c.space, key)
	} else {
		tx.Put(c.space, key, binary.AppendVarint(nil, n))
	}
	return n
}

// Scan yields the values that are not zero, each with its position.
func (c *Counter) Scan(r ledger.Reader, q Query) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for pos, data := range q.scan(r, c.space) {
			if n, _ := binary.Varint(data); !yield(pos, n) {
				return
			}
		}
	}
}

// Cursor returns one on the positions that [Counter.Scan] would yield.
func (c *Counter) Cursor(r ledger.Reader, q Query) *Cursor { return q.cursor(r, c.space) }

// InUse returns, in order, those parts with which some [Key] of a counter starts.
// It costs about one seek for each of them, and none for the others.
func InUse[Part ~string](r ledger.Reader, c *Counter, parts []Part) (used []Part) {
	for rest := sorted(parts); len(rest) > 0; {
		key := ""
		for key = range r.Scan(c.space, startOf(rest[0], "")) {
			break
		}
		if key == "" {
			break
		}
		var found bool
		if rest, found = skipTo(rest, key); found {
			used, rest = append(used, rest[0]), rest[1:]
		}
	}
	return used
}

// Place is the first part of a [Key], and the position that follows it.
type Place[Part ~string] struct {
	Part     Part
	Position string
}

// Among yields, in the order of their keys, the values whose [Key] starts with
// one of some parts and has a position behind after. It steps over a short gap
// and seeks over a long one, so it costs at most about one seek a part.
func Among[Part ~string](r ledger.Reader, c *Counter, parts []Part, after string) iter.Seq2[Place[Part], int64] {
	const longGap = 4
	return func(yield func(Place[Part], int64) bool) {
		for rest, gap := sorted(parts), longGap; len(rest) > 0 && gap == longGap; {
			gap = 0
			for key, data := range r.Scan(c.space, startOf(rest[0], after)) {
				var found bool
				rest, found = skipTo(rest, key)
				if _, position, _ := strings.Cut(key, "\x00"); found && (after == "" || position > after) {
					if n, _ := binary.Varint(data); !yield(Place[Part]{rest[0], position}, n) {
						return
					}
					gap = 0
				} else if gap++; gap == longGap || len(rest) == 0 {
					break
				}
			}
		}
	}
}

// startOf selects the keys of a first part that lie behind a position, and all that follow them.
func startOf[Part ~string](part Part, after string) ledger.Range {
	if after == "" {
		return ledger.Range{After: escape(string(part))}
	}
	return ledger.Range{After: Key(string(part)) + after}
}

// skipTo drops the sorted parts that lie before a key. found means that the key
// starts with the first that is left.
func skipTo[Part ~string](parts []Part, key string) (rest []Part, found bool) {
	first, _, _ := strings.Cut(key, "\x00")
	for ; len(parts) > 0; parts = parts[1:] {
		if part := escape(string(parts[0])); part >= first {
			return parts, part == first
		}
	}
	return nil, false
}

// sorted copies only what is out of order.
func sorted[S ~string](list []S) []S {
	if !slices.IsSorted(list) {
		list = slices.Clone(list)
		slices.Sort(list)
	}
	return list
}
