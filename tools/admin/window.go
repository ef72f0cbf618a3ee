package admin

import (
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/chat"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/human"
	"github.com/officed/officed/tools/kit"
)

// WindowRequestInput is the input of window_request.
type WindowRequestInput struct {
	Slug       string           `json:"slug" required:"true" max:"63" doc:"The agent's slug."`
	Capability perms.Permission `json:"capability" required:"true" min:"1" max:"200" doc:"The capability to lend."`
	Minutes    int              `json:"minutes" default:"30" min:"1" max:"1440" doc:"How long the window stays open."`
	Reason     string           `json:"reason" max:"8000" doc:"What the approver needs to know."`
	ChatID     chat.ID          `json:"chat_id" max:"64" doc:"One of your threads with the agent. By default, the most recently active."`
}

func windowRequest(o *office.Office) kit.Declaration {
	return kit.Tool[WindowRequestInput, human.Approval]{
		Name:        "window_request",
		Title:       "Ask for a window",
		Description: "Asks that an agent hold a capability for a time, in your own thread with it. An external agent holds it in all its calls. Another person decides.",
		Permission:  policy.ApprovalRequest,
		Target:      kit.OnAgent(func(in *WindowRequestInput) string { return in.Slug }),
		Idempotent:  true,
		Write: func(tx *kit.Tx, in *WindowRequestInput) (human.Approval, error) {
			agent, _ := tx.Agent(in.Slug)
			thread, err := chat.WorkThread(tx, agent, in.ChatID)
			if err != nil {
				return human.Approval{}, err
			}
			a, err := o.Approvals.File(tx, approvals.Request{
				Kind: approvals.CapabilityWindow, Agent: agent.Account.ID, Thread: thread, Capability: in.Capability, Minutes: in.Minutes,
				Title: "Lend " + string(in.Capability) + " to " + agent.Slug, Details: in.Reason,
			}, approvals.DefaultLifetime)
			if err != nil {
				return human.Approval{}, err
			}
			return human.ShowApproval(tx.View, a), nil
		},
	}
}
