package human

import (
	"iter"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/operations"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/kit"
)

// Approval is a request as a person sees it.
type Approval struct {
	ID          approvals.ID     `json:"id"`
	Agent       string           `json:"agent"`
	Kind        approvals.Kind   `json:"kind"`
	Title       string           `json:"title"`
	Details     string           `json:"details"`
	Status      approvals.Status `json:"status"`
	RunID       runs.ID          `json:"run_id" doc:"The run that asked, if one did."`
	Choices     []string         `json:"choices,omitempty"`
	Capability  perms.Permission `json:"capability,omitzero"`
	Minutes     int              `json:"minutes,omitzero" doc:"How long the window stays open."`
	FiledBy     string           `json:"filed_by"`
	Created     time.Time        `json:"created_at"`
	Expires     time.Time        `json:"expires_at"`
	CanDecide   bool             `json:"can_decide" doc:"Whether you may decide it now."`
	DecidedBy   string           `json:"decided_by,omitzero"`
	Closed      time.Time        `json:"closed_at,omitzero"`
	Note        string           `json:"note,omitzero"`
	Answer      string           `json:"answer,omitzero"`
	CallOutcome `json:",embed"`
}

// CallOutcome is what became of a tool.call that was approved.
type CallOutcome struct {
	CallStatus operations.Status `json:"call_status,omitzero" doc:"Of an approved tool.call: running, done, failed or uncertain."`
	CallError  string            `json:"call_error,omitzero" doc:"Why it failed."`
}

// showContent returns a request's details and its call's outcome. A stored call
// holds its agent's mail or files, so it shows only to those who may read those
// or must decide it.
func showContent(v *kit.View, a *approvals.Approval) (details string, outcome CallOutcome) {
	if a.Kind != approvals.ToolCall {
		return a.Details, outcome
	}
	target := v.TargetOf(a.Agent)
	open := v.Can(policy.RunTranscriptRead, target) || v.Can(policy.ApprovalDecide, target)
	if op, ok := operations.OfApproval(v, a.ID); ok && a.Status == approvals.Approved {
		if outcome.CallStatus = op.Status; open && op.Failure != nil {
			outcome.CallError = op.Failure.Message
		}
	}
	if !open {
		return "Reading this call takes run.transcript.read or approval.decide.", outcome
	}
	return a.Details, outcome
}

// ShowApproval presents a request to the caller.
func ShowApproval(v *kit.View, a *approvals.Approval) Approval {
	details, outcome := showContent(v, a)
	return Approval{
		ID: a.ID, Agent: people.Handle(v, a.Agent), Kind: a.Kind, Title: a.Title, Details: details, Status: a.Status, RunID: a.Run,
		Choices: a.Choices, Capability: a.Capability, Minutes: a.Minutes, FiledBy: people.Handle(v, a.FiledBy),
		Created: a.Created, Expires: a.Expires, CanDecide: a.Status == approvals.Pending && approvals.MayDecide(v, a) == nil,
		DecidedBy: people.Handle(v, a.DecidedBy), Closed: a.Closed, Note: a.Note, Answer: a.Answer, CallOutcome: outcome,
	}
}

// ApprovalsInput is the input of approvals_list.
type ApprovalsInput struct {
	Status approvals.Status `json:"status" default:"pending" enum:"pending,approved,denied,expired,cancelled" record:"true" doc:"Which requests to list."`
	Agent  string           `json:"agent" max:"63" doc:"Only this agent's requests, by slug."`
	Limit  int              `json:"limit" default:"100" min:"1" max:"100" doc:"The most requests to return."`
	Cursor string           `json:"cursor" max:"512" doc:"The next_cursor of the page before."`
}

// Approvals is the result of approvals_list.
type Approvals struct {
	Approvals  []Approval `json:"approvals"`
	NextCursor string     `json:"next_cursor,omitzero"`
}

var approvalsList = kit.Tool[ApprovalsInput, Approvals]{
	Name:        "approvals_list",
	Title:       "List approvals",
	Description: "Lists what agents have asked people to approve or answer, newest first.",
	Permission:  policy.ApprovalRead,
	Target:      kit.OnAgentOrAnywhere(func(in *ApprovalsInput) string { return in.Agent }),
	Read: func(v *kit.View, in *ApprovalsInput) (out Approvals, err error) {
		owners := v.Owners(policy.ApprovalRead, in.Agent)
		out.Approvals, out.NextCursor, err = session.Paginate(v,
			session.Page{Query: table.Key("approvals", in.Agent, string(in.Status)), Limit: in.Limit, Cursor: in.Cursor},
			func(after string) iter.Seq2[string, *approvals.Approval] {
				return approvals.List(v, owners, in.Status, after)
			},
			func(a *approvals.Approval) Approval { return ShowApproval(v, a) })
		return out, err
	},
}

// DecideInput is the input of approval_decide.
type DecideInput struct {
	ID      approvals.ID `json:"id" required:"true" max:"64" doc:"The approval's id."`
	Approve bool         `json:"approve" required:"true" record:"true" doc:"true approves, false denies."`
	Note    string       `json:"note" max:"2000" doc:"A note that the agent reads."`
	Answer  string       `json:"answer" max:"2000" doc:"The answer to a question: one of its choices, if it has any."`
}

// Decided is the result of approval_decide.
type Decided struct {
	ID          approvals.ID     `json:"id"`
	Status      approvals.Status `json:"status"`
	RunID       runs.ID          `json:"run_id" doc:"The run that the decision woke. Empty if the agent is busy in that thread, paused or external, or if its call is still running."`
	CallOutcome `json:",embed"`
}

func approvalDecide(o *office.Office) kit.Declaration {
	return kit.Tool[DecideInput, Decided]{
		Name:        "approval_decide",
		Title:       "Approve or deny",
		Description: "Approves or denies a pending request, and wakes the agent with the decision. Approving a capability.window opens it, and approving a tool.call carries it out. You cannot decide your own request.",
		Permission:  policy.ApprovalDecide,
		Target:      kit.OnApproval(policy.ApprovalRead, func(in *DecideInput) approvals.ID { return in.ID }),
		Destructive: true,
		Write: func(tx *kit.Tx, in *DecideInput) (Decided, error) {
			a, _ := approvals.Get(tx, in.ID)
			err := o.Approvals.Decide(tx, a, approvals.Decision{Approve: in.Approve, Note: in.Note, Answer: in.Answer})
			_, outcome := showContent(tx.View, a)
			return Decided{a.ID, a.Status, a.Woke, outcome}, err
		},
	}
}
