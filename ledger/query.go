package ledger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Query selects entries. They must match every field that is set.
type Query struct {
	// Actor and Target are a whole name, such as "agent:ada", or the bare id
	// after its kind, such as "ada". Emails match whatever their case.
	Actor, Target string
	// Action matches whole dotted parts: "run" matches "run.started", not "runtime.repaired".
	// "run." and "run.*" mean the same as "run".
	Action string
	// Since is inclusive and Until is exclusive.
	Since, Until time.Time
	// BeforeSeq pages: pass the Seq of the last entry received.
	BeforeSeq uint64
	// Limit is the most entries to return. The default is 50.
	Limit int
}

// Query returns the matching entries, newest first. It reads the index, so a
// rare or absent actor, action or target, or pair of them, costs about as much
// as a common one.
func (l *Ledger) Query(ctx context.Context, q Query) (entries []Entry, err error) {
	if q.Limit < 0 {
		return nil, fmt.Errorf("ledger: the limit %d is negative", q.Limit)
	}
	err = l.readAtHead(ctx, func(snap Snapshot, head Head) error {
		entries, err = find(ctx, snap, head.Seq, q)
		return err
	})
	return entries, err
}

// search is one query under way. Its names are escaped as lines spell them.
type search struct {
	snap       Snapshot
	size, last uint64 // the number of entries, and the newest that may match

	actor, action, target []byte
	since, until          string // stamps
	terms                 []term
	marks                 []mark

	hits  []int // scratch
	limit int
	found []Entry
}

var errEnough = errors.New("enough entries")

func find(ctx context.Context, snap Snapshot, size uint64, q Query) ([]Entry, error) {
	s := newSearch(snap, size, q)
	top := len(filterLevels) - 1
	span := filterLevels[top].segments * segmentSize
	for n := (s.last + span - 1) / span; n > 0; n-- {
		if err := cmp.Or(ctx.Err(), s.visitRun(top, n-1)); errors.Is(err, errEnough) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return s.found, nil
}

func newSearch(snap Snapshot, size uint64, q Query) *search {
	s := &search{snap: snap, size: size, last: size, limit: cmp.Or(q.Limit, 50), found: []Entry{}, until: "~"}
	if q.BeforeSeq > 0 {
		s.last = min(size, q.BeforeSeq-1)
	}
	if !q.Since.IsZero() {
		s.since = bound(q.Since)
	}
	if !q.Until.IsZero() {
		s.until = bound(q.Until)
	}
	s.actor, s.target = escaped(q.Actor), escaped(q.Target)
	s.action = escaped(strings.TrimSuffix(strings.TrimSuffix(q.Action, ".*"), "."))
	if len(s.target) > 0 {
		s.terms = append(s.terms, term{columnTarget, nameFingerprint(s.target)})
	}
	if len(s.actor) > 0 {
		s.terms = append(s.terms, term{columnActor, nameFingerprint(s.actor)})
	}
	if len(s.action) > 0 {
		prints, depth := actionFingerprints(s.action)
		s.terms = append(s.terms, term{columnAction + depth - 1, prints[depth-1]})
	}
	s.marks = marksOf(s.terms)
	return s
}

// bound is the first stamp that is not before t.
func bound(t time.Time) string {
	t = t.Add(time.Microsecond - 1).UTC()
	if t.Year() > 9999 {
		return "~"
	}
	return t.Format(timeLayout)
}

func escaped(s string) []byte {
	quoted := appendQuoted(nil, s)
	return quoted[1 : len(quoted)-1]
}

// visitRun searches run n of a filter level, newest first.
func (s *search) visitRun(level int, n uint64) error {
	l := filterLevels[level]
	if (n+1)*l.segments*segmentSize <= s.size {
		if may, err := s.probe(l, n); !may {
			return err
		}
	}
	step := uint64(1)
	if level > 0 {
		step = filterLevels[level-1].segments
	}
	for end := (n + 1) * l.segments; end > n*l.segments; end -= step {
		var err error
		switch start := end - step; {
		case start*segmentSize >= s.last:
		case level > 0:
			err = s.visitRun(level-1, start/step)
		case end*segmentSize <= s.size:
			err = s.visitSegment(start)
		default:
			err = s.visitTail(start)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// probe reports whether run n may hold a match.
func (s *search) probe(l filterLevel, n uint64) (bool, error) {
	if len(s.marks) == 0 {
		piece, err := readIndex(s.snap, l.space, n*l.pieces(), pieceSize)
		return err == nil && s.overlaps(piece), err
	}
	for _, m := range s.marks {
		word, mask := m.locate(l.pieces() * pieceWords)
		piece, err := readIndex(s.snap, l.space, n*l.pieces()+word/pieceWords, pieceSize)
		if err != nil || !s.overlaps(piece) || binary.LittleEndian.Uint64(piece[timesSize:][8*(word%pieceWords):])&mask != mask {
			return false, err
		}
	}
	return true, nil
}

func (s *search) overlaps(t times) bool {
	return string(t.latest()) >= s.since && string(t.earliest()) < s.until
}

func (s *search) visitSegment(n uint64) error {
	record, err := readIndex(s.snap, spaceRows, n, rowsSize)
	if err != nil || !s.overlaps(record) {
		return err
	}
	s.hits = rows(record).matches(s.terms, int(min(segmentSize, s.last-n*segmentSize)), s.hits[:0])
	for _, i := range slices.Backward(s.hits) {
		seq := n*segmentSize + uint64(i) + 1
		line, err := s.snap.Get(spaceEntries, seqKey(seq))
		if err != nil {
			return err
		}
		if err := s.consider(seq, line); err != nil {
			return err
		}
	}
	return nil
}

// visitTail reads the last segment, which is not full and so has no index.
func (s *search) visitTail(n uint64) (stop error) {
	seq := s.last
	err := s.snap.Scan(spaceEntries, Range{After: seqKey(seq + 1), Reverse: true}, func(_, line []byte) bool {
		stop = s.consider(seq, line)
		seq--
		return stop == nil && seq > n*segmentSize
	})
	if err == nil && stop == nil && seq > n*segmentSize {
		return errNoSuchEntry(seq)
	}
	return cmp.Or(err, stop)
}

func (s *search) consider(seq uint64, line []byte) error {
	var f fields
	if !f.split(line) || f.seq != seq {
		return errNoSuchEntry(seq)
	}
	rest, ok := bytes.CutPrefix(f.action, s.action)
	if !ok || len(s.action) > 0 && len(rest) > 0 && rest[0] != '.' ||
		!sameName(f.target, s.target) || !sameName(f.actor, s.actor) ||
		string(f.time) < s.since || string(f.time) >= s.until {
		return nil
	}
	e, err := ParseEntry(line)
	if err != nil {
		return errNoSuchEntry(seq)
	}
	if s.found = append(s.found, e); len(s.found) == s.limit {
		return errEnough
	}
	return nil
}

func sameName(have, want []byte) bool {
	if len(want) == 0 {
		return true
	}
	if len(have) != len(want) {
		have = have[bytes.IndexByte(have, ':')+1:]
	}
	return bytes.Equal(have, want) ||
		len(have) == len(want) && isEmail(want[bytes.LastIndexByte(want, ':')+1:]) && bytes.Equal(foldASCII(have), foldASCII(want))
}
