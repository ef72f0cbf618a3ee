package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"

	"github.com/officed/officed/internal/durable"
	"github.com/officed/officed/internal/text"
)

// The entries that name the key of later anchors. Callers cannot append them.
const (
	actionCreated = "ledger.created"
	actionRekeyed = "ledger.rekeyed"
	actorLedger   = "system:ledger"
	entryFormat   = 1
)

// identityData is the data of those entries.
type identityData struct {
	Format int    `json:"format,omitzero"`
	Origin string `json:"origin"`
	Key    string `json:"key"`
	Signed string `json:"signed,omitzero"` // a handover, as a note signed by the old key and the new
}

func (d identityData) body(action string) ([]byte, error) {
	return appendBody(nil, Event{actorLedger, action, "ledger:" + d.Origin, d})
}

// handover is what both keys sign. It names prev, so it holds in one history only.
func handover(seq uint64, prev, key string) string {
	return fmt.Sprintf("officed ledger rekey v1\nseq %d\nprev %s\nkey %s\n", seq, prev, key)
}

// identity is a key that signs anchors of size since and above, until the next one.
type identity struct {
	since    uint64
	key      string
	verifier note.Verifier // its name is the origin
}

// lineage is a ledger's identities, oldest first.
type lineage []identity

func (ids lineage) at(size uint64) identity {
	i := len(ids) - 1
	for i > 0 && ids[i].since > size {
		i--
	}
	return ids[i]
}

// add checks the entry that names the next identity.
func (ids *lineage) add(e Entry) error {
	var d identityData
	if err := json.Unmarshal(e.Data, &d); err != nil {
		return errors.New("it names no key")
	}
	verifier, err := note.NewVerifier(d.Key)
	switch {
	case len(*ids) == 0 && (e.Seq != 1 || e.Action != actionCreated):
		return errors.New("a ledger begins with " + actionCreated)
	case len(*ids) == 0 && d.Format != entryFormat:
		return fmt.Errorf("it names format %d, and this release reads format %d", d.Format, entryFormat)
	case err != nil || verifier.Name() != d.Origin:
		return errors.New("it names no valid key")
	case len(*ids) > 0:
		n, err := note.Open([]byte(d.Signed), note.VerifierList(ids.at(e.Seq).verifier, verifier))
		if err != nil || len(n.Sigs) != 2 || n.Text != handover(e.Seq, e.Prev, d.Key) {
			return errors.New("its change of key is not signed by both the old key and the new")
		}
	}
	*ids = append(*ids, identity{e.Seq, d.Key, verifier})
	return nil
}

// readLineage finds the identities through the index.
func readLineage(ctx context.Context, snap Snapshot, size uint64) (lineage, error) {
	rekeys, err := find(ctx, snap, size, Query{Action: actionRekeyed, Limit: math.MaxInt})
	if err != nil {
		return nil, err
	}
	first, err := find(ctx, snap, size, Query{BeforeSeq: 2})
	if err != nil {
		return nil, err
	}
	var ids lineage
	for _, e := range slices.Backward(append(rekeys, first...)) {
		if e.Seq != 1 && e.Action != actionRekeyed {
			continue
		}
		if err := ids.add(e); err != nil {
			return nil, fmt.Errorf("%w: entry %d: %w", ErrDamaged, e.Seq, err)
		}
	}
	return ids, nil
}

// fileName gives each key a file of its own, so that a crash while rekeying loses neither.
func fileName(prefix, key, suffix string) string {
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%s-%x%s", prefix, sum[:8], suffix)
}

func (l *Ledger) keyPath(key string) string {
	return filepath.Join(l.dir, "keys", fileName("ledger", key, ".key"))
}

func checkOrigin(origin string) error {
	if len(origin) > 255 || strings.ContainsFunc(origin, func(r rune) bool { return r <= ' ' || r > '~' || r == '+' }) {
		return fmt.Errorf("ledger: the origin %.80q must be at most 255 printable ASCII characters, with no space or plus sign", origin)
	}
	return nil
}

