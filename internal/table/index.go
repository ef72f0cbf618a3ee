package table

import (
	"fmt"
	"iter"
	"slices"

	"github.com/officed/officed/ledger"
)

// Index lists a table's records under other keys. Records that share an index
// key follow one another in the order of their own keys.
type Index[K ~string, R any] struct {
	table  *Table[K, R]
	space  string
	keys   func(*R) []string
	counts *Counter
}

// Index declares an index. keys returns the distinct index keys of a record,
// each made by [Key]; a record with none stays out of the index.
func (t *Table[K, R]) Index(name string, keys func(*R) []string) *Index[K, R] {
	ix := &Index[K, R]{table: t, space: t.space + "/" + name, keys: keys}
	t.followers = append(t.followers, ix.update)
	return ix
}

// Counted makes the index keep the number of records under each key, for
// [Index.Count].
func (ix *Index[K, R]) Counted() *Index[K, R] {
	ix.counts = NewCounter(ix.space + "/count")
	return ix
}

// Count returns how many records a [Index.Counted] index holds under the given
// whole keys. It costs one read a key.
func (ix *Index[K, R]) Count(r ledger.Reader, keys ...string) (n int) {
	for _, key := range keys {
		n += int(ix.counts.Get(r, key))
	}
	return n
}

// Keys yields the keys of the matching records, each with its position,
// without reading the records.
func (ix *Index[K, R]) Keys(r ledger.Reader, q Query) iter.Seq2[string, K] {
	return func(yield func(string, K) bool) {
		for pos, key := range q.scan(r, ix.space) {
			if !yield(pos, K(key)) {
				return
			}
		}
	}
}

// Scan yields the matching records, each with its position. The loop's body
// must not write to the table: collect first.
func (ix *Index[K, R]) Scan(r ledger.Reader, q Query) iter.Seq2[string, *R] {
	return func(yield func(string, *R) bool) {
		for pos, key := range ix.Keys(r, q) {
			rec, ok := ix.table.Get(r, key)
			if !ok {
				r.Fail(fmt.Errorf("index %s names a record that is missing", ix.space))
				return
			}
			if !yield(pos, rec) {
				return
			}
		}
	}
}

// Find returns the first record under an index key.
func (ix *Index[K, R]) Find(r ledger.Reader, key string) (*R, bool) {
	return First(ix.Scan(r, Under(key)))
}

func (ix *Index[K, R]) update(tx *ledger.Tx, key K, old, rec *R) {
	var before, after []string
	if old != nil {
		before = ix.keys(old)
	}
	if rec != nil {
		after = ix.keys(rec)
	}
	for _, k := range before {
		if !slices.Contains(after, k) {
			tx.Delete(ix.space, k+string(key))
			ix.count(tx, k, -1)
		}
	}
	for _, k := range after {
		if !slices.Contains(before, k) {
			tx.Put(ix.space, k+string(key), []byte(key))
			ix.count(tx, k, 1)
		}
	}
}

func (ix *Index[K, R]) count(tx *ledger.Tx, key string, delta int64) {
	if ix.counts != nil {
		ix.counts.Add(tx, key, delta)
	}
}
