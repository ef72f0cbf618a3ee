package ledger

import "context"

// Trust says what a verdict rests on.
type Trust string

// The levels of trust, weakest first.
const (
	TrustLocal     Trust = "local"
	TrustPinned    Trust = "pinned"
	TrustWitnessed Trust = "witnessed"
)

// VerifyOptions holds what an auditor brings to a verification.
type VerifyOptions struct{}

// Report is the verdict of a verification.
type Report struct {
	OK             bool          `json:"ok"`
	Checked        uint64        `json:"checked"`
	FirstBrokenSeq *uint64       `json:"first_broken_seq"`
	Entries        uint64        `json:"entries"`
	Anchor         *AnchorReport `json:"anchor"`
	Unanchored     uint64        `json:"unanchored"`
	Trust          Trust         `json:"trust"`
	Problem        string        `json:"problem,omitzero"`
}

// AnchorReport describes the newest anchor.
type AnchorReport struct {
	Size    uint64 `json:"size"`
	Matches bool   `json:"matches"`
}

// Verify recomputes the chain.
func (l *Ledger) Verify(ctx context.Context, _ VerifyOptions) (Report, error) {
	head := l.Head()
	r := Report{Entries: head.Seq, Unanchored: head.Seq, Trust: TrustLocal}
	var at Head
	err := l.read(ctx, func(s Snapshot) error {
		return scanEntries(s, 1, head.Seq, func(_ uint64, line []byte) bool {
			var f fields
			if prev := hexOf(at.Hash); !f.split(line) || f.seq != at.Seq+1 || string(f.prev) != string(prev[:]) {
				return false
			}
			at = Head{f.seq, new(hasher).leaf(line)}
			return true
		})
	})
	if r.Checked, r.OK = at.Seq, at == head; !r.OK {
		r.FirstBrokenSeq, r.Problem = &at.Seq, "the chain is broken"
	}
	return r, err
}
