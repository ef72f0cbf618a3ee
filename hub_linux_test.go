package officed_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/sandboxtest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/sandbox"
)

func TestASandboxSeesNoOtherOfficeOfItsHub(t *testing.T) {
	sandboxtest.Need(t)
	dirs := folders(t, 2)
	host := serveHub(t, officed.Config{AllowPaths: []string{filepath.Dir(dirs[1])}}, dirs...).Servers[0].Office.Sandbox
	_, err := host.Open(sandbox.Spec{Agent: "ada", Policy: policy.Sandbox{Paths: []string{"/home"}}})
	require.ErrorContains(t, err, "does not offer")
	box, err := host.Open(sandbox.Spec{Agent: "ada", Policy: policy.Sandbox{Paths: []string{filepath.Dir(dirs[1])}}})
	require.NoError(t, err)
	defer box.Close()
	var found strings.Builder
	_, err = box.Run(t.Context(), sandbox.Command{Args: []string{"find", dirs[1]}, Stdout: &found})
	require.NoError(t, err)
	require.Equal(t, dirs[1]+"\n", found.String())
}
