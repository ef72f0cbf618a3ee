package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/cli"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
)

func TestTheCommandReachesTheMountedOfficeAndItsOwnTool(t *testing.T) {
	command := func(args ...string) string {
		var out strings.Builder
		require.Zero(t, cli.Run(t.Context(), officed.Config{}, args, nil, &out, t.Output()))
		return strings.TrimSpace(out.String())
	}
	dir := t.TempDir()
	require.NoError(t, officed.Init(dir, officed.Seed{Owner: officetest.Owner, Files: policy.Files{
		"agents/ada.yaml": []byte(officetest.Agent("Ada", "engineering", policy.RuntimeDemo)),
		"agents/bo.yaml":  []byte(officetest.Agent("Bo", "sales", policy.RuntimeDemo)),
	}}))
	t.Setenv("OFFICED_TOKEN", command("token", "create", "--dir", dir, "--kind", "human", "--for", officetest.Owner, "--name", "laptop"))

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	site := "http://" + listener.Addr().String()
	t.Setenv("OFFICED_URL", site+"/office")
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- serve(ctx, listener, dir) }()

	assert.JSONEq(t, `{"agents": 1}`, command("call", "headcount", "--department", "sales"))
	assert.JSONEq(t, `{"agents": 2}`, command("call", "headcount"))
	assert.Contains(t, command("call", "headcount", "--help"), "Count this department only.")
	assert.Equal(t, "Ada", command("call", "agent_get", "--slug", "ada", "--print-field", "name"))
	home, err := http.Get(site)
	require.NoError(t, err)
	defer home.Body.Close()
	page, err := io.ReadAll(home.Body)
	require.NoError(t, err)
	assert.Equal(t, "Your own site\n", string(page))

	stop()
	require.NoError(t, <-served)
	assert.Equal(t, 2, strings.Count(command("ledger", "export", "--dir", dir), `"api.human.headcount"`))
}
