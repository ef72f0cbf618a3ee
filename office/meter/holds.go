package meter

import (
	"fmt"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/alerts"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

const (
	// firstQuotaHold is how long a spent quota holds a provider that does not
	// say when it resets. It doubles each time, up to lastQuotaHold.
	firstQuotaHold = 5 * time.Minute
	lastQuotaHold  = time.Hour
	// maxHold bounds the wait that a provider can ask for.
	maxHold = 24 * time.Hour
	// probeGap is the time between the runs that start once a hold has run
	// out, until the provider serves one of them.
	probeGap = 10 * time.Second
)

// hold keeps requests from a provider that has asked for a pause. It is stored
// until that provider serves a request again.
type hold struct {
	Provider string    `json:"provider"`
	Until    time.Time `json:"until"`
	// Probe is when the next queued run may start.
	Probe time.Time `json:"probe"`
	// Long counts the pauses that were too long to wait out within a run.
	Long int `json:"long,omitzero"`
}

var holds = table.New("meter.holds", func(h *hold) string { return h.Provider })

// HeldUntil returns when a provider is next asked, or zero if it is not held.
func HeldUntil(r ledger.Reader, provider string) time.Time {
	if h, ok := holds.Get(r, provider); ok && h.Until.After(r.Now()) {
		return h.Until
	}
	return time.Time{}
}

// nextStart returns when a run may start on a provider, or zero for now. After
// a hold they start one at a time, so a quota that is still spent stops only one.
func nextStart(tx *session.Tx, provider string) time.Time {
	h, ok := holds.Get(tx, provider)
	if !ok {
		return time.Time{}
	}
	if h.Probe.After(tx.Now()) {
		return h.Probe
	}
	h.Probe = tx.Now().Add(probeGap)
	holds.Put(tx.Store, h)
	return time.Time{}
}

// impose holds a provider for a time, or with zero for as long as suits a spent
// quota. People are told of the first long hold.
func impose(tx *session.Tx, provider string, run *runs.Run, wait time.Duration) {
	h, ok := holds.Get(tx, provider)
	if !ok {
		h = &hold{Provider: provider}
	}
	if wait == 0 {
		if h.Until.Sub(tx.Now()) > maxWait {
			return // Another request has just heard the same.
		}
		wait = min(firstQuotaHold<<min(h.Long, 8), lastQuotaHold)
	}
	until := tx.Now().Add(min(wait, maxHold).Truncate(time.Microsecond)) // the store's clock is no finer
	if !until.After(h.Until) {
		return
	}
	h.Until, h.Probe = until, until
	if wait > maxWait {
		if h.Long++; h.Long == 1 {
			alerts.Raise(tx, alerts.Alert{Kind: alerts.Budget, Agent: run.Agent, Run: run.ID, Text: heldReason(provider, until)})
		}
	}
	holds.Put(tx.Store, h)
	tx.Record("model.held", target(provider), struct {
		Until time.Time `json:"until"`
	}{until})
}

func heldReason(provider string, until time.Time) string {
	return fmt.Sprintf("The quota or rate limit at %s is used up. Its runs wait until %s, and then go on by themselves. "+
		"If you have raised the limit, store the key again to start them now.", provider, until.Format(time.RFC3339))
}

// lift ends any hold on a provider.
func lift(tx *session.Tx, provider string) {
	if holds.Has(tx, provider) {
		holds.Delete(tx.Store, provider)
		tx.Record("model.released", target(provider), nil)
		runs.Nudge(tx)
	}
}
