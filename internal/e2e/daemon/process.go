package daemon

import (
	"bufio"
	"os/exec"
	"regexp"
	"syscall"

	"github.com/stretchr/testify/require"
)

// Process is a daemon on a loopback port of its own choosing. Unless it is
// killed, it must shut down cleanly when the test ends.
type Process struct {
	URL string
	PID int

	cmd *exec.Cmd
	// silent is closed when its output ends.
	silent chan struct{}
}

// Spawn is [Command.Serve] for a daemon that the test may kill. log gets each
// line of its output but the one with its URL.
func (c *Command) Spawn(log func(line string), flags ...string) *Process {
	c.t.Helper()
	p, _ := c.spawn("serve", servingLine, log, flags)
	return p
}

// spawn also returns the first line that matches ready, whose first group is the URL.
func (c *Command) spawn(verb string, ready *regexp.Regexp, log func(string), flags []string) (*Process, []string) {
	c.t.Helper()
	cmd := c.command(append([]string{verb, "--listen", "127.0.0.1:0", "--rate-limit", "0"}, flags...))
	output, err := cmd.StdoutPipe()
	require.NoError(c.t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(c.t, cmd.Start())
	p, found := &Process{PID: cmd.Process.Pid, cmd: cmd, silent: make(chan struct{})}, make(chan []string, 1)
	go func() {
		defer close(p.silent)
		defer close(found)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if m := ready.FindStringSubmatch(lines.Text()); m != nil {
				found <- m
			} else {
				log(lines.Text())
			}
		}
	}()
	c.t.Cleanup(func() {
		if cmd.ProcessState == nil {
			require.NoError(c.t, p.end(syscall.SIGTERM))
		}
	})
	m := <-found
	require.NotNil(c.t, m, "officed %s did not say where it serves", verb)
	p.URL = m[1]
	return p, m
}

// Kill ends the daemon with no warning. It reports whether that is what ended it.
func (p *Process) Kill() bool {
	_ = p.end(syscall.SIGKILL) // its state says more
	return p.cmd.ProcessState != nil && !p.cmd.ProcessState.Exited()
}

func (p *Process) end(signal syscall.Signal) error {
	if err := p.cmd.Process.Signal(signal); err != nil {
		return err
	}
	<-p.silent
	return p.cmd.Wait()
}
