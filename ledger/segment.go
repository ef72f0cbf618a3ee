package ledger

import (
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// The tree and the index are written once for each segment of entries, by the
// commit that fills it. Entries past the last full segment are read directly.
const (
	segmentLevel = 10
	segmentSize  = 1 << segmentLevel
)

// segment is the digest of up to segmentSize consecutive entries.
type segment struct {
	n          uint64 // it follows entry n*segmentSize
	leaves     []tlog.Hash
	prevs      [][hexLen]byte
	rows       rows
	identities [][]byte // the lines that name a key
	root       tlog.Hash
	hasher     hasher
	fields     fields // of the line added last
}

func (s *segment) reset(n uint64) {
	s.n, s.leaves, s.prevs, s.identities = n, slices.Grow(s.leaves[:0], segmentSize), slices.Grow(s.prevs[:0], segmentSize), nil
	s.rows.reset()
}

// next is the seq that the segment expects.
func (s *segment) next() uint64 { return s.n*segmentSize + uint64(len(s.leaves)) + 1 }

func (s *segment) full() bool { return len(s.leaves) == segmentSize }

// add takes the next entry, or reports false for any other line.
func (s *segment) add(line []byte) bool {
	f := &s.fields
	if !f.split(line) || f.seq != s.next() {
		return false
	}
	s.rows.set(len(s.leaves), f)
	s.leaves = append(s.leaves, s.hasher.leaf(line))
	s.prevs = append(s.prevs, [hexLen]byte(f.prev))
	if f.seq == 1 || string(f.action) == actionRekeyed {
		s.identities = append(s.identities, append([]byte(nil), line...))
	}
	if s.full() {
		s.root = subtreeHash(s.leaves)
	}
	return true
}

// load reads segment n, as far as entry last, and stops at the first entry
// that is missing, out of order or malformed.
func (s *segment) load(snap Snapshot, n, last uint64) error {
	s.reset(n)
	return scanEntries(snap, s.next(), min(last, (n+1)*segmentSize), func(seq uint64, line []byte) bool {
		return seq == s.next() && s.add(line)
	})
}

// check fails unless the segment reaches entry last, or its own end, as one chain.
func (s *segment) check(last uint64) error {
	if s.next() <= last && !s.full() {
		return errNoSuchEntry(s.next())
	}
	for i := 1; i < len(s.leaves); i++ {
		if s.prevs[i] != hexOf(s.leaves[i-1]) {
			seq := s.n*segmentSize + uint64(i)
			return fmt.Errorf("%w: the chain breaks between entries %d and %d", ErrDamaged, seq, seq+1)
		}
	}
	return nil
}

// derive gives the tree and index records that a full segment adds to those
// before it. Sealing stores them; verification compares them with what is stored.
func (s *segment) derive(snap Snapshot) ([]Write, error) {
	writes, err := treeWrites(snap, s.n, s.root)
	if err != nil {
		return nil, err
	}
	return indexWrites(snap, s.n, s.rows, writes)
}

// seal adds to writes the records of each segment that lines fill. They follow entry stored.
func seal(snap Snapshot, stored uint64, lines [][]byte, writes []Write) ([]Write, error) {
	var s segment
	if err := s.load(snap, stored/segmentSize, stored); err != nil {
		return nil, err
	}
	ahead := staged{snap, map[[2]string][]byte{}}
	for rest := segmentSize - int(stored%segmentSize); len(lines) >= rest; lines, rest = lines[rest:], segmentSize {
		for _, line := range lines[:rest] {
			s.add(line)
		}
		if err := s.check((s.n + 1) * segmentSize); err != nil {
			return nil, err
		}
		derived, err := s.derive(ahead)
		if err != nil {
			return nil, err
		}
		for _, w := range derived {
			ahead.records[[2]string{w.Space, w.Key}] = w.Value
		}
		writes = append(writes, derived...)
		s.rows = nil // writes holds them now
		s.reset(s.n + 1)
	}
	return writes, nil
}

// staged lets one commit seal several segments: Get also finds the records that it is about to write.
type staged struct {
	Snapshot
	records map[[2]string][]byte
}

func (s staged) Get(space, key string) ([]byte, error) {
	if value, ok := s.records[[2]string{space, key}]; ok {
		return value, nil
	}
	return s.Snapshot.Get(space, key)
}
