// Package control carries out the commands of whoever holds an office's
// folder. The process that has the folder open serves them on a Unix socket
// inside it, which only the folder's user can reach.
package control

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/user"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// Command is one command. Exactly one of its fields is set.
type Command struct {
	Call   *Call          `json:"call,omitzero"`
	Ledger *LedgerCommand `json:"ledger,omitzero"`
	Backup *BackupCommand `json:"backup,omitzero"`
}

// Call calls a tool, and puts out its result as JSON.
type Call struct {
	Table string         `json:"table"`
	Tool  string         `json:"tool"`
	Args  jsontext.Value `json:"args"`
	// OSUser is who runs the command.
	OSUser string `json:"os_user"`
	// As is the email of the person whose rights the call has. Without it the
	// call has all rights, and For says whom it is for, if anyone.
	As  string `json:"as"`
	For string `json:"for"`
	// Reload has the call see all of the policy as it is on disk now, since a
	// command often follows an edit. Like any call, it otherwise checks only access.yaml.
	Reload bool `json:"reload,omitzero"`
}

// Target is what commands act on. A [LedgerCommand] needs only the Ledger, but for
// the [Rekey] of an office.
type Target struct {
	Ledger *ledger.Ledger
	Office *office.Office
	Gate   *tools.Gate
}

// Do carries out a command.
func (t Target) Do(ctx context.Context, cmd Command, out io.Writer) error {
	switch {
	case cmd.Call != nil:
		result, err := t.Call(ctx, cmd.Call)
		if err == nil {
			_, err = out.Write(result)
		}
		return err
	case cmd.Ledger != nil:
		if cmd.Ledger.Verb == Rekey && t.Office != nil {
			if err := t.Office.RequireAlone(ctx); err != nil {
				return err
			}
		}
		return cmd.Ledger.do(ctx, t.Ledger, out)
	case cmd.Backup != nil:
		return cmd.Backup.Do(ctx, t.Office.Backups.Source, out)
	}
	return errUnknown
}

// Call calls a tool, and returns its result.
func (t Target) Call(ctx context.Context, c *Call) (jsontext.Value, error) {
	look := t.Office.Policy.Refresh
	if c.Reload {
		look = t.Office.Policy.Reload
	}
	if err := look(ctx); err != nil {
		return nil, err
	}
	caller, err := t.caller(ctx, c)
	if err != nil {
		return nil, err
	}
	result, err := t.Gate.Call(ctx, caller, tools.ViaCLI, c.Table, c.Tool, c.Args)
	return result.JSON, err
}

// OSUser names the user of the operating system that this process runs as.
func OSUser() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return "uid " + strconv.Itoa(os.Getuid())
}

func (t Target) caller(ctx context.Context, c *Call) (caller tools.Caller, err error) {
	caller = kit.Local(c.OSUser, "", "")
	handle := cmp.Or(c.As, c.For)
	if handle == "" {
		return caller, nil
	}
	err = t.Office.Store.View(ctx, func(v *session.View) error {
		a, ok := v.Account(handle)
		switch {
		case !ok:
			return fault.New(fault.NotFound, "%q is not in this office", handle).Advise("People are listed in policy/access.yaml, and agents in policy/agents.")
		case c.As == "":
			caller = kit.Local(c.OSUser, a.Handle, "")
		case a.Kind != people.Human:
			return fault.New(fault.Invalid, "%s is an agent, and a command can act only as a person", a.Handle)
		default:
			caller = kit.Local(c.OSUser, a.Handle, a.ID)
		}
		return nil
	})
	return caller, err
}
