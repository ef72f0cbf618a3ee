package session

import (
	"slices"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/people"
)

// Owned selects, newest first, the records of some owners in an index that
// holds each under [StatusKeys] of its owner and of [Everyone].
func Owned[R any, S ~string](status S, owners []people.ID, after string, owner func(*R) people.ID) table.Subset[R] {
	if !slices.IsSorted(owners) {
		owners = slices.Sorted(slices.Values(owners))
	}
	return table.Subset[R]{
		Whole: table.Under(StatusKeys(status, Everyone)...).Backward().From(after),
		Has: func(rec *R) bool {
			_, found := slices.BinarySearch(owners, owner(rec))
			return found || owners[0] == Everyone
		},
		Prefixes: func() []string { return StatusKeys(status, owners...) },
		Seeks:    len(owners),
	}
}
