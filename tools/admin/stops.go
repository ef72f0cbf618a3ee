package admin

import (
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// AgentInput names an agent.
type AgentInput struct {
	Slug string `json:"slug" required:"true" max:"63" doc:"The agent's slug."`
}

// PersonInput names a person.
type PersonInput struct {
	Email string `json:"email" required:"true" max:"254" doc:"The person's email."`
}

var onAgent = kit.OnAgent(func(in *AgentInput) string { return in.Slug })

var onPerson = kit.Finder[PersonInput]{Kind: "person", See: policy.PeopleRead, Find: func(v *kit.View, in *PersonInput) (tools.Target, error) {
	person, ok := v.Account(in.Email)
	if !ok || person.Kind != people.Human {
		return tools.Target{Absent: true}, nil
	}
	return tools.Target{ID: person.Actor()}, nil
}}

// stopTools are the emergency stops. They are state in the store, so they work
// while the policy's files are invalid.
func stopTools(o *office.Office) []kit.Declaration {
	agent := func(status session.Status, do func(*kit.Tx, session.Agent) error) func(*kit.Tx, *AgentInput) (Done, error) {
		return func(tx *kit.Tx, in *AgentInput) (Done, error) {
			a, _ := tx.Agent(in.Slug)
			return Done{string(status)}, do(tx, a)
		}
	}
	person := func(status string, do func(*kit.Tx, *people.Account) error) func(*kit.Tx, *PersonInput) (Done, error) {
		return func(tx *kit.Tx, in *PersonInput) (Done, error) {
			a, _ := tx.Account(in.Email)
			return Done{status}, do(tx, a)
		}
	}
	return []kit.Declaration{
		kit.Tool[AgentInput, Done]{
			Name:        "agent_pause",
			Title:       "Pause an agent",
			Description: "Kills an agent's running runs, and lets it start or change nothing until it is resumed. Mail to it waits.",
			Permission:  policy.AgentPause,
			Target:      onAgent,
			Destructive: true,
			Write:       agent(session.Paused, o.Runs.Pause),
		},
		kit.Tool[AgentInput, Done]{
			Name:        "agent_resume",
			Title:       "Resume an agent",
			Description: "Lets a paused agent work again, starting with what has waited.",
			Permission:  policy.AgentPause,
			Target:      onAgent,
			Write:       agent(session.Hired, o.Runs.Resume),
		},
		kit.Tool[kit.None, Done]{
			Name:        "office_pause",
			Title:       "Pause the office",
			Description: "Kills every running run, and lets no agent start or change anything until the office is resumed.",
			Permission:  policy.OfficePause,
			Destructive: true,
			Write:       func(tx *kit.Tx, _ *kit.None) (Done, error) { return Done{"paused"}, o.Runs.PauseOffice(tx) },
		},
		kit.Tool[kit.None, Done]{
			Name:        "office_resume",
			Title:       "Resume the office",
			Description: "Lets agents work again, starting with the runs that are queued.",
			Permission:  policy.OfficePause,
			Write:       func(tx *kit.Tx, _ *kit.None) (Done, error) { return Done{"open"}, o.Runs.ResumeOffice(tx) },
		},
		kit.Tool[PersonInput, Done]{
			Name:        "person_suspend",
			Title:       "Suspend a person",
			Description: "Stops all of a person's tokens and browsers at once, until they are reinstated.",
			Permission:  policy.PeopleManage,
			Target:      onPerson,
			Destructive: true,
			Write:       person("suspended", credentials.Suspend),
		},
		kit.Tool[PersonInput, Done]{
			Name:        "person_reinstate",
			Title:       "Reinstate a person",
			Description: "Lifts a suspension.",
			Permission:  policy.PeopleManage,
			Target:      onPerson,
			Write:       person("active", credentials.Reinstate),
		},
	}
}
