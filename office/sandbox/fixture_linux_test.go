package sandbox_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/sandboxtest"
	"github.com/officed/officed/office/sandbox"
)

// fixture is a box of the agent ada, in an office of its own.
type fixture struct {
	t      testing.TB
	office string
	host   *sandbox.Host
	spec   sandbox.Spec
	// refused gets each host that is refused, and why.
	refused chan string
}

func newFixture(t testing.TB) *fixture {
	sandboxtest.Need(t)
	return newBareFixture(t, false)
}

func newBareFixture(t testing.TB, none bool) *fixture {
	f := &fixture{t: t, office: filepath.Join(t.TempDir(), "office"), refused: make(chan string, 100)}
	write(t, filepath.Join(f.office, "keys", "key"), "the office's key")
	f.host = sandbox.New(f.office, sandbox.Machine{Cgroup: t.TempDir()})
	f.spec = sandbox.Spec{
		Agent:   "ada",
		Office:  http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, "office "+r.URL.Path) }),
		Refused: func(host, why string) { f.refused <- host + ": " + why },
	}
	f.spec.Policy.None = none
	return f
}

func inBothModes(t *testing.T, test func(*testing.T, *fixture)) {
	t.Run("sandbox", func(t *testing.T) { test(t, newFixture(t)) })
	t.Run("none", func(t *testing.T) { test(t, newBareFixture(t, true)) })
}

func write(t testing.TB, path, content string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

func need(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(program, "is not installed")
	}
}

func shell(script string) sandbox.Command {
	return sandbox.Command{Args: []string{"/bin/sh", "-c", "exec 2>&1\n" + script}}
}

// run runs a command in a box of its own, and returns its output unless it has a writer for that.
func (f *fixture) run(ctx context.Context, c sandbox.Command) (string, sandbox.Exit, error) {
	box, err := f.host.Open(f.spec)
	if err != nil {
		return "", sandbox.Exit{}, err
	}
	defer box.Close()
	var out, stderr bytes.Buffer
	if c.Stderr = &stderr; c.Stdout == nil {
		c.Stdout = &out
	}
	if c.Env == nil {
		c.Env = map[string]string{"URL": box.URL, "EXTRA": box.File("")}
	}
	exit, err := box.Run(ctx, c)
	return strings.TrimSpace(out.String() + stderr.String()), exit, err
}

func (f *fixture) must(c sandbox.Command) string {
	f.t.Helper()
	out, _, err := f.run(f.t.Context(), c)
	require.NoError(f.t, err, out)
	return out
}

func (f *fixture) sh(script string) string {
	f.t.Helper()
	return f.must(shell(script))
}

// writerFunc is an [io.Writer].
type writerFunc func([]byte)

func (w writerFunc) Write(p []byte) (int, error) {
	w(p)
	return len(p), nil
}
