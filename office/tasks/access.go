package tasks

import (
	"slices"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// workers is keyed by a task and each agent that was ever its assignee, or worked on it.
var workers = table.NewCounter("tasks.workers")

func (t *Task) workerKey(id people.ID) string { return table.Key(string(t.ID), string(id)) }

// Scope is where a person needs a permission to act on a task.
func Scope(v *session.View, t *Task) perms.Target {
	if t.Home == v.MyID() {
		return perms.Anywhere()
	}
	return v.TargetOf(t.Home)
}

// MayRead reports whether the actor may know of a task. An agent sees those
// that lie with it, those that it created, and those that its grants reach.
func MayRead(v *session.View, t *Task) bool {
	if !v.IsAgent() {
		return v.Can(policy.TasksRead, Scope(v, t))
	}
	return t.Home == v.Me.ID || t.Creator == v.Me.ID || holds(v, WorkTransition) || t.Status == InReview && holds(v, ReviewDecide)
}

// find returns the task that an input field names.
func find(v *session.View, field string, id ID) (*Task, error) {
	if t, ok := Get(v, id); ok && MayRead(v, t) {
		return t, nil
	}
	return nil, fault.New(fault.NotFound, "%s: no such task, or you may not see it", field)
}

var errNoAgent = fault.New(fault.NotFound, "agentId: no such agent, or you may not see it").
	Advise("Name an agent that is hired. A draft takes no tasks until it is provisioned.")

// agentNamed returns the account of the agent with an id or a slug, also of a
// removed one, or "".
func agentNamed(v *session.View, name string) people.ID {
	if a, _ := v.Named(name); a != nil && a.Kind == people.Agent {
		return a.ID
	}
	id, _ := people.FindEver(v, people.Agent, strings.ToLower(name))
	return id
}

// assignable says whether the actor may give an agent work.
func assignable(v *session.View, id people.ID) error {
	if agent, ok := v.AgentByID(id); !ok || !v.IsAgent() && !v.Can(policy.AgentRead, agent.Target()) {
		return errNoAgent
	}
	return mayDirect(v, id)
}

// mayDirect says whether the actor may start an agent's work, now or later.
func mayDirect(v *session.View, id people.ID) error {
	if agent, ok := v.AgentByID(id); ok && id != v.MyID() {
		return runs.MayWake(v, agent, policy.TasksWrite)
	}
	return nil
}

// workedOn reports whether a task is, or ever was, an agent's own work.
func workedOn(v *session.View, agent people.ID, t *Task) bool {
	return t.Home == agent || workers.Get(v, t.workerKey(agent)) != 0
}

// mayAccept says whether the acting agent may make a task done.
func mayAccept(v *session.View, t *Task) error {
	switch {
	case workedOn(v, v.Me.ID, t):
		return fault.New(fault.Forbidden, "status: nobody accepts their own work").
			Advise("Move the task to in_review. Someone else accepts it.").Because("own_work")
	case holds(v, WorkTransition), holds(v, ReviewDecide) && t.Status == InReview:
		return nil
	}
	return fault.New(fault.Forbidden, "status: accepting a peer's work takes the grant %s, or %s once it is in review", WorkTransition, ReviewDecide).
		Advise("Leave it to a person, or ask an admin for the grant.").Because("grant")
}

// mayMove says whether the actor may move a task, as it was, to a status.
func mayMove(v *session.View, t *Task, to Status) error {
	me := v.MyID()
	switch {
	case !v.IsAgent():
		return nil
	case to == Done:
		return mayAccept(v, t)
	case t.Creator == me && t.Status != Done, holds(v, WorkTransition):
		return nil
	case t.Assignee == me && !t.Status.Closed() && to != Cancelled:
		return nil
	case t.Status == InReview && to.active() && holds(v, ReviewDecide):
		return nil
	}
	return fault.New(fault.Forbidden, "status: moving this task from %s to %s takes the grant %s", t.Status, to, WorkTransition).
		Advise("Say in a comment what should happen.").Because("grant")
}

// Fix keeps a task's title, description and criteria as they are, for everyone.
func Fix(tx *session.Tx, t *Task) {
	t.Fixed = true
	save(tx, t)
}

// mayEdit says whether the actor may change some fields. An assignee must not
// rewrite what it is judged by.
func mayEdit(v *session.View, t *Task, fields []string) error {
	for _, field := range []string{fieldTitle, fieldDescription, fieldCriteria} {
		if t.Fixed && slices.Contains(fields, field) {
			return fault.New(fault.Conflict, "%s: this task does an approved brief, which is fixed once the job has started", field).
				Advise("Comment on the task, or create another for other work.").Because("fixed")
		}
	}
	if !v.IsAgent() || t.Creator == v.Me.ID {
		return nil
	}
	var open []string
	if t.Assignee == v.Me.ID {
		open = append(open, fieldLabels, fieldLink, fieldBlockers)
	}
	if holds(v, WorkTransition) {
		open = append(open, fieldAssignee, fieldBlockers)
	}
	for _, field := range fields {
		if !slices.Contains(open, field) {
			return fault.New(fault.Forbidden, "%s: only a person, or the agent that created the task, changes this", field).
				Advise("Propose the change in a comment.").Because("contract")
		}
	}
	return nil
}
