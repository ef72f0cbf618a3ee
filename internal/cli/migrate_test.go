package cli_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/officed/officed/internal/pgtest"
)

func TestMigrate(t *testing.T) {
	url := pgtest.New(t).URL
	testscript.Run(t, testscript.Params{
		Dir: "testdata/migrate", RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status, "serving": serving, "capture": capture},
		Setup: func(env *testscript.Env) error {
			env.Setenv("URL", url)
			return nil
		},
	})
}
