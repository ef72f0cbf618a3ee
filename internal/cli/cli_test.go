package cli_test

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/cli"
	"github.com/officed/officed/internal/control"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"officed": func() {
		ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt)
		os.Exit(cli.Run(ctx, officed.Config{}, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", RequireExplicitExec: true, Cmds: map[string]func(*testscript.TestScript, bool, []string){
		"status": status, "serving": serving, "capture": capture, "replace": replace,
	}})
}

// status CODE ARGS... runs officed, and checks its exit code.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := ts.Exec("officed", args[1:]...); err != nil {
		got = err.Error()
	}
	if got != "exit status "+args[0] {
		ts.Fatalf("want exit status %s, got %s", args[0], got)
	}
}

// serving DIR waits until a daemon in the background takes commands.
func serving(ts *testscript.TestScript, _ bool, args []string) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	for tick := time.Tick(10 * time.Millisecond); !control.Running(ctx, ts.MkAbs(args[0])); {
		select {
		case <-tick:
		case <-ctx.Done():
			ts.Fatalf("no daemon serves %s", args[0])
		}
	}
}

// capture NAME PATTERN sets a variable to a pattern's group in the last output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no %s in the output", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// replace FILE OLD NEW changes the first place where a text stands in a file.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("no %s in %s", args[1], filepath.Base(args[0]))
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(text, args[1], args[2], 1)), 0o600))
}
