package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/officed/officed/internal/control"
	"github.com/officed/officed/tools/admin"
)

func (a *app) loginLinkCommand() *cobra.Command {
	var person string
	cmd := a.inDir(a.command("login-link", "Print a link that signs a person in once, within an hour", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		link, err := a.loginLink(ctx, person)
		if err == nil {
			_, err = fmt.Fprintln(a.stdout, link)
		}
		return err
	}))
	required(cmd, &person, "for", "the person's `email`")
	return cmd
}

func (a *app) loginLink(ctx context.Context, email string) (string, error) {
	link, err := call[admin.LoginLink](ctx, a, control.Call{Tool: "login_link", For: email}, args{"email": email})
	return link.URL, err
}
