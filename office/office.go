// Package office is one workspace: its rules and its state.
//
// Each package below it owns one kind of record, and the rules on it that all
// endpoints share. Reading is done by those packages' functions. What acts
// across them is a field of [Office].
package office

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/autonomy"
	"github.com/officed/officed/office/backup"
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/chat"
	"github.com/officed/officed/office/coding"
	"github.com/officed/officed/office/connections"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/disk"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/gateway"
	"github.com/officed/officed/office/internal/timers"
	"github.com/officed/officed/office/invitations"
	"github.com/officed/officed/office/keyring"
	"github.com/officed/officed/office/mail"
	"github.com/officed/officed/office/meter"
	"github.com/officed/officed/office/notify"
	"github.com/officed/officed/office/onboarding"
	"github.com/officed/officed/office/operations"
	"github.com/officed/officed/office/outbox"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/live"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/repos"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/sandbox"
	"github.com/officed/officed/office/schedules"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/signin"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/office/vercel"
	"github.com/officed/officed/perms/tokens"
)

// The names within an office's folder.
const (
	PolicyDir = "policy"
	StoreFile = "office.db"
	BlobsDir  = "blobs"
	// RunDir holds what can be lost at no cost, such as sockets.
	RunDir = "run"
	// AsideDir holds a folder for all that each restore or migration replaced. The
	// name of a migration's ends in StaleSuffix: it holds nothing that did not move.
	AsideDir    = "replaced"
	StaleSuffix = "-stale"
	// SecondStoreDir, within one of those, has a database's content where a file was replaced too.
	SecondStoreDir = "from-database"
	// RestoreDir and MigrateDir hold a store that is on its way in.
	RestoreDir = ".restore"
	MigrateDir = ".migrate"
)

// PathPrefix and its id make the path of an office that shares a server.
const PathPrefix = "/w/"

// Config says where an office is and what it can run.
type Config struct {
	Dir string
	// URL is where people reach the office, with no slash at its end.
	URL string
	// Place, if set, gives the URL instead, from the office's id. It may refuse the office.
	Place  func(id string) (url string, err error)
	Logger *slog.Logger
	// Runners are keyed by the runtime that agents' files name.
	Runners    map[string]runs.Runner
	Vocabulary policy.Options
	Witnesses  []ledger.Witness
	// Store replaces [StoreFile]. It may be nil.
	Store ledger.Store
	// ModelTransport carries requests to providers. It may be nil.
	ModelTransport http.RoundTripper
	// Unwatched leaves out the watcher of the policy's files.
	Unwatched bool
	// Lenient opens the office on its last good policy if the files are invalid.
	Lenient bool
	// Machine says what of the machine the office may have.
	Machine sandbox.Machine
	// MinFreeDisk is the floor of free disk, as [disk.NewFloor] takes it.
	MinFreeDisk int64
	// Heartbeat is as [replicas.Set.Join] takes it.
	Heartbeat time.Duration
}

// Office is an open workspace.
type Office struct {
	// ID identifies the office for good.
	ID, Dir, URL string

	Ledger      *ledger.Ledger
	Store       *session.Store
	Policy      *live.Policy
	TokenUse    *tokens.Usage
	SignIn      *signin.Door
	Secrets     *secrets.Box
	Runs        *runs.Runs
	Invitations *invitations.Door
	Disk        *disk.Floor
	Approvals   *approvals.Queue
	Files       *files.Keeper
	Operations  *operations.Journal
	Calls       *autonomy.Calls
	Budgets     *budget.Raises
	Meter       *meter.Meter
	Proposals   *proposals.Desk
	Mail        *mail.Post
	Outbox      *outbox.Outbox
	Notifier    *notify.Notifier
	Chats       *chat.Chats
	Tasks       *tasks.Board
	Keyring     *keyring.Keyring
	Gateway     *gateway.Gateway
	Forge       *forge.Keeper
	Repos       *repos.Desk
	Coding      *coding.Desk
	Sandbox     *sandbox.Host
	Connections *connections.Keeper
	Vercel      *vercel.Service
	Onboarding  *onboarding.Desk
	Schedules   *schedules.Scheduler
	Backups     *backup.Worker

	clock *timers.Clock
	// forCopies opens a copy of the office that was set aside, once it has its Dir.
	forCopies Config
	// These run from Start until Stop: workers on one replica, and the others on each.
	workers, everywhere []func(context.Context)
	// opened is set once Policy is.
	opened atomic.Bool
	// leavers are the steps of removing an account.
	leavers []func(*session.Tx, *people.Account) error
	// restorers are the steps of going back to a backup: each ends its feature's
	// credentials and grants, and marks what was pending as uncertain. Every
	// record of package tokens is revoked without one.
	restorers []func(*session.Tx, session.Restore) error
	stop      context.CancelFunc
	working   sync.WaitGroup
}

