package kit

import (
	"context"

	"github.com/officed/officed/office/gateway"
)

// Register returns the later steps of an effect that lists a server's tools and
// stores them.
func Register[Out any](reg *gateway.Registration, show func(*View, *gateway.Server) Out) Act[Out] {
	return func(ctx context.Context) (Finish[Out], error) {
		listing, err := reg.List(ctx)
		if err != nil {
			return nil, err
		}
		return func(tx *Tx) (out Out, err error) {
			s, err := reg.Save(tx, listing)
			if err != nil {
				return out, err
			}
			return show(tx.View, s), nil
		}, nil
	}
}
