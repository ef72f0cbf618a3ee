package pgstore_test

import (
	"context"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/internal/pgtest"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
	"github.com/officed/officed/ledger/pgstore"
)

var event = ledger.Event{Actor: "system:test", Action: "thing.done"}

// wire stands between a store and the server. Once budget is set, it passes on
// only that many more bytes of requests, and then acts as the process were paused.
type wire struct {
	url    string
	budget atomic.Int64
	// dropReply makes the next reply break its connection.
	dropReply atomic.Bool
	resume    chan struct{}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func newWire(t *testing.T, url string) *wire {
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	_, schema, _ := strings.Cut(url, "search_path=")
	w := &wire{url: "postgres://officed@" + listener.Addr().String() + "/postgres?sslmode=disable&search_path=" + schema, resume: make(chan struct{})}
	w.budget.Store(1 << 60)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go w.join(client, must.Get(net.Dial("unix", filepath.Join(server.Dir, ".s.PGSQL.5432"))))
		}
	}()
	return w
}

func (w *wire) join(client, db net.Conn) {
	defer db.Close()
	go func() {
		defer client.Close()
		_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
			if strings.Contains(string(p), "COMMIT") && w.dropReply.Swap(false) {
				return 0, io.ErrClosedPipe
			}
			return client.Write(p)
		}), db)
	}()
	_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
		now := len(p) + int(max(-int64(len(p)), min(0, w.budget.Add(-int64(len(p))))))
		if _, err := db.Write(p[:now]); err != nil || now == len(p) {
			return now, err
		}
		<-w.resume
		n, err := db.Write(p[now:])
		return now + n, err
	}), client)
}

func TestAPausedWriterLosesItsLockAndCannotCommit(t *testing.T) {
	t.Parallel()
	for name, sent := range map[string]int64{"before its commit": 0, "within its commit": 50_000} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := newSchema(t)
			other, w := connect(t, url), newWire(t, url)
			paused := connect(t, w.url)
			require.NoError(t, commit(paused, set("k", "first")))
			batch := must.Get(paused.Write(t.Context()))
			defer batch.Close()
			w.budget.Store(sent)
			late := make(chan error)
			go func() { late <- batch.Commit([]ledger.Write{set("k", strings.Repeat("late", 25_000))}, nil) }()

			require.NoError(t, commit(other, set("k", "other")))
			close(w.resume)
			assert.Error(t, <-late)
			assert.Equal(t, "other", get(paused, "k"))
		})
	}
}

func TestASlowTransactionIsNotTakenForPaused(t *testing.T) {
	t.Parallel()
	url := newSchema(t)
	slow, other := connect(t, url), connect(t, url)
	batch, waited := must.Get(slow.Write(t.Context())), make(chan error)
	go func() { waited <- commit(other, set("k", "second")) }()
	time.Sleep(5500 * time.Millisecond) // the server's clock has to pass the limit
	assert.NoError(t, batch.Commit([]ledger.Write{set("k", "first")}, nil))
	batch.Close()
	assert.NoError(t, <-waited)
}

func TestACommitWhoseReplyIsLostIsUncertain(t *testing.T) {
	w := newWire(t, newSchema(t))
	l := openLedger(t, t.TempDir(), connect(t, w.url))
	w.dropReply.Store(true)
	require.ErrorIs(t, l.Append(t.Context(), event), ledger.ErrUncertain)
	require.NoError(t, l.Append(t.Context(), event))
	assert.EqualValues(t, 3, l.Head().Seq)
	ledgertest.Verify(t, l)
}

