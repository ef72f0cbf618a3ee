package live_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFileThatReturnsToWhatTheLastReloadSawStillApplies(t *testing.T) {
	f := newFixture(t, false, nil)
	first, err := os.ReadFile(f.path(adaFile))
	require.NoError(t, err)
	f.reload()
	f.write(adaFile, string(first)+"# Edited.\n")
	require.NoError(t, f.live.Sync(t.Context(), adaFile))
	require.NotEqual(t, first, f.inForce().File(adaFile))
	f.write(adaFile, string(first))
	f.reload()
	assert.Equal(t, first, f.inForce().File(adaFile))
}
