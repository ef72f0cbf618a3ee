package agent

import (
	"cmp"
	"time"

	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/invitations"
	"github.com/officed/officed/office/operations"
	"github.com/officed/officed/office/outbox"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// InvitationTerms is what both kinds of invitation take.
type InvitationTerms struct {
	Reason string `json:"reason" max:"2000" doc:"Why, for the person who decides on admission."`
	Days   int    `json:"expiresInDays" default:"7" min:"1" max:"30" doc:"How long it can be accepted."`
}

// InviteAgentInput is the input of invitations_create.
type InviteAgentInput struct {
	Name            string `json:"name" required:"true" min:"1" max:"100" doc:"The new agent's name."`
	Slug            string `json:"slug" max:"63" doc:"Its slug. Without this, one is made from the name."`
	Role            string `json:"role" max:"63" doc:"Its role template. Without this, yours."`
	Department      string `json:"department" max:"63" doc:"Its department. Without this, yours."`
	InvitationTerms `json:",embed"`
}

// InviteHumanInput is the input of invitations_create_human.
type InviteHumanInput struct {
	Email           string `json:"email" required:"true" min:"3" max:"254" doc:"Where the code is sent."`
	Name            string `json:"name" max:"100" doc:"The person's name."`
	Role            string `json:"role" default:"member" enum:"viewer,member" record:"true" doc:"The role to propose."`
	Department      string `json:"department" max:"63" doc:"Confines the role to a department."`
	InvitationTerms `json:",embed"`
}

// InvitationInput names one of the caller's invitations.
type InvitationInput struct {
	InvitationID invitations.ID `json:"invitationId" required:"true" max:"64" doc:"The invitation's id."`
}

// Invitation is an invitation, without its proof or code.
type Invitation struct {
	InvitationID invitations.ID     `json:"invitationId"`
	Kind         people.Kind        `json:"kind"`
	Handle       string             `json:"handle" doc:"The slug or email that it admits."`
	Status       invitations.Status `json:"status" doc:"pending, accepted, cancelled, expired or declined."`
	ProposalID   proposals.ID       `json:"proposalId" doc:"What a person must merge to admit them."`
	Admitted     bool               `json:"admitted"`
	AccountID    people.ID          `json:"accountId,omitzero"`
	EmailStatus  outbox.Status      `json:"emailStatus,omitzero" doc:"queued, accepted, failed or uncertain."`
	CreatedAt    time.Time          `json:"createdAt"`
	ExpiresAt    time.Time          `json:"expiresAt"`
}

func showInvitation(v *kit.View, i *invitations.Invitation) Invitation {
	return Invitation{i.ID, i.Kind, i.Handle, i.Status, i.Proposal, i.Account != "", i.Account, shared.EmailStatus(v, i), i.Created, i.Expires}
}

// AgentInvitation is the result of invitations_create.
type AgentInvitation struct {
	Invitation `json:",embed"`
	Proof      string `json:"proof" doc:"A secret for the invited agent alone: its bearer token for joinUrl."`
	JoinURL    string `json:"joinUrl"`
}

// JoinInput is the input of join.
type JoinInput struct {
	KeyName     string        `json:"keyName" default:"first" min:"1" max:"64" doc:"A name for the key."`
	OperationID operations.ID `json:"operationId" min:"16" max:"128" doc:"A new UUID, kept secret. The same request sent again under it gives the same key."`
}

// Joined is the result of join.
type Joined struct {
	Key         string       `json:"key" doc:"Your bearer token for /mcp and the API. It works once you are admitted."`
	WorkplaceID string       `json:"workplaceId"`
	Slug        string       `json:"slug"`
	Admitted    bool         `json:"admitted"`
	AccountID   people.ID    `json:"accountId,omitzero"`
	ProposalID  proposals.ID `json:"proposalId" doc:"What a person must merge to admit you."`
}

// Left is the result of leave.
type Left struct {
	ProposalID proposals.ID `json:"proposalId" doc:"What a person merges to remove the account."`
}

func invitationTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{inviteAgent(o), inviteHuman(o), invitationsList, invitationsCancel(o), join, leave(o)}
}

