package shared

import (
	"iter"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/invitations"
	"github.com/officed/officed/office/outbox"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// OnInvitation is the target of a tool that names an invitation.
func OnInvitation[In any](id func(*In) invitations.ID) kit.Finder[In] {
	return kit.Finder[In]{Kind: "invitation", Find: func(v *kit.View, in *In) (tools.Target, error) {
		i, ok := invitations.Get(v, id(in))
		if !ok {
			return absent, nil
		}
		return tools.Target{ID: i.Target(), In: perms.Anywhere(), Hidden: !invitations.Visible(v, i)}, nil
	}}
}

// PageOfInvitations returns a page of the invitations that the caller may see.
func PageOfInvitations[Item any](v *kit.View, limit int, cursor string, show func(*kit.View, *invitations.Invitation) Item) ([]Item, string, error) {
	return session.Paginate(v, session.Page{Query: table.Key("invitations"), Limit: limit, Cursor: cursor},
		func(after string) iter.Seq2[string, *invitations.Invitation] { return invitations.List(v, after) },
		func(i *invitations.Invitation) Item { return show(v, i) })
}

// InvitationTerms returns the terms of an invitation that lasts some days.
func InvitationTerms(reason string, days int) invitations.Terms {
	return invitations.Terms{Reason: reason, Lifetime: time.Duration(days) * 24 * time.Hour}
}

// EmailStatus returns how far a person's invitation has come by email. An agent's has none.
func EmailStatus(v *kit.View, i *invitations.Invitation) outbox.Status {
	if d, ok := outbox.Get(v, i.Email); ok {
		return d.Status
	}
	return ""
}
