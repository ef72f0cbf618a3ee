// Package pgstore keeps a ledger in PostgreSQL, where several processes can share it.
//
//	store, err := pgstore.Open(ctx, pgstore.Config{URL: "postgres://acme@db.example.com/acme"})
//	l, err := ledger.Open(ledger.Config{Dir: "acme", Store: store})
//
// A store is five tables in one schema. Each commit takes an advisory lock,
// changes ledger_state, and adds a numbered row to ledger_commits that says which
// keys it changed. A process caches what it reads. Before any snapshot or batch it
// asks for the commits that it has not seen, so it never reads what is stale, and
// snapshots that are opened together share that one round trip.
package pgstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	hosts "github.com/officed/officed/internal/address"
	"github.com/officed/officed/ledger"
)

// defaultSchema holds a store unless [Config] names another.
const defaultSchema = "officed"

const (
	// stallLimit is how long a transaction may go without a sign of life before
	// the server ends it. That is what frees the writer lock of a paused process.
	stallLimit = 4 * time.Second
	// pulse is how often an open transaction gives that sign.
	pulse = time.Second
	// patience is how long the server may take to answer.
	patience = 15 * time.Second

	readConns, blobConns = 6, 3
	maxSchemaBytes       = 63
)

// ErrNoStore means that the database has no store in the schema.
var ErrNoStore = errors.New("the database holds no ledger")

// Config says where a store is. Only URL is required.
type Config struct {
	// URL is postgres://user:password@host:port/database?options, as libpq reads
	// it. Its option search_path names the schema.
	URL string
	// Schema is used if the URL names none. The default is "officed".
	Schema string
	// MustExist makes Open fail with [ErrNoStore], and not create the tables.
	MustExist bool
	// Logger hears of lost connections. The default is slog.Default().
	Logger *slog.Logger
}

// Store is a [ledger.SharedStore] and a [ledger.StoreWithBlobs].
type Store struct {
	schema string
	// id tells this store's lock and notifications from others' in the database.
	id  int32
	log *slog.Logger
	// Each has its own connections, so that none can starve another.
	writer, readers, blobs *pgxpool.Pool

	cache  atomic.Pointer[cache]
	views  views
	sender string // marks this process's own notifications

	life       context.Context // ends at Close
	end        context.CancelFunc
	background sync.WaitGroup
}

// Open connects, and creates the schema and its tables if they are not there.
// No error of this package holds the password.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	pool, err := parseURL(cfg.URL)
	if err != nil {
		return nil, err
	}
	params := pool.ConnConfig.RuntimeParams
	s := &Store{schema: cmp.Or(params["search_path"], cfg.Schema, defaultSchema), log: cmp.Or(cfg.Logger, slog.Default()), sender: newSender()}
	if len(s.schema) > maxSchemaBytes || strings.ContainsAny(s.schema, ",\" \r\n\x00") {
		return nil, fmt.Errorf("search_path must name one schema, in at most %d bytes with no space or quote", maxSchemaBytes)
	}
	params["application_name"] = cmp.Or(params["application_name"], "officed")
	pool.ConnConfig.ConnectTimeout = cmp.Or(pool.ConnConfig.ConnectTimeout, 5*time.Second)
	pool.AfterConnect, pool.MaxConnIdleTime = s.configure, time.Minute
	s.cache.Store(newCache(commit{version: noVersion}))
	s.life, s.end = context.WithCancel(context.Background())
	for into, size := range map[**pgxpool.Pool]int32{&s.writer: 1, &s.readers: readConns, &s.blobs: blobConns} {
		sized := pool.Copy()
		sized.MinConns, sized.MaxConns = 0, size
		if *into, err = pgxpool.NewWithConfig(s.life, sized); err != nil {
			return nil, err
		}
	}
	if err := s.prepare(ctx, cfg.MustExist); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// parseURL quotes nothing of a URL that it refuses. It also refuses one in which
// a part of the password would pass for a host or a database, which errors name.
func parseURL(url string) (*pgxpool.Config, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(url), "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return nil, errors.New("the database's URL must start with postgres://, as in postgres://user:password@host:5432/database")
	}
	if at := strings.LastIndexByte(rest, '@'); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
		return nil, errors.New("the database's URL is ambiguous: within a name or a password, write @ as %40, / as %2F, ? as %3F and # as %23")
	}
	cfg, err := pgxpool.ParseConfig(scheme + "://" + rest)
	if place, options, _ := strings.Cut(rest, "?"); err == nil && remote(&cfg.ConnConfig.Config) && !choosesTLS(options) {
		// The driver's default takes any certificate, and falls back to none.
		cfg, err = pgxpool.ParseConfig(scheme + "://" + place + "?" + strings.TrimSuffix("sslmode=verify-full&"+options, "&"))
	}
	if err != nil {
		return nil, errors.New("the database's URL cannot be used: check its port, its options and the files that they name, and write % in a password as %25")
	}
	return cfg, nil
}

// remote reports whether any of a database's hosts is beyond this machine.
func remote(c *pgconn.Config) bool {
	far := func(host string) bool {
		network, _ := pgconn.NetworkAddress(host, 0)
		return network != "unix" && !hosts.Loopback(host)
	}
	return far(c.Host) || slices.ContainsFunc(c.Fallbacks, func(f *pgconn.FallbackConfig) bool { return far(f.Host) })
}

func choosesTLS(options string) bool {
	return strings.Contains("&"+options, "&sslmode=") || os.Getenv("PGSSLMODE") != ""
}

// configure overrides the server's defaults. Only remote_apply is more durable
// than on. Every statement here is one walk along a primary key, however small
// the tables were when it was planned.
func (s *Store) configure(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := conn.Exec(ctx, fmt.Sprintf(`
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') <> 'remote_apply';
		SET search_path = %s; SET default_transaction_isolation = 'read committed';
		SET idle_in_transaction_session_timeout = %d; SET lock_timeout = 0;
		SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off;
		SET plan_cache_mode = force_generic_plan; SET jit = off`,
		pgx.Identifier{s.schema}.Sanitize(), stallLimit.Milliseconds()))
	return err
}

// Place returns the schema.
func (s *Store) Place() string { return s.schema }

// Close waits for open snapshots, and disconnects.
func (s *Store) Close() error {
	s.end()
	s.views.close()
	s.background.Wait()
	for _, pool := range []*pgxpool.Pool{s.writer, s.readers, s.blobs} {
		pool.Close()
	}
	return nil
}

// explain says what a failure means to whoever runs the database.
func explain(err error) error {
	const diskFull, undefinedTable, readOnly, stalled = "53100", "42P01", "25006", "25P03"
	switch code := sqlState(err); {
	case err == nil:
		return nil
	case code == diskFull:
		return fmt.Errorf("the database's disk is full: %w", err)
	case code == undefinedTable:
		return fmt.Errorf("the ledger's tables are gone from the database: %w", err)
	case code == readOnly:
		return fmt.Errorf("the database is read-only, as a standby is: %w", err)
	case code == stalled:
		return fmt.Errorf("this process stalled, and the database ended its transaction: %w", err)
	case code != "":
		return fmt.Errorf("the database refused: %w", err)
	}
	return fmt.Errorf("the database cannot be reached: %w", err)
}

// unavailable is explain for a failure that applied nothing.
func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ledger.ErrUnavailable, explain(err))
}

// sqlState is the server's code for an error, or "" for one that it did not send.
func sqlState(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}
