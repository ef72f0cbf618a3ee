// Package daemon builds the officed command, and runs it as a user would.
package daemon

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Command is the officed command, pointed at one office.
type Command struct {
	// Dir is the office's folder, and URL its address once it is served.
	Dir, URL string
	Binary   string
	// Env is added to the command's environment, which holds nothing else.
	Env []string
	t   testing.TB
}

// Build builds the command. Its folder holds no office yet.
func Build(t testing.TB) *Command {
	t.Helper()
	c := Use(t, filepath.Join(t.TempDir(), "officed"))
	build := exec.Command("go", "build", "-buildvcs=false", "-o", c.Binary, "./cmd/officed")
	build.Dir = filepath.Join(Home(t), "..", "..")
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return c
}

// Use is [Build] for a program that is built already.
func Use(t testing.TB, binary string) *Command {
	return &Command{Dir: filepath.Join(t.TempDir(), "office"), Binary: binary, t: t}
}

// Home returns the folder of the end-to-end tests, which holds node_modules.
func Home(t testing.TB) string {
	t.Helper()
	module, err := exec.Command("go", "env", "GOMOD").Output()
	require.NoError(t, err)
	return filepath.Dir(strings.TrimSpace(string(module)))
}

func (c *Command) command(args []string) *exec.Cmd {
	cmd := exec.Command(c.Binary, args...)
	cmd.Env = append([]string{"OFFICED_DIR=" + c.Dir, "TMPDIR=" + os.TempDir()}, c.Env...)
	return cmd
}

// Try runs the command, and returns its standard output and error.
func (c *Command) Try(stdin string, args ...string) (stdout, stderr string, err error) {
	var out, complaints bytes.Buffer
	cmd := c.command(args)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &complaints
	err = cmd.Run()
	return strings.TrimSpace(out.String()), complaints.String(), err
}

// Run is [Command.Try] for a command that has to succeed.
func (c *Command) Run(args ...string) string {
	c.t.Helper()
	stdout, stderr, err := c.Try("", args...)
	require.NoError(c.t, err, "officed %s: %s", strings.Join(args, " "), stderr)
	return stdout
}

// Token creates a token of a kind for an email or a slug.
func (c *Command) Token(kind, holder string) string {
	c.t.Helper()
	return c.Run("token", "create", "--kind", kind, "--for", holder, "--name", "e2e "+kind)
}

var connectLine = regexp.MustCompile(`claude mcp add --transport http office (\S+)/mcp/human --header "Authorization: Bearer (\S+)"`)

// Demo serves the sample office until the test ends, and returns the token that
// it prints. The daemon must then shut down cleanly.
func (c *Command) Demo() (token string) {
	c.t.Helper()
	return c.start("demo", connectLine)[2]
}

var servingLine = regexp.MustCompile(`\bserving\b.*\burl(?:=|":")([^\s"]+)`)

// Serve is [Command.Demo] for an office that the test has made.
func (c *Command) Serve(flags ...string) {
	c.t.Helper()
	c.start("serve", servingLine, flags...)
}

// start runs a daemon that logs to the test, and returns the line that said it was ready.
func (c *Command) start(verb string, ready *regexp.Regexp, flags ...string) []string {
	c.t.Helper()
	p, m := c.spawn(verb, ready, func(line string) { c.t.Log(line) }, flags)
	c.URL = p.URL
	return m
}
