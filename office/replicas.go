package office

import (
	"context"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/policy/live"
	"github.com/officed/officed/office/replicas"
	"github.com/officed/officed/office/session"
)

// join makes this process one of the office's replicas, if its store is shared.
func (o *Office) join(ctx context.Context, heartbeat time.Duration) error {
	if !o.Ledger.Shared() {
		return nil
	}
	o.Store.CatchUp = o.Secrets.CatchUp
	o.goOnEach(func(ctx context.Context) {
		o.Store.Work(ctx, live.Topic, func(ctx context.Context) (time.Time, error) { return time.Time{}, o.Policy.CatchUp(ctx) })
	})
	return o.Store.Replicas.Join(ctx, heartbeat, func(tx *ledger.Tx, _ replicas.ID) error {
		if !o.opened.Load() {
			return nil // there is no policy to act under yet, and Start makes up for it
		}
		return o.Runs.FailOrphans(o.Store.Writing(context.Background(), tx, session.System("runs")))
	})
}

// RequireAlone fails while another daemon serves the office, which could not
// follow a change of the keys in this one's folder.
func (o *Office) RequireAlone(ctx context.Context) error {
	return o.Store.View(ctx, func(v *session.View) error {
		for _, other := range o.Store.Replicas.Others(v) {
			if other.TakesRuns {
				return fault.New(fault.Conflict, "other replicas are serving this office, and would lack the new key").
					Advise("Stop them, change the key, give each the new keys/ folder, and start them again.")
			}
		}
		return nil
	})
}
