package tools

import (
	"context"

	"github.com/officed/officed/ledger"
)

// CallWithin is [Gate.Call] inside a transaction that is already open, so that
// the call and its entry commit with the rest of tx or not at all. The tool must
// be a Write among its table's Tools. The call that tx belongs to has been
// admitted, and this one is not asked again.
func (g *Gate) CallWithin(ctx context.Context, tx *ledger.Tx, caller Caller, via Via, table, tool string, args []byte) (Result, error) {
	t := g.tables[table]
	if t == nil || t.byName[tool] == nil || t.byName[tool].Kind != KindWrite {
		return Result{}, Errorf(Invalid, "only a write of a table can be called within a transaction")
	}
	c := g.newCall(ctx, newRequestID(), caller, via, table)
	c.within = tx
	if f := c.serve(t, tool, args); f != nil {
		return Result{RequestID: c.ID}, f
	}
	return c.result, nil
}

// update runs fn in the call's transaction.
func (c *call) update(fn func(*ledger.Tx) error) error {
	if c.within != nil {
		return fn(c.within)
	}
	return c.door.ledger.Update(c.lasting, fn)
}
