package platform

import (
	"cmp"
	"slices"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/coding"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// CodingLimitValues are the two limits of cloud coding.
type CodingLimitValues struct {
	TurnsPerDay           int `json:"turnsPerDay" doc:"The tasks that employees may hand over in any 24 hours. 0 is off."`
	MaxConcurrentSessions int `json:"maxConcurrentSessions" doc:"The repository sessions that may be live at once."`
}

// CodingLimits are the limits in force, with their defaults and their use.
type CodingLimits struct {
	CodingLimitValues `json:",embed"`
	Defaults          CodingLimitValues `json:"defaults"`
	TurnsUsed         *int              `json:"turnsUsed,omitzero" doc:"In the last 24 hours. Shown to those who see all runs."`
	LiveSessions      *int              `json:"liveSessions,omitzero" doc:"Shown to those who see all runs."`
}

// CodingLimitsInput is the input of set_workspace_coding_limits.
type CodingLimitsInput struct {
	TurnsPerDay           *int `json:"turnsPerDay" also:"maxTurnsPerDay" min:"0" max:"1000" doc:"The tasks that employees may hand over in any 24 hours. 0 turns that off. Absent leaves it."`
	MaxConcurrentSessions *int `json:"maxConcurrentSessions" also:"concurrentSessions" min:"1" max:"64" doc:"The repository sessions that may be live at once. Absent leaves it."`
}

// CloudCodingInput is the input of set_agent_cloud_coding.
type CloudCodingInput struct {
	AgentID  string `json:"agentId" required:"true" max:"64" doc:"The employee's id or slug."`
	Provider string `json:"provider" required:"true" max:"32" doc:"claude-code or codex. Routines take claude-code."`
	Enabled  bool   `json:"enabled" required:"true" record:"true" doc:"Whether the employee may hand work to it."`
}

// CloudCodingState says whether one employee may use one provider.
type CloudCodingState struct {
	Provider     coding.Provider `json:"provider"`
	Enabled      bool            `json:"enabled"`
	LiveSessions int             `json:"liveSessions"`
}

// CloudCodingChange is the result of set_agent_cloud_coding.
type CloudCodingChange struct {
	AgentID           people.ID       `json:"agentId"`
	Slug              string          `json:"slug"`
	Provider          coding.Provider `json:"provider"`
	Enabled           bool            `json:"enabled"`
	CancelledSessions int             `json:"cancelledSessions"`
}

// SetupGuide is the result of get_cloud_agent_setup_guide.
type SetupGuide struct {
	PromptTemplate string             `json:"promptTemplate" doc:"To save, unchanged, as the routine's prompt."`
	Steps          []coding.SetupStep `json:"steps"`
}

func codingTools(o *office.Office) []kit.Declaration {
	return append(codingConnectionTools(o),
		kit.Tool[kit.None, CodingLimits]{
			Name:        "get_workspace_coding_limits",
			Title:       "The limits of cloud coding",
			Description: "Gives the limits of cloud coding that are in force, and their defaults.",
			Permission:  policy.WorkspaceRead,
			Scope:       scopeRead,
			Target:      kit.Anywhere[kit.None](),
			Read:        func(v *kit.View, _ *kit.None) (CodingLimits, error) { return showCodingLimits(v), nil },
		},
		kit.Tool[CodingLimitsInput, CodingLimits]{
			Name:        "set_workspace_coding_limits",
			Title:       "Set the limits of cloud coding",
			Description: "Sets how many coding tasks employees may hand over in 24 hours, and how many sessions may be live at once. Live sessions go on.",
			Permission:  policy.ConfigManage,
			Scope:       scopeWrite,
			Idempotent:  true,
			Write:       setCodingLimits,
		},
		kit.Tool[CloudCodingInput, CloudCodingChange]{
			Name:        "set_agent_cloud_coding",
			Title:       "Set an employee's cloud coding",
			Description: "Lets one employee hand work to Claude Code or Codex, or ends that. Disabling cancels its live sessions with that provider. A fired routine goes on.",
			Permission:  policy.ConfigManage,
			Scope:       scopeWrite,
			Idempotent:  true,
			Destructive: true,
			Write: func(tx *kit.Tx, in *CloudCodingInput) (out CloudCodingChange, err error) {
				agent, err := shared.NamedAgent(tx.View, in.AgentID)
				if err != nil {
					return out, err
				}
				provider, err := coding.ParseProvider(in.Provider)
				if err != nil {
					return out, err
				}
				cancelled, err := o.Coding.SetEnabled(tx, agent.Account, provider, in.Enabled)
				return CloudCodingChange{agent.Account.ID, agent.Slug, provider, in.Enabled, cancelled}, err
			},
		},
		kit.Tool[kit.None, SetupGuide]{
			Name:        "get_cloud_agent_setup_guide",
			Title:       "How to set up a routine",
			Description: "Gives the prompt to save in a Claude Code routine, and the steps that a person takes to set one up and connect it.",
			Permission:  policy.WorkspaceRead,
			Scope:       scopeRead,
			Target:      kit.Anywhere[kit.None](),
			Read: func(*kit.View, *kit.None) (SetupGuide, error) {
				return SetupGuide{coding.RoutinePrompt, coding.SetupSteps()}, nil
			},
		},
	)
}

func showCodingLimits(v *kit.View) CodingLimits {
	values := func(l coding.Limits) CodingLimitValues { return CodingLimitValues{l.Turns, l.Sessions} }
	out := CodingLimits{CodingLimitValues: values(coding.LimitsOf(v)), Defaults: values(coding.DefaultLimits())}
	if v.Can(policy.RunRead, perms.At()) {
		out.TurnsUsed, out.LiveSessions = new(coding.TurnsUsed(v)), new(coding.CountLive(v))
	}
	return out
}

func setCodingLimits(tx *kit.Tx, in *CodingLimitsInput) (CodingLimits, error) {
	if in.TurnsPerDay == nil && in.MaxConcurrentSessions == nil {
		return CodingLimits{}, fault.New(fault.Invalid, "turnsPerDay: give this, maxConcurrentSessions, or both")
	}
	l := coding.LimitsOf(tx)
	coding.SetLimits(tx, coding.Limits{Turns: *cmp.Or(in.TurnsPerDay, &l.Turns), Sessions: *cmp.Or(in.MaxConcurrentSessions, &l.Sessions)})
	return showCodingLimits(tx.View), nil
}

func showCloudCoding(v *kit.View, agent people.ID) (states []CloudCodingState) {
	enabled, live := coding.Enabled(v, agent), coding.LiveSessions(v)
	for _, p := range coding.Providers() {
		state := CloudCodingState{Provider: p, Enabled: slices.Contains(enabled, p)}
		for _, s := range live {
			if s.Agent == agent && s.Provider == p {
				state.LiveSessions++
			}
		}
		states = append(states, state)
	}
	return states
}
