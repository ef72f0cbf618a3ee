package main

import (
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/sandboxtest"
	"github.com/officed/officed/office/sandbox"
)

// These stand here since a sandbox starts the daemon's own executable, and this
// package's test binary is as large as that.

// BenchmarkSandbox times in turn a program alone, under the least bubblewrap that
// can run it, and in a whole sandbox that is opened and closed. added/bare is what
// the sandbox adds, over what a start under bare bubblewrap takes, by medians.
func BenchmarkSandbox(b *testing.B) {
	sandboxtest.Need(b)
	const program = "/usr/bin/true"
	host := sandbox.New(b.TempDir(), sandbox.Machine{})
	spec := sandbox.Spec{Agent: "ada", Files: []sandbox.File{{Path: "scripts/agent.py", Content: "print()"}}}
	bare := strings.Fields("--unshare-all --ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev " + program)
	ways := []func() error{
		func() error { return exec.Command(program).Run() },
		func() error { return exec.Command("bwrap", bare...).Run() },
		func() error {
			box, err := host.Open(spec)
			if err != nil {
				return err
			}
			defer box.Close()
			c, err := box.Resolve([]string{program})
			if err != nil {
				return err
			}
			_, err = box.Run(context.Background(), sandbox.Command{
				Args: c.Args, Officed: os.Args[0], Files: map[string][]byte{"briefing.md": []byte("You are Ada.")},
				Stdin: strings.NewReader("Hello"), Stdout: io.Discard, Stderr: io.Discard,
			})
			return err
		},
	}
	took := make([][]float64, len(ways))
	for b.Loop() {
		for i, way := range ways {
			start := time.Now()
			require.NoError(b, way())
			took[i] = append(took[i], time.Since(start).Seconds()*1000)
		}
	}
	median := func(way int) float64 { return slices.Sorted(slices.Values(took[way]))[len(took[way])/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(0), "alone-ms")
	b.ReportMetric(median(1), "bare-ms")
	b.ReportMetric(median(2), "sandbox-ms")
	b.ReportMetric((median(2)-median(0))/median(1), "added/bare")
}

func TestAWardenStartsBeforeTheHeavyPackages(t *testing.T) {
	warden := exec.Command(os.Args[0], "--officed-warden", "outside")
	warden.Env = []string{"GODEBUG=inittrace=1"}
	// With no daemon to talk to, it fails at once.
	trace, _ := warden.CombinedOutput()
	assert.Contains(t, string(trace), "warden: ")
	assert.NotRegexp(t, `init (encoding/json|net/http|crypto/tls|\S*/officed/office/policy) `, string(trace))
}
