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

// ofAgents asks whether each of some agents could start a run: whether it has
// its program, and a model with a key and a price.
func ofAgents(o *office.Office, v *session.View, agents []*policy.Agent) (found []Finding) {
	runners, asked, first, refused := o.Runs.Runners(), map[setup]string{}, map[string]string{}, map[string]int{}
	for _, def := range agents {
		s := setup{runtime: def.Runtime, model: def.Model, fallback: def.FallbackModel}
		if def.Runtime == policy.RuntimeCommand {
			s.commandOf = def.Slug
		}
		why, known := asked[s]
		if !known {
			if agent, ok := v.Agent(def.Slug); ok {
				why = lack(o, v, agent, runners[def.Runtime])
			}
			asked[s] = why
		}
		if why != "" {
			if refused[why]++; refused[why] == 1 {
				first[why] = def.Slug
			}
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
