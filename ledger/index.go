package ledger

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// The index is append-only and has three levels. Each segment has rows: one
// 32-bit fingerprint for each entry and column. Each run of 16 segments, and of
// 256, has a Bloom filter of those fingerprints and of the pairs of them that
// meet in an entry, so a query skips most runs with one probe. A match is
// always confirmed against the entry.
//
// Every record begins with the earliest and latest time that it covers.
const (
	columnActor  = 0
	columnTarget = 1
	columnAction = 2 // the action's first dotted part; the next column has its first two, and so on
	actionDepth  = 4
	columns      = columnAction + actionDepth

	timesSize  = 2 * len(stamp{})
	columnSize = 4 * segmentSize
	rowsSize   = timesSize + columns*columnSize

	// A filter is stored in pieces, four to a page, and a probe reads one.
	pieceWords       = 116
	pieceSize        = timesSize + 8*pieceWords
	piecesPerSegment = 4
)

type filterLevel struct {
	space    string
	segments uint64
}

var filterLevels = [...]filterLevel{{"$filter16", 16}, {"$filter256", 256}}

// nameFingerprint covers only what follows the last colon, so that a name and
// its bare id agree. It ignores the case of an email.
func nameFingerprint(name []byte) uint32 {
	name = name[bytes.LastIndexByte(name, ':')+1:]
	if isEmail(name) {
		name = foldASCII(name)
	}
	return uint32(xxhash.Sum64(name))
}

func isEmail(name []byte) bool { return bytes.IndexByte(name, '@') >= 0 }

// foldASCII leaves other letters alone: stored fingerprints must not depend on a Unicode version.
func foldASCII(s []byte) []byte {
	copied := false
	for i, c := range s {
		if c-'A' < 26 {
			if !copied {
				s, copied = bytes.Clone(s), true
			}
			s[i] = c + 'a' - 'A'
		}
	}
	return s
}

// actionFingerprints covers an action's first one, two, three and four parts.
// It also says how many of them the action has.
func actionFingerprints(action []byte) (prints [actionDepth]uint32, depth int) {
	for end := 0; depth < actionDepth && end <= len(action); end++ {
		if dot := bytes.IndexByte(action[end:], '.'); dot >= 0 {
			end += dot
		} else {
			end = len(action)
		}
		prints[depth] = uint32(xxhash.Sum64(action[:end]))
		depth++
	}
	return prints, depth
}

// times is the start of an index record.
type times []byte

func (t times) earliest() []byte { return t[:timesSize/2] }
func (t times) latest() []byte   { return t[timesSize/2 : timesSize] }

// widen takes in another span. All zeros is the empty span.
func (t times) widen(earliest, latest []byte) {
	if t[0] == 0 || string(earliest) < string(t.earliest()) {
		copy(t.earliest(), earliest)
	}
	if string(latest) > string(t.latest()) {
		copy(t.latest(), latest)
	}
}

// rows is a segment's index record: its times, then column after column.
type rows []byte

func (r *rows) reset() {
	if *r == nil {
		*r = make(rows, rowsSize)
	}
	clear((*r)[:timesSize])
}

func (r rows) cell(column, i int) []byte { return r[timesSize+column*columnSize+4*i:] }

func (r rows) at(column, i int) uint32 { return binary.LittleEndian.Uint32(r.cell(column, i)) }

func (r rows) set(i int, f *fields) {
	times(r).widen(f.time, f.time)
	binary.LittleEndian.PutUint32(r.cell(columnActor, i), nameFingerprint(f.actor))
	binary.LittleEndian.PutUint32(r.cell(columnTarget, i), nameFingerprint(f.target))
	prints, _ := actionFingerprints(f.action)
	for depth, fp := range prints {
		binary.LittleEndian.PutUint32(r.cell(columnAction+depth, i), fp)
	}
}

// matches appends the positions below end whose fingerprints agree with every term.
func (r rows) matches(terms []term, end int, hits []int) []int {
	if len(terms) == 0 {
		for i := range end {
			hits = append(hits, i)
		}
		return hits
	}
	column := r.cell(terms[0].column, 0)[:4*end]
	want := binary.LittleEndian.AppendUint32(make([]byte, 0, 4), terms[0].print)
	for at := 0; ; at++ {
		n := bytes.Index(column[at:], want)
		if n < 0 {
			return hits
		}
		if at += n; at%4 == 0 && !slices.ContainsFunc(terms[1:], func(t term) bool { return r.at(t.column, at/4) != t.print }) {
			hits = append(hits, at/4)
		}
	}
}

