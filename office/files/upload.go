package files

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/internal/timers"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

const (
	// leaseTimer abandons an upload whose process died.
	leaseTimer timers.Kind = "files.lease"
	lease                  = 5 * time.Minute
	renewAfter             = time.Minute
	// reserveAhead is how much of the allowance a stream of unknown length takes at a time.
	reserveAhead = 32 << 20
)

var (
	errTooLarge = fault.New(fault.Limit, "a file has at most %d bytes (2 GiB)", maxSize).Advise("Split it, or compress it.")
	errLapsed   = fault.New(fault.Unavailable, "the upload stalled, and was given up").Advise("Send it again.")
)

// Stream is content that has not been read yet.
type Stream struct {
	Content io.Reader
	// Length is the size that the sender declared, or -1.
	Length int64
	// SHA256 is optional. It is in hexadecimal, and the content must match it.
	SHA256 string
}

// Upload is a stream on its way to a file, in three steps: [Keeper.Begin] in a
// transaction, [Upload.Receive] outside any, and [Upload.Commit] in another.
// One that fails or is dropped at any step leaves nothing behind.
type Upload struct {
	keeper *Keeper
	id     UploadID
	to     Destination
	stream Stream

	size, reserved int64
	renewed        time.Time
	blob           ledger.BlobID
	words          []byte
	// sum is nil if nobody needs the content's SHA-256.
	sum hash.Hash
	// head is what search looks at, and a byte more, so that it can be cut at a character.
	head []byte
	// parked means that the content arrived with an earlier call.
	parked bool
}

// Begin refuses an upload that could not succeed, and reserves its declared
// length from the allowance. It touches nothing but the transaction.
func (k *Keeper) Begin(tx *session.Tx, to Destination, s Stream) (*Upload, error) {
	if _, _, err := to.prepare(tx, octets); err != nil {
		return nil, err
	}
	if p, ok := s.Content.(Parked); ok {
		tx.Redoable()
		return &Upload{keeper: k, id: p.ID, to: to, parked: true}, nil
	}
	u, err := k.Stage(tx, s)
	if err != nil {
		return nil, err
	}
	if u.to = to; s.SHA256 == "" {
		u.sum = nil
	}
	return u, nil
}

// Stage is Begin for content that goes to no file yet. Its last step is [Upload.Park].
func (k *Keeper) Stage(tx *session.Tx, s Stream) (*Upload, error) {
	if sum, err := hex.DecodeString(s.SHA256); s.SHA256 != "" && (err != nil || len(sum) != sha256.Size) {
		return nil, fault.New(fault.Invalid, "sha256: must be 64 hexadecimal digits")
	}
	if s.Length > maxSize {
		return nil, errTooLarge
	}
	u := &Upload{keeper: k, id: table.NewID[UploadID](), stream: s, sum: sha256.New(), reserved: max(s.Length, 0), renewed: time.Now()}
	if err := charge(tx, u.reserved); err != nil {
		return nil, err
	}
	contents.Put(tx.Store, &content{ID: u.id, Size: u.reserved, Refs: 1})
	timers.Set(tx, leaseTimer, string(u.id), tx.Now().Add(lease))
	tx.Redoable()
	return u, nil
}

const octets = "application/octet-stream"

// Receive makes the stream durable, in constant memory.
func (u *Upload) Receive(ctx context.Context) error {
	if u.parked {
		return nil
	}
	m := &meter{Upload: u, ctx: ctx, name: blobHash(u.id)}
	err := u.keeper.putBlob(ctx, u.id, m, &u.blob)
	if err == nil {
		u.words = textWords(string(m.head))
		return nil
	}
	u.Drop()
	if _, meant := errors.AsType[*fault.Error](err); meant {
		return err
	}
	u.keeper.store.Log.Error("an upload could not be stored", "error", err)
	return fault.New(fault.Unavailable, "the upload could not be stored")
}

