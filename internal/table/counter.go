package table

import (
	"encoding/binary"
	"iter"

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

// NextKey returns the first key behind another whose value is not zero.
func (c *Counter) NextKey(r ledger.Reader, after string) (string, bool) {
	for key := range c.Scan(r, Under("").From(after)) {
		return key, true
	}
	return "", false
}
