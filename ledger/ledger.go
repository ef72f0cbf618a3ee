package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/mod/sumdb/note"

	"github.com/officed/officed/internal/durable"
)

const (
	actionCreated = "ledger.created"
	actionRekeyed = "ledger.rekeyed"
)

// Config says where a ledger lives. Only Dir is required.
type Config struct {
	Dir       string
	File      string
	Origin    string
	Store     Store
	Logger    *slog.Logger
	Witnesses []Witness
}

// Witness is a C2SP witness that cosigns anchors.
type Witness struct{ URL, Key string }

// Ledger is an append-only log that commits together with key-value state.
type Ledger struct {
	store    Store
	log      *slog.Logger
	queue    queue
	watchers watchers
	head     atomic.Pointer[Head]
}

// Open opens the ledger in cfg.Dir, creating it if there is none.
func Open(cfg Config) (_ *Ledger, err error) {
	if cfg.Dir == "" {
		return nil, errors.New("ledger: Config.Dir is required")
	}
	l := &Ledger{store: cfg.Store, log: cmp.Or(cfg.Logger, slog.Default())}
	l.watchers.topics = map[string]map[chan struct{}]struct{}{}
	if l.store == nil {
		if l.store, err = OpenFileStore(filepath.Join(cfg.Dir, cmp.Or(cfg.File, "ledger.db"))); err != nil {
			return nil, err
		}
	}
	err = l.Update(context.Background(), func(tx *Tx) error {
		head, err := readHead(tx.snap)
		if l.head.Store(&head); err != nil || head.Seq > 0 {
			return errors.Join(checkVersion(tx.snap), err)
		}
		origin := cmp.Or(cfg.Origin, "officed/"+strings.ToLower(rand.Text()))
		secret, key, err := note.GenerateKey(rand.Reader, origin)
		if err != nil {
			return err
		}
		body, err := appendBody(nil, Event{"system:ledger", actionCreated, "ledger:" + origin, map[string]any{"format": 1, "origin": origin, "key": key}})
		tx.bodies = append(tx.bodies, body)
		return errors.Join(err, durable.WriteFile(filepath.Join(cfg.Dir, "keys", "ledger.key"), []byte(secret)))
	})
	if err != nil {
		return nil, errors.Join(err, l.store.Close())
	}
	return l, nil
}

// Close waits for queued writes and closes the store.
func (l *Ledger) Close() error {
	l.queue.close()
	return l.store.Close()
}

// Head returns the newest entry whose commit has returned.
func (l *Ledger) Head() Head { return *l.head.Load() }

// View runs fn on a snapshot, beside other readers and the writer. Keep it
// short, and call no other method of the ledger inside it.
func (l *Ledger) View(ctx context.Context, fn func(Reader) error) error {
	return l.read(ctx, func(s Snapshot) error {
		v := &view{snap: s}
		return v.result(fn(v))
	})
}

func (l *Ledger) read(ctx context.Context, fn func(Snapshot) error) error {
	s, err := l.store.Read(ctx)
	if err != nil {
		return unavailable(err)
	}
	defer s.Close()
	return fn(s)
}
