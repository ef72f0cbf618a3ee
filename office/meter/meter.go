// Package meter is the one place through which every model request passes.
//
// It holds the providers' keys, so a run needs none. Before a request is sent,
// the most that it could be billed is reserved in the agent's budgets, and that
// is durable. The reply's usage then settles it. A request that is cut short,
// by a crash too, is charged all of its reservation; one that the provider
// turns down costs nothing; one whose cost has no ceiling is not sent.
package meter

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/budget"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
)

const (
	part = "meter"
	// origin is in a domain that never resolves, so a client that lacks the
	// meter's transport reaches nobody.
	origin = "https://meter.invalid/"
	// usualContext stands in for a window whose size is not known.
	usualContext = 128_000

	anthropic = "anthropic"
	openAI    = "openai"
)

// defaultModels are for an agent whose files name none: the first whose
// provider has a key.
var defaultModels = []string{"anthropic/claude-sonnet-5-5", "openai/gpt-6.1-sol"}

// BuiltInModels returns a model of each built-in provider.
func BuiltInModels() []string { return slices.Clone(defaultModels) }

// Meter carries the model requests of one office.
type Meter struct {
	store    *session.Store
	secrets  *secrets.Box
	runs     *runs.Runs
	raises   *budget.Raises
	upstream http.RoundTripper
	lanes    lanes
	room     *semaphore.Weighted
}

// New returns an office's meter, and makes it that of the runs. A nil upstream
// means the network.
func New(store *session.Store, box *secrets.Box, r *runs.Runs, raises *budget.Raises, upstream http.RoundTripper) *Meter {
	if upstream == nil {
		own := store.Network.NewTransport()
		own.MaxIdleConnsPerHost, upstream = 64, own
	}
	m := &Meter{store: store, secrets: box, runs: r, raises: raises, upstream: upstream, room: semaphore.NewWeighted(largeRoom)}
	r.UseMeter(m)
	r.OnEnd(m.runEnded)
	return m
}

// Run keeps idle connections to providers until ctx ends.
func (m *Meter) Run(ctx context.Context) {
	<-ctx.Done()
	(&http.Client{Transport: m.upstream}).CloseIdleConnections()
}

// Models implements [runs.Meter].
func (*Meter) Models(v *session.View, agent session.Agent) ([]runs.Model, *runs.Stop) {
	return modelsOf(v, agent)
}

// DefaultModel returns the model of agents whose files name none, or "" if
// there is no [Routing] and no built-in provider has a key.
func DefaultModel(v *session.View) string { return DefaultFor(v, policy.RuntimeModel) }

// DefaultFor is [DefaultModel] among the models that a runtime can use.
func DefaultFor(v *session.View, runtime string) string {
	for _, name := range []string{RoutingOf(v).Primary, routedFallback(v)} {
		if name != "" && v.Policy.Office.Suits(runtime, name) {
			return name
		}
	}
	for _, name := range defaultModels {
		if provider, _, _ := strings.Cut(name, "/"); Keyed(v, provider) && v.Policy.Office.Suits(runtime, name) {
			return name
		}
	}
	return ""
}

func modelsOf(v *session.View, agent session.Agent) ([]runs.Model, *runs.Stop) {
	name, fallback := agent.Model, agent.FallbackModel
	if name == "" {
		if routed := routedFallback(v); v.Policy.Office.Suits(agent.Runtime, routed) {
			fallback = cmp.Or(fallback, routed)
		}
		if name = DefaultFor(v, agent.Runtime); name == "" {
			return nil, noDefault(agent.Runtime)
		}
	}
	first, stop := resolve(v, name)
	if stop != nil {
		return nil, stop
	}
	if fallback == "" || fallback == name {
		return []runs.Model{first}, nil
	}
	// A fallback that could not be used is better found out now than in an outage.
	second, stop := resolve(v, fallback)
	if stop != nil {
		return nil, runs.Stopped(runs.Refused, "The agent's fallback_model cannot be used. %s", stop.Reason)
	}
	return []runs.Model{first, second}, nil
}

