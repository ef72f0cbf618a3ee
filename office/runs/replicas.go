package runs

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/officed/officed/internal/clock"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/replicas"
	"github.com/officed/officed/office/session"
)

const (
	// turnGrace is how long a run waits for the replica whose turn it is.
	turnGrace = 500 * time.Millisecond
	// mostBehind is how many runs a replica that was passed over may make up.
	mostBehind = 8
	// draftPause is the least time between two stored drafts of a run.
	draftPause = 200 * time.Millisecond
)

// FailOrphans fails the running runs whose process is gone. What they did is
// unknown, so they are not repeated; their inboxes go on.
func (r *Runs) FailOrphans(tx *session.Tx) error {
	for _, run := range table.All(byStatus.Scan(tx, statusQuery(Running, session.Everyone))) {
		if r.store.Replicas.Present(tx, run.Lease.Replica) {
			continue
		}
		if err := r.end(tx, run, interrupted.Status, interrupted.Reason, ""); err != nil {
			return err
		}
	}
	return nil
}

// share is how many runs a replica has started, against the others.
type share struct {
	Started int64 `json:"started"`
	// PassedOver is its beat when it let its turn go by. It has none until it beats again.
	PassedOver int64 `json:"passed_over,omitzero"`
}

// rota holds the share of each replica that takes runs.
type rota struct {
	Shares map[replicas.ID]share `json:"shares"`
}

const rotaKey = "rota"

var rotas = table.New("runs.rota", func(*rota) string { return rotaKey })

// waiting is a dispatcher's wait for others to start as many runs as it has.
type waiting struct {
	on    map[replicas.ID]share
	since time.Time
}

// takeTurn counts a run as this replica's if no other has started fewer, or
// else returns when to ask again.
func (d *dispatcher) takeTurn(tx *session.Tx, self replicas.ID) (notBefore time.Time) {
	others := slices.DeleteFunc(d.store.Replicas.Others(tx), func(r *replicas.Replica) bool { return !r.TakesRuns })
	if len(others) == 0 {
		return notBefore
	}
	shares := sharesOf(tx, self, others)
	behind := slices.DeleteFunc(others, func(r *replicas.Replica) bool {
		return shares[r.ID].Started >= shares[self].Started || shares[r.ID].PassedOver == r.Beat
	})
	if len(behind) > 0 {
		if !maps.Equal(d.waiting.on, shares) {
			d.waiting = waiting{maps.Clone(shares), tx.Now()}
		}
		if notBefore = d.waiting.since.Add(turnGrace); notBefore.After(tx.Now()) {
			return notBefore
		}
	}
	for _, r := range behind {
		shares[r.ID] = share{shares[r.ID].Started, r.Beat}
	}
	shares[self] = share{Started: shares[self].Started + 1}
	tx.Store.Bookkeeping()
	rotas.Put(tx.Store, &rota{shares})
	return time.Time{}
}

// sharesOf leaves out replicas that are gone, and starts a new one level with the foremost.
func sharesOf(r ledger.Reader, self replicas.ID, others []*replicas.Replica) map[replicas.ID]share {
	stored, ok := rotas.Get(r, rotaKey)
	if !ok {
		stored = new(rota)
	}
	var most int64
	for _, s := range stored.Shares {
		most = max(most, s.Started)
	}
	shares := map[replicas.ID]share{}
	for _, replica := range append(slices.Clone(others), &replicas.Replica{ID: self}) {
		s, known := stored.Shares[replica.ID]
		if s.Started = max(s.Started, most-mostBehind); !known {
			s.Started = most
		}
		shares[replica.ID] = s
	}
	return shares
}

// draftSpace holds what each running run has streamed, for the other replicas.
const draftSpace = "runs.drafts"

// shareDraft stores a job's draft as it changes, until ctx ends.
func (r *Runs) shareDraft(ctx context.Context, id ID) {
	for stored := ""; ; {
		draft, changed := r.Draft(id)
		if draft != stored {
			err := r.store.Update(ctx, part, func(tx *session.Tx) error {
				if run, ok := Get(tx, id); ok && run.Status == Running {
					tx.Store.Bookkeeping()
					tx.Store.Put(draftSpace, string(id), []byte(draft))
					tx.Store.Notify(Topic(id))
				}
				return nil
			})
			if err == nil {
				stored = draft
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
		if !clock.Sleep(ctx, draftPause) {
			return
		}
	}
}

// DraftAnywhere is [Runs.Draft] for a run that another replica may be running.
// The channel is then nil, and the run's [Topic] fires instead.
func (r *Runs) DraftAnywhere(v *session.View, id ID) (string, <-chan struct{}) {
	if draft, changed := r.Draft(id); changed != nil {
		return draft, changed
	}
	return string(v.Get(draftSpace, string(id))), nil
}

func dropDraft(tx *session.Tx, id ID) {
	if tx.Get(draftSpace, string(id)) != nil {
		tx.Store.Delete(draftSpace, string(id))
	}
}
