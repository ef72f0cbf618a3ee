package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/control"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office"
)

// libraryFile is the database of a program that uses package ledger alone.
const libraryFile = "ledger.db"

func (a *app) ledgerCommand() *cobra.Command {
	plain := func(verb control.Verb, short string) *cobra.Command {
		return a.inDir(a.command(string(verb), short, cobra.NoArgs, func(ctx context.Context, _ []string) error {
			return a.onLedger(ctx, control.LedgerCommand{Verb: verb})
		}))
	}
	return group("ledger", "Export, anchor, prove and verify a ledger",
		a.exportCommand(), a.followCommand(), a.proveCommand(), a.verifyCommand(), a.transcriptCommand(),
		plain(control.Anchor, "Print a fresh anchor: the ledger's size and root, signed"),
		plain(control.Key, "Print the key that verifies anchors"),
		plain(control.Rekey, "Replace the key that signs anchors, and print the new verifier key"),
	)
}

func (a *app) exportCommand() *cobra.Command {
	var csv bool
	cmd := a.inDir(a.command("export", "Print every entry, one line of JSON each", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		if csv {
			return a.onLedger(ctx, control.LedgerCommand{Verb: control.ExportCSV})
		}
		// A ledger that cannot be opened can still be saved.
		return a.send(ctx, control.Command{Ledger: &control.LedgerCommand{Verb: control.Export}}, a.stdout, func() error {
			return a.withLedgerConfig(func(cfg ledger.Config) error { return ledger.ExportDir(ctx, cfg, a.stdout) })
		})
	}))
	cmd.Flags().BoolVar(&csv, "csv", false, "print rows that are safe in a spreadsheet, and cannot be verified")
	return cmd
}

func (a *app) followCommand() *cobra.Command {
	c := control.LedgerCommand{Verb: control.Follow}
	cmd := a.inDir(a.command("follow", "Print entries, and each new one while the daemon runs", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		err := control.Send(ctx, a.dir, control.Command{Ledger: &c}, a.stdout)
		if errors.Is(err, control.ErrNoDaemon) {
			err = a.withLedger(func(l *ledger.Ledger) error { return control.WriteEntries(ctx, l, c.Seq, l.Head().Seq, a.stdout) })
		}
		if ctx.Err() != nil {
			return nil
		}
		return err
	}))
	cmd.Flags().Uint64Var(&c.Seq, "after", 0, "start behind this `seq`")
	return cmd
}

func (a *app) proveCommand() *cobra.Command {
	var anchor string
	cmd := a.inDir(a.command("prove [SEQ]", "Print a proof that an entry is in the ledger", cobra.MaximumNArgs(1), func(ctx context.Context, seq []string) (err error) {
		c := control.LedgerCommand{Verb: control.Consistency}
		if len(seq) == 1 {
			c.Verb = control.Prove
			if c.Seq, err = strconv.ParseUint(seq[0], 10, 64); err != nil || c.Seq == 0 {
				return usage("SEQ must be a whole number from 1 on")
			}
		} else if anchor == "" {
			return usage("name an entry's SEQ, or give --anchor")
		}
		if c.Anchor, err = readSmall(anchor); err != nil {
			return err
		}
		return a.onLedger(ctx, c)
	}))
	cmd.Flags().StringVar(&anchor, "anchor", "", "prove against the anchor in this `file`; with no SEQ, prove that the ledger extends it")
	return cmd
}

// onLedger carries out a command on the ledger in --dir.
func (a *app) onLedger(ctx context.Context, c control.LedgerCommand) error {
	cmd := control.Command{Ledger: &c}
	return a.send(ctx, cmd, a.stdout, func() error {
		if c.Verb == control.Rekey && officed.Exists(a.dir) == nil {
			return a.inOffice(ctx, cmd, a.stdout)
		}
		return a.withLedger(func(l *ledger.Ledger) error { return control.Target{Ledger: l}.Do(ctx, cmd, a.stdout) })
	})
}

// withLedger opens the ledger in --dir, and never creates one.
func (a *app) withLedger(use func(*ledger.Ledger) error) error {
	return a.withLedgerConfig(func(cfg ledger.Config) error {
		if _, err := os.Stat(filepath.Join(cfg.Dir, cfg.File)); err != nil && cfg.Store == nil {
			return fmt.Errorf("there is no ledger in %s: %w", cfg.Dir, err)
		}
		l, err := ledger.Open(cfg)
		if err != nil {
			return err
		}
		return errors.Join(use(l), l.Close())
	})
}

// ledgerConfig names the ledger in --dir: an office's, or a library user's.
func (a *app) ledgerConfig() ledger.Config {
	cfg := ledger.Config{Dir: a.dir, File: libraryFile, Logger: a.config.Logger}
	if _, err := os.Stat(filepath.Join(a.dir, office.StoreFile)); err == nil || officed.Exists(a.dir) == nil {
		cfg.File = office.StoreFile
	}
	return cfg
}

// maxSmallFile bounds a key, an anchor or a proof.
const maxSmallFile = 1 << 20

// readSmall returns a file's content, or nil if no file is named.
func readSmall(name string) ([]byte, error) {
	if name == "" {
		return nil, nil
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxSmallFile+1))
	switch {
	case err != nil:
		return nil, err
	case len(bytes.TrimSpace(data)) == 0:
		return nil, fmt.Errorf("%s is empty", name)
	case len(data) > maxSmallFile:
		return nil, fmt.Errorf("%s is too large to be a key, an anchor or a proof", name)
	}
	return data, nil
}
