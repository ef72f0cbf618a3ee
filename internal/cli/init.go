package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/officed/officed"
	"github.com/officed/officed/office/policy"
)

func (a *app) initCommand() *cobra.Command {
	var seed officed.Seed
	cmd := a.inDir(a.command("init", "Make an empty office", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		if err := officed.Init(a.dir, seed); errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("there is already an office in %s", a.dir)
		} else if problems, ok := errors.AsType[policy.Problems](err); ok {
			return usage("%s", problems[0].Message)
		} else if err != nil {
			return err
		}
		link, err := a.loginLink(ctx, seed.Owner)
		if err != nil {
			return err
		}
		fmt.Fprintf(a.stderr, "Made an office in %s, owned by %s. Next:\n\n", a.dir, seed.Owner)
		fmt.Fprintf(a.stderr, "  officed serve --dir %s\n", shellescape.Quote(a.dir))
		fmt.Fprintf(a.stderr, "  officed token create --dir %s --kind human --for %s --name laptop\n", shellescape.Quote(a.dir), shellescape.Quote(seed.Owner))
		fmt.Fprintf(a.stderr, "\nWhile it is served, this link signs you in once, within an hour:\n\n  %s\n", link)
		return nil
	}))
	required(cmd, &seed.Owner, "owner", "the `email` of its first owner")
	cmd.Flags().StringVar(&seed.Name, "name", "Office", "the office's `name`")
	return cmd
}
