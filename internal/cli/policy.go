package cli

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/policy/repo"
)

func (a *app) policyCommand() *cobra.Command {
	return group("policy", "Check, explain and merge policy",
		a.inDir(a.command("check", "Validate the policy's files", cobra.NoArgs, a.checkPolicy)),
	)
}

func (a *app) checkPolicy(context.Context, []string) error {
	if err := officed.Exists(a.dir); err != nil {
		return err
	}
	p, err := repo.Load(filepath.Join(a.dir, office.PolicyDir), a.config.Vocabulary())
	if err != nil {
		return fmt.Errorf("the policy is invalid:\n%w", err)
	}
	if warnings := p.Warnings(); len(warnings) > 0 {
		fmt.Fprintf(a.stderr, "These lines have no effect:\n%s\n", text.ForTerminal(warnings.Error()))
	}
	_, err = fmt.Fprintf(a.stdout, "OK. People: %d. Agents: %d. Role templates: %d.\n", len(p.Access.Subjects()), len(p.Agents()), len(p.Templates()))
	return err
}
