package admin

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/human"
	"github.com/officed/officed/tools/kit"
)

// EntryInput names an entry of the ledger.
type EntryInput struct {
	Seq uint64 `json:"seq" required:"true" min:"1" record:"true" doc:"The entry's number."`
}

// LedgerEntry is the result of ledger_entry.
type LedgerEntry struct {
	human.Entry `json:",embed"`
	Prev        string `json:"prev" doc:"The hash of the entry before it."`
	Key         string `json:"verifier_key" doc:"The key that verifies its proof."`
}

// ExportInput is the input of ledger_export.
type ExportInput struct {
	Format string `json:"format" default:"jsonl" enum:"jsonl,csv" record:"true" doc:"jsonl can be verified. csv is safe in a spreadsheet."`
}

// LedgerFile is a proof or an export, as a stream.
type LedgerFile struct {
	Name string `json:"name"`
	tools.Download
}

func ledgerFile(name string, content io.ReadCloser, length int) LedgerFile {
	return LedgerFile{name, tools.Download{Content: content, Length: int64(length), Filename: name}}
}

// onLedger makes a read of the ledger itself, which needs no snapshot.
func onLedger[In, Out any](read func(context.Context, *In) (Out, error)) func(*kit.View, *In) (func(context.Context) (Out, error), error) {
	return func(_ *kit.View, in *In) (func(context.Context) (Out, error), error) {
		return func(ctx context.Context) (Out, error) { return read(ctx, in) }, nil
	}
}

var errNoEntry = fault.New(fault.NotFound, "the ledger has no such entry yet")

func ledgerTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[EntryInput, LedgerEntry]{
			Name:        "ledger_entry",
			Title:       "Inspect an entry",
			Description: "Shows one entry of the ledger, with the hash that chains it to the one before.",
			Permission:  policy.LedgerRead,
			Detached: onLedger(func(ctx context.Context, in *EntryInput) (LedgerEntry, error) {
				return readEntry(ctx, o.Ledger, in.Seq)
			}),
		},
		kit.Tool[EntryInput, LedgerFile]{
			Name:        "ledger_proof",
			Title:       "Download a proof",
			Description: "Streams a proof that an entry is in the ledger, which anyone can check with the verifier key.",
			Permission:  policy.LedgerRead,
			Detached: onLedger(func(ctx context.Context, in *EntryInput) (LedgerFile, error) {
				if in.Seq > o.Ledger.Head().Seq {
					return LedgerFile{}, errNoEntry
				}
				proof, err := o.Ledger.Prove(ctx, in.Seq)
				return ledgerFile(fmt.Sprintf("entry-%d.tlog-proof", in.Seq), io.NopCloser(bytes.NewReader(proof)), len(proof)), err
			}),
		},
		kit.Tool[ExportInput, LedgerFile]{
			Name:        "ledger_export",
			Title:       "Export the ledger",
			Description: "Streams every entry, oldest first, as JSON lines or as CSV.",
			Permission:  policy.LedgerRead,
			Detached: onLedger(func(ctx context.Context, in *ExportInput) (LedgerFile, error) {
				export := o.Ledger.Export
				if in.Format == "csv" {
					export = o.Ledger.ExportCSV
				}
				// The stream outlives the call, and ends when its reader is closed.
				r, w := io.Pipe()
				go func() { w.CloseWithError(export(context.WithoutCancel(ctx), w)) }()
				return ledgerFile("ledger."+in.Format, r, 0), nil
			}),
		},
	}
}

func readEntry(ctx context.Context, l *ledger.Ledger, seq uint64) (LedgerEntry, error) {
	found, err := l.Query(ctx, ledger.Query{BeforeSeq: seq + 1, Limit: 1})
	if err != nil {
		return LedgerEntry{}, err
	} else if len(found) == 0 || found[0].Seq != seq {
		return LedgerEntry{}, errNoEntry
	}
	e := found[0]
	key, err := l.VerifierKey(ctx)
	return LedgerEntry{human.Entry{Seq: e.Seq, Time: e.Time, Actor: e.Actor, Action: e.Action, Target: e.Target, Data: e.Data}, e.Prev, key}, err
}
