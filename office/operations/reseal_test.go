package operations

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
	"github.com/officed/officed/office/secrets"
)

func TestAnUploadIsRecognisedAfterTheKeyIsRotated(t *testing.T) {
	dir, l := t.TempDir(), ledgertest.New(t)
	journal := func() *Journal {
		box, err := secrets.Open(dir)
		require.NoError(t, err)
		return &Journal{box: box}
	}
	first := &Attempt{journal: journal(), op: &Operation{Account: "ada", ID: "one"}}
	_, err := io.ReadAll(first.Stream(strings.NewReader("content")))
	require.NoError(t, err)
	first.op.Stream = first.fingerprint(first.op)
	require.NoError(t, l.Update(t.Context(), func(tx *ledger.Tx) error {
		tx.Bookkeeping()
		operations.Put(tx, first.op)
		return nil
	}))
	_, err = first.journal.box.Rotate(t.Context(), l, Reseal)
	require.NoError(t, err)

	again := &Attempt{journal: journal()}
	require.NoError(t, l.View(t.Context(), func(r ledger.Reader) error {
		again.replayed, _ = operations.Get(r, first.op.key())
		return nil
	}))
	require.NoError(t, again.SameStream(strings.NewReader("content")))
}
