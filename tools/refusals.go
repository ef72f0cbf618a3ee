package tools

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/officed/officed/ledger"
)

// refusals counts the requests of known credentials that were turned away, and
// records one entry for each credential a minute.
type refusals struct {
	ledger *ledger.Ledger
	logger *slog.Logger

	// flushing is held while counts are on their way to the ledger.
	flushing sync.Mutex

	mu     sync.Mutex
	counts map[string]*refusedData
	timer  *time.Timer // runs while there are counts
	closed bool
}

type refusedData struct {
	actor      string
	OK         bool           `json:"ok"`
	Credential string         `json:"credential"`
	Count      int            `json:"count"`
	Reasons    map[string]int `json:"reasons"`
}

func (r *refusals) count(caller Caller, reason string) {
	r.add(cmp.Or(caller.Actor, "system:gate"), caller.Credential, reason, 1)
}

func (r *refusals) add(actor, credential, reason string, n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	if r.counts == nil {
		r.counts = map[string]*refusedData{}
		r.timer = time.AfterFunc(time.Minute, func() {
			if err := r.flush(); err != nil {
				r.logger.Error("refused requests are not recorded yet", "error", err)
			}
		})
	}
	data := r.counts[credential]
	if data == nil {
		data = &refusedData{actor: actor, Credential: credential, Reasons: map[string]int{}}
		r.counts[credential] = data
	}
	data.Count += n
	data.Reasons[reason] += n
}

// flush records the counts. If it cannot, it keeps them for the next minute.
func (r *refusals) flush() error {
	r.flushing.Lock()
	defer r.flushing.Unlock()
	r.mu.Lock()
	counts := r.counts
	r.counts = nil
	if counts != nil {
		r.timer.Stop()
	}
	r.mu.Unlock()
	if counts == nil {
		return nil
	}
	var events []ledger.Event
	for _, credential := range slices.Sorted(maps.Keys(counts)) {
		data := counts[credential]
		events = append(events, ledger.Event{Actor: data.actor, Action: actionRefused, Target: "credential:" + credential, Data: data})
	}
	err := r.ledger.Append(context.Background(), events...)
	if err != nil {
		for _, data := range counts {
			for reason, n := range data.Reasons {
				r.add(data.actor, data.Credential, reason, n)
			}
		}
	}
	return err
}

func (r *refusals) close() error {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	return r.flush()
}
