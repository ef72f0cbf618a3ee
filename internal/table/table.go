// Package table keeps typed records, with indexes, in a ledger's store.
//
// A table is declared once, in a package variable, and holds no state of its
// own. Records are stored as JSON, so a field may be added without a
// migration. A record that does not decode fails its transaction.
//
//	var runs = table.New("runs", func(r *Run) ID { return r.ID })
//	var byAgent = runs.Index("agent", func(r *Run) []string { return table.One(r.Agent) })
package table

import (
	"fmt"
	"iter"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/ledger"
)

// Table holds records of type R under keys of type K.
type Table[K ~string, R any] struct {
	space string
	key   func(*R) K
	// followers keep the indexes and rollups in step with a change. Either record may be nil.
	followers []func(tx *ledger.Tx, key K, old, rec *R)
}

// New declares a table. Its name must be unique in the store, and a record's
// key must never change.
func New[K ~string, R any](name string, key func(*R) K) *Table[K, R] {
	return &Table[K, R]{space: name, key: key}
}

// Get returns the caller's own copy of a record.
func (t *Table[K, R]) Get(r ledger.Reader, key K) (*R, bool) {
	return t.decode(r, r.Get(t.space, string(key)))
}

// Has reports whether a record exists, without decoding it.
func (t *Table[K, R]) Has(r ledger.Reader, key K) bool {
	return r.Get(t.space, string(key)) != nil
}

// Put inserts or replaces a record, and brings each index up to date.
func (t *Table[K, R]) Put(tx *ledger.Tx, rec *R) {
	key := t.key(rec)
	data, err := json.Marshal(rec, json.Deterministic(true))
	if err != nil {
		tx.Fail(fmt.Errorf("encode a record of %s: %w", t.space, err))
		return
	}
	t.reindex(tx, key, rec)
	tx.Put(t.space, string(key), data)
}

// Delete removes a record, if it exists.
func (t *Table[K, R]) Delete(tx *ledger.Tx, key K) {
	if !t.Has(tx, key) {
		return
	}
	t.reindex(tx, key, nil)
	tx.Delete(t.space, string(key))
}

// Scan yields records in the order of their keys, each with its position.
// The loop's body must not write to the table: collect first.
func (t *Table[K, R]) Scan(r ledger.Reader, q Query) iter.Seq2[string, *R] {
	return func(yield func(string, *R) bool) {
		for pos, data := range q.scan(r, t.space) {
			rec, ok := t.decode(r, data)
			if !ok || !yield(pos, rec) {
				return
			}
		}
	}
}

func (t *Table[K, R]) reindex(tx *ledger.Tx, key K, rec *R) {
	if len(t.followers) == 0 {
		return
	}
	old, _ := t.Get(tx, key)
	for _, follow := range t.followers {
		follow(tx, key, old, rec)
	}
}

func (t *Table[K, R]) decode(r ledger.Reader, data []byte) (*R, bool) {
	if data == nil {
		return nil, false
	}
	rec := new(R)
	if err := json.Unmarshal(data, rec); err != nil {
		r.Fail(fmt.Errorf("decode a record of %s: %w", t.space, err))
		return nil, false
	}
	return rec, true
}

// Take collects at most n values of a scan, or all of them if n is negative.
func Take[V any](scan iter.Seq2[string, V], n int) []V {
	var values []V
	if n == 0 {
		return nil
	}
	for _, v := range scan {
		if values = append(values, v); len(values) == n {
			break
		}
	}
	return values
}

// All collects a whole scan.
func All[V any](scan iter.Seq2[string, V]) []V { return Take(scan, -1) }

// First returns the first value of a scan.
func First[V any](scan iter.Seq2[string, V]) (first V, ok bool) {
	for _, v := range scan {
		return v, true
	}
	return first, false
}
