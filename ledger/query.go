package ledger

import (
	"cmp"
	"context"
	"strings"
	"time"
)

// Query selects entries. Empty fields match everything.
type Query struct {
	Actor, Action, Target string
	Since, Until          time.Time
	BeforeSeq             uint64
	Limit                 int
}

// Query returns the matching entries, newest first.
func (l *Ledger) Query(ctx context.Context, q Query) ([]Entry, error) {
	out := []Entry{}
	name := func(have, want string) bool {
		_, bare, _ := strings.Cut(have, ":")
		return want == "" || have == want || bare == want
	}
	err := l.read(ctx, func(s Snapshot) error {
		var bad error
		err := s.Scan(spaceEntries, Range{Prefix: "\x00", After: seqKey(cmp.Or(q.BeforeSeq, 1<<55)), Reverse: true}, func(_, line []byte) bool {
			var e Entry
			if e, bad = ParseEntry(line); bad != nil {
				return false
			}
			if name(e.Actor, q.Actor) && name(e.Target, q.Target) && (q.Action == "" || strings.HasPrefix(e.Action+".", q.Action+".")) &&
				!e.Time.Before(q.Since) && (q.Until.IsZero() || e.Time.Before(q.Until)) {
				out = append(out, e)
			}
			return len(out) < cmp.Or(q.Limit, 50)
		})
		return cmp.Or(err, bad)
	})
	return out, err
}
