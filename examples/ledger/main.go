// This program records a refund in a ledger, and proves it to an auditor who
// holds nothing but the ledger's public key.
//
//	go run ./examples/ledger DIR
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/officed/officed/ledger"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: ledger DIR")
	}
	if err := run(context.Background(), os.Args[1], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string, out io.Writer) (err error) {
	l, err := ledger.Open(ledger.Config{Dir: dir})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()

	// The state and its entry commit together, or not at all.
	err = l.Update(ctx, func(tx *ledger.Tx) error {
		if tx.Get("refunds", "1042") != nil {
			return errors.New("order 1042 is already refunded")
		}
		tx.Put("refunds", "1042", []byte("2500"))
		tx.Append(ledger.Event{Actor: "human:sam@example.com", Action: "order.refunded", Target: "order:1042", Data: map[string]int{"cents": 2500}})
		return nil
	})
	if err != nil {
		return err
	}

	entries, err := l.Query(ctx, ledger.Query{Target: "order:1042"})
	if err != nil {
		return err
	}
	proof, err := l.Prove(ctx, entries[0].Seq)
	if err != nil {
		return err
	}
	key, err := l.VerifierKey(ctx)
	if err != nil {
		return err
	}

	// The auditor's side needs no ledger.
	proven, err := ledger.VerifyProof(proof, ledger.VerifyOptions{Key: key})
	if err != nil {
		return err
	}
	e := proven.Entry
	_, err = fmt.Fprintf(out, "entry %d is proven: %s %s %s %s\n", e.Seq, e.Actor, e.Action, e.Target, e.Data)
	return err
}
