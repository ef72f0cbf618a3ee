package budget

import (
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/money"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
)

// Restored charges what was spent since the backup, where that is known, so that
// no budget can be spent twice. What was still reserved counts as spent.
func Restored(tx *session.Tx, r session.Restore) error {
	if r.Later == nil {
		return nil
	}
	open := map[string]int64{}
	for _, res := range reservations.Scan(r.Later, table.Under("")) {
		open[table.Key(string(res.Agent), res.Day, res.Department, res.Model)] += int64(res.Amount)
	}
	raiseTo := func(key string, total int64) {
		item := table.Parts(key)
		res := &Reservation{Agent: people.ID(item[0]), Day: item[1], Department: item[2], Model: item[3]}
		charge(tx, res, money.USD(total-items.Get(tx, key)))
	}
	for key, total := range items.Scan(r.Later, table.Under("")) {
		raiseTo(key, total)
	}
	for key, amount := range open {
		raiseTo(key, items.Get(r.Later, key)+amount)
	}
	return nil
}
