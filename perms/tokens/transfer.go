package tokens

import "github.com/officed/officed/ledger"

// Transfer gives an unrevoked token to another owner under the same secret, and
// records token.transferred. It is for a token that was minted before its
// account existed. A token of that owner with the same name is revoked.
func Transfer(tx *ledger.Tx, by By, t *Token, owner, subject string) {
	if namesake, ok := Named(tx, owner, t.Name); ok {
		Revoke(tx, by, namesake)
	}
	tx.Delete(spaceNames, nameKey(t.Owner, t.Name))
	t.Owner, t.Subject = owner, subject
	put(tx, t)
	tx.Put(spaceNames, nameKey(owner, t.Name), []byte(t.ID))
	record(tx, by, "token.transferred", t, entryData{})
}
