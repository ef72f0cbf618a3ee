package admission

import (
	"cmp"
	"context"
	"slices"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/invitations"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/perms/tokens"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// Authority tells the gate who calls an office, and opens their sessions.
type Authority struct{ Office *office.Office }

var errUnauthenticated = fault.New(fault.Unauthenticated, "the token is not valid for this endpoint")

// Admit brings access.yaml into force before a call proceeds, and keeps the
// floor of free disk.
func (a Authority) Admit(ctx context.Context, c tools.Caller) error {
	if err := a.Office.Policy.Refresh(ctx); err != nil {
		return err
	}
	return a.keepFloor(ctx, c)
}

// Authenticate returns whose call a secret makes on a table.
func (a Authority) Authenticate(ctx context.Context, table, secret string) (c tools.Caller, err error) {
	if d := DelegationOf(ctx); d != nil && table == string(credentials.Platform) {
		return a.authenticateDelegated(ctx, d)
	}
	err = a.Office.Store.View(ctx, func(v *kit.View) error {
		if run, ok := runs.ByToken(v, secret); ok {
			c = tools.Caller{Kind: string(credentials.Agent), Account: string(run.Agent), Credential: run.Target(), Run: string(run.ID)}
		} else if t, ok := tokens.Lookup(v, secret); ok {
			c = tools.Caller{
				Kind: string(credentials.KindOf(t)), Account: t.Owner, Credential: t.ID,
				Scopes: t.Scopes, ReadOnly: slices.Contains(t.Scopes, credentials.ScopeRead),
			}
			if !t.Live(v.Now()) && !credentials.Replaying(v, a.Office.TokenUse, t) {
				c.Actor = subjectOf(v, t)
				return errUnauthenticated
			} else if _, dormant := invitations.ByTarget(v, t.Owner); dormant {
				c.Actor = invitee.Actor
				return errNotAdmitted
			}
		} else if i, ok := invitations.ByProof(v, secret); ok {
			c, err = authenticateInvitee(v, i, table)
			return err
		}
		owner, ok := people.Get(v, people.ID(c.Account))
		if !ok {
			return errUnauthenticated
		}
		if c.Actor = owner.Actor(); c.Kind != table || !credentials.Admitted(v, owner) {
			return errUnauthenticated
		}
		return nil
	})
	if err == nil && c.Run == "" && c.Kind != inviteeKind {
		a.Office.TokenUse.Touch(c.Credential)
	}
	return c, err
}

// Issued reports whether the office made a secret, whether or not it still works.
func (a Authority) Issued(ctx context.Context, secret string) (issued bool, err error) {
	err = a.Office.Store.View(ctx, func(v *kit.View) error {
		_, run := runs.ByToken(v, secret)
		_, token := tokens.Lookup(v, secret)
		_, proof := invitations.ByProof(v, secret)
		issued = run || token || proof
		return nil
	})
	return issued, err
}

// Reading opens a caller's session on a snapshot.
func (a Authority) Reading(r ledger.Reader, req *tools.Request) (*kit.View, error) {
	v := a.Office.Store.Reading(req.Context, r, session.Identity{})
	return v, a.identify(v, req)
}

// Writing opens a caller's session on a transaction.
func (a Authority) Writing(store *ledger.Tx, req *tools.Request) (*kit.Tx, *kit.View, error) {
	tx := a.Office.Store.Writing(req.Context, store, session.Identity{})
	err := a.identify(tx.View, req)
	if req.Finishing {
		return tx, tx.View, nil
	}
	return tx, tx.View, err
}

var viaNames = map[tools.Via]string{
	tools.ViaMCP: "office MCP", tools.ViaAPI: "office API", tools.ViaWeb: "office web pages", tools.ViaCLI: "office command line",
}

// identify gives a session its identity. It fails if the credential or its
// owner is no longer alive in that session's snapshot.
func (a Authority) identify(v *kit.View, req *tools.Request) error {
	c := req.Caller
	v.Identity = session.Identity{Actor: c.Actor, Via: viaNames[req.Via], Credential: c.Credential, OSUser: c.OSUser, For: c.For}
	if c.Kind == kit.LocalKind && c.Account == "" {
		return nil
	}
	if c.Kind == inviteeKind {
		return identifyInvitee(v, req)
	}
	me, ok := people.Get(v, people.ID(c.Account))
	if !ok {
		// Accounts are never deleted, so this caller was never let in.
		v.Fail(errUnauthenticated)
		return errUnauthenticated
	}
	v.Me = me
	if c.Kind == approvalKind {
		return identifyApproved(v, req)
	}
	alive := c.Kind == kit.LocalKind
	if run, ok := runs.Get(v, runs.ID(c.Run)); ok {
		v.Run, v.Thread, v.Origin = run.ID, run.Thread, run.Origin
		alive = run.Leased(v.Now())
	} else if t, ok := tokens.Get(v, c.Credential); ok {
		alive = t.Live(v.Now()) || req.Tool == RotateTool && credentials.Replaying(v, a.Office.TokenUse, t)
	}
	if v.IsHuman() {
		v.Origin.People = []people.ID{me.ID}
	} else {
		v.Lent = func(p perms.Permission) bool { return approvals.Lent(v, me.ID, v.Thread, p) }
	}
	if !alive || !credentials.Admitted(v, me) {
		return errUnauthenticated
	}
	return cmp.Or(checkAdrift(req), checkWorkplace(v, req))
}
