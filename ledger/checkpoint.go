package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	formatlog "github.com/transparency-dev/formats/log"
	formatnote "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/officed/officed/internal/text"
)

const maxAnchorSize = 1 << 20

// checkpoint is a parsed anchor. Parsing checks no signature.
type checkpoint struct {
	origin string
	size   uint64
	root   tlog.Hash
	signed []byte
}

// cleanText undoes what editors, shells and mail do to a small text file.
func cleanText(saved []byte) (clean []byte) {
	for line := range strings.Lines(text.Saved(saved)) {
		clean = append(append(clean, strings.TrimSpace(line)...), '\n')
	}
	return clean
}

func parseCheckpoint(text []byte) (*checkpoint, error) {
	if len(text) > maxAnchorSize {
		return nil, fmt.Errorf("an anchor takes at most %d bytes", maxAnchorSize)
	}
	signed := cleanText(text)
	var unverified *note.UnverifiedNoteError
	if _, err := note.Open(signed, nil); !errors.As(err, &unverified) {
		return nil, errors.New("it is not a signed note")
	}
	var c formatlog.Checkpoint
	if _, err := c.Unmarshal([]byte(unverified.Note.Text)); err != nil || len(c.Hash) != tlog.HashSize || c.Size == 0 || c.Size >= 1<<56 {
		return nil, errors.New("it does not give an origin, a size and a root")
	}
	return &checkpoint{c.Origin, c.Size, tlog.Hash(c.Hash), signed}, nil
}

// readCheckpoint returns nil if there is no such file.
func readCheckpoint(path string) (*checkpoint, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	c, err := parseCheckpoint(text)
	if err != nil {
		return nil, fmt.Errorf("%w: the anchor %s: %w", ErrDamaged, path, err)
	}
	return c, nil
}

func signCheckpoint(signer note.Signer, size uint64, root tlog.Hash) (*checkpoint, error) {
	text := formatlog.Checkpoint{Origin: signer.Name(), Size: size, Hash: root[:]}.Marshal()
	signed, err := note.Sign(&note.Note{Text: string(text)}, signer)
	return &checkpoint{signer.Name(), size, root, signed}, err
}

// signature returns v's valid signature on the checkpoint, as a line, or nil.
func (c *checkpoint) signature(v note.Verifier) []byte {
	n, err := note.Open(c.signed, note.VerifierList(v))
	if err != nil {
		return nil
	}
	return fmt.Appendf(nil, "— %s %s\n", n.Sigs[0].Name, n.Sigs[0].Base64)
}

// issuedBy reports whether the checkpoint is that of the ledger whose key is v.
func (c *checkpoint) issuedBy(v note.Verifier) bool {
	return c.origin == v.Name() && c.signature(v) != nil
}

func (c *checkpoint) cosignedByAny(witnesses []note.Verifier) bool {
	return slices.ContainsFunc(witnesses, func(w note.Verifier) bool { return c.signature(w) != nil })
}

// with returns the checkpoint with more signature lines.
func (c checkpoint) with(signatures []byte) *checkpoint {
	c.signed = slices.Concat(c.signed, signatures)
	return &c
}

// pins are the parsed form of what an auditor brings.
type pins struct {
	keys      map[string]note.Verifier
	anchor    *checkpoint
	witnesses []note.Verifier
}

func (o VerifyOptions) pins() (p pins, err error) {
	p.keys = map[string]note.Verifier{}
	for key := range strings.FieldsSeq(string(cleanText([]byte(o.Key)))) {
		if p.keys[key], err = note.NewVerifier(key); err != nil {
			return p, errors.New("ledger: the key given is not a verifier key, which reads <origin>+<8 hex digits>+<base64>")
		}
	}
	if o.Key != "" && len(p.keys) == 0 {
		return p, errors.New("ledger: the key given is blank")
	}
	if o.Anchor != nil {
		if p.anchor, err = parseCheckpoint(o.Anchor); err != nil {
			return p, fmt.Errorf("ledger: the anchor given: %w", err)
		}
	}
	for _, key := range o.Witnesses {
		w, err := witnessVerifier(key)
		if err != nil {
			return p, err
		}
		p.witnesses = append(p.witnesses, w)
	}
	return p, nil
}

func witnessVerifier(key string) (note.Verifier, error) {
	v, err := formatnote.NewVerifierForCosignatureV1(strings.TrimSpace(string(cleanText([]byte(key)))))
	if err != nil {
		return nil, fmt.Errorf("ledger: a witness's key is not a verifier key for cosignatures: %w", err)
	}
	return v, nil
}
