package admin

import (
	"iter"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/upstream"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// maxDiff bounds a diff in a result, in bytes. The branch has all of it.
const maxDiff = 512 << 10

// Proposal is a proposal as a list shows it.
type Proposal struct {
	ID        proposals.ID     `json:"id"`
	Kind      proposals.Kind   `json:"kind"`
	Status    proposals.Status `json:"status"`
	Title     string           `json:"title"`
	Reason    string           `json:"reason,omitzero"`
	Subject   string           `json:"subject,omitzero" doc:"The slug or email that it is about."`
	File      string           `json:"file"`
	Branch    string           `json:"branch"`
	URL       string           `json:"url" doc:"Its pull request, or else its page."`
	Author    string           `json:"author" doc:"An email or a slug. Empty for a local command."`
	Created   time.Time        `json:"created_at"`
	Expires   time.Time        `json:"expires_at,omitzero"`
	NeedsYou  bool             `json:"needs_you" doc:"It is open, and your roles reach it."`
	DecidedBy string           `json:"decided_by,omitzero"`
	Decided   time.Time        `json:"decided_at,omitzero"`
	Self      bool             `json:"self,omitzero" doc:"Whoever merged it also set it off."`
	Note      string           `json:"note,omitzero" doc:"Why it was closed, or why the last merge did not apply."`
	Pull      *PullRequest     `json:"pull_request,omitzero"`
}

// Proposed is a proposal with what it does.
type Proposed struct {
	Proposal
	Effects []string `json:"effects" doc:"What changes for agents and the office, in plain words."`
	Access  []string `json:"access" doc:"Who gains and loses what. Shown to those who may see people's roles."`
	Next    string   `json:"next" doc:"What is left to do."`
}

// ProposalDetail is the result of proposal_get.
type ProposalDetail struct {
	Proposed
	Diff         string `json:"diff" doc:"The change to the file, as a unified diff."`
	CanMerge     bool   `json:"can_merge"`
	Blocked      string `json:"blocked,omitzero" doc:"Why you cannot merge it now."`
	ForgeTrouble string `json:"forge_trouble,omitzero" doc:"Why the policy is out of step with its forge, while the proposal waits."`
}

// ProposalsInput is the input of proposals_list.
type ProposalsInput struct {
	Status proposals.Status `json:"status" default:"open" enum:"open,merged,closed,failed" record:"true" doc:"Which proposals to list."`
	PageInput
}

// ProposalInput names a proposal.
type ProposalInput struct {
	ID proposals.ID `json:"id" required:"true" max:"64" doc:"The proposal's id."`
}

// CloseInput is the input of proposal_close.
type CloseInput struct {
	ProposalInput
	Note string `json:"note" max:"2000" doc:"Why, for its author."`
}

// ProposeInput is what each tool that files a proposal takes.
type ProposeInput struct {
	Reason string `json:"reason" max:"2000" doc:"Why, for whoever reviews it."`
	Merge  bool   `json:"merge" record:"true" doc:"Merge it at once, if you may. If you may not, it stays open."`
}

// presenter shows the proposals of an office.
type presenter struct{ *office.Office }

func (o presenter) row(v *kit.View, p *proposals.Proposal) Proposal {
	return Proposal{
		ID: p.ID, Kind: p.Kind, Status: p.Status, Title: p.Title, Reason: p.Reason, Subject: p.Subject, File: p.File, Branch: p.Branch,
		URL: proposals.URL(o.URL, p), Author: people.Handle(v, p.Author), Created: p.Created, Expires: p.Expires,
		NeedsYou: proposals.Awaits(v, p), DecidedBy: people.Handle(v, p.DecidedBy), Decided: p.Decided, Self: p.Self, Note: p.Note,
		Pull: showPull(p.Pull),
	}
}

func seesPeople(v *kit.View) bool { return v.Can(policy.PeopleRead, perms.At()) }

func (o presenter) proposed(v *kit.View, p *proposals.Proposal) Proposed {
	review := proposals.ReviewOf(v, p)
	out := Proposed{Proposal: o.row(v, p), Effects: review.Effects, Next: proposals.Next(v, p)}
	if seesPeople(v) || p.Kind == proposals.KindHandover && p.Successor == v.MyID() {
		out.Access = review.Access
	}
	return out
}

func (o presenter) detail(v *kit.View, p *proposals.Proposal) ProposalDetail {
	out := ProposalDetail{Proposed: o.proposed(v, p)}
	if p.File != policy.AccessFile || seesPeople(v) {
		out.Diff = text.Cut(proposals.ReviewOf(v, p).Diff(p.File), maxDiff)
	}
	if p.Status == proposals.Open {
		out.ForgeTrouble = upstream.Summary(v)
		err := proposals.MayMerge(v, p)
		if out.CanMerge = err == nil; err != nil {
			out.Blocked = err.Error()
		}
	}
	return out
}

// propose makes the effect of a tool from the change that its input asks for.
func propose[In any](o *office.Office, change func(*In) (proposals.Change, ProposeInput)) func(*kit.Tx, *In) (kit.Act[Proposed], error) {
	return func(tx *kit.Tx, in *In) (kit.Act[Proposed], error) {
		c, how := change(in)
		return shared.Propose(o, tx, c, how.Reason, how.Merge, presenter{o}.proposed)
	}
}

// onProposal finds a proposal for those who may see it. The permission is
// checked on its first place here, and on any other by the rules.
func onProposal[In any](id func(*In) proposals.ID) kit.Finder[In] {
	return kit.Finder[In]{Kind: "proposal", See: policy.ProposalRead, Find: func(v *kit.View, in *In) (tools.Target, error) {
		p, ok := proposals.Get(v, id(in))
		if !ok {
			return tools.Target{Absent: true}, nil
		}
		t := tools.Target{ID: p.Target(), Hidden: !proposals.Visible(v, p)}
		if len(p.Places) > 0 {
			t.In = p.Places[0].Target()
		}
		return t, nil
	}}
}

func proposalTools(o *office.Office) []kit.Declaration {
	show, byID := presenter{o}, onProposal(func(in *ProposalInput) proposals.ID { return in.ID })
	return []kit.Declaration{
		kit.Tool[ProposalsInput, List[Proposal]]{
			Name:        "proposals_list",
			Title:       "List proposals",
			Description: "Lists proposed changes to the policy, newest first.",
			Permission:  policy.ProposalRead,
			Target:      kit.Anywhere[ProposalsInput](),
			Read:        show.list,
		},
		kit.Tool[ProposalInput, ProposalDetail]{
			Name:        "proposal_get",
			Title:       "Review a proposal",
			Description: "Shows what a proposal does in plain words and as a diff, and whether you can merge it.",
			Permission:  policy.ProposalRead,
			Target:      byID,
			Read: func(v *kit.View, in *ProposalInput) (ProposalDetail, error) {
				p, _ := proposals.Get(v, in.ID)
				return show.detail(v, p), nil
			},
		},
		kit.Tool[ProposalInput, Proposed]{
			Name:        "proposal_merge",
			Title:       "Merge a proposal",
			Description: "Puts exactly the reviewed change in force, or reports a conflict. You can grant only what you hold.",
			Permission:  policy.PolicyMerge,
			Target:      byID,
			Destructive: true,
			Effect: func(tx *kit.Tx, in *ProposalInput) (kit.Act[Proposed], error) {
				p, _ := proposals.Get(tx, in.ID)
				return shared.Merge(o, tx, p, show.proposed)
			},
		},
		kit.Tool[CloseInput, Proposal]{
			Name:        "proposal_close",
			Title:       "Close a proposal",
			Description: "Closes a proposal with no change to the policy: your own, or one that your roles let you merge.",
			Permission:  policy.HirePropose,
			Target:      onProposal(func(in *CloseInput) proposals.ID { return in.ID }),
			Write: func(tx *kit.Tx, in *CloseInput) (Proposal, error) {
				p, _ := proposals.Get(tx, in.ID)
				err := o.Proposals.Close(tx, p, in.Note)
				return show.row(tx.View, p), err
			},
		},
	}
}

func (o presenter) list(v *kit.View, in *ProposalsInput) (out List[Proposal], err error) {
	out.Items, out.NextCursor, err = session.Paginate(v,
		session.Page{Query: table.Key("proposals", string(in.Status)), Limit: in.Limit, Cursor: in.Cursor},
		func(after string) iter.Seq2[string, *proposals.Proposal] { return proposals.List(v, in.Status, after) },
		func(p *proposals.Proposal) Proposal { return o.row(v, p) })
	return out, err
}
