package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/officed/officed/internal/control"
	"github.com/officed/officed/tools/admin"
)

// stopCommands are the emergency stops, which need no token.
func (a *app) stopCommands() []*cobra.Command {
	toggle := func(verb, short string) *cobra.Command {
		var all bool
		cmd := a.inDir(a.command(verb+" (SLUG | --all)", short, cobra.MaximumNArgs(1), func(ctx context.Context, slug []string) error {
			tool, in := "office_"+verb, args{}
			if all == (len(slug) == 1) {
				return usage("name one agent, or give --all")
			} else if !all {
				tool, in = "agent_"+verb, args{"slug": slug[0]}
			}
			return a.printStatus(ctx, tool, in)
		}))
		cmd.Flags().BoolVar(&all, "all", false, "the whole office")
		return cmd
	}
	person := func(verb, short string) *cobra.Command {
		return a.inDir(a.command(verb+" EMAIL", short, cobra.ExactArgs(1), func(ctx context.Context, email []string) error {
			return a.printStatus(ctx, "person_"+verb, args{"email": email[0]})
		}))
	}
	return []*cobra.Command{
		toggle("pause", "Stop an agent, or all of them, at once"), toggle("resume", "Let a paused agent or office work again"),
		person("suspend", "Stop a person's tokens and browsers at once"), person("reinstate", "Lift a person's suspension"),
	}
}

func (a *app) printStatus(ctx context.Context, tool string, in args) error {
	done, err := call[admin.Done](ctx, a, control.Call{Tool: tool}, in)
	if err == nil {
		_, err = fmt.Fprintln(a.stdout, done.Status)
	}
	return err
}
