package doctor

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// installer is a runner that needs a program of the machine's.
type installer interface{ Installed() error }

// OfPrograms looks for the programs that some runtimes need. A missing one only
// warns: [Standing] fails for those who need it.
func OfPrograms(runners map[string]runs.Runner) (found []Finding) {
	for _, runtime := range slices.Sorted(maps.Keys(runners)) {
		runner, needsOne := runners[runtime].(installer)
		if !needsOne {
			continue
		}
		if f, missing := errors.AsType[*fault.Error](runner.Installed()); missing {
			found = append(found, Finding{Programs, Warn, f.Message + ".", f.Recovery})
		} else {
			found = append(found, fine(Programs, "The program of the runtime %s is installed.", runtime))
		}
	}
	return found
}

// setup is all that decides whether an agent's run would start. Where a script
// is found depends on the agent, so one with a command shares it with none.
type setup struct{ runtime, model, fallback, commandOf string }

// alike is the agents that share a setup.
type alike struct {
	first *policy.Agent
	count int
}

// crew is some agents by setup, in the order of the first of each.
type crew struct {
	groups       []alike
	needsSandbox bool
}

func crewOf(agents []*policy.Agent) (c crew) {
	places := map[setup]int{}
	for _, def := range agents {
		s := setup{runtime: def.Runtime, model: def.Model, fallback: def.FallbackModel}
		if def.Runtime == policy.RuntimeCommand {
			s.commandOf = def.Slug
		}
		i, known := places[s]
		if !known {
			i = len(c.groups)
			places[s], c.groups = i, append(c.groups, alike{first: def})
		}
		c.groups[i].count++
		c.needsSandbox = c.needsSandbox || def.NeedsSandbox()
	}
	return c
}

// visibleCrew is the agents that the caller may see.
func visibleCrew(v *session.View) crew {
	if agents, all := v.Agents(policy.OfficeRead); !all {
		return crewOf(agents)
	}
	return session.Derive(v, func(p *policy.Policy) crew { return crewOf(p.Agents()) })
}

// ofAgents asks whether each of some agents could start a run: whether it has
// its program, and a model with a key and a price.
func ofAgents(o *office.Office, v *session.View, c crew) (found []Finding) {
	runners, first, refused := o.Runs.Runners(), map[string]string{}, map[string]int{}
	for _, group := range c.groups {
		agent, ok := v.Agent(group.first.Slug)
		if !ok {
			continue
		}
		if why := lack(o, v, agent, runners[agent.Runtime]); why != "" {
			if refused[why] == 0 {
				first[why] = agent.Slug
			}
			refused[why] += group.count
		}
	}
	for _, why := range slices.Sorted(maps.Keys(refused)) {
		who := first[why]
		if others := refused[why] - 1; others > 0 {
			who = fmt.Sprintf("%s and %d more", who, others)
		}
		found = append(found, Finding{Agents, Fail, who + " cannot run.", why})
	}
	if runs.OfficePaused(v) {
		found = append(found, Finding{Agents, Warn, "The whole office is paused.", "Run `officed resume --all`."})
	}
	if found == nil {
		found = append(found, fine(Agents, "Each has the program, the model and the key that it needs."))
	}
	return found
}

// lack says what an agent needs and does not have, or is empty.
func lack(o *office.Office, v *session.View, agent session.Agent, runner runs.Runner) string {
	err := o.Runs.CheckCommand(v, agent)
	if cli, ok := runner.(installer); ok {
		err = cli.Installed()
	}
	if f, missing := errors.AsType[*fault.Error](err); missing {
		return strings.TrimSuffix(f.Message, ".") + ". " + f.Recovery
	}
	if slices.Contains([]string{policy.RuntimeModel, policy.RuntimeClaudeCode, policy.RuntimeCodex}, agent.Runtime) {
		if _, stop := o.Meter.Models(v, agent); stop != nil {
			return stop.Reason
		}
	}
	return ""
}
