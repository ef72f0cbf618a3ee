package tokens

import (
	"context"
	"encoding/binary"
	"maps"
	"sync"
	"time"

	"github.com/officed/officed/ledger"
)

const flushDelay = time.Minute

// Usage tracks when each token was last used, without a write for each call.
// It stores the times a minute after a use and on Close, so a crash loses at
// most a minute of them. It does nothing while idle, and is safe for concurrent use.
type Usage struct {
	ledger   *ledger.Ledger
	flushing sync.Mutex // held through a write, so that Close waits for one

	mu      sync.Mutex           // guards the rest
	pending map[string]time.Time // uses that are not yet stored
	timer   *time.Timer          // set while a flush is due or running
	closed  bool
}

// NewUsage returns a tracker that stores its times in l. Close it before l.
func NewUsage(l *ledger.Ledger) *Usage {
	return &Usage{ledger: l, pending: map[string]time.Time{}}
}

// Touch notes that the token with the given ID is being used now.
func (u *Usage) Touch(id string) {
	now := time.Now()
	u.mu.Lock()
	defer u.mu.Unlock()
	if id != "" && !u.closed && now.After(u.pending[id]) {
		u.pending[id] = now
		u.schedule()
	}
}

// LastUsed returns when the token was last used, stored yet or not, to the
// microsecond. It is zero if the token never was.
func (u *Usage) LastUsed(r ledger.Reader, id string) time.Time {
	u.mu.Lock()
	recent := u.pending[id].UTC().Truncate(time.Microsecond)
	u.mu.Unlock()
	if stored := storedUse(r, id); stored.After(recent) {
		return stored
	}
	return recent
}

// Close stores the pending times. Later uses are not tracked.
func (u *Usage) Close() error {
	u.mu.Lock()
	u.closed = true
	if u.timer != nil {
		u.timer.Stop()
	}
	u.mu.Unlock()
	return u.flush()
}

// schedule arranges a flush if one is needed and none is due. The caller holds mu.
func (u *Usage) schedule() {
	if u.timer != nil || u.closed || len(u.pending) == 0 {
		return
	}
	u.timer = time.AfterFunc(flushDelay, func() {
		_ = u.flush() // what fails stays pending; Close reports a lasting failure
		u.mu.Lock()
		defer u.mu.Unlock()
		u.timer = nil
		u.schedule()
	})
}

func (u *Usage) flush() error {
	u.flushing.Lock()
	defer u.flushing.Unlock()
	u.mu.Lock()
	batch := maps.Clone(u.pending)
	u.mu.Unlock()
	if len(batch) == 0 {
		return nil
	}
	err := u.ledger.Update(context.Background(), func(tx *ledger.Tx) error {
		tx.Bookkeeping()
		for id, at := range batch {
			// Another replica may have stored a later use.
			if tx.Get(spaceRecords, id) != nil && at.After(storedUse(tx, id)) {
				tx.Put(spaceUsed, id, binary.BigEndian.AppendUint64(nil, uint64(at.UnixMicro())))
			}
		}
		return nil
	})
	if err == nil {
		u.mu.Lock()
		defer u.mu.Unlock()
		maps.DeleteFunc(u.pending, func(id string, at time.Time) bool { return at.Equal(batch[id]) })
	}
	return err
}

func storedUse(r ledger.Reader, id string) time.Time {
	data := r.Get(spaceUsed, id)
	if len(data) != 8 {
		return time.Time{}
	}
	return time.UnixMicro(int64(binary.BigEndian.Uint64(data))).UTC()
}
