package admin

import (
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// OfferInput is the input of ownership_offer.
type OfferInput struct {
	PersonInput
	StayAs string `json:"stay_as" default:"admin" max:"63" doc:"The office-wide role that you keep."`
	Reason string `json:"reason" max:"2000" doc:"A note for the new owner."`
}

// ConfirmInput is the input of ownership_confirm.
type ConfirmInput struct {
	ProposalInput
	Accept bool `json:"accept" required:"true" record:"true" doc:"true takes the office over, false declines."`
}

var onOwnOffer = kit.Finder[ConfirmInput]{Kind: "offer", Find: func(v *kit.View, in *ConfirmInput) (tools.Target, error) {
	p, ok := proposals.Get(v, in.ID)
	if !ok {
		return tools.Target{Absent: true}, nil
	}
	return tools.Target{ID: p.Target(), In: perms.Anywhere(), Hidden: p.Kind != proposals.KindHandover || p.Successor != v.MyID()}, nil
}}

func ownershipTools(o *office.Office) []kit.Declaration {
	show := presenter{o}.proposed
	return []kit.Declaration{
		kit.Tool[OfferInput, Proposed]{
			Name:        "ownership_offer",
			Title:       "Hand the office over",
			Description: "Offers your ownership to another person, who has seven days to confirm. Withdraw it with proposal_close.",
			Permission:  policy.OfficeOwn,
			Target:      onPersonIn(func(in *OfferInput) *PersonInput { return &in.PersonInput }),
			Effect: propose(o, func(in *OfferInput) (proposals.Change, ProposeInput) {
				return proposals.Handover{To: in.Email, StayAs: in.StayAs}, ProposeInput{Reason: in.Reason}
			}),
		},
		kit.Tool[kit.None, List[Proposed]]{
			Name:        "ownership_offers",
			Title:       "List offers of ownership",
			Description: "Lists the offers of ownership that wait for you to confirm.",
			Permission:  policy.AccountManage,
			Target:      kit.Own[kit.None](),
			Read: func(v *kit.View, _ *kit.None) (out List[Proposed], _ error) {
				if !v.IsHuman() {
					return out, nil
				}
				for _, p := range proposals.About(v, v.Me.Handle) {
					if p.Kind == proposals.KindHandover && proposals.Awaits(v, p) {
						out.Items = append(out.Items, show(v, p))
					}
				}
				return out, nil
			},
		},
		kit.Tool[ConfirmInput, Proposed]{
			Name:        "ownership_confirm",
			Title:       "Accept or decline ownership",
			Description: "Answers an offer of ownership that was made to you.",
			Permission:  policy.AccountManage,
			Target:      onOwnOffer,
			Destructive: true,
			Effect: func(tx *kit.Tx, in *ConfirmInput) (kit.Act[Proposed], error) {
				p, _ := proposals.Get(tx, in.ID)
				if in.Accept {
					return shared.Settle(o, p.ID, show), o.Proposals.Merge(tx, p)
				}
				return shared.Settle(o, p.ID, show), o.Proposals.Close(tx, p, "The offer was declined.")
			},
		},
	}
}
