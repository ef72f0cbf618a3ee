package web

import (
	"fmt"
	"net/http"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/invitations"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/signin"
	"github.com/officed/officed/tools/admin"
)

type inviteAgentPage struct {
	Roles       []option
	Departments []string
	Made        *admin.AgentInvitation
}

// Command is what the invited agent runs to get its key.
func (p inviteAgentPage) Command() string {
	return fmt.Sprintf(`curl -H "Authorization: Bearer %s" --json "{\"operationId\":\"$(uuidgen)\"}" %s`, p.Made.Proof, p.Made.JoinURL)
}

func (s *Site) invitationRoutes() {
	s.page("/invitations", "invitations", func(v *view) any {
		if v.Title, v.Section = "Invitations", "/hire"; v.CanOn(policy.PeopleRead, "", "") {
			v.Section = "/people"
		}
		v.Watch(ledger.TopicEntries)
		return read[admin.List[admin.Invitation]](v, "admin.invitations_list", args{"limit": rowsPerPage, "cursor": v.Query("cursor")})
	})
	s.page("/invitations/agent", "invite-agent", func(v *view) any {
		v.Title, v.Section = "Invite an agent", "/hire"
		p := inviteAgentPage{Roles: readRoleOptions(v), Departments: readDepartments(v)}
		if made, ok := v.Result.(admin.AgentInvitation); ok {
			p.Made = &made
		}
		return p
	})
	s.form("/invitations/agent", action{Tool: "admin.invitations_create", Show: true})
	s.form("/invitations/person", action{
		Tool: "admin.invitations_create_human", Adjust: oneGrant,
		Then: "/proposals/{proposal_id}", Done: "The invitation is on its way. Merge this to admit them.",
	})
	s.form("/invitations/{id}/cancel", action{Tool: "admin.invitations_cancel", Done: "The invitation is cancelled."})
	s.public("GET /join/{code}", s.offerInvitation)
	s.public("POST /join/{code}", s.acceptInvitation)
}

// offerInvitation spends nothing, so that a link preview does no harm.
func (s *Site) offerInvitation(w http.ResponseWriter, r *http.Request) {
	welcome, err := invitations.Peek(r.Context(), s.office.Store, r.PathValue("code"))
	if fault.Is(err, fault.Unauthenticated) {
		s.plain(w, r, "This invitation no longer works", "join-ended", nil, err)
		return
	} else if err != nil {
		s.refuse(w, r, err)
		return
	}
	if caller, err := s.identify(r); err == nil && caller.Account == string(welcome.Account) {
		s.flash(w, r, "Welcome. Set a password, so that you can sign in elsewhere.")
		s.redirect(w, "/account")
		return
	}
	s.plain(w, r, "Join "+welcome.Office, "join", struct {
		invitations.Welcome
		Code string
	}{welcome, r.PathValue("code")}, nil)
}

func (s *Site) acceptInvitation(w http.ResponseWriter, r *http.Request) {
	secret, err := invitations.AcceptInBrowser(r.Context(), s.office.Store, r.PathValue("code"), browserLabel(r))
	if err == nil {
		s.setCookie(w, r, s.cookie, secret, signin.BrowserLifetime)
	} else if !fault.Is(err, fault.Conflict) && !fault.Is(err, fault.Unauthenticated) {
		s.refuse(w, r, err)
		return
	}
	s.redirect(w, r.URL.Path) // which says how the invitation stands
}
