package cli_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/cli"
	"github.com/officed/officed/office/officetest/modeltest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runners/model"
	"github.com/officed/officed/office/runs"
)

func TestFourCommandsFromInitToAFirstReply(t *testing.T) {
	provider := modeltest.New(t, modeltest.InTurn(modeltest.Reply{Text: "Hello.\nI am Ada.\x1b[2J"}))
	config := officed.Config{
		Dir:     filepath.Join(t.TempDir(), "office"),
		Runners: map[string]runs.Runner{policy.RuntimeModel: model.Runner{}}, ModelTransport: provider.Transport(),
	}
	run := func(code int, stdin string, args ...string) (stdout, stderr string) {
		var out, errs strings.Builder
		require.Equal(t, code, cli.Run(context.Background(), config, append(args, "--dir", config.Dir), strings.NewReader(stdin), &out, &errs), errs.String())
		return out.String(), errs.String()
	}
	chat := []string{"chat", "--as", "you@example.com", "ada", "Who are you?"}

	run(2, "", "init", "--owner", "you@example.com", "--agent", "../ada")
	run(0, "", "init", "--owner", "you@example.com", "--agent", "ada")
	serve := func() (stop func()) {
		server, err := officed.Open(config)
		require.NoError(t, err)
		return func() { require.NoError(t, server.Close()) }
	}
	stop := serve()
	_, complaint := run(1, "", chat...)
	require.Contains(t, complaint, "officed model key anthropic")
	stop()

	run(2, "", "model", "key", "anthropic")
	run(0, "sk-test\n", "model", "key", "anthropic")
	stop = serve()
	reply, _ := run(0, "", chat...)
	require.Contains(t, reply, "Hello.\nI am Ada.")
	require.NotContains(t, reply, "\x1b")
	require.Equal(t, "sk-test", provider.Requests()[0].Header.Get("X-Api-Key"))
	stop()

	reply, note := run(0, "", chat...)
	require.Empty(t, reply)
	require.Contains(t, note, "once you run officed serve")
}
