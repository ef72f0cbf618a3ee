package platform

import (
	"context"

	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// OAuthTools returns the tools that the table has only under OAuth.
func OAuthTools() []kit.Declaration { return []kit.Declaration{listWorkspaces, setActiveWorkspace} }

// withWorkspaces gives a table its [OAuthTools].
func withWorkspaces(t kit.Table) kit.Table {
	t.Extra = func(v *kit.View) ([]kit.Declaration, error) {
		if admission.DelegationOf(v.Context) == nil {
			return nil, nil
		}
		return OAuthTools(), nil
	}
	intercept := t.Intercept
	t.Intercept = func(tx *kit.Tx, s *tools.Step[*kit.Tx]) error {
		if s.Info.Name == admission.SetWorkspaceTool {
			return s.Next() // a result kept for replay would tell this office of another
		}
		return intercept(tx, s)
	}
	return t
}

var listWorkspaces = kit.Tool[kit.None, List[admission.Workspace]]{
	Name:        admission.ListWorkspacesTool,
	Title:       "List workspaces",
	Description: "Lists the workspaces that the member allowed this connection and still belongs to, and says which is active. Only under OAuth.",
	Only:        []tools.Via{tools.ViaMCP},
	Permission:  policy.AccountManage,
	Target:      kit.Own[kit.None](),
	Detached: func(v *kit.View, _ *kit.None) (func(context.Context) (List[admission.Workspace], error), error) {
		workspaces := admission.DelegationOf(v.Context)
		return func(ctx context.Context) (List[admission.Workspace], error) {
			return List[admission.Workspace]{Items: workspaces.List(ctx)}, nil
		}, nil
	},
}

// SetActiveWorkspaceInput is the input of set_active_workspace.
type SetActiveWorkspaceInput struct {
	WorkspaceID string `json:"workspaceId" required:"true" min:"1" max:"64" doc:"From list_workspaces."`
}

var setActiveWorkspace = kit.Tool[SetActiveWorkspaceInput, admission.Workspace]{
	Name:  admission.SetWorkspaceTool,
	Title: "Switch workspace",
	Description: "Chooses the workspace that all other tools act on, from the next HTTP request. Calls in the same batch stay where they were, " +
		"so wait for the result. The member's roles may differ there. Only under OAuth.",
	Only:       []tools.Via{tools.ViaMCP},
	Permission: policy.AccountManage,
	Target:     kit.Own[SetActiveWorkspaceInput](),
	Idempotent: true,
	Effect: func(tx *kit.Tx, in *SetActiveWorkspaceInput) (kit.Act[admission.Workspace], error) {
		workspaces := admission.DelegationOf(tx.Context)
		return func(ctx context.Context) (kit.Finish[admission.Workspace], error) {
			active, err := workspaces.Activate(ctx, in.WorkspaceID)
			if err != nil {
				return nil, err
			}
			return func(*kit.Tx) (admission.Workspace, error) { return active, nil }, nil
		}, nil
	},
}
