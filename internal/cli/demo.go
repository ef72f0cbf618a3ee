package cli

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/control"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools/admin"
	"github.com/officed/officed/tools/human"
)

//go:embed sample
var sample embed.FS

const (
	demoDir   = "officed-demo"
	demoOwner = "sam@example.com"
	// Each start prints a new token, and keeps those of a few starts before it.
	demoTokenPrefix = "demo "
	demoTokensKept  = 10
)

func (a *app) demoCommand() *cobra.Command {
	var s serving
	return s.flags(a.dirFlag(a.command("demo", "Make a sample office if there is none, and serve it", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		a.dir = cmp.Or(a.dir, demoDir)
		fresh := errors.Is(officed.Exists(a.dir), officed.ErrNoOffice)
		if fresh {
			if err := a.checkUnused(ctx); err != nil {
				return err
			}
			if err := initSample(a.dir); err != nil {
				return err
			}
		}
		return a.serve(ctx, s, func(server *officed.Server) error {
			if fresh {
				if err := a.playHistory(ctx); err != nil {
					return err
				}
			}
			return a.welcome(ctx, server)
		})
	})))
}

func initSample(dir string) error {
	files := policy.Files{}
	err := fs.WalkDir(sample, "sample", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[strings.TrimPrefix(path, "sample/")], err = sample.ReadFile(path)
		}
		return err
	})
	if err != nil {
		return err
	}
	return officed.Init(dir, officed.Seed{Name: "Sample office", Owner: demoOwner, Files: files})
}

// playHistory gives the sample office a past, through its own tools: some
// finished work, a denied request, and one that waits.
func (a *app) playHistory(ctx context.Context) (err error) {
	type result struct {
		RunID     string           `json:"run_id"`
		Approvals []human.Approval `json:"approvals"`
	}
	do := func(person, tool string, in args) (out result) {
		as := control.Call{Table: human.Name, Tool: tool, As: person + "@example.com"}
		if err == nil {
			out, err = call[result](ctx, a, as, in)
		}
		if as.Tool = "run_get"; err == nil && out.RunID != "" {
			_, err = call[result](ctx, a, as, args{"id": out.RunID, "wait_seconds": 10})
		}
		return out
	}
	do("kim", "agent_chat", args{"slug": "ada", "message": "Good morning. Is the login fix ready for review?"})
	do("lee", "mail_send", args{"to": "cleo", "subject": "Refund questions", "body": "Please sum up this week's questions about refunds."})
	do("sam", "agent_chat", args{"slug": "dara", "message": "Compare the three pricing plans that we discussed."})
	do("kim", "agent_chat", args{"slug": "ada", "message": "Deploy the login fix."})
	for _, asked := range do("sam", "approvals_list", args{}).Approvals {
		do("sam", "approval_decide", args{"id": asked.ID, "approve": false, "note": "Wait for the review."})
	}
	do("kim", "agent_chat", args{"slug": "bo", "message": "Deploy the new status page."})
	return err
}

// welcome prints how to connect as the office's first owner.
func (a *app) welcome(ctx context.Context, server *officed.Server) error {
	var owner string
	if err := server.Office.Store.View(ctx, func(v *session.View) error {
		owner = v.Policy.Owners()[0]
		return nil
	}); err != nil {
		return err
	}
	token, err := a.demoToken(ctx, owner)
	if err != nil {
		return err
	}
	link, err := a.loginLink(ctx, owner)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(a.stdout, `
The sample office is at %[1]s, and its files are in %[2]s. You are %[3]s, its owner.
Its agents are rule-based stand-ins that need no model and cost nothing.

Open it in a browser. This link signs you in once, within an hour:

  %[6]s

Or connect Claude Code:

  claude mcp add --transport http office %[4]s --header "Authorization: Bearer %[5]s"

Then ask it: "Show me the office, ask Ada to deploy, and show me her request."
Press Ctrl-C to stop.
`, server.Office.URL, a.dir, owner, shellescape.Quote(server.Office.URL+"/mcp/human"), token, link)
	return err
}

func (a *app) demoToken(ctx context.Context, owner string) (string, error) {
	held, err := call[admin.List[admin.Token]](ctx, a, control.Call{Tool: "tokens_list", For: owner}, args{"for": owner})
	if err != nil {
		return "", err
	}
	earlier := slices.DeleteFunc(held.Items, func(t admin.Token) bool { return !strings.HasPrefix(t.Name, demoTokenPrefix) })
	for _, old := range earlier[:max(0, len(earlier)-demoTokensKept)] {
		if _, err := call[admin.Done](ctx, a, control.Call{Tool: "token_revoke", For: owner}, args{"for": owner, "name": old.Name}); err != nil {
			return "", err
		}
	}
	name := demoTokenPrefix + time.Now().UTC().Format("2006-01-02 15:04:05.000")
	token, err := call[admin.NewToken](ctx, a, control.Call{Tool: "token_create", For: owner}, args{"for": owner, "name": name, "kind": "human"})
	return token.Secret, err
}
