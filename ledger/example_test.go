package ledger_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/officed/officed/ledger"
)

func ExampleLedger_Update() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "ledger")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	l, err := ledger.Open(ledger.Config{Dir: dir})
	if err != nil {
		log.Fatal(err)
	}
	defer l.Close()

	for _, who := range []string{"sam@example.com", "kim@example.com"} {
		fmt.Println(l.Update(ctx, func(tx *ledger.Tx) error {
			if holder := tx.Get("desks", "7"); holder != nil {
				return fmt.Errorf("desk 7 is held by %s", holder)
			}
			tx.Put("desks", "7", []byte(who))
			tx.Append(ledger.Event{Actor: "human:" + who, Action: "desk.booked", Target: "desk:7"})
			return nil
		}))
	}

	entries, err := l.Query(ctx, ledger.Query{Action: "desk"})
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range entries {
		fmt.Println(e.Seq, e.Actor, e.Action, e.Target)
	}
	// Output:
	// <nil>
	// desk 7 is held by sam@example.com
	// 2 human:sam@example.com desk.booked desk:7
}
