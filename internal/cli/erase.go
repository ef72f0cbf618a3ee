package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/officed/officed/internal/control"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/erasure"
	"github.com/officed/officed/office/sandbox"
)

func (a *app) eraseCommand() *cobra.Command {
	var email string
	var yes, dryRun bool
	cmd := a.inDir(a.command("erase (--for EMAIL | EMAIL)", "Remove a person's messages, files and transcripts for good", cobra.MaximumNArgs(1), func(ctx context.Context, named []string) error {
		if (email != "") == (len(named) == 1) {
			return usage("name one person, with --for EMAIL")
		} else if email == "" {
			email = named[0]
		}
		if f, ok := a.stdin.(*os.File); ok && !yes && !dryRun && term.IsTerminal(int(f.Fd())) {
			if err := a.confirmErase(ctx, email); err != nil {
				return err
			}
		}
		counts, err := a.erase(ctx, email, dryRun)
		if err != nil {
			return err
		}
		if dryRun {
			fmt.Fprintln(a.stderr, "Nothing was erased. These would be:")
		} else {
			fmt.Fprintln(a.stderr, "Erased, and compacted. The email stays in the ledger's entries, and scheduled or manual backups hold all they did.")
			folders := filepath.Join(a.dir, sandbox.Dir)
			if _, err := os.Stat(folders); err == nil {
				fmt.Fprintf(a.stderr, "Agents that also worked for others may have kept copies in %s, which was not searched.\n", folders)
			}
		}
		_, err = fmt.Fprint(a.stdout, showCounts(counts))
		return err
	}))
	cmd.Flags().Var(&onceFlag{value: &email}, "for", "the person's `email`, also if they were removed")
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask first at a terminal")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only count")
	return cmd
}

func (a *app) erase(ctx context.Context, email string, dryRun bool) (erasure.Counts, error) {
	return call[erasure.Counts](ctx, a, control.Call{Tool: "person_erase"}, args{"email": email, "dry_run": dryRun})
}

func (a *app) confirmErase(ctx context.Context, email string) error {
	counts, err := a.erase(ctx, email, true)
	if err != nil {
		return err
	}
	fmt.Fprintf(a.stderr, "%sErase these of %s? It cannot be undone. [y/N] ", showCounts(counts), text.ForTerminal(email))
	answered := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n')
		answered <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answered:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was erased")
}

func showCounts(c erasure.Counts) string {
	return fmt.Sprintf(`direct chats    %d
chat messages   %d
mail            %d
file revisions  %d
tasks           %d
task comments   %d
memory versions %d
approvals       %d
transcripts     %d
agent folders   %d
repair backups  %d
other records   %d
`, c.Chats, c.Messages, c.Mail, c.Revisions, c.Tasks, c.Comments, c.Memory, c.Approvals, c.Transcripts, c.Folders, c.Backups, c.Other)
}
