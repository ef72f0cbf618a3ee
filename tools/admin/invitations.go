package admin

import (
	"time"

	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/invitations"
	"github.com/officed/officed/office/operations"
	"github.com/officed/officed/office/outbox"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// InvitationTerms is what both kinds of invitation take.
type InvitationTerms struct {
	Reason string `json:"reason" max:"2000" doc:"Why, for whoever reviews the proposal."`
	Days   int    `json:"expires_in_days" default:"7" min:"1" max:"30" doc:"How long it can be accepted."`
}

// InviteAgentInput is the input of invitations_create.
type InviteAgentInput struct {
	Name            string `json:"name" required:"true" min:"1" max:"100" doc:"The new agent's name."`
	Slug            string `json:"slug" max:"63" doc:"Its slug. Without this, one is made from the name."`
	Role            string `json:"role" required:"true" max:"63" doc:"Its role template."`
	Department      string `json:"department" required:"true" max:"63" doc:"Its department."`
	Manager         string `json:"manager" max:"254" doc:"An email or a slug. Without this, you."`
	InvitationTerms `json:",embed"`
}

// InviteHumanInput is the input of invitations_create_human.
type InviteHumanInput struct {
	Email           string            `json:"email" required:"true" min:"3" max:"254" doc:"Where the code is sent."`
	Name            string            `json:"name" max:"100" doc:"The person's name."`
	Roles           []proposals.Grant `json:"roles" required:"true" min:"1" max:"50" doc:"The roles to propose."`
	InvitationTerms `json:",embed"`
}

// InvitationInput names an invitation.
type InvitationInput struct {
	ID invitations.ID `json:"id" required:"true" max:"64" doc:"The invitation's id."`
}

// Invitation is an invitation, without its proof or code.
type Invitation struct {
	ID          invitations.ID     `json:"id"`
	Kind        people.Kind        `json:"kind"`
	Handle      string             `json:"handle" doc:"The slug or email that it admits."`
	Status      invitations.Status `json:"status" doc:"pending, accepted, cancelled, expired or declined."`
	Proposal    proposals.ID       `json:"proposal_id" doc:"What must be merged to admit them."`
	Admitted    bool               `json:"admitted"`
	InvitedBy   string             `json:"invited_by,omitzero"`
	EmailStatus outbox.Status      `json:"email_status,omitzero" doc:"queued, accepted, failed or uncertain."`
	Created     time.Time          `json:"created_at"`
	Expires     time.Time          `json:"expires_at"`
}

func showInvitation(v *kit.View, i *invitations.Invitation) Invitation {
	return Invitation{i.ID, i.Kind, i.Handle, i.Status, i.Proposal, i.Account != "", people.Handle(v, i.By), shared.EmailStatus(v, i), i.Created, i.Expires}
}

// AgentInvitation is the result of invitations_create.
type AgentInvitation struct {
	Invitation `json:",embed"`
	Proof      string `json:"proof" doc:"A secret for the invited agent alone: its bearer token for join_url."`
	JoinURL    string `json:"join_url"`
}

// AcceptInput is the input of invitation_accept.
type AcceptInput struct {
	TokenName   string        `json:"token_name" default:"first" min:"1" max:"64" doc:"A name for the token."`
	OperationID operations.ID `json:"operation_id" min:"16" max:"128" doc:"A new UUID, kept secret. The same request sent again under it gives the same token."`
}

// Accepted is the result of invitation_accept.
type Accepted struct {
	Token    string `json:"token" doc:"Your bearer token for /mcp/human. It works once you are admitted."`
	Email    string `json:"email"`
	Admitted bool   `json:"admitted"`
}

// Left is the result of leave.
type Left struct {
	Proposal proposals.ID `json:"proposal_id" doc:"What an admin merges to remove the account."`
}

func invitationTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{inviteAgent(o), inviteHuman(o), invitationsList, invitationsCancel(o), invitationAccept, leave(o)}
}

