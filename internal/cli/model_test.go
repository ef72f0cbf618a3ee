package cli_test

import (
	"context"
	"os"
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

func TestFromInitToAFirstReply(t *testing.T) {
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

	run(0, "", "init", "--owner", "you@example.com")
	agents := filepath.Join(config.Dir, "policy", "agents")
	require.NoError(t, os.WriteFile(filepath.Join(agents, "ada.yaml"), []byte("name: Ada\nrole: assistant\ndepartment: general\n"), 0o600))
	_, complaint := run(1, "", chat...)
	require.Contains(t, complaint, "officed serve")

	server, err := officed.Open(config)
	require.NoError(t, err)
	defer func() { require.NoError(t, server.Close()) }()
	_, complaint = run(1, "", chat...)
	require.Contains(t, complaint, "officed model key anthropic")

	run(2, "", "model", "key", "anthropic")
	run(0, "sk-test\n", "model", "key", "anthropic")
	reply, _ := run(0, "", chat...)
	require.Contains(t, reply, "Hello.\nI am Ada.")
	require.NotContains(t, reply, "\x1b")
	require.Equal(t, "sk-test", provider.Requests()[0].Header.Get("X-Api-Key"))
}
