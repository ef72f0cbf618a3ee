package operations

import (
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/secrets"
)

// Reseal is the journal's [secrets.Pass].
func Reseal(tx *ledger.Tx, after string, reseal func(name string, sealed []byte) []byte) (next string) {
	var batch []*Operation
	for position, op := range operations.Scan(tx, table.Under("").From(after)) {
		if batch = append(batch, op); len(batch) == secrets.Batch {
			next = position
			break
		}
	}
	for _, op := range batch {
		if len(op.Digest) > 0 {
			op.Digest = reseal("request/"+op.key(), op.Digest)
		}
		if len(op.Sealed) > 0 {
			op.Sealed = reseal("result/"+op.key(), op.Sealed)
		}
		if op.Stream != nil {
			op.Stream.Sealed = reseal("stream/"+op.key(), op.Stream.Sealed)
		}
		operations.Put(tx, op)
	}
	return next
}