// Commit makes the content a revision, if all that Begin checked still holds.
func (u *Upload) Commit(tx *session.Tx) (_ *Item, err error) {
	defer func() {
		if err != nil && !u.parked {
			go u.Drop() // not in tx, which the failure undoes
		}
	}()
	c, ok := held(tx, u.id)
	if !ok {
		return nil, errLapsed
	}
	if tx.IsAgent() {
		if err := tx.Permit(policy.CapFilesWrite, perms.At()); err != nil {
			return nil, err
		}
	}
	it, next, err := u.to.prepare(tx, octets)
	if err != nil {
		return nil, err
	}
	next.Content, next.Size = c.ID, c.Size
	c.Author, c.File, c.Version = next.Author, it.ID, next.Version
	if u.parked {
		c.Refs++
	} else {
		u.settle(tx)
	}
	contents.Put(tx.Store, c)
	advance(tx, it, next)
	return it, nil
}

// settle ends the lease of content that has arrived, and has search find it.
func (u *Upload) settle(tx *session.Tx) {
	keepWords(tx, u.id, u.words)
	timers.Clear(tx, leaseTimer, string(u.id))
}

// Drop abandons the upload now. If that fails, the end of its lease does it.
func (u *Upload) Drop() {
	_ = u.keeper.keep(context.Background(), func(tx *session.Tx) error {
		if abandon(tx, u.id); u.blob != "" {
			discard(tx, u.id, u.blob)
		}
		return nil
	})
}

func abandon(tx *session.Tx, id UploadID) {
	timers.Clear(tx, leaseTimer, string(id))
	release(tx, id)
}

// meter stands between an upload's stream and the blob store. It passes on no
// byte beyond what is reserved, and the stream's end only once the content's
// record names the blob.
type meter struct {
	*Upload
	ctx  context.Context
	name hash.Hash
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.stream.Content.Read(p)
	m.size += int64(n)
	m.name.Write(p[:n])
	m.head = append(m.head, p[:min(n, maxSearched+1-len(m.head))]...)
	if m.sum != nil {
		m.sum.Write(p[:n])
	}
	ended := err == io.EOF
	if refusal := m.check(ended, err); refusal != nil {
		return 0, refusal
	}
	if ended {
		m.blob = blobName(m.name)
	}
	if ended || m.size > m.reserved || time.Since(m.renewed) > renewAfter {
		if err := m.keeper.keep(m.ctx, m.renew); err != nil {
			return 0, err
		}
	}
	return n, err
}

func (m *meter) check(ended bool, readErr error) error {
	switch declared := m.stream.Length; {
	case readErr != nil && !ended:
		return fault.New(fault.Invalid, "the upload broke off after %d bytes", m.size).Advise("Send it again.").Because("body")
	case m.size > maxSize:
		return errTooLarge
	case declared >= 0 && (m.size > declared || ended && m.size < declared):
		return fault.New(fault.Invalid, "the content does not have the %d bytes that were declared", declared)
	case ended && m.stream.SHA256 != "" && !strings.EqualFold(hex.EncodeToString(m.sum.Sum(nil)), m.stream.SHA256):
		return fault.New(fault.Invalid, "sha256: it is not that of the content that arrived")
	}
	return nil
}

// renew extends the lease, and fits the reservation to what has arrived.
func (m *meter) renew(tx *session.Tx) error {
	c, ok := held(tx, m.id)
	if !ok {
		return errLapsed
	}
	if m.size > c.Size {
		ahead := min(reserveAhead, Storage(tx.View).free()/2)
		more := max(m.size-c.Size, ahead)
		if err := charge(tx, more); err != nil {
			return err
		}
		c.Size += more
	}
	if m.blob != "" {
		used.Add(tx.Store, usedKey, m.size-c.Size)
		c.Size, c.Blob = m.size, m.blob
	}
	contents.Put(tx.Store, c)
	timers.Set(tx, leaseTimer, string(m.id), tx.Now().Add(lease))
	m.reserved, m.renewed = c.Size, time.Now()
	return nil
}
