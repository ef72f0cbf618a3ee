package people

import (
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
)

type reservation struct {
	Slug string `json:"slug"`
	ID   ID     `json:"id"`
}

var reservations = table.New("accounts.reserved", func(r *reservation) string { return r.Slug })

// Reserve gives a new id to the agent that next enters the policy with a slug,
// so that records can be prepared for it.
func Reserve(tx *ledger.Tx, slug string, id ID) { reservations.Put(tx, &reservation{slug, id}) }

// Release undoes [Reserve].
func Release(tx *ledger.Tx, slug string) { reservations.Delete(tx, slug) }

func newID(tx *ledger.Tx, kind Kind, handle string) ID {
	if r, ok := reservations.Get(tx, handle); ok && kind == Agent {
		Release(tx, handle)
		return r.ID
	}
	return table.NewID[ID]()
}
