// Package tasks keeps the board: work that is assigned to agents, discussed,
// and accepted by someone other than whoever did it.
//
// A task lies with one account, its [Task.Home], and people reach it through
// their roles on that account. What a reader may not see is left out of each
// list, count and relation. A task is also a thread of runs: a change wakes the
// assignee there, and the run's reply becomes a comment. No run moves a task by
// ending.
package tasks

import (
	"slices"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// Kind names a task's thread, and the causes that wake an agent in it.
const Kind = "task"

// BoardTopic fires when any task changes, comments apart.
const BoardTopic = "tasks"

// Topic fires when a task or its discussion changes.
func Topic(id ID) string { return "task/" + string(id) }

// ID identifies a task. Ids sort by age.
type ID string

// Status is a column of the board.
type Status string

// The statuses of a task.
const (
	Backlog    Status = "backlog"
	Todo       Status = "todo"
	InProgress Status = "in_progress"
	Blocked    Status = "blocked"
	InReview   Status = "in_review"
	Done       Status = "done"
	Cancelled  Status = "cancelled"
)

// Statuses lists the columns from left to right.
func Statuses() []Status {
	return []Status{Backlog, Todo, InProgress, Blocked, InReview, Done, Cancelled}
}

// Closed reports whether no more work is expected.
func (s Status) Closed() bool { return s == Done || s == Cancelled }

// active reports whether the assignee should be at work.
func (s Status) active() bool { return s == Todo || s == InProgress }

// Priority says how soon a task matters.
type Priority string

// The priorities of a task.
const (
	Urgent Priority = "urgent"
	High   Priority = "high"
	Medium Priority = "medium"
	Low    Priority = "low"
)

// Priorities lists the priorities, the highest first.
func Priorities() []Priority { return []Priority{Urgent, High, Medium, Low} }

// Task is a card on the board. Its long texts are its [Brief].
type Task struct {
	ID ID `json:"id"`
	// Version counts its changes. Comments and its place in a column are none.
	Version  int      `json:"version"`
	Title    string   `json:"title"`
	Status   Status   `json:"status"`
	Priority Priority `json:"priority"`
	Labels   []string `json:"labels,omitempty"`
	// Due is a day in the office's time zone, such as "2027-06-30".
	Due  string `json:"due,omitzero"`
	Link string `json:"link,omitzero"`
	// Rank orders a column, the highest on top.
	Rank uint64 `json:"rank"`

	Creator people.ID `json:"creator"`
	// ByAgent means that the creator is an agent.
	ByAgent  bool      `json:"by_agent,omitzero"`
	Assignee people.ID `json:"assignee,omitzero"`
	// Home is the assignee, or else the last one, or else the creator.
	Home people.ID `json:"home"`

	// Parent and Blockers may name tasks that a reader must not learn of. Show
	// them through [Related].
	Parent   ID   `json:"parent,omitzero"`
	Blockers []ID `json:"blockers,omitempty"`
	// Sponsors added the latest blocker. The run that starts when the blockers
	// are cleared is theirs.
	Sponsors []people.ID `json:"sponsors,omitempty"`
	// Fixed means that what it asks for was approved elsewhere: see [Fix].
	Fixed bool `json:"fixed,omitzero"`
	// Review is the comment that holds the decision in force.
	Review CommentID `json:"review,omitzero"`

	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
}

// Target names the task in the ledger.
func (t *Task) Target() string { return Kind + ":" + string(t.ID) }

// Thread is where the task's runs take place.
func (t *Task) Thread() session.Thread { return session.Thread{Kind: Kind, ID: string(t.ID)} }

// Overdue reports whether the task is open after its due day.
func (t *Task) Overdue(v *session.View) bool {
	return t.Due != "" && !t.Status.Closed() && t.Due < v.Today()
}

// Brief is what a task asks for. It is stored apart, so that lists do not read it.
type Brief struct {
	Task        ID       `json:"task"`
	Description string   `json:"description,omitzero"`
	Criteria    []string `json:"criteria,omitempty"`
	// Revision counts the changes of these texts, the title and the link.
	Revision int `json:"revision"`
	// Editor last changed the description or the criteria.
	Editor people.ID `json:"editor"`
	// Authors holds, by field, whoever alone has written one of these texts, the title or the link.
	Authors map[string]people.ID `json:"authors,omitempty"`
}

func (b *Brief) same(other *Brief) bool {
	return b.Description == other.Description && slices.Equal(b.Criteria, other.Criteria)
}

var (
	tasks  = table.New("tasks", func(t *Task) ID { return t.ID })
	briefs = table.New("tasks.briefs", func(b *Brief) ID { return b.Task })
)

// Get returns a task. It checks no permission.
func Get(r ledger.Reader, id ID) (*Task, bool) { return tasks.Get(r, id) }

// BriefOf returns a task's long texts.
func BriefOf(r ledger.Reader, t *Task) *Brief {
	if b, ok := briefs.Get(r, t.ID); ok {
		return b
	}
	return &Brief{Task: t.ID}
}

func save(tx *session.Tx, t *Task) {
	tasks.Put(tx.Store, t)
	tx.Store.Notify(Topic(t.ID))
	tx.Store.Notify(BoardTopic)
}

// Board changes tasks, and wakes their assignees.
type Board struct{ runs *runs.Runs }

// New returns the board of an office.
func New(r *runs.Runs) *Board {
	r.Register(Kind, channel{})
	return &Board{r}
}
