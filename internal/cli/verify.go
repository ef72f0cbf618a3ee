package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/officed/officed/internal/control"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/tools/human"
)

// verifying holds the flags of ledger verify.
type verifying struct {
	export, proof, consistency string
	key, anchor                string
	witnesses                  []string
	asJSON                     bool
}

func (a *app) verifyCommand() *cobra.Command {
	var v verifying
	cmd := a.dirFlag(a.command("verify", "Verify a ledger, an export or a proof", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		if cmp.Or(a.dir, v.export, v.proof, v.consistency) == "" {
			return usage("name what to verify with --dir, --file, --proof or --consistency")
		}
		key, keyErr := readSmall(v.key)
		anchor, anchorErr := readSmall(v.anchor)
		if err := errors.Join(keyErr, anchorErr); err != nil {
			return err
		}
		c := &control.LedgerCommand{Verb: control.Verify, Key: string(key), Anchor: anchor, Witnesses: v.witnesses}
		if v.proof != "" || v.consistency != "" {
			return a.verifyProof(v, c.Options())
		}
		return a.verifyLedger(ctx, v, c)
	}))
	f := cmd.Flags()
	f.StringVar(&v.export, "file", "", "verify the export in this `file`, or - for standard input")
	f.StringVar(&v.proof, "proof", "", "verify the proof of one entry in this `file`, and print the entry")
	f.StringVar(&v.consistency, "consistency", "", "verify the proof in this `file` that the ledger extends --anchor, and print the newer anchor")
	f.StringVar(&v.key, "key", "", "the `file` with the verifier key that you hold")
	f.StringVar(&v.anchor, "anchor", "", "the `file` with an anchor that you hold")
	f.StringArrayVar(&v.witnesses, "witness", nil, "the verifier `key` of a witness that must have cosigned")
	f.BoolVar(&v.asJSON, "json", false, "print the report as JSON")
	cmd.MarkFlagsMutuallyExclusive("dir", "file", "proof", "consistency")
	cmd.MarkFlagsMutuallyExclusive("json", "proof", "consistency")
	return cmd
}

func (a *app) verifyProof(v verifying, opts ledger.VerifyOptions) error {
	if opts.Key == "" {
		return usage("a proof needs --key")
	}
	proof, err := readSmall(cmp.Or(v.proof, v.consistency))
	if err != nil {
		return err
	}
	if v.consistency != "" {
		newer, err := ledger.VerifyConsistency(proof, opts)
		if err == nil {
			_, err = a.stdout.Write(newer)
		}
		return err
	}
	proven, err := ledger.VerifyProof(proof, opts)
	if err != nil {
		return err
	}
	return control.WriteLine(a.stdout, proven.Entry)
}

func (a *app) verifyLedger(ctx context.Context, v verifying, c *control.LedgerCommand) (err error) {
	verdicts := &verdictReader{}
	if f, ok := a.stderr.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		verdicts.terminal = f
	}
	if v.export != "" {
		err = c.Verdicts(verdicts, func(opts ledger.VerifyOptions) (ledger.Report, error) { return a.verifyExport(ctx, v.export, opts) })
	} else {
		err = a.send(ctx, control.Command{Ledger: c}, verdicts, func() error {
			return a.withLedgerConfig(func(cfg ledger.Config) error {
				return c.Verdicts(verdicts, func(opts ledger.VerifyOptions) (ledger.Report, error) { return ledger.VerifyDir(ctx, cfg, opts) })
			})
		})
	}
	if err != nil {
		return err
	}
	report := verdicts.last.Report
	if v.asJSON {
		err = control.WriteLine(a.stdout, report)
	} else {
		_, err = fmt.Fprintln(a.stdout, text.ForTerminal(describe(report)))
	}
	if !report.OK {
		return errors.New("the ledger does not verify")
	}
	return err
}

func (a *app) verifyExport(ctx context.Context, name string, opts ledger.VerifyOptions) (ledger.Report, error) {
	if name == "-" {
		return ledger.VerifyExport(ctx, a.stdin, opts)
	}
	f, err := os.Open(name)
	if err != nil {
		return ledger.Report{}, err
	}
	defer f.Close()
	return ledger.VerifyExport(ctx, f, opts)
}

func describe(r *ledger.Report) string {
	switch {
	case r.FirstBrokenSeq != nil:
		return fmt.Sprintf("BROKEN at entry %d: %s", *r.FirstBrokenSeq, r.Problem)
	case !r.OK:
		return "BROKEN: " + r.Problem
	case r.Anchor == nil:
		return fmt.Sprintf("OK: %d entries chain up. No anchor vouches for them, so a cut or a rewrite would not show.", r.Entries)
	}
	return fmt.Sprintf("OK: %d entries chain up. An anchor vouches for %d, and %d are newer. Trust: %s.", r.Entries, r.Anchor.Size, r.Unanchored, r.Trust)
}

// verdictReader reads lines of [control.Verdict], and shows progress.
type verdictReader struct {
	terminal io.Writer
	partial  string
	last     control.Verdict
}

func (r *verdictReader) Write(p []byte) (int, error) {
	r.partial += string(p)
	for {
		line, rest, whole := strings.Cut(r.partial, "\n")
		if !whole {
			return len(p), nil
		}
		r.partial = rest
		if err := json.Unmarshal([]byte(line), &r.last); err != nil {
			return 0, err
		}
		r.show()
	}
}

func (r *verdictReader) show() {
	const clearLine = "\r\x1b[K"
	switch v := r.last; {
	case r.terminal == nil:
	case v.Report != nil:
		fmt.Fprint(r.terminal, clearLine)
	case v.Total == 0:
		fmt.Fprintf(r.terminal, "%sChecked %d entries", clearLine, v.Checked)
	default:
		fmt.Fprintf(r.terminal, "%sChecked %d of %d entries", clearLine, v.Checked, v.Total)
	}
}

func (a *app) transcriptCommand() *cobra.Command {
	return a.inDir(a.command("transcript RUN", "Print a run's transcript, and check it against its hash in the ledger", cobra.ExactArgs(1), func(ctx context.Context, run []string) error {
		var transcript runs.Transcript
		var found human.Entries
		if err := a.together(func() (err error) {
			if transcript, err = call[runs.Transcript](ctx, a, control.Call{Tool: "run_transcript"}, args{"id": run[0]}); err == nil {
				found, err = call[human.Entries](ctx, a, control.Call{Table: human.Name, Tool: "ledger_query"}, args{"action": "run", "target": "run:" + run[0]})
			}
			return err
		}); err != nil {
			return err
		}
		hash, err := transcript.Write(a.stdout)
		if err != nil {
			return err
		}
		for _, entry := range found.Entries {
			var data struct {
				Hash string `json:"transcript_hash"`
			}
			if json.Unmarshal(entry.Data, &data) == nil && data.Hash == hash {
				fmt.Fprintf(a.stderr, "\nOK: its SHA-256, %s, is in entry %d.\n", hash, entry.Seq)
				return nil
			}
		}
		return fmt.Errorf("the transcript was changed: its SHA-256, %s, is not the one in the ledger", hash)
	}))
}
