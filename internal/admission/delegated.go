package admission

import (
	"context"
	"slices"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/grants"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// The tools that exist only under OAuth.
const (
	ListWorkspacesTool = "list_workspaces"
	SetWorkspaceTool   = "set_active_workspace"
)

// Workspace is an office that an OAuth grant reaches.
type Workspace struct {
	WorkspaceID string `json:"workspaceId"`
	Name        string `json:"name"`
	Member      string `json:"member" doc:"Whom the connection acts for there."`
	Active      bool   `json:"active"`
}

// Workspaces are the offices of one OAuth grant.
type Workspaces interface {
	// List returns those of which the person is a member now.
	List(context.Context) []Workspace
	// Activate makes one of them that of the next HTTP request.
	Activate(ctx context.Context, id string) (Workspace, error)
}

// Delegation is what the OAuth server tells an office of one HTTP request. An
// access token opens nothing without it, and so nothing at any other endpoint.
type Delegation struct {
	Workspaces
	// Access is the digest under which this office knows the request's token.
	Access grants.Digest
	// Adrift means that the active workspace is lost, and that this office stands
	// in for it only to list and switch.
	Adrift bool
}

type delegationKey struct{}

// Delegate returns the context of a request that an office is to serve under OAuth.
func Delegate(ctx context.Context, d *Delegation) context.Context {
	return context.WithValue(ctx, delegationKey{}, d)
}

// DelegationOf returns nil unless a call came under OAuth.
func DelegationOf(ctx context.Context) *Delegation {
	d, _ := ctx.Value(delegationKey{}).(*Delegation)
	return d
}

func (a Authority) authenticateDelegated(ctx context.Context, d *Delegation) (c tools.Caller, err error) {
	err = a.Office.Store.View(ctx, func(v *kit.View) error {
		h, ok := grants.Find(v, grants.Access, d.Access)
		if !ok {
			return errUnauthenticated
		}
		c = tools.Caller{
			Actor: h.Person.Actor(), Kind: string(credentials.Platform), Account: string(h.Person.ID), Credential: h.Grant.ID, Scopes: h.Secret.Scopes,
		}
		if !h.Works(v) {
			return errUnauthenticated
		}
		return nil
	})
	if err == nil && !d.Adrift {
		a.Office.TokenUse.Touch(c.Credential)
	}
	return c, err
}

var errAdrift = fault.New(fault.Forbidden, "this connection can no longer reach its active workspace").
	Advise("Call %s, ask the member which to use, then call %s.", ListWorkspacesTool, SetWorkspaceTool).Because("no_active_workspace")

// checkAdrift keeps a call that was meant for a lost workspace out of this one.
func checkAdrift(req *tools.Request) error {
	// No tool is named while the gate lists the tools or looks for one.
	harmless := []string{"", tools.UnknownTool, ListWorkspacesTool, SetWorkspaceTool}
	if d := DelegationOf(req.Context); d != nil && d.Adrift && !slices.Contains(harmless, req.Tool) {
		return errAdrift
	}
	return nil
}