// A trigger gives the error of a full disk, which a test cannot make without privileges.
func TestAFullDiskFailsClosedAndRecovers(t *testing.T) {
	s := connect(t, newSchema(t))
	l := openLedger(t, t.TempDir(), s)
	require.NoError(t, server.Exec("SET search_path = "+s.Place()+`;
		CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
		CREATE TRIGGER no_room BEFORE INSERT ON ledger_commits EXECUTE FUNCTION no_room()`))
	err := l.Append(t.Context(), event)
	require.ErrorIs(t, err, ledger.ErrUnavailable)
	assert.ErrorContains(t, err, "disk is full")
	require.NoError(t, server.Exec("DROP FUNCTION "+s.Place()+".no_room CASCADE"))
	require.NoError(t, l.Append(t.Context(), event))
	assert.EqualValues(t, 2, l.Head().Seq)
}

func TestACrashOfTheServerLosesNothingAndWatchersWake(t *testing.T) {
	t.Parallel()
	own, dir := pgtest.New(t, "synchronous_commit=off", "wal_writer_delay=10s"), t.TempDir()
	a, b := openLedger(t, dir, connect(t, own.URL)), openLedger(t, dir, connect(t, own.URL))
	const topic = "any \x00 text+%"
	woken, stop := b.Watch(topic)
	defer stop()
	announce := func() {
		for range 3 { // more often than a reconnection wakes it
			require.NoError(t, a.Update(t.Context(), func(tx *ledger.Tx) error { tx.Append(event); tx.Notify(topic); return nil }))
			<-woken
		}
	}
	announce()
	own.Crash()
	assert.ErrorIs(t, a.Append(t.Context(), event), ledger.ErrUnavailable)
	assert.ErrorContains(t, b.View(t.Context(), func(ledger.Reader) error { return nil }), "cannot be reached")
	require.NoError(t, own.Start())
	announce()
	assert.EqualValues(t, 7, b.Head().Seq)
	ledgertest.Verify(t, b)
}

func TestACacheDoesNotOutliveARestore(t *testing.T) {
	url := newSchema(t)
	s := connect(t, url)
	require.NoError(t, commit(s, set("k", "lost")))
	require.NoError(t, server.Exec("SET search_path = "+s.Place()+"; DELETE FROM ledger_state; DELETE FROM ledger_commits WHERE version > 0"))
	require.NoError(t, commit(connect(t, url), set("other", "v")))
	assert.Empty(t, get(s, "k"))
}

func TestNoErrorShowsThePassword(t *testing.T) {
	for _, url := range []string{
		"password=hunter2", "mysql://u:hunter2@/db", "postgres://u:hunter2@127.0.0.1:port/db", "postgres://u:hunter2%zz@127.0.0.1/db",
		"postgres://u:1/hunter2@127.0.0.1/db", "postgres://u:a@hunter2@127.0.0.1/db", "postgres://u:hunter2@/db?host=" + t.TempDir(),
		"postgres:///db?password=hunter2&sslmode=x",
	} {
		_, err := pgstore.Open(context.Background(), pgstore.Config{URL: url})
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAFolderAndAStoreMustBelongTogether(t *testing.T) {
	url, inDatabase, inFile := newSchema(t), t.TempDir(), t.TempDir()
	require.NoError(t, openLedger(t, inDatabase, connect(t, url)).Close())
	require.NoError(t, openLedger(t, inFile, nil).Close())
	for _, c := range []struct {
		cfg  ledger.Config
		want error
	}{
		{ledger.Config{Dir: inDatabase}, ledger.ErrInDatabase},
		{ledger.Config{Dir: inFile, Store: connect(t, url)}, ledger.ErrInFile},
		{ledger.Config{Dir: inDatabase, Store: connect(t, newSchema(t))}, ledger.ErrWrongDatabase},
		{ledger.Config{Dir: t.TempDir(), Store: connect(t, url)}, ledger.ErrWrongDatabase},
	} {
		_, err := ledger.Open(c.cfg)
		assert.ErrorIs(t, err, c.want)
	}
	require.NoError(t, server.Exec("UPDATE "+connect(t, url).Place()+".ledger_layout SET version = 2"))
	_, err := pgstore.Open(t.Context(), pgstore.Config{URL: url})
	assert.ErrorIs(t, err, ledger.ErrNewerFormat)
}
