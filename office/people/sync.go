package people

import (
	"maps"
	"slices"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/policy"
)

// Sync opens, renames and removes accounts so that they match a newly loaded
// policy, and returns those that it removed. before is nil at the first load.
// It touches the store only for those who changed.
func Sync(tx *ledger.Tx, before, after *policy.Policy) (removed []*Account) {
	for _, kind := range []Kind{Human, Agent} {
		was, now := names(before, kind), names(after, kind)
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

// names maps the handles of one kind in a policy to their names.
func names(p *policy.Policy, kind Kind) map[string]string {
	names := map[string]string{}
	switch {
	case p == nil:
	case kind == Agent:
		for _, a := range p.Agents() {
			names[a.Slug] = a.Name
		}
	default:
		for _, s := range p.Access.Subjects() {
			names[s.ID] = s.Name
		}
	}
	return names
}
