package ledger

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"

	formatproof "github.com/transparency-dev/formats/proof"
	"golang.org/x/mod/sumdb/tlog"
)

// MaxProofSize is the most bytes that a proof may take.
const MaxProofSize = 4 << 20

// ErrBadProof means that a proof is malformed, or does not prove what it claims.
var ErrBadProof = errors.New("ledger: the proof does not hold")

// Prove returns a C2SP tlog-proof that entry seq is in the ledger, against a
// fresh anchor. The proof's extra data is the entry's line.
func (l *Ledger) Prove(ctx context.Context, seq uint64) ([]byte, error) {
	anchor, err := l.Anchor(ctx)
	if err != nil {
		return nil, err
	}
	return l.ProveAt(ctx, seq, anchor)
}

// ProveAt is Prove against a given anchor, such as an auditor's or a cosigned one.
func (l *Ledger) ProveAt(ctx context.Context, seq uint64, anchor []byte) ([]byte, error) {
	c, err := parseCheckpoint(anchor)
	if err != nil {
		return nil, fmt.Errorf("ledger: the anchor given: %w", err)
	}
	if seq < 1 || seq > c.size {
		return nil, fmt.Errorf("ledger: no entry %d: the anchor covers entries 1 to %d", seq, c.size)
	}
	p := formatproof.TLogProof{Index: seq - 1, Checkpoint: c.signed}
	err = l.readAtHead(ctx, func(snap Snapshot, head Head) error {
		h, err := readHistory(ctx, snap, head)
		if err != nil {
			return err
		}
		if _, err := h.extends(c, h.size, h.root); err != nil {
			return err
		}
		path, err := tlog.ProveRecord(int64(c.size), int64(p.Index), h.tree)
		if err != nil {
			return err
		}
		line, err := snap.Get(spaceEntries, seqKey(seq))
		if err != nil {
			return err
		}
		if tlog.CheckRecord(path, int64(c.size), c.root, int64(p.Index), tlog.RecordHash(line)) != nil {
			return fmt.Errorf("%w: entry %d is not the one that the anchor covers", ErrDamaged, seq)
		}
		p.ExtraData = bytes.Clone(line)
		for _, hash := range path {
			p.Hashes = append(p.Hashes, hash)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return p.Marshal(), nil
}

// Proven is what a valid proof shows.
type Proven struct {
	Entry Entry  `json:"entry"`
	Size  uint64 `json:"size"` // of the anchor that covers it
	Trust Trust  `json:"trust"`
}

// VerifyProof checks a proof from [Ledger.Prove], with no ledger at hand.
// opts.Key is required, and must include the key that signed the proof's anchor.
// If opts.Anchor is set, the proof must be against it: see [Ledger.ProveAt].
func VerifyProof(proof []byte, opts VerifyOptions) (Proven, error) {
	pins, err := opts.pinsForProof(proof)
	if err != nil {
		return Proven{}, err
	}
	p, err := parseProof(cleanText(proof))
	if err != nil {
		return Proven{}, fmt.Errorf("%w: %w", ErrBadProof, err)
	}
	c, err := pins.open(p.Checkpoint)
	if err != nil {
		return Proven{}, err
	}
	proven := Proven{Size: c.size, Trust: TrustLocal}
	if a := pins.anchor; a != nil {
		if a.origin != c.origin || a.size != c.size || a.root != c.root {
			return Proven{}, fmt.Errorf("%w: it is against another anchor (size %d) than the one given (size %d)", ErrBadProof, c.size, a.size)
		}
		proven.Trust = TrustPinned
	}
	if len(pins.witnesses) > 0 {
		proven.Trust = TrustWitnessed
	}
	path := make(tlog.RecordProof, len(p.Hashes))
	for i, hash := range p.Hashes {
		path[i] = hash
	}
	if p.Index >= c.size || tlog.CheckRecord(path, int64(c.size), c.root, int64(p.Index), tlog.RecordHash(p.ExtraData)) != nil {
		return Proven{}, fmt.Errorf("%w: its entry does not lead to its anchor's root", ErrBadProof)
	}
	if proven.Entry, err = ParseEntry(p.ExtraData); err != nil || proven.Entry.Seq != p.Index+1 {
		return Proven{}, fmt.Errorf("%w: it does not hold entry %d", ErrBadProof, p.Index+1)
	}
	return proven, nil
}

// parseProof reads the extra line itself, as the library's parser stops at lines of 64 KiB.
func parseProof(text []byte) (p formatproof.TLogProof, err error) {
	header, rest, ok := bytes.Cut(text, []byte("\nextra "))
	if !ok {
		return p, errors.New("it is not a tlog-proof with an entry as its extra data")
	}
	extra, rest, _ := bytes.Cut(rest, []byte("\n"))
	if err := p.Unmarshal(bytes.Join([][]byte{header, rest}, []byte("\n"))); err != nil {
		return p, err
	}
	p.ExtraData, err = base64.StdEncoding.AppendDecode(nil, extra)
	return p, err
}

func (o VerifyOptions) pinsForProof(proof []byte) (pins, error) {
	if o.Key == "" {
		return pins{}, errors.New("ledger: checking a proof takes the ledger's verifier key")
	} else if len(proof) > MaxProofSize {
		return pins{}, fmt.Errorf("%w: a proof takes at most %d bytes", ErrBadProof, MaxProofSize)
	}
	return o.pins()
}

// open parses the anchor in a proof, and checks it against the keys and witnesses.
func (p pins) open(anchor []byte) (*checkpoint, error) {
	c, err := parseCheckpoint(anchor)
	if err != nil {
		return nil, fmt.Errorf("%w: its anchor: %w", ErrBadProof, err)
	}
	if len(p.witnesses) > 0 && !c.cosignedByAny(p.witnesses) {
		return nil, fmt.Errorf("%w: none of the witnesses given has cosigned its anchor", ErrBadProof)
	}
	for _, key := range p.keys {
		if c.issuedBy(key) {
			return c, nil
		}
	}
	return nil, fmt.Errorf("%w: its anchor is not signed by the key given", ErrBadProof)
}

// ProveConsistency proves that a fresh anchor extends an old one. The proof has
// the form of a C2SP add-checkpoint request, and ends with the fresh anchor.
func (l *Ledger) ProveConsistency(ctx context.Context, oldAnchor []byte) (proof []byte, err error) {
	old, err := parseCheckpoint(oldAnchor)
	if err != nil {
		return nil, fmt.Errorf("ledger: the anchor given: %w", err)
	}
	c, err := l.anchor(ctx)
	if err != nil {
		return nil, err
	}
	err = l.readAtHead(ctx, func(snap Snapshot, head Head) error {
		h, err := readHistory(ctx, snap, head)
		if err != nil {
			return err
		}
		path, err := h.extends(old, c.size, c.root)
		if err == nil {
			proof = formatConsistency(old.size, path, c)
		}
		return err
	})
	return proof, err
}

func formatConsistency(oldSize uint64, path tlog.TreeProof, c *checkpoint) []byte {
	text := fmt.Appendf(nil, "old %d\n", oldSize)
	for _, hash := range path {
		text = fmt.Appendln(text, hash)
	}
	return append(append(text, '\n'), c.signed...)
}

// VerifyConsistency checks a proof from [Ledger.ProveConsistency] against
// opts.Key and opts.Anchor, and returns the newer anchor, to be kept in its place.
func VerifyConsistency(proof []byte, opts VerifyOptions) ([]byte, error) {
	pins, err := opts.pinsForProof(proof)
	if err != nil {
		return nil, err
	}
	old := pins.anchor
	if old == nil {
		return nil, errors.New("ledger: checking consistency takes the older anchor")
	}
	top, anchor, _ := bytes.Cut(cleanText(proof), []byte("\n\n"))
	lines := bytes.Split(top, []byte("\n"))
	if string(lines[0]) != "old "+strconv.FormatUint(old.size, 10) {
		return nil, fmt.Errorf("%w: it does not start from the anchor given, of size %d", ErrBadProof, old.size)
	}
	path := make(tlog.TreeProof, len(lines)-1)
	for i, line := range lines[1:] {
		if path[i], err = tlog.ParseHash(string(line)); err != nil {
			return nil, fmt.Errorf("%w: line %d: %w", ErrBadProof, i+2, err)
		}
	}
	c, err := pins.open(anchor)
	if err != nil {
		return nil, err
	}
	if tlog.CheckTree(path, int64(c.size), c.root, int64(old.size), old.root) != nil {
		return nil, fmt.Errorf("%w: its anchor does not extend the one given", ErrBadProof)
	}
	return c.signed, nil
}
