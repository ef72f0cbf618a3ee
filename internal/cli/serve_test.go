package cli_test

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/cli"
)

func TestServeWaitsForACommandThatHasTheFolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		require.NoError(t, officed.Init(dir, officed.Seed{Owner: "sam@example.com"}))
		command, err := officed.Open(officed.Config{Dir: dir, Idle: true, Unwatched: true, NoSocket: true})
		require.NoError(t, err)
		defer func() { require.NoError(t, command.Close()) }()

		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		cli.Run(ctx, officed.Config{}, []string{"serve", "--dir", dir, "--listen", "127.0.0.1:0"}, nil, io.Discard, io.Discard)
		assert.Error(t, ctx.Err(), "it was still waiting")
	})
}
