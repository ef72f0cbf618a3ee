package soak_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// user runs one errand against one process. Once a step has failed, the rest do nothing.
type user struct {
	*soak
	life *life
	dice *rand.Rand
	err  error
}

// try calls a tool over MCP or the JSON API, as the dice fall.
func (u *user) try(ctx context.Context, as credential, tool string, in args) (gjson.Result, error) {
	switch {
	case u.err != nil:
		return gjson.Result{}, u.err
	case endpoints[as.table] != "" && u.dice.IntN(2) == 0:
		return u.life.mcp(ctx, as, tool, in)
	}
	return u.life.api(ctx, as, tool, in)
}

func (u *user) call(as credential, tool string, in args) (out gjson.Result) {
	out, u.err = u.try(u.life.ctx, as, tool, in)
	return out
}

// visit is call for a page or a form.
func (u *user) visit(path string, fields url.Values) (reply string) {
	if u.err == nil {
		reply, u.err = u.life.visit(u.life.ctx, u.browser, path, fields)
	}
	return reply
}

// refused makes a call that must fail with a code.
func (u *user) refused(code string, as credential, tool string, in args) {
	if _, err := u.try(u.life.ctx, as, tool, in); !refusedAs(err, code) {
		u.err = cmp.Or(err, wrong("%s was served, and not refused as %s", tool, code))
	}
}

// wrong is a failure that no kill excuses.
func wrong(format string, a ...any) error { return &refusal{body: fmt.Sprintf(format, a...)} }

// await repeats a read until its result has a value at a path.
func (u *user) await(as credential, tool string, in args, path, want string) {
	u.err = cmp.Or(u.err, until(u.life.ctx, patience, func() error {
		out, err := u.try(u.life.ctx, as, tool, in)
		if got := out.Get(path).String(); err == nil && got != want {
			return fmt.Errorf("%s %v still has %q at %s, not %q", tool, in, got, path, want)
		}
		return err
	}))
}

// wrote is [record.expect] for a write that has just been acknowledged, if it has.
func (u *user) wrote(as credential, tool string, in args, path, want string) {
	if u.err == nil {
		u.expect(as, tool, in, path, want)
	}
}

// woke remembers a run, which must have ended when it is read back.
func (u *user) woke(run string) {
	u.wrote(u.human, "run_get", args{"id": run}, `[ended_at].#`, "1")
}

// briefly gives a context that ends within a time, as that of a client that leaves.
func (u *user) briefly(most time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(u.life.ctx, time.Duration(u.dice.Int64N(int64(most))))
}

// name returns a word that no other errand has.
func (u *user) name() string { return fmt.Sprint("n", u.serial.Add(1)) }

func (u *user) text() string { return u.name() + strings.Repeat(" and so on", u.dice.IntN(100)) }

func oneOf[T any](u *user, choices ...T) T { return choices[u.dice.IntN(len(choices))] }
