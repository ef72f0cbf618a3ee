package ledger

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/mod/sumdb/tlog"
)

// storeVersion numbers the layout of the ledger's own spaces.
const storeVersion = 1

// The head lives in spaceEntries under keys that sort after every seq, so an
// append dirties a single leaf. bbolt moves at least three keys to the new
// page when it splits one; these three let the entries left behind fill theirs.
const (
	keyHash    = "hash"
	keySize    = "size"
	keyVersion = "version"
)

// Head is the end of the chain.
type Head struct {
	Seq  uint64    // the newest entry's seq, which is the number of entries
	Hash tlog.Hash // the newest entry's hash
}

// String gives the seq, and the hash as the next entry's prev will spell it.
func (h Head) String() string { return fmt.Sprintf("%d %x", h.Seq, h.Hash[:]) }

// readHead returns the zero Head for an empty store.
func readHead(s Snapshot) (Head, error) {
	size, err := s.Get(spaceEntries, keySize)
	if err != nil {
		return Head{}, err
	}
	hash, err := s.Get(spaceEntries, keyHash)
	if err != nil || size == nil && hash == nil {
		return Head{}, err
	}
	if len(size) != 8 || size[0] != 0 || len(hash) != tlog.HashSize {
		return Head{}, fmt.Errorf("%w: its head is unreadable", ErrDamaged)
	}
	return Head{binary.BigEndian.Uint64(size), tlog.Hash(hash)}, nil
}

// checkVersion refuses a store that a later release has written.
func checkVersion(s Snapshot) error {
	v, err := s.Get(spaceEntries, keyVersion)
	if err != nil || v == nil {
		return err
	}
	if n, err := strconv.Atoi(string(v)); err != nil || n < 1 {
		return fmt.Errorf("%w: its version is unreadable", ErrDamaged)
	} else if n > storeVersion {
		return fmt.Errorf("%w: it has version %d and this release reads version %d; upgrade to open it", ErrNewerFormat, n, storeVersion)
	}
	return nil
}

// extend chains bodies onto h, and returns the new head and the lines.
func (h Head) extend(bodies [][]byte, now time.Time) (Head, [][]byte) {
	size := 0
	for _, body := range bodies {
		size += len(body) + frameLen
	}
	buf, lines, at := make([]byte, 0, size), make([][]byte, len(bodies)), stampOf(now)
	var hs hasher
	for i, body := range bodies {
		h.Seq++
		prev := hexOf(h.Hash)
		line := appendLine(buf, h.Seq, at, body, prev[:])
		lines[i], buf, h.Hash = line, line[len(line):], hs.leaf(line)
	}
	return h, lines
}

// appendEntries adds to writes all that it takes to store bodies as the next entries.
func appendEntries(s Snapshot, bodies [][]byte, writes []Write) (Head, []Write, error) {
	old, err := readHead(s)
	if err != nil {
		return Head{}, nil, err
	}
	head, lines := old.extend(bodies, s.Now())
	for i, line := range lines {
		writes = append(writes, Write{spaceEntries, seqKey(old.Seq + 1 + uint64(i)), line})
	}
	writes = append(writes, Write{spaceEntries, keyHash, head.Hash[:]}, Write{spaceEntries, keySize, []byte(seqKey(head.Seq))})
	if old.Seq == 0 {
		writes = append(writes, Write{spaceEntries, keyVersion, []byte(strconv.Itoa(storeVersion))})
	}
	if head.Seq/segmentSize > old.Seq/segmentSize {
		writes, err = seal(s, old.Seq, lines, writes)
	}
	return head, writes, err
}

func errNoSuchEntry(seq uint64) error {
	return fmt.Errorf("%w: entry %d is missing or malformed", ErrDamaged, seq)
}

// scanEntries yields the stored lines from seq first to last, skipping any that are missing.
func scanEntries(s Snapshot, first, last uint64, yield func(seq uint64, line []byte) bool) error {
	return s.Scan(spaceEntries, Range{Prefix: "\x00", After: seqKey(first - 1)}, func(k, line []byte) bool {
		if len(k) != 8 {
			return false
		}
		seq := binary.BigEndian.Uint64(k)
		return seq <= last && yield(seq, line) && seq < last
	})
}