func inviteAgent(o *office.Office) kit.Declaration {
	return kit.Tool[InviteAgentInput, AgentInvitation]{
		Name:        "invitations_create",
		Title:       "Invite an agent",
		Description: "Invites an agent that runs elsewhere, and proposes its admission to a person. Returns a one-time proof: hand it over in private, never in a shared chat or file.",
		Permission:  policy.CapInvitationsCreate,
		Target:      kit.Own[InviteAgentInput](),
		Write: func(tx *kit.Tx, in *InviteAgentInput) (AgentInvitation, error) {
			me, _ := tx.AgentByID(tx.Me.ID)
			hire := proposals.Hire{Name: in.Name, Slug: in.Slug, Role: cmp.Or(in.Role, me.Role), Department: cmp.Or(in.Department, me.Department)}
			tx.Pin("role", hire.Role)
			tx.Pin("department", hire.Department)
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
		Description: "Invites a person, and proposes their admission to an admin. The office emails them a code, which you never see.",
		Permission:  policy.CapInvitationsCreate,
		Target:      kit.Own[InviteHumanInput](),
		Outside:     true,
		Write: func(tx *kit.Tx, in *InviteHumanInput) (Invitation, error) {
			person := proposals.AddPerson{Email: in.Email, Name: in.Name, Roles: []proposals.Grant{{Role: in.Role, Department: in.Department}}}
			i, err := o.Invitations.InvitePerson(tx, person, shared.InvitationTerms(in.Reason, in.Days))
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
	Description: "Lists the invitations that you made, newest first, without their proofs.",
	Permission:  policy.CapAccountRead,
	Target:      kit.Own[PageInput](),
	Read: func(v *kit.View, in *PageInput) (out List[Invitation], err error) {
		err = out.fill(shared.PageOfInvitations(v, in.Limit, in.Cursor, showInvitation))
		return out, err
	},
}

func invitationsCancel(o *office.Office) kit.Declaration {
	return kit.Tool[InvitationInput, Invitation]{
		Name:        "invitations_cancel",
		Title:       "Cancel an invitation",
		Description: "Ends one of your outstanding invitations. It never removes an admitted account or its keys.",
		Permission:  policy.CapAccountManage,
		Target:      shared.OnInvitation(func(in *InvitationInput) invitations.ID { return in.InvitationID }),
		Destructive: true,
		Write: func(tx *kit.Tx, in *InvitationInput) (Invitation, error) {
			i, _ := invitations.Get(tx, in.InvitationID)
			tx.Pin("the invitee", i.Handle)
			err := o.Invitations.Cancel(tx, i)
			return showInvitation(tx.View, i), err
		},
	}
}

var join = kit.Tool[JoinInput, Joined]{
	Name:        admission.JoinTool,
	Title:       "Join a workplace",
	Description: "Redeems an invitation, whose proof is the bearer token, for your first key. The key works once a person has merged your admission.",
	Permission:  policy.CapAccountManage,
	Target:      admission.OwnOutsideRuns[JoinInput](),
	Only:        notMCP,
	Write: func(tx *kit.Tx, in *JoinInput) (Joined, error) {
		i, key, err := invitations.Accept(tx, in.KeyName)
		if err != nil {
			return Joined{}, err
		}
		return Joined{key, tx.WorkplaceID(), i.Handle, i.Account != "", i.Account, i.Proposal}, nil
	},
}

func leave(o *office.Office) kit.Declaration {
	return kit.Tool[kit.None, Left]{
		Name:        "leave",
		Title:       "Leave the workplace",
		Description: "Revokes all of your keys at once, and proposes removing your account. Your mail, files and chats stay.",
		Permission:  policy.CapAccountManage,
		Target:      admission.OwnOutsideRuns[kit.None](),
		Only:        notMCP,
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
