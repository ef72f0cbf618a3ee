package proposals

import (
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/policy/repo"
)

const MaxPendingByAgent = maxPendingByAgent

// StoreReview returns the review of an edit.
func StoreReview(tx *ledger.Tx, e repo.Edit) *Review {
	r := &Review{ID: "test"}
	r.put(tx, e)
	return r
}