// newKey makes a key, and stores its secret half durably.
func (l *Ledger) newKey(origin string) (key string, err error) {
	secret, key, err := note.GenerateKey(rand.Reader, origin)
	if err != nil {
		return "", err
	}
	return key, durable.WriteFile(l.keyPath(key), []byte(secret+"\n"))
}

func (l *Ledger) signer(key string) (note.Signer, error) {
	secret, err := os.ReadFile(l.keyPath(key))
	if err != nil {
		return nil, fmt.Errorf("ledger: nothing can be signed until the key is restored from a backup: %w", err)
	}
	signer, err := note.NewSigner(text.Saved(secret))
	if err != nil || !strings.HasPrefix(key, fmt.Sprintf("%s+%08x+", signer.Name(), signer.KeyHash())) {
		return nil, fmt.Errorf("ledger: %s is not this ledger's signing key; restore it from a backup", l.keyPath(key))
	}
	return signer, nil
}

// create appends entry 1.
func (l *Ledger) create(tx *Tx, origin string) error {
	origin = cmp.Or(origin, "officed/"+strings.ToLower(rand.Text()))
	key, err := l.newKey(origin)
	if err != nil {
		return err
	}
	body, err := identityData{Format: entryFormat, Origin: origin, Key: key}.body(actionCreated)
	tx.bodies = append(tx.bodies, body)
	return err
}

func (l *Ledger) identity(ctx context.Context) (id identity, err error) {
	err = l.readAtHead(ctx, func(snap Snapshot, head Head) error {
		ids, err := readLineage(ctx, snap, head.Seq)
		if err == nil {
			id = ids.at(head.Seq)
		}
		return err
	})
	return id, err
}

// VerifierKey returns the public key of the ledger's anchors, as a C2SP
// verifier key. Give it to auditors and witnesses.
func (l *Ledger) VerifierKey(ctx context.Context) (string, error) {
	id, err := l.identity(ctx)
	return id.key, err
}

// Rekey replaces the signing key, and returns the new verifier key. An empty
// origin keeps the present one. The change is an entry signed by both keys, so
// an auditor who holds either can verify the whole ledger. The old secret is
// deleted. Witnesses must be given the new key.
func (l *Ledger) Rekey(ctx context.Context, origin string) (string, error) {
	if err := checkOrigin(origin); err != nil {
		return "", err
	}
	l.anchors.mu.Lock()
	defer l.anchors.mu.Unlock()
	old, err := l.identity(ctx)
	if err != nil {
		return "", err
	}
	oldSigner, err := l.signer(old.key)
	if err != nil {
		return "", err
	}
	key, err := l.newKey(cmp.Or(origin, old.verifier.Name()))
	if err != nil {
		return "", err
	}
	newSigner, err := l.signer(key)
	if err != nil {
		return "", err
	}
	if err := l.Update(ctx, func(tx *Tx) error { return appendHandover(tx, old.key, key, oldSigner, newSigner) }); err != nil {
		return "", err
	}
	if _, err := l.anchorLocked(context.WithoutCancel(ctx)); err != nil {
		return key, fmt.Errorf("ledger: the key is changed, but its first anchor failed: %w", err)
	}
	return key, os.Remove(l.keyPath(old.key))
}

func appendHandover(tx *Tx, oldKey, key string, from, to note.Signer) error {
	head, err := readHead(tx.snap)
	if err != nil {
		return err
	}
	ids, err := readLineage(context.Background(), tx.snap, head.Seq)
	if err != nil {
		return err
	} else if ids.at(head.Seq).key != oldKey {
		return errors.New("ledger: another process has just changed the key")
	}
	head, _ = head.extend(tx.bodies, tx.snap.Now()) // the entries ahead of this one in its group
	prev := hexOf(head.Hash)
	signed, err := note.Sign(&note.Note{Text: handover(head.Seq+1, string(prev[:]), key)}, from, to)
	if err != nil {
		return err
	}
	body, err := identityData{Origin: to.Name(), Key: key, Signed: string(signed)}.body(actionRekeyed)
	tx.bodies = append(tx.bodies, body)
	return err
}
