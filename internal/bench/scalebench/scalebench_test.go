package scalebench

import (
	"os"
	"strings"
	"testing"
)

func TestEveryToolPageAndCommandHasACaseThatSucceeds(t *testing.T) {
	if os.Getenv("OFFICED_FULL") == "" {
		t.Skip("set OFFICED_FULL=1 to run")
	}
	var out strings.Builder
	if err := (Options{}).Run(&out, true); err != nil {
		t.Fatal(err)
	}
	for _, via := range interfaces {
		if !strings.Contains(out.String(), "\n| "+via+" |") {
			t.Errorf("there is no row for %s:\n%s", via, &out)
		}
	}
}
