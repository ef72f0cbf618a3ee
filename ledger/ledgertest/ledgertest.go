// Package ledgertest gives tests a real, temporary ledger that is verified when the test ends.
package ledgertest

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"testing"

	"github.com/officed/officed/ledger"
)

// New opens a ledger in a temporary folder. At clean-up the ledger is closed,
// if the test has not done so, and the test fails unless it verifies.
func New(t testing.TB) *ledger.Ledger {
	t.Helper()
	cfg := ledger.Config{Dir: t.TempDir(), Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
	l, err := ledger.Open(cfg)
	if err != nil {
		t.Fatalf("open a ledger: %v", err)
	}
	t.Cleanup(func() {
		if err := l.Close(); err != nil {
			t.Errorf("close the ledger: %v", err)
		}
		report, err := ledger.VerifyDir(context.Background(), cfg, ledger.VerifyOptions{})
		check(t, report, err)
	})
	return l
}

// Verify fails the test unless the ledger verifies.
func Verify(t testing.TB, l *ledger.Ledger) {
	t.Helper()
	report, err := l.Verify(context.Background(), ledger.VerifyOptions{})
	check(t, report, err)
}

func check(t testing.TB, report ledger.Report, err error) {
	t.Helper()
	if err != nil {
		t.Errorf("verify the ledger: %v", err)
	} else if !report.OK {
		t.Errorf("the ledger does not verify: %s", report.Problem)
	}
}

// Entries returns the entries that match q, newest first as Query does. With
// no q.Limit it returns all of them.
func Entries(t testing.TB, l *ledger.Ledger, q ledger.Query) []ledger.Entry {
	t.Helper()
	if q.Limit == 0 {
		q.Limit = math.MaxInt
	}
	entries, err := l.Query(context.Background(), q)
	if err != nil {
		t.Fatalf("query the ledger: %v", err)
	}
	return entries
}

// Actions returns the actions of the entries that match q, in the order in which they happened.
func Actions(t testing.TB, l *ledger.Ledger, q ledger.Query) []string {
	t.Helper()
	var actions []string
	for _, e := range slices.Backward(Entries(t, l, q)) {
		actions = append(actions, e.Action)
	}
	return actions
}
