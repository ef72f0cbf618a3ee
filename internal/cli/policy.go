package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/control"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/policy/repo"
	"github.com/officed/officed/tools/admin"
)

func (a *app) policyCommand() *cobra.Command {
	var as string
	merge := a.inDir(a.command("merge ID", "Merge a proposal, with one person's rights", cobra.ExactArgs(1), func(ctx context.Context, id []string) error {
		p, err := call[admin.Proposal](ctx, a, control.Call{Tool: "proposal_merge", As: as}, args{"id": id[0]})
		if err == nil {
			_, err = fmt.Fprintf(a.stdout, "%s: %s\n", p.Status, text.ForTerminal(p.Title))
		}
		return err
	}))
	required(merge, &as, "as", "the `email` of the person who merges")
	return group("policy", "Check, explain and merge policy",
		a.inDir(a.command("check", "Validate the policy's files", cobra.NoArgs, a.checkPolicy)),
		a.inDir(a.command("explain EMAIL PERMISSION [TARGET]", "Say whether a person may do something, and which line decides", cobra.RangeArgs(2, 3), a.explain)),
		a.inDir(a.command("proposals", "List the open proposals", cobra.NoArgs, a.listProposals)),
		a.inDir(a.command("show ID", "Print a proposal's diff", cobra.ExactArgs(1), a.showProposal)),
		merge,
	)
}

func (a *app) explain(ctx context.Context, question []string) error {
	in := args{"email": question[0], "permission": question[1], "target": strings.Join(question[2:], "")}
	answer, err := call[admin.Explanation](ctx, a, control.Call{Tool: "policy_explain"}, in)
	if err == nil {
		_, err = fmt.Fprintln(a.stdout, text.ForTerminal(answer.Explanation))
	}
	return err
}

func (a *app) listProposals(ctx context.Context, _ []string) error {
	var list strings.Builder
	err := a.together(func() error {
		for cursor := ""; ; {
			page, err := call[admin.List[admin.Proposal]](ctx, a, control.Call{Tool: "proposals_list"}, args{"cursor": cursor, "limit": 200})
			for _, p := range page.Items {
				fmt.Fprintf(&list, "%s  %s\n", p.ID, text.ForTerminal(p.Title))
			}
			if cursor = page.NextCursor; cursor == "" {
				return err
			}
		}
	})
	_, unwritten := fmt.Fprint(a.stdout, list.String())
	return cmp.Or(err, unwritten)
}

func (a *app) showProposal(ctx context.Context, id []string) error {
	p, err := call[admin.ProposalDetail](ctx, a, control.Call{Tool: "proposal_get"}, args{"id": id[0]})
	if err == nil {
		_, err = fmt.Fprint(a.stdout, text.ForTerminal(fmt.Sprintf("%s (%s)\n\n%s", p.Title, p.Status, p.Diff)))
	}
	return err
}

func (a *app) checkPolicy(context.Context, []string) error {
	if err := officed.Exists(a.dir); err != nil {
		return err
	}
	p, err := repo.Load(filepath.Join(a.dir, office.PolicyDir), a.config.Vocabulary())
	if err != nil {
		fmt.Fprintln(a.stdout, text.ForTerminal(err.Error()))
		return errors.New("the policy is invalid")
	}
	if warnings := p.Warnings(); len(warnings) > 0 {
		fmt.Fprintf(a.stdout, "These lines have no effect:\n%s\n", text.ForTerminal(warnings.Error()))
	}
	_, err = fmt.Fprintf(a.stdout, "OK. People: %d. Agents: %d. Role templates: %d.\n", p.Access.Len(), len(p.Agents()), len(p.Templates()))
	return err
}
