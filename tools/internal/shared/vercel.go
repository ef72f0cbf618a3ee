package shared

import (
	"context"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/connections"
	"github.com/officed/officed/office/vercel"
	"github.com/officed/officed/tools/kit"
)

// OnVercelProject is the whole of an effect that checks a project at Vercel
// through an account, and then stores something of it.
func OnVercelProject[Out any](o *office.Office, tx *kit.Tx, account, team, project string, store func(*kit.Tx, *connections.Account, vercel.Project) (Out, error)) (kit.Act[Out], error) {
	tx.Redoable()
	a, err := connections.Pick(connections.List(tx, vercel.Kind), account)
	if err != nil {
		return nil, err
	}
	client, err := o.Vercel.Open(tx.View, a)
	return func(ctx context.Context) (kit.Finish[Out], error) {
		p, err := client.Project(ctx, team, project)
		if err != nil {
			return nil, err
		}
		return func(tx *kit.Tx) (out Out, err error) {
			still, err := connections.Find(tx, string(a.ID))
			if err != nil {
				return out, err
			}
			return store(tx, still, p)
		}, nil
	}, err
}
