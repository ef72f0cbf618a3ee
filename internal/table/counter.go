package table

import (
	"encoding/binary"
	"iter"
	"slices"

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

// Sum adds the values under some keys. It reads a sparse counter through, and else each key.
func (c *Counter) Sum(r ledger.Reader, keys ...string) (sum int64) {
	const few = 16
	if len(keys) > few {
		keys = slices.Sorted(slices.Values(keys))
		steps, through := len(keys), true
		for key, data := range r.Scan(c.space, ledger.Range{After: keys[0][:max(len(keys[0])-1, 0)]}) {
			for ; len(keys) > 0 && keys[0] <= key; keys = keys[1:] {
				if n, _ := binary.Varint(data); keys[0] == key {
					sum += n
				}
			}
			if steps--; len(keys) == 0 || steps == 0 {
				through = false
				break
			}
		}
		if through {
			return sum
		}
	}
	for _, key := range keys {
		sum += c.Get(r, key)
	}
	return sum
}

// InUse returns, in order, those parts with which some [Key] of a counter starts.
// It costs about one seek for each of them, and none for the others.
func InUse[Part ~string](r ledger.Reader, c *Counter, parts []Part) (used []Part) {
	parts = slices.Sorted(slices.Values(parts))
	rest := make([]string, len(parts))
	for i, part := range parts {
		rest[i] = Key(string(part))
	}
	for len(rest) > 0 {
		var found bool
		if rest, found = skipUnused(r, c.space, rest); found {
			used, rest = append(used, parts[len(parts)-len(rest)]), rest[1:]
		}
	}
	return used
}