// resolve finds a model that the policy names.
func resolve(v *session.View, name string) (runs.Model, *runs.Stop) {
	provider, id, _ := strings.Cut(name, "/")
	p, known := v.Policy.Office.Providers[provider]
	price, priced := PriceOf(&v.Policy.Office, provider, id)
	switch {
	case !known:
		return runs.Model{}, runs.Stopped(runs.Refused, "The office has no provider named %s. Add it under providers in office.yaml, and ask again.", provider)
	case !priced:
		return runs.Model{}, runs.Stopped(runs.Refused, "The model %s has no price, so no budget could hold it. Check its name, or add its price under providers.%s.prices in office.yaml.", name, provider)
	case !Keyed(v, provider):
		return runs.Model{}, noKey(provider)
	}
	return runs.Model{Provider: provider, ID: id, API: p.API, BaseURL: origin + provider, Context: cmp.Or(price.Context, usualContext)}, nil
}

func noDefault(runtime string) *runs.Stop {
	switch runtime {
	case policy.RuntimeClaudeCode:
		return noKey(anthropic)
	case policy.RuntimeCodex:
		return noKey(openAI)
	}
	return runs.Stopped(runs.Refused, "No model key is stored. Store one with `officed model key anthropic` or `officed model key openai`, and ask again.")
}

func noKey(provider string) *runs.Stop {
	return runs.Stopped(runs.Refused, "No key is stored for %s. Store one with `officed model key %[1]s`, and ask again.", provider)
}

// Admit is [runs.Admitter] for a runner that asks models. It refuses a run that
// has no model to use, and keeps it queued while all of its providers are held.
func Admit(tx *session.Tx, agent session.Agent) (notBefore time.Time, stop *runs.Stop) {
	models, stop := modelsOf(tx.View, agent)
	for _, model := range models {
		next := nextStart(tx, model.Provider)
		if next.IsZero() {
			return next, nil
		}
		if notBefore.IsZero() || next.Before(notBefore) {
			notBefore = next
		}
	}
	return notBefore, stop
}

// sequel is how to go on with a run's work, should it end for a reason that the
// meter gave: after a raise, or else once its provider is no longer held.
type sequel struct {
	Run       runs.ID           `json:"run"`
	Reason    string            `json:"reason"`
	Shortfall *budget.Shortfall `json:"shortfall,omitzero"`
}

var sequels = table.New("meter.sequels", func(s *sequel) runs.ID { return s.Run })

// causeKind is the kind of the cause that takes up work which a provider's
// limit had stopped.
const causeKind = "retry"

func (m *Meter) runEnded(tx *session.Tx, run *runs.Run) error {
	latest := standingOf(tx, run.ID)
	standings.Delete(tx.Store, run.ID)
	s, ok := sequels.Get(tx, run.ID)
	if !ok {
		return nil
	}
	sequels.Delete(tx.Store, run.ID)
	agent, present := tx.AgentByID(run.Agent)
	// A program may exit with 0 after a refusal, and its work still wants the budget.
	stoppedShort := s.Shortfall != nil && run.Status == runs.Succeeded && s.Reason == latest.Reason
	switch {
	case !present || s.Reason != run.Reason && !stoppedShort:
		return nil
	case s.Shortfall != nil:
		return m.raises.Ask(tx, run, *s.Shortfall)
	}
	office := session.System(part)
	office.Origin = run.Origin
	tx = tx.As(office)
	_, err := m.runs.Wake(tx, runs.Wake{
		Agent: agent, Thread: run.Thread, Owed: true, Cause: runs.Cause{Kind: causeKind, Ref: string(run.ID)},
		Text: runs.Header(tx.View) + "\nA limit at the model's provider stopped your last run. Go on with that work.",
	})
	return err
}
