package admin

import (
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/alerts"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/upstream"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/board"
	"github.com/officed/officed/tools/human"
	"github.com/officed/officed/tools/kit"
)

// inboxProposals is how many of the newest open proposals the inbox looks through.
const inboxProposals = 100

// InboxInput is the input of inbox.
type InboxInput struct {
	Limit int `json:"limit" default:"10" min:"0" max:"50" doc:"The most items of each kind. With 0, only the counts."`
}

// Inbox is the result of inbox.
type Inbox struct {
	Approvals Pile[human.Approval] `json:"approvals" doc:"Pending, where you hold approval.decide."`
	Alerts    Pile[Alert]          `json:"alerts" doc:"Those that you may dismiss."`
	Proposals Pile[Proposal]       `json:"proposals" doc:"Those that you may merge, and offers of ownership to you."`
	Tasks     Pile[board.Task]     `json:"tasks" doc:"Those in review that you may accept."`
	// The rest is the state of the office.
	Paused        bool   `json:"paused"`
	PolicyInvalid bool   `json:"policy_invalid"`
	ForgeTrouble  string `json:"forge_trouble,omitzero" doc:"Why the policy is out of step with its forge. For those who may read the policy."`
	LatestAlert   *Alert `json:"latest_alert,omitzero" doc:"The newest that you may see."`
}

// Pile is how many things of one kind wait, and the newest of them.
type Pile[Item any] struct {
	Count int    `json:"count"`
	Items []Item `json:"items"`
}

// Count returns how many things wait in all.
func (in Inbox) Count() int {
	return in.Approvals.Count + in.Alerts.Count + in.Proposals.Count + in.Tasks.Count
}

func inbox(o *office.Office) kit.Declaration {
	return kit.Tool[InboxInput, Inbox]{
		Name:        "inbox",
		Title:       "What needs you",
		Description: "Counts and lists the approvals, alerts, proposals and tasks in review that wait for you, and says whether the office is paused or its policy invalid.",
		Permission:  policy.AccountManage,
		Target:      kit.Own[InboxInput](),
		Read: func(v *kit.View, in *InboxInput) (Inbox, error) {
			out := Inbox{
				Approvals: approvalsToDecide(v, in.Limit), Alerts: alertsToDismiss(v, in.Limit), Proposals: presenter{o}.toMerge(v, in.Limit),
				Tasks: tasksToReview(v, in.Limit), Paused: runs.OfficePaused(v), PolicyInvalid: len(o.Policy.Problems()) > 0,
			}
			if trouble := upstream.Summary(v); trouble != "" && v.Can(policy.PolicyRead, perms.At()) {
				out.ForgeTrouble = trouble
			}
			if a, ok := table.First(alerts.Open(v, v.Owners(policy.RunRead, ""), "")); ok {
				out.LatestAlert = new(showAlert(v, a))
			}
			return out, nil
		},
	}
}

func approvalsToDecide(v *kit.View, limit int) (p Pile[human.Approval]) {
	p.Count = approvals.Count(v, v.Units(policy.ApprovalDecide, ""), approvals.Pending)
	for _, a := range table.Take(approvals.List(v, v.Owners(policy.ApprovalDecide, ""), approvals.Pending, ""), min(limit, p.Count)) {
		p.Items = append(p.Items, human.ShowApproval(v, a))
	}
	return p
}

func alertsToDismiss(v *kit.View, limit int) (p Pile[Alert]) {
	p.Count = alerts.Count(v, v.Units(policy.AgentPause, ""))
	for _, a := range table.Take(alerts.Open(v, v.Owners(policy.AgentPause, ""), ""), min(limit, p.Count)) {
		p.Items = append(p.Items, showAlert(v, a))
	}
	return p
}

func showAlert(v *kit.View, a *alerts.Alert) Alert {
	return Alert{a.ID, a.Kind, people.Handle(v, a.Agent), a.Run, a.Text, a.Raised}
}

func (o presenter) toMerge(v *kit.View, limit int) (pile Pile[Proposal]) {
	add := func(p *proposals.Proposal) {
		if !proposals.Awaits(v, p) {
			return
		}
		if pile.Count++; len(pile.Items) < limit {
			pile.Items = append(pile.Items, o.row(v, p))
		}
	}
	if v.IsHuman() {
		for _, p := range proposals.About(v, v.Me.Handle) {
			if p.Kind == proposals.KindHandover {
				add(p)
			}
		}
	}
	for _, p := range table.Take(proposals.List(v, proposals.Open, ""), inboxProposals) {
		if p.Kind != proposals.KindHandover {
			add(p)
		}
	}
	return pile
}
