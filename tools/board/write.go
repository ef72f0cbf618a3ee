package board

import (
	"reflect"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/tools/kit"
)

// TaskFields are what both a new task and a changed one take.
type TaskFields struct {
	Description        *string        `json:"description" max:"20000" doc:"What to do, in Markdown."`
	AcceptanceCriteria *[]string      `json:"acceptanceCriteria" lone:"true" max:"50" maxbytes:"2000" doc:"What must hold for the work to be accepted."`
	AgentID            *string        `json:"agentId" also:"assignee,assigneeId" max:"64" doc:"The assignee, by id or slug."`
	Status             tasks.Status   `json:"status" enum:"backlog,todo,in_progress,blocked,in_review,done,cancelled" record:"true" doc:"in_review submits the work, and done accepts it."`
	Priority           tasks.Priority `json:"priority" enum:"low,medium,high,urgent" record:"true" doc:"A new task is medium."`
	Labels             *[]string      `json:"labels" max:"10" doc:"Each of up to 40 characters."`
	DueDate            *string        `json:"dueDate" max:"64" doc:"A day, such as 2030-12-31."`
	Link               *string        `json:"link" maxbytes:"1000" doc:"An http or https URL."`
	ParentID           *tasks.ID      `json:"parentId" max:"64" doc:"The task that this is a subtask of."`
	BlockedBy          *[]tasks.ID    `json:"blockedBy" max:"50" maxbytes:"64" doc:"The tasks that must be closed first."`
	Evidence           []files.ID     `json:"evidence" max:"20" maxbytes:"64" doc:"Ids of files to add. Whoever sees the task can read them."`
}

func (f *TaskFields) change(title *string) tasks.Change {
	return tasks.Change{
		Title: title, Description: f.Description, Criteria: f.AcceptanceCriteria, Assignee: f.AgentID, Status: f.Status, Priority: f.Priority,
		Labels: f.Labels, Due: f.DueDate, Link: f.Link, Parent: f.ParentID, Blockers: f.BlockedBy, Evidence: f.Evidence,
	}
}

// TaskCreateInput describes a new task.
type TaskCreateInput struct {
	Title      string `json:"title" required:"true" min:"1" max:"200" doc:"One line."`
	TaskFields `json:",embed"`
}

// TaskChange is what each change of a task takes.
type TaskChange struct {
	TaskRef         `json:",embed"`
	ExpectedVersion *int   `json:"expectedVersion" min:"1" doc:"The version that you read. The call fails if the task has changed since."`
	Comment         string `json:"comment" max:"20000" doc:"A comment to go with the change, such as a review's note."`
}

func (in *TaskChange) apply(b *tasks.Board, tx *kit.Tx, c tasks.Change) (TaskChanged, error) {
	c.Comment, c.ExpectedVersion = in.Comment, in.ExpectedVersion
	out, err := b.Update(tx, Found(tx.View, in.TaskID), c)
	return changed(tx, out, err)
}

// TaskUpdateInput changes the fields that it gives.
type TaskUpdateInput struct {
	TaskChange `json:",embed"`
	Title      *string `json:"title" min:"1" max:"200" doc:"One line."`
	TaskFields `json:",embed"`
}

// TaskMoveInput moves a task on the board.
type TaskMoveInput struct {
	TaskChange   `json:",embed"`
	Status       tasks.Status `json:"status" enum:"backlog,todo,in_progress,blocked,in_review,done,cancelled" record:"true" doc:"The column. Without it the task stays in its own."`
	BeforeTaskID tasks.ID     `json:"beforeTaskId" max:"64" doc:"Put it just above this task of that column."`
	AfterTaskID  tasks.ID     `json:"afterTaskId" max:"64" doc:"Put it just below this one."`
}

// TaskCommentInput is a comment on a task.
type TaskCommentInput struct {
	TaskRef         `json:",embed"`
	Body            string          `json:"body" also:"comment,content,text" required:"true" min:"1" max:"20000" doc:"What to say, in Markdown."`
	ParentCommentID tasks.CommentID `json:"parentCommentId" max:"64" doc:"The comment that this answers."`
	Evidence        []files.ID      `json:"evidence" max:"20" maxbytes:"64" doc:"Ids of files to add. Whoever sees the task can read them."`
}

// TaskChanged is a task after a write.
type TaskChanged struct {
	Task      `json:",embed"`
	CommentID tasks.CommentID `json:"commentId,omitzero" doc:"The comment or review that the call left."`
	Wake      tasks.Wake      `json:"wake,omitzero" doc:"Absent if there was nobody to wake, or no cause."`
}

func changed(tx *kit.Tx, o tasks.Outcome, err error) (out TaskChanged, _ error) {
	if err != nil {
		return out, err
	}
	if o.Comment != nil {
		out.CommentID = o.Comment.ID
	}
	out.Task, out.Wake = Presenter(tx.View)(o.Task), o.Wake
	return out, nil
}

// Writer holds the handlers of the tools that write.
type Writer struct{ Board *tasks.Board }

// Create adds a task.
func (w Writer) Create(tx *kit.Tx, in *TaskCreateInput) (TaskChanged, error) {
	out, err := w.Board.Create(tx, in.change(&in.Title))
	return changed(tx, out, err)
}

// Update changes a task.
func (w Writer) Update(tx *kit.Tx, in *TaskUpdateInput) (TaskChanged, error) {
	c := in.change(in.Title)
	if reflect.ValueOf(c).IsZero() && in.Comment == "" {
		return TaskChanged{}, fault.New(fault.Invalid, "name a field to change").Advise(`To clear one, give "" or []: null leaves it as it is.`)
	}
	return in.apply(w.Board, tx, c)
}

// Move gives a task another column or place.
func (w Writer) Move(tx *kit.Tx, in *TaskMoveInput) (TaskChanged, error) {
	return in.apply(w.Board, tx, tasks.Change{Status: in.Status, Before: in.BeforeTaskID, After: in.AfterTaskID})
}

// Comment adds to a task's discussion.
func (w Writer) Comment(tx *kit.Tx, in *TaskCommentInput) (TaskChanged, error) {
	out, err := w.Board.Comment(tx, Found(tx.View, in.TaskID), in.Body, in.ParentCommentID, in.Evidence)
	return changed(tx, out, err)
}
