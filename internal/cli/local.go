package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/control"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/tools/admin"
)

// lockWait is how long a command waits for another to release the folder.
const lockWait = 10 * time.Second

// send has the daemon carry out a command. If there is none, it runs alone,
// which has the folder to itself.
func (a *app) send(ctx context.Context, cmd control.Command, out io.Writer, alone func() error) error {
	return a.whileLocked(ctx, func() error {
		err := control.Send(ctx, a.dir, cmd, out)
		if errors.Is(err, control.ErrNoDaemon) {
			return alone()
		}
		return err
	})
}

// whileLocked tries again for as long as another command has the folder.
func (a *app) whileLocked(ctx context.Context, try func() error) error {
	giveUp := time.After(lockWait)
	for {
		if err := try(); !errors.Is(err, ledger.ErrLocked) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-giveUp:
			return fmt.Errorf("another program has %s open, and takes no commands", a.dir)
		case <-time.After(25 * time.Millisecond):
		}
	}
}

// open opens the office in --dir.
func (a *app) open(idle bool) (*officed.Server, error) {
	cfg := a.config
	cfg.Dir, cfg.Idle, cfg.Unwatched, cfg.NoSocket = a.dir, idle, idle, idle
	cfg.URL = cmp.Or(cfg.URL, control.LastURL(a.dir))
	server, err := officed.Open(cfg)
	if errors.Is(err, officed.ErrNoOffice) {
		return nil, fmt.Errorf("%w; make one with officed init", err)
	}
	return server, err
}

// inOffice opens the office in --dir for one command.
func (a *app) inOffice(ctx context.Context, cmd control.Command, out io.Writer) error {
	return a.together(func() error {
		if a.kept.Server == nil {
			server, err := a.open(true)
			if err != nil {
				return err
			}
			a.kept.Server = server
		}
		return control.Target{Ledger: a.kept.Office.Ledger, Office: a.kept.Office, Gate: a.kept.Gate}.Do(ctx, cmd, out)
	})
}

// keptOffice has a Server from the first call that finds no daemon.
type keptOffice struct{ *officed.Server }

// together opens the office once for all the calls that fn makes. The folder
// stays locked meanwhile, so fn must not wait on the terminal or a pipe.
func (a *app) together(fn func() error) error {
	if a.kept != nil {
		return fn()
	}
	a.kept = &keptOffice{}
	err := fn()
	if a.kept.Server != nil {
		err = errors.Join(err, a.kept.Close())
	}
	a.kept = nil
	return err
}

// call calls a tool on the office in --dir. Its table defaults to admin.
func call[Out any](ctx context.Context, a *app, c control.Call, in any) (out Out, err error) {
	if c.Args, err = json.Marshal(in); err != nil {
		return out, usage("an argument is not valid text: %v", err)
	}
	if c.OSUser = control.OSUser(); c.Table == "" {
		c.Table = admin.Name
	}
	// The policy's files are read once for a command: by the daemon, or by opening the office.
	toDaemon := c
	toDaemon.Reload, a.called = !a.called, true
	var result bytes.Buffer
	alone := func() error { return a.inOffice(ctx, control.Command{Call: &c}, &result) }
	if err := a.send(ctx, control.Command{Call: &toDaemon}, &result, alone); err != nil {
		return out, err
	}
	err = json.Unmarshal(result.Bytes(), &out)
	return out, err
}

// args are the arguments of a call.
type args = map[string]any
