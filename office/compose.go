package office

import (
	"slices"

	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/autonomy"
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/chat"
	"github.com/officed/officed/office/coding"
	"github.com/officed/officed/office/connections"
	"github.com/officed/officed/office/disk"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/gateway"
	"github.com/officed/officed/office/grants"
	"github.com/officed/officed/office/internal/timers"
	"github.com/officed/officed/office/invitations"
	"github.com/officed/officed/office/keyring"
	"github.com/officed/officed/office/mail"
	"github.com/officed/officed/office/meter"
	"github.com/officed/officed/office/notifications"
	"github.com/officed/officed/office/notify"
	"github.com/officed/officed/office/onboarding"
	"github.com/officed/officed/office/operations"
	"github.com/officed/officed/office/outbox"
	"github.com/officed/officed/office/policy/live"
	"github.com/officed/officed/office/proposals"
	"github.com/officed/officed/office/repos"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/sandbox"
	"github.com/officed/officed/office/schedules"
	"github.com/officed/officed/office/signin"
	"github.com/officed/officed/office/staff"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/office/vercel"
)

// compose makes the office's features and introduces them to one another. The
// policy is not loaded yet.
func (o *Office) compose(cfg Config) {
	o.composeCore(cfg)
	o.composeWorkplace(cfg)
	o.composeServices(cfg)
}

// composeCore makes what the other features build on: sign-in, proposals, runs, approvals and the meter.
func (o *Office) composeCore(cfg Config) {
	o.clock = timers.New(o.Store)
	o.goOnOne(o.clock.Run)

	o.SignIn = signin.New(o.Store, o.TokenUse, o.Secrets, o.URL)
	o.leavers = append(o.leavers, signin.Retire, grants.Retire)

	o.Forge = forge.New(o.Secrets)
	o.Proposals = proposals.New(o.Store, func() *live.Policy { return o.Policy }, o.Forge, o.URL)
	o.goOnOne(o.Proposals.Run)
	o.goOnOne(o.Proposals.Follow)
	o.leavers = append(o.leavers, o.Proposals.Retire)

	o.Runs = runs.New(o.Store, cfg.Runners)
	o.goOnOne(o.Runs.Sweep)
	o.Runs.Brief(staff.Brief)
	o.Repos = repos.New(o.Forge, o.Runs)
	o.Proposals.OnDecided(staff.Decided)
	o.Approvals = approvals.New(o.Runs, o.clock)
	o.leavers = append(o.leavers, o.Runs.Retire, o.Approvals.Retire)
	o.Operations = operations.New(o.Secrets, o.clock)
	o.Files = files.New(o.Store, o.clock)
	o.goOnOne(o.Files.Run)
	o.Calls = autonomy.New(o.Store, o.Approvals, o.Operations, o.Files)
	o.goOnOne(o.Calls.Run)
	o.Runs.UsePermits(o.Calls.Permit)
	o.Budgets = budget.NewRaises(o.Approvals)
	o.Meter = meter.New(o.Store, o.Secrets, o.Runs, o.Budgets, cfg.ModelTransport)
	o.goOnEach(o.Meter.Run)
}

// composeWorkplace makes what people and agents work with: invitations, files, mail, chat and tasks.
func (o *Office) composeWorkplace(cfg Config) {
	o.Outbox = outbox.New(o.Store, o.Secrets)
	o.goOnOne(o.Outbox.Run)
	o.Invitations = invitations.New(o.Proposals, o.Outbox, o.clock, o.URL)
	o.leavers = append(o.leavers, o.Invitations.Retire)
	o.Disk = disk.NewFloor(o.Dir, cfg.MinFreeDisk, cfg.Logger)
	o.Runs.HoldWhile(o.Disk.Low)
	o.Notifier = notify.New(notify.Config{URL: o.URL, Store: o.Store, Secrets: o.Secrets, Outbox: o.Outbox, Approvals: o.Approvals, Clock: o.clock})
	o.goOnOne(o.Notifier.Run)
	o.Mail = mail.New(o.Runs, o.Outbox, o.clock)
	o.Outbox.Open = mail.Opener(o.Store, o.Files)
	o.Chats = chat.New(o.Runs)
	o.Tasks = tasks.New(o.Runs)
	o.leavers = append(o.leavers, tasks.Retire)
	o.Runs.OnExternal(notifications.Notify)
}

// composeServices makes secrets, sandboxes, schedules and backups, and what builds on outside services.
func (o *Office) composeServices(cfg Config) {
	o.Keyring = keyring.New(o.Secrets)
	o.Runs.UseSecrets(o.Keyring.Exposed)
	o.goOnOne(o.resumeRekey)
	o.Sandbox = sandbox.New(o.Dir, cfg.Machine)
	o.Sandbox.StopWhile(o.Disk.Tight)
	o.Runs.UseSandbox(o.Sandbox, staff.SandboxFiles)
	o.Gateway = gateway.New(o.Secrets, o.Keyring, o.Store.Redactor)
	o.Schedules = schedules.New(o.Runs, o.clock)
	o.leavers = append(o.leavers, o.Keyring.Retire, gateway.Retire, schedules.Retire)
	o.composeBackups(cfg)

	o.Connections = connections.New(o.Store, o.Secrets)
	o.Vercel = vercel.New(o.Connections, o.Secrets, o.URL, o.Store.Network)
	o.leavers = append(o.leavers, connections.Retire)
	o.Onboarding = onboarding.New(onboarding.Config{URL: o.URL, Runners: cfg.Runners, Runs: o.Runs, Sandbox: o.Sandbox, Proposals: o.Proposals, Tasks: o.Tasks})

	o.Coding = coding.New(coding.Config{
		Secrets: o.Secrets, Forges: o.Forge, Repos: o.Repos, Runs: o.Runs, Approvals: o.Approvals, Sandbox: o.Sandbox, Transport: cfg.ModelTransport,
	})
	// These come first, as ending a session wakes its agent.
	o.leavers = slices.Insert(o.leavers, 0, o.Coding.Retire)
	o.restorers = slices.Insert(o.restorers, 0, o.Coding.Restored)
}