// Open opens the office in a folder, and loads its policy. No agent runs and
// no timer fires until [Office.Start].
func Open(ctx context.Context, cfg Config) (_ *Office, err error) {
	o := &Office{Dir: cfg.Dir, URL: cfg.URL, stop: func() {}}
	redactor := new(secrets.Redactor)
	cfg.Logger = redactor.Logger(cmp.Or(cfg.Logger, slog.Default()))
	o.forCopies = Config{URL: cfg.URL, Logger: cfg.Logger, Runners: cfg.Runners, Vocabulary: cfg.Vocabulary, Unwatched: true, Lenient: true}
	if o.Ledger, err = ledger.Open(ledger.Config{Dir: cfg.Dir, File: StoreFile, Store: cfg.Store, Logger: cfg.Logger, Witnesses: cfg.Witnesses}); err != nil {
		return nil, err
	}
	o.TokenUse = tokens.NewUsage(o.Ledger)
	defer func() {
		if err != nil {
			err = errors.Join(err, o.Close())
		}
	}()
	if o.Store, err = session.Open(ctx, o.Ledger, cfg.Logger, func(r ledger.Reader) *policy.Policy { return o.Policy.In(r) }); err != nil {
		return nil, err
	}
	o.ID, o.Store.Redactor, o.Store.Network = o.Store.ID(), redactor, cfg.Machine.Network()
	if cfg.Place != nil {
		if o.URL, err = cfg.Place(o.ID); err != nil {
			return nil, err
		}
	}
	if o.Secrets, err = secrets.OpenFor(ctx, o.Ledger, cfg.Dir); err != nil {
		return nil, err
	}
	if err = o.Ledger.View(ctx, o.conceal); err != nil {
		return nil, err
	}
	o.compose(cfg)
	if err = o.join(ctx, cfg.Heartbeat); err != nil {
		return nil, err
	}
	o.Policy, err = live.Open(ctx, live.Config{
		Ledger: o.Ledger, Dir: filepath.Join(cfg.Dir, PolicyDir), Logger: cfg.Logger, OnLoad: o.loaded, Unwatched: cfg.Unwatched,
		Options: cfg.Vocabulary, Lenient: cfg.Lenient, Hold: o.Store.Replicas.Hold, Cache: filepath.Join(cfg.Dir, RunDir, "policy.cache"),
	})
	o.opened.Store(err == nil)
	return o, err
}

// loaded brings the accounts in line with a policy, in the transaction that
// puts it in force.
func (o *Office) loaded(store *ledger.Tx, before, after *policy.Policy) error {
	tx := o.Store.Loading(store, after)
	for _, gone := range people.Sync(store, before, after) {
		tokens.RevokeAll(store, credentials.By(tx), string(gone.ID))
		for _, leave := range o.leavers {
			if err := leave(tx, gone); err != nil {
				return err
			}
		}
	}
	if after.Office.Forge.HostsPolicy() {
		store.Notify(forge.Topic)
	}
	runs.Nudge(tx)
	runs.Resweep(tx)
	backup.Reschedule(tx)
	return nil
}

// Start mends what a crash left behind, and sets the office to work. Runs
// reach it through gate.
func (o *Office) Start(ctx context.Context, gate runs.Office) error {
	if err := o.Store.Update(ctx, "runs", o.Runs.FailOrphans); err != nil {
		return err
	}
	o.Store.Replicas.TakeRuns(ctx, true)
	ctx, o.stop = context.WithCancel(context.WithoutCancel(ctx))
	o.working.Go(func() { o.Runs.Dispatch(ctx, gate) })
	for _, work := range o.everywhere {
		o.working.Go(func() { work(ctx) })
	}
	o.working.Go(func() {
		o.Store.Replicas.Lead(ctx, "workers", func(ctx context.Context) {
			var all sync.WaitGroup
			for _, work := range o.workers {
				all.Go(func() { work(ctx) })
			}
			all.Wait()
		})
	})
	return nil
}

// goOnOne runs more background work from [Office.Start] until [Office.Stop]. Call
// it before Start. Among replicas, one does all such work at a time: work is
// called when that falls to this one, and its context ends, and lets it write
// nothing more, when it passes to another.
func (o *Office) goOnOne(work func(context.Context)) { o.workers = append(o.workers, work) }

// goOnEach is goOnOne for work that every replica does.
func (o *Office) goOnEach(work func(context.Context)) { o.everywhere = append(o.everywhere, work) }

// Stop ends the background work, giving running runs a few seconds. Calls
// still work afterwards.
func (o *Office) Stop() {
	o.stop()
	o.working.Wait()
}

// Close stops the office, anchors its ledger and releases its folder.
func (o *Office) Close() error {
	o.Stop()
	if o.Gateway != nil {
		o.Gateway.Close()
	}
	var err error
	if o.Policy != nil {
		err = o.Policy.Close()
	}
	if o.Store != nil {
		o.Store.Replicas.Leave()
	}
	return errors.Join(err, o.TokenUse.Close(), o.Ledger.Close())
}
