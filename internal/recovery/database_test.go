package recovery_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/must"
	"github.com/officed/officed/internal/pgtest"
	"github.com/officed/officed/internal/recovery"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/pgstore"
	"github.com/officed/officed/office/backup"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/secrets"
)

// database is a server, with a store in each schema that a test names.
type database struct{ *pgtest.Server }

func (d database) open(schema string) (*pgstore.Store, error) {
	return pgstore.Open(context.Background(), pgstore.Config{URL: d.URL, Schema: schema, Logger: quiet("").Logger})
}

func (d database) store(t *testing.T, schema string) ledger.SharedStore {
	s := must.Get(d.open(schema))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func (d database) opener(schema string) func(string) (ledger.Store, error) {
	return func(string) (ledger.Store, error) { return d.open(schema) }
}

func TestOnPostgreSQL(t *testing.T) {
	t.Parallel()
	d := database{pgtest.New(t)}
	for name, test := range map[string]func(*testing.T){
		"a backup is one moment while another replica works":    d.backUpBesideAReplica,
		"a replica whose key is stale takes no backup":          d.backUpWithAStaleKey,
		"a restore sets the database's state aside":             d.restoreOver,
		"a migration there and back keeps the head and content": d.migrateBothWays,
		"a replica that slept through a migration cannot write": d.fenceASleeper,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func (d database) backUpBesideAReplica(t *testing.T) {
	o := officetest.New(t, officetest.Options{Database: d.URL})
	other := o.Replica(func(cfg *officed.Config) { cfg.Idle = true })
	backUpUnderLoad(t, func() []byte { return take(t, other) }, o)
}

func (d database) backUpWithAStaleKey(t *testing.T) {
	o := officetest.New(t, officetest.Options{Database: d.URL})
	stale := backup.Source{Ledger: o.Office.Ledger, Dir: t.TempDir()}
	require.NoError(t, os.CopyFS(stale.Dir, os.DirFS(o.Dir)))
	o.As(officetest.Owner).Must("secrets_rekey", nil)
	assert.ErrorIs(t, stale.Write(t.Context(), backup.NewOrder(backup.Manual, ""), io.Discard), secrets.ErrWrongKey)
}

// served waits until an office's process has told the database that it is there.
func (d database) served(t *testing.T, o *officetest.Office) {
	schema := must.Get(ledger.Place(o.Dir))
	store := must.Get(d.open(schema))
	defer store.Close()
	for {
		release, err := store.Reserve(t.Context())
		if err != nil {
			require.ErrorIs(t, err, ledger.ErrLocked)
			return
		}
		release()
	}
}

func (d database) restoreOver(t *testing.T) {
	o := officetest.New(t, officetest.Options{Database: d.URL})
	kept := upload(t, o, "kept", strings.NewReader(large))
	archive := take(t, o)
	upload(t, o, "later", strings.NewReader(large))
	o.As(officetest.Owner).Must("person_suspend", args{"email": officetest.Member})
	schema := must.Get(ledger.Place(o.Dir))

	d.served(t, o)
	elsewhere := quiet(t.TempDir())
	elsewhere.OpenStore = d.opener(schema)
	_, err := officed.Restore(t.Context(), elsewhere, bytes.NewReader(archive), opts)
	assert.ErrorIs(t, err, recovery.ErrServed)

	done := restoreOver(t, o, archive, true)
	assert.True(t, o.Office.Ledger.Shared())
	assert.Equal(t, []string{officetest.Member}, done.Stopped)
	assert.Equal(t, large, o.As("ext").Must("files_get", args{"fileId": kept}).Text("text"))
	assert.Len(t, o.As("ext").Must("files_list", nil).Each("items", "fileId"), 1)
	var blobs int
	for range o.Office.Ledger.Blobs().List(t.Context()) {
		blobs++
	}
	assert.Equal(t, 1, blobs)
	left := must.Get(ledger.VerifyDir(t.Context(), ledger.Config{Dir: done.Aside, File: "office.db"}, ledger.VerifyOptions{}))
	assert.True(t, left.OK, left.Problem)
	assert.Len(t, must.Get(filepath.Glob(filepath.Join(done.Aside, "blobs", "??", "*"))), 2)

	strangers := take(t, officetest.New(t, officetest.Options{}))
	o.Restart(func(*officed.Config) {
		_, err = officed.Restore(t.Context(), elsewhere, bytes.NewReader(strangers), opts)
		assert.ErrorContains(t, err, "another office")
		_, err = officed.Restore(t.Context(), quiet(o.Dir), bytes.NewReader(archive), opts)
		assert.ErrorContains(t, err, "lives in a database")
	})
}

func (d database) migrateBothWays(t *testing.T) {
	o := officetest.New(t, officetest.Options{Config: officed.Config{Idle: true}})
	if o.Office.Ledger.Shared() {
		t.Skip("it starts from a file")
	}
	file := args{"fileId": upload(t, o, "large", strings.NewReader(large))}
	there := d.store(t, "there")
	// migrate is first cut off in the middle of its copy.
	migrate := func(m recovery.Migration, then func(string) (ledger.Store, error)) (done recovery.Migrated) {
		m.Dir = o.Dir
		_, err := m.Run(t.Context())
		require.ErrorIs(t, err, recovery.ErrServed)
		head := o.Office.Ledger.Head()
		o.Restart(func(cfg *officed.Config) {
			cut, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			m.Progress = func(ledger.Progress) { interrupt() }
			_, err := m.Run(cut)
			require.ErrorIs(t, err, context.Canceled)
			done, cfg.OpenStore = must.Get(m.Run(t.Context())), then
		})
		assert.Equal(t, head, done.Head)
		assert.Equal(t, head, o.Office.Ledger.Head())
		assert.Equal(t, large, o.As("ext").Must("files_get", file).Text("text"))
		return done
	}

	aside := migrate(recovery.Migration{To: there}, d.opener("there")).Aside
	assert.NoFileExists(t, filepath.Join(o.Dir, "office.db"))
	_, err := ledger.Open(ledger.Config{Dir: aside, File: "office.db"})
	assert.ErrorIs(t, err, ledger.ErrMoved)
	o.Restart(func(*officed.Config) { // as if it was cut off before its last step
		require.NoError(t, os.Rename(filepath.Join(aside, "office.db"), filepath.Join(o.Dir, "office.db")))
		must.Get(recovery.Migration{Dir: o.Dir, To: there}.Run(t.Context()))
	})
	replica := t.TempDir()
	require.NoError(t, os.CopyFS(replica, os.DirFS(o.Dir)))

	d.served(t, o)
	migrate(recovery.Migration{From: there}, nil)
	stale := quiet(replica)
	stale.OpenStore = d.opener("there")
	_, err = officed.Open(stale)
	assert.ErrorIs(t, err, ledger.ErrMoved)
	o.Restart(func(*officed.Config) { // likewise
		require.NoError(t, os.WriteFile(filepath.Join(o.Dir, ledger.PlaceFile), []byte("there\n"), 0o600))
		must.Get(recovery.Migration{Dir: o.Dir, From: there}.Run(t.Context()))
	})
}

// unheard is a store whose process has lost the connection that says it is there.
type unheard struct{ *pgstore.Store }

func (unheard) Listen(func(...string)) {}

func (d database) fenceASleeper(t *testing.T) {
	dir := t.TempDir()
	sleeper := must.Get(ledger.Open(ledger.Config{Dir: dir, Store: unheard{must.Get(d.open("asleep"))}, Logger: quiet("").Logger}))
	defer sleeper.Close()
	must.Get(recovery.Migration{Dir: dir, From: d.store(t, "asleep"), To: d.store(t, "awake")}.Run(t.Context()))
	assert.ErrorIs(t, sleeper.Append(t.Context(), ledger.Event{Actor: "system:test", Action: "test.woke"}), ledger.ErrMoved)
	assert.Equal(t, "awake", must.Get(ledger.Place(dir)))
}
