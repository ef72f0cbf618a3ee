package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/officed/officed/internal/control"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/internal/yamlfile"
	"github.com/officed/officed/tools/admin"
)

func (a *app) tokenCommand() *cobra.Command {
	var holder, name, kind, expires string
	var scopes []string
	create := a.command("create", "Create a token, and print it", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		in := args{"for": holder, "name": name, "kind": kind, "scopes": scopes}
		if expires != "" {
			when, err := parseExpiry(expires, time.Now())
			if err != nil {
				return err
			}
			in["expires"] = when
		}
		token, err := call[admin.NewToken](ctx, a, control.Call{Tool: "token_create", For: holder}, in)
		if err == nil {
			_, err = fmt.Fprintln(a.stdout, token.Secret)
		}
		return err
	})
	required(create, &kind, "kind", "the `kind` of token: human, agent, platform or admin")
	create.Flags().StringSliceVar(&scopes, "scope", nil, "a `scope` that narrows it; read makes a human or admin token read-only")
	create.Flags().StringVar(&expires, "expires", "", "`when` it ends: a date, a time, or a span such as 12h or 30d")

	revoke := a.command("revoke", "Revoke a token", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		_, err := call[admin.Done](ctx, a, control.Call{Tool: "token_revoke", For: holder}, args{"for": holder, "name": name})
		return err
	})
	list := a.command("list", "List someone's tokens", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		tokens, err := call[admin.List[admin.Token]](ctx, a, control.Call{Tool: "tokens_list", For: holder}, args{"for": holder})
		if err != nil {
			return err
		}
		return a.printTokens(tokens.Items)
	})
	for _, cmd := range []*cobra.Command{create, revoke, list} {
		required(a.inDir(cmd), &holder, "for", "`who` holds it: a person's email or an agent's slug")
		if cmd != list {
			required(cmd, &name, "name", "the token's `name`")
		}
	}
	return group("token", "Create, list and revoke tokens", create, list, revoke)
}

func (a *app) printTokens(tokens []admin.Token) error {
	when := func(t time.Time) string {
		if t.IsZero() {
			return "never"
		}
		return t.Format(time.RFC3339)
	}
	w := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "NAME\tKIND\tSCOPES\tLAST USED\tEXPIRES")
	for _, t := range tokens {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", text.ForTerminal(t.Name), t.Kind, strings.Join(t.Scopes, ","), when(t.LastUsed), when(t.Expires))
	}
	return w.Flush()
}

// parseExpiry reads a span from now, or a deadline as policy files spell it.
func parseExpiry(when string, now time.Time) (time.Time, error) {
	if span, err := time.ParseDuration(when); err == nil {
		return now.Add(span), nil
	}
	if count, ok := strings.CutSuffix(when, "d"); ok {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			return now.AddDate(0, 0, int(days)), nil
		}
	}
	deadline, err := yamlfile.ParseDeadline(when)
	if err != nil {
		return deadline, usage("--expires takes a span such as 12h or 30d, or a date, and %q %v", when, err)
	}
	return deadline, nil
}
