package gatebench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/bench/measure"
	"github.com/officed/officed/internal/pgtest"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/pgstore"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runners/demo"
	"github.com/officed/officed/office/runs"
)

// Postgres prints agent_get on both stores, and how runs spread over replicas.
// It starts a PostgreSQL of its own, with that program's default settings.
func Postgres(w io.Writer, quick bool) (err error) {
	b := &bench{w: w, span: 2 * time.Second, rounds: 3}
	if quick {
		b.span, b.rounds = 50*time.Millisecond, 1
	}
	database, err := pgtest.Launch()
	if errors.Is(err, pgtest.ErrNotInstalled) {
		_, err = fmt.Fprintf(w, "Not measured: %v.\n", err)
		return err
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, database.Close()) }()
	if b.dir, err = os.MkdirTemp("", "gatebench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	shared := officed.Config{Dir: filepath.Join(b.dir, "postgres"), OpenStore: func(string) (ledger.Store, error) {
		return pgstore.Open(context.Background(), pgstore.Config{URL: database.URL, Logger: slog.New(slog.DiscardHandler)})
	}}
	return withOffice(officed.Config{Dir: filepath.Join(b.dir, "bbolt")}, func(inFile *office) error {
		return withOffice(shared, func(o *office) error {
			b.office = o
			if err := b.compareStores(inFile); err != nil {
				return err
			}
			return b.spread(shared)
		})
	})
}

func (b *bench) compareStores(inFile *office) error {
	_, messages, _, err := b.desks()
	if err != nil {
		return err
	}
	fmt.Fprintf(b.w, "`agent_get` over MCP; the median of %d rounds. One replica reaches PostgreSQL by a Unix socket, "+
		"and shares the cores with it and the load generator.\n\n", b.rounds)
	table := measure.NewTable(b.w, "Connections", "Store", "Calls/s", "p50", "p99", "Against bbolt")
	defer table.End()
	for _, n := range connections {
		on := func(name string, o *office) *contender {
			return &contender{name: name, run: func() (measure.Result, error) { return b.load(o.endpoint, n, messages) }}
		}
		both := []*contender{on("bbolt", inFile), on("PostgreSQL", b.office)}
		if err := b.race(both); err != nil {
			return err
		}
		for _, c := range both {
			r := c.median()
			table.Row(slices.Concat([]string{measure.Count(n), c.name}, cells(r), []string{measure.Ratio(r.PerSecond(), both[0].median().PerSecond())})...)
		}
	}
	return nil
}

// counted is the demo runner, counting its runs.
type counted struct{ runs *atomic.Int64 }

func (c counted) Run(ctx context.Context, job *runs.Job) (string, error) {
	c.runs.Add(1)
	return demo.Runner{}.Run(ctx, job)
}

// spread adds two replicas, and sends all chats to the first.
func (b *bench) spread(cfg officed.Config) (err error) {
	var added [2]atomic.Int64
	for i := range added {
		cfg.NoSocket, cfg.Logger = true, slog.New(slog.DiscardHandler)
		cfg.Runners = map[string]runs.Runner{policy.RuntimeDemo: counted{&added[i]}, policy.RuntimeModel: demo.Runner{}}
		replica, failure := officed.Open(cfg)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, replica.Close()) }()
	}
	fmt.Fprint(b.w, "Runs on three replicas in one process, with every chat sent to the first.\n\n")
	table := measure.NewTable(b.w, "Callers", "Runs/s", "First", "Second", "Third")
	defer table.End()
	for _, callers := range []int{1, 16} {
		result, err := measure.Load(callers, b.span, func(worker, _ int) error {
			run, err := b.office.field(owner, "agent_chat", fmt.Sprintf(`{"slug":%q,"message":"Hello","new_thread":true}`, demoAgent(worker)), "run_id")
			if err != nil {
				return err
			}
			status, err := b.office.field(owner, "run_get", fmt.Sprintf(`{"id":%q,"wait_seconds":50}`, run), "status")
			if err == nil && status != string(runs.Succeeded) {
				err = fmt.Errorf("a run is %s", status)
			}
			return err
		})
		if err != nil {
			return err
		}
		second, third := added[0].Swap(0), added[1].Swap(0)
		first := int64(len(result.Latencies)) - second - third
		table.Row(measure.Count(callers), measure.Count(result.PerSecond()), measure.Count(first), measure.Count(second), measure.Count(third))
	}
	return nil
}
