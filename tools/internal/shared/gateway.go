package shared

import (
	"context"

	"github.com/officed/officed/office/gateway"
	"github.com/officed/officed/tools/kit"
)

// Register returns the later steps of an effect that lists a server's tools and
// stores them.
func Register[Out any](reg *gateway.Registration, show func(*kit.View, *gateway.Server) Out) kit.Act[Out] {
	return func(ctx context.Context) (kit.Finish[Out], error) {
		listing, err := reg.List(ctx)
		if err != nil {
			return nil, err
		}
		return func(tx *kit.Tx) (out Out, err error) {
			s, err := reg.Save(tx, listing)
			if err != nil {
				return out, err
			}
			return show(tx.View, s), nil
		}, nil
	}
}
