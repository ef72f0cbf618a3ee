// Package sandboxtest serves tests that need a sandbox.
package sandboxtest

import (
	"os"
	"testing"

	"github.com/officed/officed/office/sandbox"
)

// Need skips a test on a machine with no sandbox, and fails it under OFFICED_FULL=1.
func Need(t testing.TB) {
	t.Helper()
	switch s := sandbox.Check(); {
	case s.Available:
	case os.Getenv("OFFICED_FULL") == "1":
		t.Fatalf("there is no sandbox: %s. %s", s.Problem, s.Detail)
	default:
		t.Skipf("there is no sandbox: %s", s.Problem)
	}
}
