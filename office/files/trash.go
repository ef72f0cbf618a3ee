package files

import (
	"cmp"
	"slices"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/internal/timers"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

const (
	// purgeTimer ends an item's time in the trash.
	purgeTimer timers.Kind = "files.purge"
	// shredTimer goes on releasing the revisions of a deleted file.
	shredTimer timers.Kind = "files.shred"
	// A deletion releases shredAtOnce revisions itself, and leaves any others
	// to timers, which release shredLater each.
	shredAtOnce, shredLater = 2 * maxTree, 100
)

// Trash moves an item, with all that it holds, to the trash of its space. For
// a file, a version other than 0 must be the current one.
func Trash(tx *session.Tx, id ID, expectedVersion int) (*Item, error) {
	it, err := Get(tx.View, id)
	if err != nil {
		return nil, err
	}
	if err := it.changeable(tx); err != nil {
		return nil, err
	}
	if expectedVersion != 0 {
		if err := it.expect(expectedVersion); err != nil {
			return nil, err
		}
	}
	held, _, err := within(tx.View, it, true)
	if err != nil {
		return nil, err
	}
	trashing := &Trashing{Root: it.ID, At: tx.Now(), Until: tx.Now().AddDate(0, 0, tx.Policy.Office.Files.TrashDays)}
	for _, trashed := range append(held, it) {
		trashed.Trash = trashing
		items.Put(tx.Store, trashed)
	}
	timers.Set(tx, purgeTimer, string(it.ID), trashing.Until)
	record(tx, it, "trashed", len(held))
	return it, nil
}

// trashed returns an item in the trash that the actor may change.
func trashed(v *session.View, id ID) (*Item, error) {
	it, err := Get(v, id)
	if err != nil {
		return nil, err
	}
	switch err := MayWrite(v, it.Space); {
	case err != nil:
		return nil, err
	case it.Trash == nil:
		return nil, fault.New(fault.Conflict, "the %s is not in the trash", it.Kind)
	case !it.isTrashRoot():
		return nil, fault.New(fault.Conflict, "the %s was trashed with the folder %s", it.Kind, it.Trash.Root).Advise("Name that folder instead.")
	}
	return it, nil
}

// Restore takes an item out of the trash. With no name it keeps its own. With
// no place it returns to its folder or, if that is gone, to the top of its space.
func Restore(tx *session.Tx, id ID, name string, to Place) (*Item, error) {
	it, err := trashed(tx.View, id)
	if err != nil {
		return nil, err
	}
	it.pin(tx)
	home := Place{Space: it.Space}
	if parent, ok := items.Get(tx, it.Parent); ok && parent.Space == it.Space && parent.Trash == nil {
		home.Folder = parent.ID
	}
	held, err := relocate(tx, it, cmp.Or(name, it.Name), cmp.Or(to, home))
	if err != nil {
		return nil, err
	}
	timers.Clear(tx, purgeTimer, string(it.ID))
	record(tx, it, "restored", held)
	return it, nil
}

// Delete removes an item from the trash for good, with all its revisions.
// What others created in the shared folders takes an admin.
func Delete(tx *session.Tx, id ID) error {
	it, err := trashed(tx.View, id)
	if err != nil {
		return err
	}
	held, _, err := within(tx.View, it, true)
	if err != nil {
		return err
	}
	others := slices.ContainsFunc(append(held, it), func(it *Item) bool { return it.Creator != tx.MyID() })
	if it.Space == Shared && others && (tx.IsAgent() || !tx.Can(policy.ConfigManage, perms.At())) {
		return fault.New(fault.Forbidden, "deleting for good what others created in the shared folders takes a person with %s, office-wide", policy.ConfigManage).
			Advise("Leave it in the trash, which empties itself, or ask an admin.")
	}
	erase(tx, it, held)
	return nil
}

func purge(tx *session.Tx, id string) error {
	it, ok := items.Get(tx, ID(id))
	if !ok || !it.isTrashRoot() {
		return nil
	}
	held, _, err := within(tx.View, it, true)
	if err == nil {
		erase(tx, it, held)
	}
	return err
}

func erase(tx *session.Tx, root *Item, held []*Item) {
	budget := shredAtOnce
	for _, it := range append(held, root) {
		items.Delete(tx.Store, it.ID)
		if it.Kind == File {
			budget -= shred(tx, it.ID, budget)
		}
	}
	timers.Clear(tx, purgeTimer, string(root.ID))
	record(tx, root, "deleted", len(held))
}

// shred releases at most n revisions of a deleted file, and returns how many.
func shred(tx *session.Tx, file ID, n int) int {
	found := table.Take(revisions.Scan(tx, table.Under(table.Key(string(file)))), n+1)
	if len(found) > n {
		found = found[:n]
		timers.Set(tx, shredTimer, string(file), tx.Now())
	}
	for _, r := range found {
		revisions.Delete(tx.Store, revisionKey(file, r.Version))
		release(tx, r.Content)
	}
	return len(found)
}
