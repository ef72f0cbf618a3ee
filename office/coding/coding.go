// Package coding lets agents hand coding work to Claude Code or Codex.
//
// An admin makes a [Connection], and enables a [Provider] for an agent. A
// [Session] on a repository's connection is a thread of the agent's own, whose
// runs use the provider's runtime and reach that repository alone. So the
// agent's sandbox, budget and autonomy hold there. A routine runs at Anthropic,
// and can only be fired.
//
// Functions here check no person's permission.
package coding

import (
	"net/http"

	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/forge"
	"github.com/officed/officed/office/repos"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/sandbox"
	"github.com/officed/officed/office/secrets"
)

// topic fires when a connection, a limit or a session changes.
const topic = "coding"

// Config is what a [Desk] works with.
type Config struct {
	Secrets   *secrets.Box
	Forges    *forge.Keeper
	Repos     *repos.Desk
	Runs      *runs.Runs
	Approvals *approvals.Queue
	Sandbox   *sandbox.Host
	// Transport carries requests to Anthropic. It may be nil.
	Transport http.RoundTripper
}

// Desk holds the cloud coding of one office.
type Desk struct{ with Config }

// New returns the desk of an office. Make it after all that wakes a run's
// thread or files an approval when the run ends.
func New(cfg Config) *Desk {
	d := &Desk{cfg}
	cfg.Repos.Lends = lends
	cfg.Runs.OnEnd(d.runEnded)
	cfg.Runs.OnLaunch(d.enterFolder)
	cfg.Runs.BriefMore(brief)
	return d
}
