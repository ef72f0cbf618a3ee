package ledger

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"
)

// MaxEventSize is the most bytes that an event may take as JSON.
const MaxEventSize = 1 << 20

// Event is something to record. Keep message text and secrets out of it:
// an entry can never be erased.
type Event struct {
	Actor  string // who, as "<kind>:<id>"; required
	Action string // what, in dotted parts such as "run.started"; required
	Target string // to what, as "<kind>:<id>"
	Data   any    // nil, a struct, a map or a jsontext.Value; must encode as a JSON object
}

// Entry is a recorded Event.
type Entry struct {
	Seq    uint64         `json:"seq"`
	Time   time.Time      `json:"time"`
	Actor  string         `json:"actor"`
	Action string         `json:"action"`
	Target string         `json:"target"`
	Data   jsontext.Value `json:"data"`
	Prev   string         `json:"prev"` // the hash of the entry before, in hex
}

// MarshalJSON gives the entry's line in format 1.
func (e Entry) MarshalJSON() ([]byte, error) {
	body, err := appendBody(nil, Event{e.Actor, e.Action, e.Target, e.Data})
	if err != nil {
		return nil, err
	}
	return appendLine(nil, e.Seq, stampOf(e.Time), body, []byte(e.Prev)), nil
}

const (
	timeLayout = "2006-01-02T15:04:05.000000Z"
	prevOpen   = `,"prev":"`
	hexLen     = 2 * sha256.Size
	tailLen    = len(prevOpen) + hexLen + len(`"}`)
	// frameLen is the most that a line adds to its body.
	frameLen    = len(`{"seq":18446744073709551615,"time":"",`) + len(timeLayout) + tailLen
	maxLineSize = MaxEventSize + frameLen
)

// stamp is a time as entries spell it. Stamps sort as their times do.
type stamp [len(timeLayout)]byte

func stampOf(t time.Time) (s stamp) {
	copy(s[:], t.UTC().AppendFormat(make([]byte, 0, 2*len(s)), timeLayout)) // it needs room past the end
	return s
}

var dataOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// encodeEvent checks a caller's event and returns the part of its line that
// does not depend on its place, so that callers do this work side by side.
func encodeEvent(e Event) ([]byte, error) {
	if e.Actor == "" || e.Action == "" {
		return nil, errors.New("ledger: an event needs an actor and an action")
	}
	if e.Action == actionCreated || e.Action == actionRekeyed {
		return nil, fmt.Errorf("ledger: only the ledger itself records %s", e.Action)
	}
	return appendBody(make([]byte, 0, 256), e)
}

func appendBody(b []byte, e Event) ([]byte, error) {
	data, err := encodeData(e.Data)
	if err != nil {
		return nil, fmt.Errorf("ledger: data of %.80q: %w", e.Action, err)
	}
	b = appendQuoted(append(b, `"actor":`...), e.Actor)
	b = appendQuoted(append(b, `,"action":`...), e.Action)
	b = appendQuoted(append(b, `,"target":`...), e.Target)
	b = append(append(b, `,"data":`...), data...)
	if len(b) > MaxEventSize {
		return nil, fmt.Errorf("ledger: event %.80q takes %d bytes; the limit is %d", e.Action, len(b), MaxEventSize)
	}
	return b, nil
}

// encodeData also checks and compacts pre-encoded JSON, so data cannot break out of its line.
func encodeData(v any) ([]byte, error) {
	if raw, ok := v.(jsontext.Value); v == nil || ok && len(raw) == 0 {
		return []byte("{}"), nil
	}
	data, err := json.Marshal(v, dataOptions)
	switch {
	case err != nil:
		return nil, err
	case string(data) == "null":
		return []byte("{}"), nil
	case data[0] != '{':
		return nil, errors.New("not a JSON object")
	}
	return data, nil
}

func appendQuoted(b []byte, s string) []byte {
	b, _ = jsontext.AppendQuote(b, s) // its only error reports invalid UTF-8, which it has replaced
	return b
}

func appendLine(b []byte, seq uint64, at stamp, body, prevHex []byte) []byte {
	b = strconv.AppendUint(append(b, `{"seq":`...), seq, 10)
	b = append(append(b, `,"time":"`...), at[:]...)
	b = append(append(b, `",`...), body...)
	b = append(append(b, prevOpen...), prevHex...)
	return append(b, `"}`...)
}

// hasher hashes lines without allocating.
type hasher struct{ buf []byte }

// leaf is both the next entry's prev and the line's RFC 6962 leaf hash.
func (h *hasher) leaf(line []byte) tlog.Hash {
	h.buf = append(append(h.buf[:0], 0), line...)
	return sha256.Sum256(h.buf)
}

func hexOf(h tlog.Hash) (out [hexLen]byte) {
	hex.Encode(out[:], h[:])
	return out
}

// fields are the parts of a line, as slices of it. Strings are still escaped.
type fields struct {
	seq                                     uint64
	time, actor, action, target, data, prev []byte
}

// split finds the fields of a line by their fixed order, without decoding any.
func (f *fields) split(line []byte) bool {
	rest, ok := bytes.CutPrefix(line, []byte(`{"seq":`))
	if !ok || len(rest) <= tailLen || len(line) > maxLineSize || rest[0] == '0' {
		return false
	}
	rest, tail := rest[:len(rest)-tailLen], rest[len(rest)-tailLen:]
	if string(tail[:len(prevOpen)]) != prevOpen || string(tail[tailLen-2:]) != `"}` {
		return false
	}
	f.prev = tail[len(prevOpen) : tailLen-2]
	f.seq = 0
	for digits := 0; digits < 18 && len(rest) > 0 && rest[0]-'0' < 10; digits++ {
		f.seq, rest = f.seq*10+uint64(rest[0]-'0'), rest[1:]
	}
	f.time, rest = cutString(rest, `,"time":"`)
	f.actor, rest = cutString(rest, `,"actor":"`)
	f.action, rest = cutString(rest, `,"action":"`)
	f.target, rest = cutString(rest, `,"target":"`)
	f.data, ok = bytes.CutPrefix(rest, []byte(`,"data":`))
	return ok && f.seq > 0 && len(f.time) == len(timeLayout)
}

// cutString reads open and the JSON string that it begins. It returns nil, nil if b holds neither.
func cutString(b []byte, open string) (value, rest []byte) {
	if len(b) < len(open) || string(b[:len(open)]) != open {
		return nil, nil
	}
	b = b[len(open):]
	for end := 0; ; end++ {
		n := bytes.IndexByte(b[end:], '"')
		if n < 0 {
			return nil, nil
		}
		end += n
		escapes := 0
		for escapes < end && b[end-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return b[:end], b[end+1:]
		}
	}
}

// ParseEntry decodes one line of an export. The Entry shares no memory with it.
func ParseEntry(line []byte) (Entry, error) {
	var f fields
	if !f.split(line) {
		return Entry{}, errors.New("ledger: not an entry in format 1")
	}
	var e Entry
	if err := json.Unmarshal(line, &e, json.RejectUnknownMembers(true)); err != nil {
		return Entry{}, fmt.Errorf("ledger: entry %d is not in format 1: %w", f.seq, err)
	}
	return e, nil
}
