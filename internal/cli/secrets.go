package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/officed/officed/internal/control"
	"github.com/officed/officed/office/secrets"
)

func (a *app) secretsCommand() *cobra.Command {
	return group("secrets", "Look after what the office keeps encrypted",
		a.inDir(a.command("rekey", "Encrypt all secrets under a new key, and remove the old one", cobra.NoArgs, a.rekeySecrets)),
	)
}

func (a *app) rekeySecrets(ctx context.Context, _ []string) error {
	done, err := call[secrets.Rotated](ctx, a, control.Call{Tool: "secrets_rekey"}, args{})
	if err != nil {
		return err
	}
	fmt.Fprintf(a.stderr, "Rotated %s. Values encrypted anew: %d.\n", secrets.KeyFile, done.Resealed)
	if done.Unreadable > 0 {
		fmt.Fprintf(a.stderr, "Values that did not open with the old key, and must be set again: %d.\n", done.Unreadable)
	}
	return nil
}
