package people

import (
	"cmp"
	"maps"
	"slices"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/policy"
)

// Sync opens, renames and removes accounts so that they match a newly loaded
// policy, and returns those that it removed. before is nil at the first load.
// It touches the store only for those who changed.
func Sync(tx *ledger.Tx, before, after *policy.Policy) (removed []*Account) {
	before = cmp.Or(before, new(policy.Policy))
	for _, kind := range []Kind{Human, Agent} {
		was, now := names(before, after, kind)
		for _, handle := range slices.Sorted(maps.Keys(now)) {
			if name, known := was[handle]; !known || name != now[handle] {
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
				record(tx, "account.removed", a)
				removed = append(removed, a)
			}
		}
	}
	return removed
}

func admit(tx *ledger.Tx, kind Kind, handle, name string) {
	a, known := Find(tx, kind, handle)
	if !known {
		a = &Account{ID: newID(tx, kind, handle), Kind: kind, Handle: handle}
		record(tx, "account.opened", a)
	}
	a.Name = name
	accounts.Put(tx, a)
}

func record(tx *ledger.Tx, action string, a *Account) {
	tx.Append(ledger.Event{Actor: "system:policy", Action: action, Target: a.Actor(), Data: struct {
		Account ID `json:"account"`
	}{a.ID}})
}

// names maps handles of one kind to their names in two policies. It may leave out those that are alike.
func names(before, after *policy.Policy, kind Kind) (was, now map[string]string) {
	was, now = map[string]string{}, map[string]string{}
	if kind == Agent {
		earlier, later := before.TouchedAgents(after)
		for _, a := range earlier {
			was[a.Slug] = a.Name
		}
		for _, a := range later {
			now[a.Slug] = a.Name
		}
		return was, now
	}
	earlier, later := before.TouchedPeople(after)
	for _, s := range earlier {
		was[s.ID] = s.Name
	}
	for _, s := range later {
		now[s.ID] = s.Name
	}
	return was, now
}
