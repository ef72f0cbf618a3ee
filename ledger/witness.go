package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/officed/officed/internal/durable"
	"github.com/officed/officed/internal/httpx"
)

const (
	witnessTimeout = 10 * time.Second
	closingTimeout = 2 * time.Second // for the witnesses to cosign the last anchor
)

// Witness is a C2SP witness: an outside service that cosigns an anchor only if
// it extends the last one that it saw. It must know the ledger's origin and
// verifier key. Anchors go to it in the background, so it never delays a call.
type Witness struct {
	URL string // the prefix of its add-checkpoint endpoint
	Key string // its verifier key
}

type witness struct {
	endpoint *url.URL
	verifier note.Verifier
	path     string // of the newest anchor that it cosigned

	turn     chan struct{} // held to talk to it; guards size and cosigned
	size     uint64        // the size that it is thought to hold
	cosigned *checkpoint
	dispute  atomic.Pointer[string] // why it holds this ledger to be rolled back or rewritten
}

func newWitness(dir string, w Witness) (*witness, error) {
	u, err := url.Parse(w.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("ledger: a witness's URL must start with http:// or https:// and name a host")
	}
	v, err := witnessVerifier(w.Key)
	if err != nil {
		return nil, err
	}
	return &witness{endpoint: u.JoinPath("add-checkpoint"), verifier: v, path: witnessPath(dir, v), turn: make(chan struct{}, 1)}, nil
}

func witnessPath(dir string, v note.Verifier) string {
	return filepath.Join(dir, "anchors", fileName("witness", fmt.Sprint(v.Name(), "+", v.KeyHash()), ".checkpoint"))
}

// Cosign is Anchor, but waits for the witnesses and adds their cosignatures.
// If some fail, it returns the anchor with those that it got, and their errors.
func (l *Ledger) Cosign(ctx context.Context) ([]byte, error) {
	for {
		c, err := l.anchor(ctx)
		if err != nil {
			return nil, err
		}
		lines, errs := make([][]byte, len(l.witnesses)), make([]error, len(l.witnesses))
		var wg sync.WaitGroup
		for i, w := range l.witnesses {
			wg.Go(func() { lines[i], errs[i] = l.cosign(ctx, w, c) })
		}
		wg.Wait()
		if err := errors.Join(errs...); !errors.Is(err, errOvertaken) {
			return c.with(bytes.Join(lines, nil)).signed, err
		}
	}
}

// keepWitnessed sends w the anchor at hand, then each new one, and retries each minute.
func (l *Ledger) keepWitnessed(w *witness) {
	anchored, stop := l.Watch(topicAnchors)
	defer stop()
	for {
		l.anchors.mu.Lock()
		c := l.anchors.latest
		l.anchors.mu.Unlock()
		var retry <-chan time.Time
		if c != nil {
			if _, err := l.cosign(l.life, w, c); err != nil && !errors.Is(err, errOvertaken) && l.life.Err() == nil {
				l.log.Warn("a witness did not cosign the ledger's anchor", "error", err)
				retry = time.After(anchorInterval)
			}
		}
		select {
		case <-anchored:
		case <-retry:
		case <-l.life.Done():
			return
		}
	}
}

// errOvertaken means that the witness already holds a later anchor of this ledger.
var errOvertaken = errors.New("it has a newer anchor")

// cosign returns w's signature line for c, and stores the cosigned anchor.
func (l *Ledger) cosign(ctx context.Context, w *witness, c *checkpoint) (line []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, witnessTimeout)
	defer cancel()
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
		err = l.submitTo(ctx, w, c)
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("ledger: witness %s: %w", w.verifier.Name(), err)
	}
	return w.cosigned.signature(w.verifier), nil
}

func (l *Ledger) submitTo(ctx context.Context, w *witness, c *checkpoint) error {
	if w.cosigned != nil && bytes.HasPrefix(w.cosigned.signed, c.signed) {
		return nil
	}
	if w.size > c.size {
		w.size = 0 // it will say what it holds
	}
	for range 3 {
		status, reply, err := l.addCheckpoint(ctx, w, c)
		if err != nil {
			return err
		}
		held, notSize := strconv.ParseUint(strings.TrimSpace(string(reply)), 10, 63)
		switch conflict := status == http.StatusConflict && notSize == nil; {
		case status == http.StatusOK:
			return w.accept(c, reply)
		case status == http.StatusUnprocessableEntity, conflict && held == w.size:
			return w.object("it has cosigned a different history")
		case !conflict:
			return fmt.Errorf("it answered %d %.200q; check that it knows this ledger's origin and key", status, reply)
		case held <= c.size:
			w.size = held
		default:
			if head, err := l.durableHead(ctx); err != nil {
				return err
			} else if held <= head.Seq {
				return errOvertaken
			}
			return w.object(fmt.Sprintf("it has cosigned %d entries, which is more than the ledger has", held))
		}
	}
	return errors.New("the size that it holds keeps changing")
}

func (w *witness) object(why string) error {
	w.dispute.Store(&why)
	return errors.New(why)
}

func (w *witness) accept(c *checkpoint, reply []byte) error {
	line := c.with(reply).signature(w.verifier)
	if line == nil {
		return errors.New("its reply is not signed by its key")
	}
	cosigned := c.with(line)
	if err := durable.WriteFile(w.path, cosigned.signed); err != nil {
		return err
	}
	w.size, w.cosigned = c.size, cosigned
	w.dispute.Store(nil)
	return nil
}

func (l *Ledger) addCheckpoint(ctx context.Context, w *witness, c *checkpoint) (status int, reply []byte, err error) {
	var path tlog.TreeProof
	if w.size > 0 {
		err := l.readAtHead(ctx, func(snap Snapshot, head Head) error {
			tree, err := storedTree(snap, head)
			if err == nil {
				path, err = tlog.ProveTree(int64(c.size), int64(w.size), tree)
			}
			return err
		})
		if err != nil {
			return 0, nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.endpoint.String(), bytes.NewReader(formatConsistency(w.size, path, c)))
	if err != nil {
		return 0, nil, err
	}
	req.Close = true // the next request is a minute away
	client := http.Client{CheckRedirect: httpx.NoRedirects}
	resp, err := client.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	reply, err = io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	return resp.StatusCode, reply, err
}
