package table

import (
	"iter"
	"slices"
	"strings"

	"github.com/officed/officed/ledger"
)

// Query selects the keys that start with any of some prefixes. What follows
// the prefix is a key's position. Several prefixes are merged by position, so
// positions must be distinct among them, as they are when they end in an id.
// The zero Query selects nothing.
type Query struct {
	Prefixes []string
	// After resumes behind a position that an earlier scan yielded.
	After   string
	Reverse bool
}

// Under selects the keys that start with one of the prefixes. The empty prefix
// selects all.
func Under(prefixes ...string) Query { return Query{Prefixes: prefixes} }

// Backward reverses the order. With time-ordered ids that is newest first.
func (q Query) Backward() Query {
	q.Reverse = true
	return q
}

// From resumes behind a position. The empty position is the start.
func (q Query) From(position string) Query {
	q.After = position
	return q
}

func (q Query) scan(r ledger.Reader, space string) iter.Seq2[string, []byte] {
	if len(q.Prefixes) == 1 {
		return q.scanPrefix(r, space, q.Prefixes[0], q.After)
	}
	return q.merge(r, space)
}

func (q Query) scanPrefix(r ledger.Reader, space, prefix, after string) iter.Seq2[string, []byte] {
	span := ledger.Range{Prefix: prefix, Reverse: q.Reverse}
	if after != "" {
		span.After = prefix + after
	}
	return func(yield func(string, []byte) bool) {
		for key, value := range r.Scan(space, span) {
			if !yield(key[len(prefix):], value) {
				return
			}
		}
	}
}

// skipUnused drops, with one seek, the first of some sorted prefixes that no
// key starts with. None may be empty. found means that a key starts with the
// first that is left.
func skipUnused(r ledger.Reader, space string, prefixes []string) (rest []string, found bool) {
	for key := range r.Scan(space, ledger.Range{After: prefixes[0][:len(prefixes[0])-1]}) {
		for len(prefixes) > 0 && prefixes[0] < key && !strings.HasPrefix(key, prefixes[0]) {
			prefixes = prefixes[1:]
		}
		return prefixes, len(prefixes) > 0 && strings.HasPrefix(key, prefixes[0])
	}
	return nil, false
}

// merge costs about one seek for each prefix that is in use, and one more for each key that it yields.
func (q Query) merge(r ledger.Reader, space string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		c := q.cursor(r, space)
		for h, ok := c.behind(q.After); ok; h, ok = c.behind("") {
			if !yield(h.position, h.value) {
				return
			}
			c.pass(h.position)
		}
	}
}

// Cursor steps through the positions of a query, and can skip ahead.
type Cursor struct {
	query Query
	r     ledger.Reader
	space string
	// heads hold the next key of each prefix. The first of them sorts last, where it is cheap to remove.
	heads []head
}

type head struct {
	prefix, position string
	value            []byte
}

func (q Query) cursor(r ledger.Reader, space string) *Cursor {
	c := &Cursor{query: q, r: r, space: space}
	for rest := sorted(q.Prefixes); len(rest) > 0; {
		h, ok := c.seek(rest[0], q.After)
		if rest = rest[1:]; ok {
			c.heads = append(c.heads, h)
		} else if len(rest) > 1 && rest[0] != "" {
			rest, _ = skipUnused(r, space, rest)
		}
	}
	slices.SortFunc(c.heads, c.order)
	return c
}

func (c *Cursor) order(a, b head) int {
	if c.query.Reverse {
		return strings.Compare(a.position, b.position)
	}
	return strings.Compare(b.position, a.position)
}

func (c *Cursor) seek(prefix, after string) (head, bool) {
	for position, value := range c.query.scanPrefix(c.r, c.space, prefix, after) {
		return head{prefix, position, value}, true
	}
	return head{}, false
}

// Behind returns the first position behind one, or "". A cursor never goes back.
func (c *Cursor) Behind(position string) string {
	h, _ := c.behind(position)
	return h.position
}

func (c *Cursor) behind(position string) (head, bool) {
	for len(c.heads) > 0 {
		h := c.heads[len(c.heads)-1]
		if position == "" || c.order(h, head{position: position}) < 0 {
			return h, true
		}
		c.pass(position)
	}
	return head{}, false
}

// pass moves the first head behind a position.
func (c *Cursor) pass(position string) {
	prefix := c.heads[len(c.heads)-1].prefix
	c.heads = c.heads[:len(c.heads)-1]
	if next, ok := c.seek(prefix, position); ok {
		at, _ := slices.BinarySearchFunc(c.heads, next, c.order)
		c.heads = slices.Insert(c.heads, at, next)
	}
}
