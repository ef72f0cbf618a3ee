package admission

import (
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/invitations"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms/tokens"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// The tools that a credential other than a live token can call: an agent's
// proof, a person's code, and a key that has just rotated itself.
const (
	JoinTool   = "join"
	AcceptTool = "invitation_accept"
	RotateTool = "keys_rotate"
)

// inviteeKind is the kind of caller that holds an invitation's proof.
const inviteeKind = "invitation"

// invitee is the identity of whoever has no account yet.
var invitee = session.System("invitations")

// subjectOf names a token's holder in the ledger.
func subjectOf(v *kit.View, t *tokens.Token) string {
	if _, dormant := invitations.ByTarget(v, t.Owner); dormant {
		return invitee.Actor
	}
	return t.Subject
}

// entrances names the one tool that each kind of invitee may call.
var entrances = map[people.Kind]struct{ table, tool string }{people.Agent: {"agent", JoinTool}, people.Human: {"admin", AcceptTool}}

var (
	errProofEnded = fault.New(fault.Unauthenticated, "the invitation has expired, was cancelled or declined, or is not for this endpoint").
			Advise("Ask whoever invited you for another.")
	errNotAdmitted = fault.New(fault.Unauthenticated, "the token does not work until a person merges the proposal that admits you").
			Advise("Keep it, and try again later.").Because("not_admitted")
)

func authenticateInvitee(v *kit.View, i *invitations.Invitation, table string) (tools.Caller, error) {
	c := tools.Caller{Kind: inviteeKind, Actor: invitee.Actor, Account: i.Target(), Credential: i.Target()}
	if entrances[i.Kind].table != table || !i.Opens(v.Now()) {
		return c, errProofEnded
	}
	return c, nil
}

// identifyInvitee leaves the session without an account, which would permit
// anything. So it refuses all but the invitee's entrance.
func identifyInvitee(v *kit.View, req *tools.Request) error {
	i, ok := invitations.ByTarget(v, req.Caller.Credential)
	if !ok || !i.Opens(v.Now()) {
		return errProofEnded
	}
	if at := entrances[i.Kind]; req.Table != at.table || req.Tool != at.tool {
		return fault.New(fault.Unauthenticated, "an invitation is not a key").Advise("Send it to POST /api/v1/%s/%s, which gives you one.", at.table, at.tool)
	}
	return checkWorkplace(v, req)
}

// JoinURL is where an invited agent sends its proof.
func JoinURL(o *office.Office) string {
	return o.URL + "/api/v1/" + entrances[people.Agent].table + "/" + JoinTool
}
