package ledger

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/officed/officed/internal/durable"
)

const (
	anchorInterval = time.Minute
	// topicAnchors fires after each new anchor.
	topicAnchors = "$anchors"
)

// anchors is the newest anchor, which vouches for every older one.
type anchors struct {
	mu     sync.Mutex // held to sign, and to change the key
	latest *checkpoint
}

func anchorPath(dir string) string { return filepath.Join(dir, "anchors", "latest.checkpoint") }

// Anchor signs the ledger as it stands, stores the anchor under anchors/, and
// returns it: a C2SP checkpoint. Keep a copy where the ledger's host cannot
// write. It appends no entry, and refuses to sign a history that does not
// extend the last anchor. The ledger anchors itself a minute after any new
// entry, and on Close.
func (l *Ledger) Anchor(ctx context.Context) ([]byte, error) {
	c, err := l.anchor(ctx)
	if err != nil {
		return nil, err
	}
	return bytes.Clone(c.signed), nil
}

func (l *Ledger) anchor(ctx context.Context) (*checkpoint, error) {
	l.anchors.mu.Lock()
	defer l.anchors.mu.Unlock()
	return l.anchorLocked(ctx)
}

func (l *Ledger) anchorLocked(ctx context.Context) (*checkpoint, error) {
	last := l.anchors.latest
	var now *history
	err := l.readAtHead(ctx, func(snap Snapshot, head Head) (err error) {
		if last != nil && last.size == head.Seq {
			return nil
		}
		if now, err = readHistory(ctx, snap, head); err != nil || last == nil {
			return err
		}
		_, err = now.extends(last, now.size, now.root)
		return err
	})
	if err != nil || now == nil {
		return last, err
	}
	signer, err := l.signer(now.ids.at(now.size).key)
	if err != nil {
		return nil, err
	}
	c, err := signCheckpoint(signer, now.size, now.root)
	if err != nil {
		return nil, err
	}
	if err := durable.WriteFile(anchorPath(l.dir), c.signed); err != nil {
		return nil, fmt.Errorf("ledger: store an anchor: %w", err)
	}
	l.anchors.latest = c
	l.watchers.fire([]string{topicAnchors})
	return c, nil
}

// keepAnchored anchors a minute after each first new entry, and retries each minute.
func (l *Ledger) keepAnchored(appended <-chan struct{}, due bool) {
	for {
		if !due && !wait(l.life, appended) || !wait(l.life, time.After(anchorInterval)) {
			return
		}
		select {
		case <-appended: // this anchor covers it
		default:
		}
		_, err := l.anchor(l.life)
		if due = err != nil; due && l.life.Err() == nil {
			l.log.Error("the ledger could not be anchored", "error", err)
		}
	}
}

// wait reports whether ch received before ctx ended.
func wait[T any](ctx context.Context, ch <-chan T) bool {
	select {
	case <-ch:
		return true
	case <-ctx.Done():
		return false
	}
}

// history is the tree and the keys of a ledger at one head. Its tree is valid as long as its snapshot.
type history struct {
	size uint64
	root tlog.Hash
	tree hashSource
	ids  lineage
}

func readHistory(ctx context.Context, snap Snapshot, head Head) (h *history, err error) {
	h = &history{size: head.Seq}
	if h.tree, err = storedTree(snap, head); err != nil {
		return nil, err
	}
	if h.root, err = tlog.TreeHash(int64(h.size), h.tree); err != nil {
		return nil, err
	}
	h.ids, err = readLineage(ctx, snap, head.Seq)
	return h, err
}

// extends proves that the tree with the given size and root continues an anchor of this ledger.
func (h *history) extends(old *checkpoint, size uint64, root tlog.Hash) (tlog.TreeProof, error) {
	if old.size > size {
		return nil, fmt.Errorf("%w: it has %d entries, but the anchor covers %d", ErrDamaged, size, old.size)
	}
	if !old.issuedBy(h.ids.at(old.size).verifier) {
		return nil, fmt.Errorf("%w: the anchor is not signed by its key", ErrDamaged)
	}
	proof, err := tlog.ProveTree(int64(size), int64(old.size), h.tree)
	if err == nil && tlog.CheckTree(proof, int64(size), root, int64(old.size), old.root) != nil {
		err = fmt.Errorf("%w: its first %d entries are not those that the anchor covers", ErrDamaged, old.size)
	}
	return proof, err
}
