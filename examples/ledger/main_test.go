package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestItProvesTheRefundAndRefusesASecond(t *testing.T) {
	dir := t.TempDir()
	var out strings.Builder
	require.NoError(t, run(t.Context(), dir, &out))
	require.Equal(t, "entry 2 is proven: human:sam@example.com order.refunded order:1042 {\"cents\":2500}\n", out.String())
	require.ErrorContains(t, run(t.Context(), dir, &out), "already refunded")
}
