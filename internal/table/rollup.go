package table

import (
	"iter"
	"slices"

	"github.com/officed/officed/ledger"
)

// Unit is what a [Rollup] has totals for: a member, a group of members, or [Whole].
type Unit string

// Whole is all members, whether or not they are in a group.
const Whole Unit = "all"

// Member is the unit of one member.
func Member[ID ~string](id ID) Unit { return Unit("m" + id) }

// Group is the unit of the members that [Regroup] last put in it.
func Group(name string) Unit { return Unit("g" + name) }

// Rollup counts by member and position, and keeps the totals of each group and
// of the whole, so that they cost one read however many members they cover.
type Rollup struct{ name string }

// totals is keyed by unit, rollup and position. All rollups share it, so that
// one scan finds everything that moves with a member.
var totals = NewCounter("rollups")

// groupsSpace holds the group of each member that has one.
const groupsSpace = "rollups/groups"

// NewRollup declares a rollup. Its name must be unique among those of the store.
func NewRollup(name string) *Rollup { return &Rollup{name} }

// Rollup declares one that counts the table's records. count returns a record's
// member, and the distinct positions, each made by [Key], at which it counts.
func (t *Table[K, R]) Rollup(name string, count func(*R) (member Unit, positions []string)) *Rollup {
	c := NewRollup(t.space + "/" + name)
	t.followers = append(t.followers, func(tx *ledger.Tx, _ K, old, rec *R) {
		var from, to Unit
		var before, after []string
		if old != nil {
			from, before = count(old)
		}
		if rec != nil {
			to, after = count(rec)
		}
		if from == to && slices.Equal(before, after) {
			return
		}
		for _, position := range before {
			c.Add(tx, from, position, -1)
		}
		for _, position := range after {
			c.Add(tx, to, position, 1)
		}
	})
	return c
}

// Add adds delta to what a member has at a position.
func (c *Rollup) Add(tx *ledger.Tx, member Unit, position string, delta int64) {
	for _, u := range member.upward(tx) {
		totals.Add(tx, c.prefix(u)+position, delta)
	}
}

// Sum adds what some units, which must not overlap, have at a position.
func (c *Rollup) Sum(r ledger.Reader, units []Unit, position string) (sum int64) {
	for _, u := range units {
		sum += totals.Get(r, c.prefix(u)+position)
	}
	return sum
}

// Scan is [Counter.Scan] of each unit in turn, so a position may come once for each.
func (c *Rollup) Scan(r ledger.Reader, q Query, units ...Unit) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for _, u := range units {
			within := q
			within.Prefixes = nil
			for _, prefix := range q.Prefixes {
				within.Prefixes = append(within.Prefixes, c.prefix(u)+prefix)
			}
			for position, n := range totals.Scan(r, within) {
				if !yield(position, n) {
					return
				}
			}
		}
	}
}

func (c *Rollup) prefix(u Unit) string { return Key(string(u), c.name) }

func (u Unit) group(r ledger.Reader) Unit { return Unit(r.Get(groupsSpace, string(u))) }

// upward returns u, and each unit that it is a part of.
func (u Unit) upward(r ledger.Reader) []Unit {
	if group := u.group(r); group != "" {
		return []Unit{u, group, Whole}
	}
	return slices.Compact([]Unit{u, Whole})
}

// Within reports whether u is one of some units, or a part of one.
func (u Unit) Within(r ledger.Reader, units ...Unit) bool {
	return slices.ContainsFunc(u.upward(r), func(above Unit) bool { return slices.Contains(units, above) })
}

// Regroup moves a member, with all that it has in any rollup, to a group, or
// to none if that is "".
func Regroup(tx *ledger.Tx, member, group Unit) {
	from := member.group(tx)
	if from == group {
		return
	}
	for rest, n := range totals.Scan(tx, Under(Key(string(member)))) {
		if from != "" {
			totals.Add(tx, Key(string(from))+rest, -n)
		}
		if group != "" {
			totals.Add(tx, Key(string(group))+rest, n)
		}
	}
	if group == "" {
		tx.Delete(groupsSpace, string(member))
	} else {
		tx.Put(groupsSpace, string(member), []byte(group))
	}
}

// Common returns units that cover just the members which both a and b cover.
func Common(r ledger.Reader, a, b []Unit) (common []Unit) {
	for _, u := range slices.Concat(a, b) {
		if u.Within(r, a...) && u.Within(r, b...) {
			common = append(common, u)
		}
	}
	return slices.Compact(sorted(common))
}
