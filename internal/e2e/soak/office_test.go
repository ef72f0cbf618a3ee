// Package soak_test holds the daemon under a long mixed load with faults, and
// under far more load than it can serve. Both need Linux and OFFICED_FULL=1:
//
//	go test ./soak -v -timeout 40m -soak 20m
package soak_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/e2e/daemon"
	"github.com/officed/officed/office/officetest"
)

const (
	owner = officetest.Owner
	// patience is for what must happen, however busy the machine is.
	patience = time.Minute
)

var program = flag.String("program", "", "an officed that is built already")

type args = map[string]any

// office is a folder that daemons serve one after another.
type office struct {
	*daemon.Command
	*record
	t *testing.T
}

func newOffice(t *testing.T, files map[string]string) *office {
	if os.Getenv("OFFICED_FULL") != "1" {
		t.Skip("set OFFICED_FULL=1")
	}
	o := &office{Command: daemon.Use(t, *program), record: &record{calls: map[string]string{}}, t: t}
	if *program == "" {
		o.Command = daemon.Build(t)
	}
	o.Run("init", "--owner", owner)
	for name, text := range files {
		require.NoError(t, o.write(name, text))
	}
	return o
}

func (o *office) policyFile(name string) string { return filepath.Join(o.Dir, "policy", name) }

func (o *office) write(name, text string) error {
	return os.WriteFile(o.policyFile(name), []byte(text), 0o600)
}

// credential is a token, and the table that it opens.
type credential struct{ table, token string }

func (o *office) credential(table, holder, name string, flags ...string) credential {
	return credential{table, o.Run(append([]string{"token", "create", "--kind", table, "--for", holder, "--name", name}, flags...)...)}
}

// life is one process of the daemon.
type life struct {
	*office
	process *daemon.Process
	metrics string
	// ctx ends with the process, so that nothing is sent to a port that it has left.
	ctx       context.Context
	end       context.CancelFunc
	killed    atomic.Bool
	transport *http.Transport
}

var metricsLine = regexp.MustCompile(`msg="serving metrics" listen=(\S+)`)

// start starts a daemon. Any error in its log but an invalid policy file fails the test.
func (o *office) start(flags ...string) *life {
	l := &life{office: o, transport: &http.Transport{MaxIdleConnsPerHost: 2048}}
	l.ctx, l.end = context.WithCancel(o.t.Context())
	l.process = o.Spawn(func(line string) {
		if m := metricsLine.FindStringSubmatch(line); m != nil {
			l.metrics = "http://" + m[1] + "/metrics"
		} else if strings.Contains(line, "level=ERROR") && !strings.Contains(line, "a policy file is invalid") || !strings.Contains(line, "level=") {
			o.fail(fmt.Errorf("the daemon said: %s", line))
		}
	}, append(flags, "--metrics-listen", "127.0.0.1:0")...)
	o.t.Cleanup(l.transport.CloseIdleConnections)
	return l
}

func (l *life) kill() {
	l.killed.Store(true)
	killed := l.process.Kill()
	l.end()
	require.True(l.t, killed, "the daemon had ended by itself")
}

// until repeats a check until it passes, and otherwise returns its last error.
func until(ctx context.Context, limit time.Duration, check func() error) error {
	for deadline := time.Now().Add(limit); ; {
		err := check()
		if err == nil || time.Now().After(deadline) || !pause(ctx, 50*time.Millisecond) {
			return err
		}
	}
}

// pause reports whether a time has passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// crowd runs n goroutines until stop is called, which waits for them.
func crowd(t *testing.T, n int, work func(ctx context.Context, i int)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { work(ctx, i) })
	}
	stop = func() { cancel(); all.Wait() }
	t.Cleanup(stop)
	return stop
}