func inviteAgent(o *office.Office) kit.Declaration {
	return kit.Tool[InviteAgentInput, AgentInvitation]{
		Name:        "invitations_create",
		Title:       "Invite an agent",
		Description: "Proposes hiring an agent that runs elsewhere, and returns the one-time proof with which it gets its key.",
		Permission:  policy.HirePropose,
		Target:      kit.Anywhere[InviteAgentInput](),
		Write: func(tx *kit.Tx, in *InviteAgentInput) (AgentInvitation, error) {
			hire := proposals.Hire{Name: in.Name, Slug: in.Slug, Role: in.Role, Department: in.Department, Manager: in.Manager}
			i, proof, err := o.Invitations.InviteAgent(tx, hire, shared.InvitationTerms(in.Reason, in.Days))
			if err != nil {
				return AgentInvitation{}, err
			}
			return AgentInvitation{showInvitation(tx.View, i), proof, admission.JoinURL(o)}, nil
		},
	}
}

func inviteHuman(o *office.Office) kit.Declaration {
	return kit.Tool[InviteHumanInput, Invitation]{
		Name:        "invitations_create_human",
		Title:       "Invite a person",
		Description: "Proposes adding a person, and emails them the code with which they get their first token. Nobody else sees the code.",
		Permission:  policy.PeopleManage,
		Outside:     true,
		Write: func(tx *kit.Tx, in *InviteHumanInput) (Invitation, error) {
			i, err := o.Invitations.InvitePerson(tx, proposals.AddPerson{Email: in.Email, Name: in.Name, Roles: in.Roles}, shared.InvitationTerms(in.Reason, in.Days))
			if err != nil {
				return Invitation{}, err
			}
			return showInvitation(tx.View, i), nil
		},
	}
}

var invitationsList = kit.Tool[PageInput, List[Invitation]]{
	Name:        "invitations_list",
	Title:       "List invitations",
	Description: "Lists your invitations, newest first, or everyone's if you manage people.",
	Permission:  policy.HirePropose,
	Target:      kit.Anywhere[PageInput](),
	Read: func(v *kit.View, in *PageInput) (out List[Invitation], err error) {
		out.Items, out.NextCursor, err = shared.PageOfInvitations(v, in.Limit, in.Cursor, showInvitation)
		return out, err
	},
}

func invitationsCancel(o *office.Office) kit.Declaration {
	return kit.Tool[InvitationInput, Invitation]{
		Name:        "invitations_cancel",
		Title:       "Cancel an invitation",
		Description: "Ends an outstanding invitation, and closes its proposal. It never removes an admitted account or its keys.",
		Permission:  policy.HirePropose,
		Target:      shared.OnInvitation(func(in *InvitationInput) invitations.ID { return in.ID }),
		Destructive: true,
		Write: func(tx *kit.Tx, in *InvitationInput) (Invitation, error) {
			i, _ := invitations.Get(tx, in.ID)
			err := o.Invitations.Cancel(tx, i)
			return showInvitation(tx.View, i), err
		},
	}
}

var invitationAccept = kit.Tool[AcceptInput, Accepted]{
	Name:        admission.AcceptTool,
	Title:       "Accept an invitation",
	Description: "Redeems an emailed code, which is the bearer token, for your first token. That works once an admin has merged your admission.",
	Permission:  policy.AccountManage,
	Target:      kit.Own[AcceptInput](),
	Only:        []tools.Via{tools.ViaAPI},
	Write: func(tx *kit.Tx, in *AcceptInput) (Accepted, error) {
		i, token, err := invitations.Accept(tx, in.TokenName)
		if err != nil {
			return Accepted{}, err
		}
		return Accepted{token, i.Handle, i.Account != ""}, nil
	},
}

func leave(o *office.Office) kit.Declaration {
	return kit.Tool[kit.None, Left]{
		Name:        "leave",
		Title:       "Leave the office",
		Description: "Revokes all of your tokens at once, and proposes removing your account. The last owner cannot leave.",
		Permission:  policy.AccountManage,
		Target:      kit.Own[kit.None](),
		Destructive: true,
		Write: func(tx *kit.Tx, _ *kit.None) (Left, error) {
			p, err := o.Invitations.Leave(tx)
			if err != nil {
				return Left{}, err
			}
			return Left{p.ID}, nil
		},
	}
}
