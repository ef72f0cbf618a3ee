package people

import (
	"cmp"
	"maps"
	"slices"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/policy"
)

// Sync opens, renames and removes accounts so that they match a newly loaded
// policy, and returns those that it removed. before is nil at the first load.
// It keeps each agent in the [table.Group] of its department. It touches the store only for those who changed.
func Sync(tx *ledger.Tx, before, after *policy.Policy) (removed []*Account) {
	before = cmp.Or(before, new(policy.Policy))
	for _, kind := range []Kind{Human, Agent} {
		was, now := listings(before, after, kind)
		for _, handle := range slices.Sorted(maps.Keys(now)) {
			if l, known := was[handle]; !known || l != now[handle] {
				admit(tx, kind, handle, now[handle])
			}
		}
		for _, handle := range slices.Sorted(maps.Keys(was)) {
			if _, stays := now[handle]; stays {
				continue
			}
			if a, ok := Find(tx, kind, handle); ok {
				a.Removed = tx.Now()
				accounts.Put(tx, a)
				table.Regroup(tx, table.Member(a.ID), "")
				record(tx, "account.removed", a)
				removed = append(removed, a)
			}
		}
	}
	return removed
}

func admit(tx *ledger.Tx, kind Kind, handle string, l listing) {
	a, known := Find(tx, kind, handle)
	if !known {
		a = &Account{ID: newID(tx, kind, handle), Kind: kind, Handle: handle}
		record(tx, "account.opened", a)
	}
	a.Name = l.name
	accounts.Put(tx, a)
	table.Regroup(tx, table.Member(a.ID), l.department)
}

func record(tx *ledger.Tx, action string, a *Account) {
	tx.Append(ledger.Event{Actor: "system:policy", Action: action, Target: a.Actor(), Data: struct {
		Account ID `json:"account"`
	}{a.ID}})
}

// listing is what the store keeps of an account's policy.
type listing struct {
	name       string
	department table.Unit // a person has none
}

// listings maps handles of one kind to their listings in two policies. It may leave out those that are alike.
func listings(before, after *policy.Policy, kind Kind) (was, now map[string]listing) {
	was, now = map[string]listing{}, map[string]listing{}
	if kind == Agent {
		earlier, later := before.TouchedAgents(after)
		for _, a := range earlier {
			was[a.Slug] = listing{a.Name, table.Group(a.Department)}
		}
		for _, a := range later {
			now[a.Slug] = listing{a.Name, table.Group(a.Department)}
		}
		return was, now
	}
	earlier, later := before.TouchedPeople(after)
	for _, s := range earlier {
		was[s.ID] = listing{name: s.Name}
	}
	for _, s := range later {
		now[s.ID] = listing{name: s.Name}
	}
	return was, now
}
