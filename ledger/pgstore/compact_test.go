package pgstore_test

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/pgtest"
	"github.com/officed/officed/ledger/pgstore"
)

func TestCompactWaitsForWhoeverCanStillSeeDeletedRows(t *testing.T) {
	ctx, server := t.Context(), pgtest.New(t)
	store, err := pgstore.Open(ctx, pgstore.Config{URL: server.URL})
	require.NoError(t, err)
	defer store.Close()
	reader, err := pgx.Connect(ctx, server.URL)
	require.NoError(t, err)
	defer reader.Close(ctx)
	_, err = reader.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	require.NoError(t, err)

	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	require.ErrorIs(t, store.Compact(brief), context.DeadlineExceeded)
	_, err = reader.Exec(ctx, "COMMIT")
	require.NoError(t, err)
	require.NoError(t, store.Compact(ctx))
}