func readIndex(snap Snapshot, space string, n uint64, size int) ([]byte, error) {
	record, err := snap.Get(space, seqKey(n))
	if err == nil && len(record) != size {
		err = fmt.Errorf("%w: record %d of the index %s is unreadable", ErrDamaged, n, space)
	}
	return record, err
}

// term is a fingerprint in a column.
type term struct {
	column int
	print  uint32
}

// A mark stands in a filter for a term, or, as the sum of their marks, for two
// terms that meet in an entry. The zero mark is not kept.
type mark uint64

// An action's parts need no weights of their own: their fingerprints cover different text.
var weights = [...]mark{columnActor: 0x9e3779b97f4a7c15, columnTarget: 0xc2b2ae3d27d4eb4f, columnAction: 0xa0761d6478bd642f}

func (t term) mark() mark { return mark(t.print) * weights[min(t.column, columnAction)] }

// marksOf returns marks that a filter must have if one of its entries has all the terms.
func marksOf(terms []term) (marks []mark) {
	for i, t := range terms {
		marks = append(marks, t.mark())
		for _, earlier := range terms[:i] {
			marks = append(marks, earlier.mark()+t.mark())
		}
	}
	slices.Reverse(marks) // pairs rule out more
	return slices.DeleteFunc(marks, func(m mark) bool { return m == 0 })
}

// locate gives the four bits that stand for m in a filter of so many words.
func (m mark) locate(words uint64) (word, mask uint64) {
	word, rest := bits.Mul64(uint64(m), words)
	return word, bits.RotateLeft64(patterns[rest>>56], int(rest>>50))
}

// patterns are words with up to four bits. To turn one costs less than to set each bit.
var patterns = func() (all [256]uint64) {
	for i := range all {
		h := xxhash.Sum64([]byte{byte(i)})
		all[i] = 1<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63)
	}
	return all
}()

func (l filterLevel) pieces() uint64 { return l.segments * piecesPerSegment }

// indexWrites adds the rows of segment n, and the filters that it completes.
func indexWrites(snap Snapshot, n uint64, newest rows, writes []Write) ([]Write, error) {
	writes = append(writes, Write{spaceRows, seqKey(n), newest})
	for _, level := range filterLevels {
		if (n+1)%level.segments != 0 {
			break
		}
		f, span := make(filter, level.pieces()*pieceWords), times(bytes.Clone(newest[:timesSize]))
		f.add(newest)
		for older := n + 1 - level.segments; older < n; older++ {
			r, err := readIndex(snap, spaceRows, older, rowsSize)
			if err != nil {
				return nil, err
			}
			span.widen(times(r).earliest(), times(r).latest())
			f.add(r)
		}
		for p := range level.pieces() {
			writes = append(writes, Write{level.space, seqKey(n/level.segments*level.pieces() + p), f.piece(p, span)})
		}
	}
	return writes, nil
}

// filter is the words of one Bloom filter.
type filter []uint64

func (f filter) piece(p uint64, span times) []byte {
	piece := append(make([]byte, 0, pieceSize), span...)
	for _, word := range f[p*pieceWords:][:pieceWords] {
		piece = binary.LittleEndian.AppendUint64(piece, word)
	}
	return piece
}

func (f filter) set(m mark) {
	word, mask := m.locate(uint64(len(f)))
	f[word] |= mask
}

func (f filter) add(r rows) {
	var recent [256]mark // most actions repeat
	for i := range segmentSize {
		actor, target := term{columnActor, r.at(columnActor, i)}.mark(), term{columnTarget, r.at(columnTarget, i)}.mark()
		f.set(actor)
		f.set(target)
		f.set(actor + target)
		for column := columnAction; column < columns; column++ {
			action := term{columnAction, r.at(column, i)}.mark()
			if action == 0 {
				continue // the action has fewer parts
			}
			f.set(actor + action)
			f.set(target + action)
			if recent[action>>56] != action {
				recent[action>>56] = action
				f.set(action)
			}
		}
	}
}
