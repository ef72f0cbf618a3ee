package agent

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/operations"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/kit"
)

// ApprovalRequestInput is the input of approval_request.
type ApprovalRequestInput struct {
	Kind           approvals.Kind   `json:"kind" default:"action" enum:"action,question,capability.window" record:"true" doc:"action asks for a yes or no, question for an answer, and capability.window for a capability that you lack."`
	Title          string           `json:"title" required:"true" min:"1" max:"200" doc:"What you ask, in one line."`
	Details        string           `json:"details" max:"8000" doc:"What a person needs to know to decide."`
	Choices        []string         `json:"choices" max:"10" doc:"The answers that a question allows."`
	Capability     perms.Permission `json:"capability" max:"200" doc:"The capability that a window lends."`
	Minutes        int              `json:"minutes" default:"30" min:"1" max:"1440" doc:"How long a window stays open."`
	ExpiresMinutes int              `json:"expiresInMinutes" default:"1440" min:"1" max:"10080" doc:"How long the request waits for a decision."`
}

// ApprovalInput names one of the caller's requests.
type ApprovalInput struct {
	ApprovalID approvals.ID `json:"approvalId" required:"true" max:"64" doc:"The request's id."`
}

// Approval is a request as its agent sees it.
type Approval struct {
	ApprovalID approvals.ID     `json:"approvalId"`
	Kind       approvals.Kind   `json:"kind"`
	Title      string           `json:"title"`
	Status     approvals.Status `json:"status"`
	ExpiresAt  time.Time        `json:"expiresAt"`
	Note       string           `json:"note,omitzero"`
	Answer     string           `json:"answer,omitzero"`
	Outcome    string           `json:"outcome,omitzero" doc:"What the office did on approval."`
	Result     jsontext.Value   `json:"result,omitzero" doc:"The result of a stored call that was carried out."`
}

func showApproval(a *approvals.Approval) Approval {
	return Approval{a.ID, a.Kind, a.Title, a.Status, a.Expires, a.Note, a.Answer, a.Outcome, nil}
}

func approvalTools(o *office.Office) []kit.Declaration {
	ownApproval := kit.OnApproval(policy.CapApprovalRequest, func(in *ApprovalInput) approvals.ID { return in.ApprovalID })
	return []kit.Declaration{
		kit.Tool[ApprovalRequestInput, Approval]{
			Name:        "approval_request",
			Title:       "Ask a person",
			Description: "Asks a person for approval, an answer or a capability. Do not wait or poll: say that you asked and end your turn. You are told of the outcome.",
			Permission:  policy.CapApprovalRequest,
			Target:      kit.Own[ApprovalRequestInput](),
			Idempotent:  true,
			Write: func(tx *kit.Tx, in *ApprovalRequestInput) (Approval, error) {
				a, err := o.Approvals.File(tx, approvals.Request{
					Kind: in.Kind, Agent: tx.Me.ID, Thread: tx.Thread, Title: in.Title, Details: in.Details,
					Choices: in.Choices, Capability: in.Capability, Minutes: in.Minutes,
				}, time.Duration(in.ExpiresMinutes)*time.Minute)
				if err != nil {
					return Approval{}, err
				}
				return showApproval(a), nil
			},
		},
		kit.Tool[ApprovalInput, Approval]{
			Name:        "approval_status",
			Title:       "A request's status",
			Description: "Shows what became of one of your requests.",
			Permission:  policy.CapApprovalRequest,
			Target:      ownApproval,
			Read: func(v *kit.View, in *ApprovalInput) (_ Approval, err error) {
				a, _ := approvals.Get(v, in.ApprovalID)
				out := showApproval(a)
				if op, ok := operations.OfApproval(v, a.ID); ok && op.Status == operations.Done {
					out.Result, err = o.Operations.Result(op)
				}
				return out, err
			},
		},
		kit.Tool[ApprovalInput, Approval]{
			Name:        "approval_cancel",
			Title:       "Withdraw a request",
			Description: "Withdraws one of your pending requests.",
			Permission:  policy.CapApprovalRequest,
			Target:      ownApproval,
			Write: func(tx *kit.Tx, in *ApprovalInput) (Approval, error) {
				a, _ := approvals.Get(tx, in.ApprovalID)
				err := o.Approvals.Cancel(tx, a)
				return showApproval(a), err
			},
		},
	}
}
