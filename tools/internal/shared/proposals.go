package shared

import (
	"context"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/tools/kit"
)

// Propose is the whole of an effect that changes the policy. It files the
// change, merges it too if merge is set and the caller may, and replies with
// what show makes of the proposal.
func Propose[Out any](o *office.Office, tx *kit.Tx, c proposals.Change, reason string, merge bool, show func(*kit.View, *proposals.Proposal) Out) (kit.Act[Out], error) {
	p, err := o.Proposals.Propose(tx, c, reason)
	if err != nil {
		return nil, err
	}
	if !merge {
		return Settle(o, p.ID, show), nil
	}
	return Land(o, tx, p, show), nil
}

// Land is the act of an effect that filed a proposal, and merges it if the caller may.
func Land[Out any](o *office.Office, tx *kit.Tx, p *proposals.Proposal, show func(*kit.View, *proposals.Proposal) Out) kit.Act[Out] {
	by := tx.Identity
	return func(ctx context.Context) (kit.Finish[Out], error) {
		p, err := o.Proposals.Land(ctx, p.ID, by)
		return shown(p, err, show)
	}
}

// Merge is the whole of an effect that merges a proposal. It waits for the branch
// of one that was filed a moment ago, as by an invitation.
func Merge[Out any](o *office.Office, tx *kit.Tx, p *proposals.Proposal, show func(*kit.View, *proposals.Proposal) Out) (kit.Act[Out], error) {
	settle, by := Settle(o, p.ID, show), tx.Identity
	if p.Status != proposals.Opening {
		return settle, o.Proposals.Merge(tx, p)
	}
	return func(ctx context.Context) (kit.Finish[Out], error) {
		if _, err := o.Proposals.Settle(ctx, p.ID); err != nil {
			return nil, err
		}
		err := o.Store.Update(ctx, "policy", func(tx *kit.Tx) error {
			opened, _ := proposals.Get(tx, p.ID)
			return o.Proposals.Merge(tx.As(by), opened)
		})
		if err != nil {
			return nil, err
		}
		return settle(ctx)
	}, nil
}

// Settle is the act of an effect that recorded an intent on a proposal.
func Settle[Out any](o *office.Office, id proposals.ID, show func(*kit.View, *proposals.Proposal) Out) kit.Act[Out] {
	return func(ctx context.Context) (kit.Finish[Out], error) {
		p, err := o.Proposals.Settle(ctx, id)
		return shown(p, err, show)
	}
}

func shown[Out any](p *proposals.Proposal, err error, show func(*kit.View, *proposals.Proposal) Out) (kit.Finish[Out], error) {
	if err != nil {
		return nil, err
	}
	return func(tx *kit.Tx) (Out, error) { return show(tx.View, p), nil }, nil
}
