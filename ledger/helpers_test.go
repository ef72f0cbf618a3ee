package ledger_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/ledger"
)

var errRefused = errors.New("refused")

// scaled picks a size for the everyday run or for the full one.
func scaled(quick, full int) int {
	if os.Getenv("OFFICED_FULL") == "1" {
		return full
	}
	return quick
}

func event(action string) ledger.Event {
	return ledger.Event{Actor: "human:sam@example.com", Action: action, Target: "agent:ada"}
}

func config(dir string) ledger.Config {
	return ledger.Config{Dir: dir, Origin: "example.com/test", Logger: slog.New(slog.DiscardHandler)}
}

func dbPath(dir string) string     { return filepath.Join(dir, "ledger.db") }
func anchorPath(dir string) string { return filepath.Join(dir, "anchors", "latest.checkpoint") }

func open(t testing.TB, cfg ledger.Config) *ledger.Ledger {
	t.Helper()
	l, err := ledger.Open(cfg)
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

// fill appends until the ledger has size entries.
func fill(t testing.TB, l *ledger.Ledger, size uint64) {
	t.Helper()
	var events []ledger.Event
	for seq := l.Head().Seq + 1; seq <= size; seq++ {
		e := event("thing.done")
		e.Target = fmt.Sprint("thing:", seq)
		events = append(events, e)
	}
	require.NoError(t, l.Append(t.Context(), events...))
}

// closed is a ledger on disk, with what its auditor holds.
type closed struct {
	dir    string
	pinned ledger.VerifyOptions
	lines  [][]byte // lines[seq-1]
}

func build(t testing.TB, size uint64) closed {
	t.Helper()
	dir := t.TempDir()
	l := open(t, config(dir))
	fill(t, l, size)
	c := closed{dir, pin(t, l), exportLines(t, l)}
	require.NoError(t, l.Close())
	return c
}

func (c closed) clone(t testing.TB) closed {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(c.dir)))
	c.dir = dir
	return c
}

func pin(t testing.TB, l *ledger.Ledger) ledger.VerifyOptions {
	return ledger.VerifyOptions{Key: must.Get(l.VerifierKey(t.Context())), Anchor: must.Get(l.Anchor(t.Context()))}
}

func exportLines(t testing.TB, l *ledger.Ledger) [][]byte {
	var out bytes.Buffer
	require.NoError(t, l.Export(t.Context(), &out))
	return bytes.Split(bytes.TrimSuffix(out.Bytes(), []byte("\n")), []byte("\n"))
}

func verifyLines(t testing.TB, lines [][]byte, opts ledger.VerifyOptions) ledger.Report {
	return must.Get(ledger.VerifyExport(t.Context(), bytes.NewReader(bytes.Join(lines, []byte("\n"))), opts))
}

func verifyDir(t testing.TB, dir string, opts ledger.VerifyOptions) ledger.Report {
	return must.Get(ledger.VerifyDir(t.Context(), config(dir), opts))
}

func requireBrokenAt(t testing.TB, seq uint64, r ledger.Report, context ...any) {
	t.Helper()
	require.False(t, r.OK, context...)
	require.NotNil(t, r.FirstBrokenSeq, r.Problem)
	require.Equal(t, seq, *r.FirstBrokenSeq, "%s %v", r.Problem, context)
}

func seqKey(seq uint64) string { return string(binary.BigEndian.AppendUint64(nil, seq)) }

func setEntry(seq uint64, line []byte) ledger.Write {
	return ledger.Write{Space: "$entries", Key: seqKey(seq), Value: line}
}

// writeRaw goes behind the ledger's back.
func writeRaw(t testing.TB, store ledger.Store, writes ...ledger.Write) {
	batch := must.Get(store.Write(context.Background()))
	defer batch.Close()
	require.NoError(t, batch.Commit(writes, nil))
}

func tamper(t testing.TB, dir string, writes ...ledger.Write) {
	store := must.Get(ledger.OpenFileStore(dbPath(dir)))
	writeRaw(t, store, writes...)
	require.NoError(t, store.Close())
}

// spy is the real store, counted, with a way to step in at a commit or a read.
type spy struct {
	ledger.Store
	commits, reads atomic.Int64
	onCommit       func(commit func() error) error
	onRead         func()
}

func openSpied(t testing.TB, dir string) (*ledger.Ledger, *spy) {
	s := &spy{Store: must.Get(ledger.OpenFileStore(dbPath(dir)))}
	cfg := config(dir)
	cfg.Store = s
	return open(t, cfg), s
}

func (s *spy) Read(ctx context.Context) (ledger.Snapshot, error) {
	if s.reads.Add(1); s.onRead != nil {
		s.onRead()
	}
	return s.Store.Read(ctx)
}

func (s *spy) Write(ctx context.Context) (ledger.Batch, error) {
	b, err := s.Store.Write(ctx)
	return spiedBatch{b, s}, err
}

type spiedBatch struct {
	ledger.Batch
	spy *spy
}

func (b spiedBatch) Commit(writes []ledger.Write, topics []string) error {
	b.spy.commits.Add(1)
	commit := func() error { return b.Batch.Commit(writes, topics) }
	if b.spy.onCommit != nil {
		return b.spy.onCommit(commit)
	}
	return commit()
}

func get(t testing.TB, l *ledger.Ledger, space, key string) (value string) {
	require.NoError(t, l.View(t.Context(), func(r ledger.Reader) error {
		value = string(r.Get(space, key))
		return nil
	}))
	return value
}

// put is a transaction that sets one key and records it.
func put(key, value string) func(*ledger.Tx) error {
	return func(tx *ledger.Tx) error {
		tx.Put("s", key, []byte(value))
		tx.Append(event("put." + key))
		return nil
	}
}
