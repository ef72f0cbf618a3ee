// Package cli is the officed command.
//
// Results go to standard output, and all else to standard error. The exit code
// is 0 for success, 1 for a failure or a broken ledger, and 2 for a wrong call.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/text"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// app is one run of the command.
type app struct {
	// config holds what the program brings: its runners, and the like.
	config         officed.Config
	stdin          io.Reader
	stdout, stderr io.Writer
	// dir is the value of --dir.
	dir string
	// dirs are its values where it may repeat.
	dirs []string
	// database is the value of --database.
	database string
	// started is set once the arguments have been accepted.
	started bool
	// serving means that the database must be named, where other commands take the last one.
	serving bool
	// kept is set during [app.together].
	kept *keptOffice
	// called is set by the first call of a tool.
	called bool
}

// Run runs the command with some arguments, and returns its exit code.
func Run(ctx context.Context, config officed.Config, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{config: config, stdin: stdin, stdout: stdout, stderr: stderr}
	a.config.Logger = slog.New(slog.NewTextHandler(stderr, nil))
	a.config.OpenStore = a.openStore
	root := group("officed", "An office for AI agents",
		a.demoCommand(), a.initCommand(), a.serveCommand(),
		a.modelCommand(), a.forgeCommand(), a.secretsCommand(), a.chatCommand(), a.callCommand(), a.tokenCommand(), a.loginLinkCommand(), a.loginProviderCommand(), a.policyCommand(), a.ledgerCommand(), a.doctorCommand(), a.versionCommand(),
	)
	root.AddCommand(a.stopCommands()...)
	root.AddCommand(a.backupCommand(), a.backupKeyCommand(), a.restoreCommand(), a.migrateCommand(), a.eraseCommand())
	root.Long = "An office for AI agents: scoped permissions, hard budgets, approvals, and a ledger that anyone can verify.\n\nTry it with: officed demo"
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	return a.report(cmd, err)
}

// report prints a failure, and returns its exit code.
func (a *app) report(cmd *cobra.Command, err error) int {
	if a.reportRefusal(err) {
		return exitFailure
	}
	fmt.Fprintln(a.stderr, "officed:", text.ForTerminal(err.Error()))
	f, isFault := errors.AsType[*fault.Error](err)
	if !a.started || isFault && f.Code == fault.Invalid {
		fmt.Fprintf(a.stderr, "See %s --help.\n", cmd.CommandPath())
		return exitUsage
	}
	if isFault && f.Recovery != "" {
		fmt.Fprintln(a.stderr, text.ForTerminal(f.Recovery))
	}
	return exitFailure
}

// usage is the error of a wrong call.
func usage(format string, args ...any) error { return fault.New(fault.Invalid, format, args...) }

// group is a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, SuggestionsMinimumDistance: 2, Args: cobra.ArbitraryArgs, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			cmd.SetOut(cmd.ErrOrStderr())
			return errors.Join(cmd.Help(), errors.New("name a command"))
		}
		if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
			return fmt.Errorf("unknown command %q; did you mean %q?", args[0], similar[0])
		}
		return fmt.Errorf("unknown command %q", args[0])
	}}
	// An unknown command is the likelier cause of an unknown flag behind it.
	cmd.Flags().SetInterspersed(false)
	cmd.AddCommand(commands...)
	return cmd
}

// command is a command that does something with its positional arguments.
func (a *app) command(use, short string, accept cobra.PositionalArgs, run func(ctx context.Context, args []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: accept, RunE: func(cmd *cobra.Command, args []string) error {
		a.started = true
		return run(cmd.Context(), args)
	}}
}

// dirFlag gives a command --dir.
func (a *app) dirFlag(cmd *cobra.Command) *cobra.Command {
	a.dir = os.Getenv("OFFICED_DIR")
	cmd.Flags().Var(&onceFlag{value: &a.dir}, "dir", "the office's `folder`, or set OFFICED_DIR")
	_ = cmd.MarkFlagDirname("dir")
	a.databaseFlag(cmd)
	return cmd
}

// inDir gives a command --dir, and refuses to run it without one.
func (a *app) inDir(cmd *cobra.Command) *cobra.Command {
	cmd.PreRunE = func(*cobra.Command, []string) error { return a.needDir() }
	return a.dirFlag(cmd)
}

func (a *app) needDir() error {
	if a.dir == "" {
		return errors.New("name the office's folder with --dir or OFFICED_DIR")
	}
	return nil
}

// onceFlag is a string flag that is refused when repeated, not overwritten.
type onceFlag struct {
	value *string
	set   bool
}

func (f *onceFlag) Set(value string) error {
	if f.set {
		return errors.New("it may be given only once")
	}
	*f.value, f.set = value, true
	return nil
}

func (f *onceFlag) String() string { return "" }
func (f *onceFlag) Type() string   { return "string" }

// required adds a string flag that must be given.
func required(cmd *cobra.Command, value *string, name, help string) {
	cmd.Flags().StringVar(value, name, "", help+" (required)")
	_ = cmd.MarkFlagRequired(name)
}

func (a *app) versionCommand() *cobra.Command {
	return a.command("version", "Print the program's version", cobra.NoArgs, func(context.Context, []string) error {
		_, err := fmt.Fprintln(a.stdout, "officed", officed.Version(), runtime.Version(), runtime.GOOS+"/"+runtime.GOARCH)
		return err
	})
}
