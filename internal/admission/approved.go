package admission

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/autonomy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// approvalKind is the kind of caller that makes a stored call. Its credential
// is the approval.
const approvalKind = "approval"

func approvalOf(c tools.Caller) approvals.ID {
	return approvals.ID(strings.TrimPrefix(c.Credential, approvalKind+":"))
}

// ApprovedCalls returns what makes approved calls to a table of a gate.
func ApprovedCalls(gate *tools.Gate, table string) autonomy.Gate { return approvedCalls{gate, table} }

type approvedCalls struct {
	gate  *tools.Gate
	table string
}

func (g approvedCalls) Atomic(tool string) bool {
	info, _ := g.gate.Tool(g.table, tool)
	return info.Kind == tools.KindWrite
}

func (g approvedCalls) CallWithin(tx *kit.Tx, a autonomy.Approved) error {
	caller, via := approvedCaller(a)
	_, err := g.gate.CallWithin(tx.Context, tx.Store, caller, via, g.table, a.Tool, a.Arguments)
	return err
}

func (g approvedCalls) Call(ctx context.Context, a autonomy.Approved) error {
	caller, via := approvedCaller(a)
	_, err := g.gate.Upload(ctx, caller, via, g.table, a.Tool, a.Arguments, a.Content, a.Length)
	return err
}

func approvedCaller(a autonomy.Approved) (tools.Caller, tools.Via) {
	return tools.Caller{
		Kind: approvalKind, Credential: a.Approval.Target(), Actor: a.Agent.Actor(), Account: string(a.Agent.ID), Run: string(a.Approval.Run),
	}, cmp.Or(tools.Via(a.Via), tools.ViaMCP)
}

// identifyApproved puts the agent back in the thread that asked, with the same
// people behind it. A person has looked, so a new chain of wakes starts.
func identifyApproved(v *kit.View, req *tools.Request) error {
	a, ok := approvals.Get(v, approvalOf(req.Caller))
	if !ok || a.Status != approvals.Approved || a.Agent != v.Me.ID {
		return errUnauthenticated
	}
	call, err := autonomy.CallOf(a)
	if err != nil {
		return err
	}
	v.Run, v.Thread, v.Origin = a.Run, a.Thread, session.Origin{People: a.Origin.People}
	v.Lent = func(p perms.Permission) bool {
		return slices.Contains(call.Lacks, p) || approvals.Lent(v, a.Agent, a.Thread, p)
	}
	if !v.Me.Present() {
		return fault.New(fault.Conflict, "%s has left the office", v.Me.Handle)
	}
	return nil
}
