package coding

import (
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/meter"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
)

// Provider is a coding agent, named as its runtime is.
type Provider string

// The providers.
const (
	ClaudeCode Provider = policy.RuntimeClaudeCode
	Codex      Provider = policy.RuntimeCodex
)

// Providers lists them, the preferred one first.
func Providers() []Provider { return []Provider{ClaudeCode, Codex} }

// ParseProvider reads a provider's name as people write it.
func ParseProvider(text string) (Provider, error) {
	switch strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(text)) {
	case "claudecode", "claude":
		return ClaudeCode, nil
	case "codex":
		return Codex, nil
	}
	return "", fault.New(fault.Invalid, "provider: must be %s or %s", ClaudeCode, Codex)
}

// model returns the first of an agent's models, and then of the office's, that
// the provider can speak to.
func (p Provider) model(v *session.View, a session.Agent) string {
	api := map[Provider]policy.API{ClaudeCode: policy.APIAnthropic, Codex: policy.APIOpenAIResponses}[p]
	routing := meter.RoutingOf(v)
	for _, name := range slices.Concat([]string{a.Model, a.FallbackModel, routing.Primary, routing.Fallback}, meter.BuiltInModels()) {
		if provider, _, _ := strings.Cut(name, "/"); v.Policy.Office.Providers[provider].API == api {
			return name
		}
	}
	return ""
}

// enablement lists the providers that an agent may use.
type enablement struct {
	Agent     people.ID  `json:"agent"`
	Providers []Provider `json:"providers"`
}

var enablements = table.New("coding.enabled", func(e *enablement) people.ID { return e.Agent })

// Enabled returns the providers that an agent may use, the preferred one first.
func Enabled(r ledger.Reader, agent people.ID) []Provider {
	if e, ok := enablements.Get(r, agent); ok {
		return e.Providers
	}
	return nil
}

// SetEnabled lets an agent use a provider, or ends that and cancels its live
// sessions with the provider. It returns how many it cancelled.
func (d *Desk) SetEnabled(tx *session.Tx, agent *people.Account, p Provider, enabled bool) (cancelled int, err error) {
	before := Enabled(tx, agent.ID)
	if slices.Contains(before, p) == enabled {
		return 0, nil
	}
	enablements.Put(tx.Store, &enablement{agent.ID, slices.DeleteFunc(Providers(), func(other Provider) bool {
		return other == p && !enabled || other != p && !slices.Contains(before, other)
	})})
	action := "coding.disabled"
	if enabled {
		action = "coding.enabled"
	}
	tx.Record(action, agent.Actor(), struct {
		Provider Provider `json:"provider"`
	}{p})
	return d.cancelAll(tx, string(p)+" was disabled for the agent.", func(s *Session) bool { return s.Agent == agent.ID && s.Provider == p })
}

// Limits bound the cloud coding of a whole office.
type Limits struct {
	// Turns is how many pieces of work agents may hand over in any 24 hours.
	Turns int `json:"turns"`
	// Sessions is how many repository sessions may be live at once.
	Sessions int `json:"sessions"`
}

// DefaultLimits returns those of an office that has set none.
func DefaultLimits() Limits { return Limits{Turns: 20, Sessions: 3} }

const onlyKey = "office"

var limits = table.New("coding.limits", func(*Limits) string { return onlyKey })

// LimitsOf returns the limits in force.
func LimitsOf(r ledger.Reader) Limits {
	if l, ok := limits.Get(r, onlyKey); ok {
		return *l
	}
	return DefaultLimits()
}

// SetLimits changes them. Sessions that are live go on.
func SetLimits(tx *session.Tx, l Limits) {
	limits.Put(tx.Store, &l)
	tx.Store.Notify(topic)
	tx.Record("coding.limits.set", "office:"+tx.WorkplaceID(), l)
}

// turn is one piece of work that was handed over.
type turn struct {
	At time.Time `json:"at"`
	ID string    `json:"id"`
}

func (t *turn) key() string { return table.Time(t.At) + t.ID }

const turnWindow = 24 * time.Hour

// turns holds little more than a window's, so no more than the limit allows.
var turns = table.New("coding.turns", (*turn).key)

func recentTurns(r ledger.Reader) []*turn {
	return table.All(turns.Scan(r, table.Under("").From(table.Time(r.Now().Add(-turnWindow))+"\xff")))
}

// TurnsUsed counts the turns of the last 24 hours.
func TurnsUsed(r ledger.Reader) int { return len(recentTurns(r)) }

// takeTurn counts a turn, if the limit has room for it.
func takeTurn(tx *session.Tx) (*turn, error) {
	most, recent := LimitsOf(tx).Turns, recentTurns(tx)
	switch {
	case most == 0:
		return nil, fault.New(fault.Limit, "cloud coding is turned off in this office").
			Advise("Do the work yourself, or ask an admin to raise the limit of turns.").Because("coding_off")
	case len(recent) >= most:
		return nil, fault.New(fault.Limit, "the office has used its %d coding turns for 24 hours", most).
			Advise("Wait until %s, or ask an admin to raise the limit.", recent[len(recent)-most].At.Add(turnWindow).UTC().Format(time.RFC3339)).Because("coding_turns")
	}
	for _, old := range table.All(turns.Scan(tx, table.Under("").Backward().From(table.Time(tx.Now().Add(-turnWindow))))) {
		turns.Delete(tx.Store, old.key())
	}
	t := &turn{tx.Now(), table.NewID[string]()}
	turns.Put(tx.Store, t)
	return t, nil
}
