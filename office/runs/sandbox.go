package runs

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/sandbox"
	"github.com/officed/officed/office/session"
)

// Launch is what every program of a run starts with.
type Launch struct {
	// Places are the office's URL and the agent's folders, as programs see them.
	sandbox.Places
	// Env holds OFFICED_URL, OFFICED_TOKEN and the agent's exposed secrets.
	Env map[string]string
	// Dir is the folder, within the working folder, in which programs start.
	Dir string
}

// processes is what runners that start programs need of the office.
type processes struct {
	host      *sandbox.Host
	permit    permitter
	files     func(*session.View, session.Agent) []sandbox.File
	launchers []func(*session.View, *Job, *Launch) error
}

// UseSandbox says where programs run, and where an agent's custom files come
// from. Call it before [Runs.Dispatch].
func (r *Runs) UseSandbox(host *sandbox.Host, files func(*session.View, session.Agent) []sandbox.File) {
	r.processes.host, r.processes.files = host, files
}

// CheckCommand returns why the program or the script of an agent on the command
// runtime would not be found. It starts nothing.
func (r *Runs) CheckCommand(v *session.View, agent session.Agent) error {
	if agent.Runtime != policy.RuntimeCommand {
		return nil
	}
	spec := sandbox.Spec{Agent: agent.Account.ID, Policy: agent.Sandbox, Files: r.processes.files(v, agent)}
	return r.processes.host.CheckCommand(spec, agent.Command)
}

// Equipped returns what this machine lacks to start an agent's program, or nil.
// Unlike [Runs.Ready] it looks outside the store, so it is not for each run.
func (r *Runs) Equipped(v *session.View, agent session.Agent) error {
	err := r.CheckCommand(v, agent)
	if f, missing := errors.AsType[*fault.Error](err); missing {
		return cannotRun(agent, f.Message).Advise("%s", f.Recovery)
	}
	if err == nil && agent.NeedsSandbox() {
		if s := r.processes.host.Support(); !s.Available {
			return cannotRun(agent, "There is no sandbox: "+s.Problem).Advise("%s", s.Mend)
		}
	}
	return err
}

// OnLaunch registers a step that may change the [Launch] of any run.
func (r *Runs) OnLaunch(step func(*session.View, *Job, *Launch) error) {
	r.processes.launchers = append(r.processes.launchers, step)
}

// Sandbox opens the agent's sandbox. refused hears of each connection that it
// does not allow. Runners use the package process instead.
func (j *Job) Sandbox(ctx context.Context, refused func(host, why string)) (*sandbox.Box, error) {
	spec := sandbox.Spec{Agent: j.Agent.Account.ID, Policy: j.Agent.Sandbox, Office: j.office.Handler(j), Refused: refused}
	spec.Until, _ = ctx.Deadline()
	err := j.store.View(ctx, func(v *session.View) error {
		spec.Audience, spec.Files, spec.Resources = j.Audience(v), j.processes.files(v, j.Agent), sandbox.ResourcesOf(v)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return j.processes.host.Open(spec)
}

// Audience says in which of its agent's folders the run works: that of those behind
// it who may not read all that the agent does. A run for overseers alone goes on
// with the work of whoever began its thread.
func (j *Job) Audience(v *session.View) sandbox.Audience {
	run, _ := Get(v, j.ID)
	if a := audienceOf(v, run); a != sandbox.Overseers {
		return a
	}
	first, _ := table.First(byThread.Scan(v, table.Under(threadKey(run.Agent, run.Thread))))
	// Someone who was an overseer then has no folder of their own.
	if a := audienceOf(v, first); j.processes.host.Holds(run.Agent, a.Area()) {
		return a
	}
	return sandbox.Overseers
}

func audienceOf(v *session.View, run *Run) sandbox.Audience {
	others := slices.DeleteFunc(slices.Clone(run.Origin.People), func(id people.ID) bool { return v.Oversees(id, run.Agent) })
	if len(others) == 0 && len(run.Origin.People) > 0 {
		return sandbox.Overseers
	}
	return sandbox.AudienceOf(others...)
}

// Launch returns what the run's programs start with.
func (j *Job) Launch(ctx context.Context, places sandbox.Places) (*Launch, error) {
	secrets, err := j.Secrets(ctx)
	if err != nil {
		return nil, err
	}
	l := &Launch{Places: places, Env: map[string]string{"OFFICED_URL": places.URL, "OFFICED_TOKEN": j.Token}}
	maps.Copy(l.Env, secrets)
	return l, j.store.View(ctx, func(v *session.View) error {
		for _, step := range j.processes.launchers {
			if err := step(v, j, l); err != nil {
				return err
			}
		}
		return nil
	})
}
