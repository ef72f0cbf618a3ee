package admin

import (
	"iter"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/human"
	"github.com/officed/officed/tools/kit"
)

// ApprovalInput names an approval, or the window that it opened.
type ApprovalInput struct {
	ID approvals.ID `json:"id" required:"true" max:"64" doc:"The approval's id."`
}

// WindowsInput is the input of windows_list.
type WindowsInput struct {
	Agent     string `json:"agent" max:"63" doc:"Only this agent's windows, by slug."`
	PageInput `json:",embed"`
}

// Window is a capability that an agent holds for a time.
type Window struct {
	ID         approvals.ID     `json:"id"`
	Agent      string           `json:"agent"`
	Capability perms.Permission `json:"capability"`
	Until      time.Time        `json:"until"`
}

func approvalTools(o *office.Office) []kit.Declaration {
	onApproval := kit.OnApproval(policy.ApprovalRead, func(in *ApprovalInput) approvals.ID { return in.ID })
	return []kit.Declaration{
		kit.Tool[ApprovalInput, human.Approval]{
			Name:        "approval_get",
			Title:       "An approval",
			Description: "Shows one request, and what became of it.",
			Permission:  policy.ApprovalRead,
			Target:      onApproval,
			Read: func(v *kit.View, in *ApprovalInput) (human.Approval, error) {
				a, _ := approvals.Get(v, in.ID)
				return human.ShowApproval(v, a), nil
			},
		},
		kit.Tool[ApprovalInput, Done]{
			Name:        "approval_cancel",
			Title:       "Cancel a request",
			Description: "Withdraws a pending request without deciding it, and tells its agent.",
			Permission:  policy.ApprovalRequest,
			Target:      onApproval,
			Destructive: true,
			Write: func(tx *kit.Tx, in *ApprovalInput) (Done, error) {
				a, _ := approvals.Get(tx, in.ID)
				return Done{string(approvals.Cancelled)}, o.Approvals.Cancel(tx, a)
			},
		},
		kit.Tool[WindowsInput, List[Window]]{
			Name:        "windows_list",
			Title:       "List open windows",
			Description: "Lists the capabilities that agents hold for a time, newest first.",
			Permission:  policy.ApprovalRead,
			Target:      kit.OnAgentOrAnywhere(func(in *WindowsInput) string { return in.Agent }),
			Read: func(v *kit.View, in *WindowsInput) (out List[Window], err error) {
				owners := v.Owners(policy.ApprovalRead, in.Agent)
				out.Items, out.NextCursor, err = session.Paginate(v, session.Page{Query: table.Key("windows", in.Agent), Limit: in.Limit, Cursor: in.Cursor},
					func(after string) iter.Seq2[string, *approvals.Window] { return approvals.Windows(v, owners, after) },
					func(w *approvals.Window) Window {
						return Window{w.ID, people.Handle(v, w.Agent), w.Capability, w.Until}
					})
				return out, err
			},
		},
		kit.Tool[ApprovalInput, Done]{
			Name:        "window_close",
			Title:       "Close a window",
			Description: "Takes a lent capability back before its time.",
			Permission:  policy.ApprovalRequest,
			Destructive: true,
			Target: kit.OnRecord("window", policy.ApprovalRead, func(v *kit.View, in *ApprovalInput) (string, people.ID, bool) {
				if w, ok := approvals.GetWindow(v, in.ID); ok {
					return string(w.ID), w.Agent, true
				}
				return "", "", false
			}),
			Write: func(tx *kit.Tx, in *ApprovalInput) (Done, error) {
				w, _ := approvals.GetWindow(tx, in.ID)
				approvals.CloseWindow(tx, w)
				return Done{"closed"}, nil
			},
		},
	}
}
