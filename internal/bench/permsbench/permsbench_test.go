package permsbench

import (
	"strings"
	"testing"
)

func TestEveryEngineGivesTheRightAnswers(t *testing.T) {
	var out strings.Builder
	if err := Run(&out, true); err != nil {
		t.Fatal(err)
	}
	for _, engine := range engines {
		if !strings.Contains(out.String(), engine.name) {
			t.Errorf("no row for %s in\n%s", engine.name, &out)
		}
	}
}
