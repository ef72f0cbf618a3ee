package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
)

func TestMain(m *testing.M) {
	if os.Getenv("GUARD_EXAMPLE_MAIN") != "" {
		main()
		return
	}
	m.Run()
}

func TestOverStdio(t *testing.T) {
	dir := t.TempDir()
	cmd := exec.Command(os.Args[0], "-dir", dir, "-as", "kim@example.com")
	cmd.Env, cmd.Stderr = []string{"GUARD_EXAMPLE_MAIN=1"}, os.Stderr
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	require.NoError(t, err)

	list, err := session.ListTools(t.Context(), nil)
	require.NoError(t, err)
	require.Len(t, list.Tools, 1)
	assert.Equal(t, "Reads a project's page.\n\nRequires: page.read", list.Tools[0].Description)

	read, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "page_read", Arguments: readInput{"atlas"}})
	require.NoError(t, err)
	assert.False(t, read.IsError)
	write, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "page_write", Arguments: writeInput{"atlas", "Hello"}})
	require.NoError(t, err)
	assert.True(t, write.IsError)
	assert.Contains(t, write.Content[0].(*mcp.TextContent).Text, "you need page.write")
	require.NoError(t, session.Close())

	audit, err := ledger.Open(ledger.Config{Dir: dir})
	require.NoError(t, err)
	defer audit.Close()
	ledgertest.Verify(t, audit)
	assert.Equal(t, []string{"mcp.wiki.page_read", "mcp.wiki.page_write"}, ledgertest.Actions(t, audit, ledger.Query{Actor: "human:kim@example.com"}))
}
