// Package board holds the inputs, results and handlers that the task tools of
// the platform, agent and admin tables share. The rules are in package tasks.
package board

import (
	"time"

	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// TaskRef names a task.
type TaskRef struct {
	TaskID tasks.ID `json:"taskId" also:"id" required:"true" min:"1" max:"64" doc:"The task's id."`
}

// ID returns the task's id.
func (in *TaskRef) ID() tasks.ID { return in.TaskID }

// Found returns the task that [OnTask] found.
func Found(v *kit.View, id tasks.ID) *tasks.Task {
	t, _ := tasks.Get(v, id)
	return t
}

// OnTask is the target of a tool whose input names a task.
func OnTask[In any, P interface {
	*In
	ID() tasks.ID
}]() kit.Finder[In] {
	return kit.Finder[In]{Kind: tasks.Kind, See: policy.TasksRead, Find: func(v *kit.View, in *In) (tools.Target, error) {
		t, ok := tasks.Get(v, P(in).ID())
		if !ok {
			return tools.Target{Absent: true}, nil
		}
		return tools.Target{ID: t.Target(), In: tasks.Scope(v, t), Hidden: !tasks.MayRead(v, t)}, nil
	}}
}

// Task is a card on the board.
type Task struct {
	TaskID       tasks.ID       `json:"taskId"`
	Version      int            `json:"version" doc:"For expectedVersion."`
	Title        string         `json:"title"`
	Status       tasks.Status   `json:"status"`
	Priority     tasks.Priority `json:"priority"`
	Labels       []string       `json:"labels"`
	DueDate      string         `json:"dueDate,omitzero"`
	Overdue      bool           `json:"overdue,omitzero"`
	AgentID      people.ID      `json:"agentId,omitzero" doc:"The assignee."`
	Slug         string         `json:"slug,omitzero"`
	AgentRemoved bool           `json:"agentRemoved,omitzero" doc:"The assignee has left, so nobody is woken."`
	CreatedAt    time.Time      `json:"createdAt"`
	UpdatedAt    time.Time      `json:"updatedAt"`
}

// Presenter returns a function that shows tasks, and reads each account once.
func Presenter(v *kit.View) func(*tasks.Task) Task {
	accounts := map[people.ID]*people.Account{"": nil}
	return func(t *tasks.Task) Task {
		out := Task{
			TaskID: t.ID, Version: t.Version, Title: t.Title, Status: t.Status, Priority: t.Priority, Labels: t.Labels,
			DueDate: t.Due, Overdue: t.Overdue(v), AgentID: t.Assignee, CreatedAt: t.Created, UpdatedAt: t.Updated,
		}
		a, known := accounts[t.Assignee]
		if !known {
			a, _ = people.Get(v, t.Assignee)
			accounts[t.Assignee] = a
		}
		if a != nil {
			out.Slug, out.AgentRemoved = a.Handle, !a.Present()
		}
		return out
	}
}

// TaskFilter narrows a list of tasks.
type TaskFilter struct {
	AgentID  string         `json:"agentId" also:"assignee,assigneeId" max:"64" doc:"Only this assignee's, by id or slug."`
	Status   tasks.Status   `json:"status" enum:"backlog,todo,in_progress,blocked,in_review,done,cancelled" record:"true" doc:"Only this column."`
	Priority tasks.Priority `json:"priority" enum:"low,medium,high,urgent" record:"true" doc:"Only this priority."`
	Label    string         `json:"label" max:"40" doc:"Only tasks with this label."`
	Search   string         `json:"search" also:"query" max:"200" doc:"Words, or their beginnings, that the title or description must all hold."`
}

// TaskListInput asks for a page of tasks.
type TaskListInput struct {
	TaskFilter `json:",embed"`
	Limit      int    `json:"limit" default:"25" min:"1" max:"100" doc:"The most tasks to return."`
	Cursor     string `json:"cursor" max:"2048" doc:"The nextCursor of the page before, unchanged."`
}

// TaskList is a page of tasks.
type TaskList struct {
	Items      []Task `json:"items"`
	NextCursor string `json:"nextCursor,omitzero" doc:"Absent on the last page. A short page may have one."`
}

// List is the handler of a tool that lists tasks.
func List(v *kit.View, in *TaskListInput) (out TaskList, err error) {
	filter := tasks.Filter{Assignee: in.AgentID, Status: in.Status, Priority: in.Priority, Label: in.Label, Search: in.Search}
	out.Items, out.NextCursor, err = tasks.List(v, filter, in.Limit, in.Cursor, Presenter(v))
	return out, err
}
