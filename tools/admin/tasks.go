package admin

import (
	"context"
	"math"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/board"
	"github.com/officed/officed/tools/kit"
)

func taskTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{taskGet, taskCounts, taskEvidenceDownload(o), taskEvidenceRemove}
}

// TaskInput names a task.
type TaskInput struct {
	TaskID tasks.ID `json:"task_id" required:"true" min:"1" max:"64" doc:"The task's id."`
}

// ID returns the task's id.
func (in *TaskInput) ID() tasks.ID { return in.TaskID }

// TaskGetInput is the input of task_get.
type TaskGetInput struct {
	TaskInput `json:",embed"`
	PageInput `json:",embed"`
}

// WholeTask is the result of task_get.
type WholeTask struct {
	Task     board.TaskDetail `json:"task" doc:"As read_task gives it, with no text cut short."`
	Criteria []string         `json:"criteria"`
	LiveRun  runs.ID          `json:"live_run,omitzero" doc:"The assignee's queued or running run on it."`
	// What the caller may do with it.
	MayChange bool `json:"may_change"`
	MayRemove bool `json:"may_remove_evidence"`
}

var taskGet = kit.Tool[TaskGetInput, WholeTask]{
	Name:        "task_get",
	Title:       "A whole task",
	Description: "Shows a task with its texts whole, a page of its discussion, and what you may do with it.",
	Permission:  policy.TasksRead,
	Target:      board.OnTask[TaskGetInput](),
	Read: func(v *kit.View, in *TaskGetInput) (WholeTask, error) {
		t := board.Found(v, in.TaskID)
		detail, err := board.Detail(v, t, "", in.Cursor, board.Bounds{Contract: math.MaxInt, Comment: math.MaxInt, Items: in.Limit, Others: tasks.MaxEvidence})
		return WholeTask{
			Task: detail, Criteria: tasks.BriefOf(v, t).Criteria, LiveRun: runs.LiveIn(v, t.Assignee, t.Thread()),
			MayChange: v.Can(policy.TasksWrite, tasks.Scope(v, t)), MayRemove: v.Can(policy.TasksReview, tasks.Scope(v, t)),
		}, err
	},
}

// TaskCounts is the result of task_counts.
type TaskCounts struct {
	ByStatus map[tasks.Status]int `json:"by_status"`
}

var taskCounts = kit.Tool[kit.None, TaskCounts]{
	Name:        "task_counts",
	Title:       "Count tasks",
	Description: "Counts the tasks that you may see in each column of the board.",
	Permission:  policy.TasksRead,
	Target:      kit.Anywhere[kit.None](),
	Read:        func(v *kit.View, _ *kit.None) (TaskCounts, error) { return TaskCounts{tasks.Sizes(v)}, nil },
}

// TaskEvidenceInput names a file on a task.
type TaskEvidenceInput struct {
	TaskInput  `json:",embed"`
	EvidenceID tasks.EvidenceID `json:"evidence_id" required:"true" max:"64" doc:"The evidence's id."`
}

// TaskEvidenceStream is the result of task_evidence_download.
type TaskEvidenceStream struct {
	Name string `json:"name"`
	tools.Download
}

func taskEvidenceDownload(o *office.Office) kit.Declaration {
	return kit.Tool[TaskEvidenceInput, TaskEvidenceStream]{
		Name:        "task_evidence_download",
		Title:       "Download evidence",
		Description: "Streams a file of a task, as it was when it was attached.",
		Permission:  policy.TasksRead,
		Target:      board.OnTask[TaskEvidenceInput](),
		Detached: func(v *kit.View, in *TaskEvidenceInput) (func(context.Context) (TaskEvidenceStream, error), error) {
			e, err := tasks.FindEvidence(v, board.Found(v, in.TaskID), in.EvidenceID)
			if err != nil {
				return nil, err
			}
			source := o.Files.Source(v, e.File.Content)
			return func(ctx context.Context) (TaskEvidenceStream, error) {
				content, err := source.Open(ctx)
				return TaskEvidenceStream{e.File.Name, tools.Download{Content: content, Length: e.File.Size, Filename: e.File.Name}}, err
			}, nil
		},
	}
}

var taskEvidenceRemove = kit.Tool[TaskEvidenceInput, Done]{
	Name:        "task_evidence_remove",
	Title:       "Remove evidence",
	Description: "Takes a file off a task. The file that it was attached from stays.",
	Permission:  policy.TasksReview,
	Target:      board.OnTask[TaskEvidenceInput](),
	Destructive: true,
	Write: func(tx *kit.Tx, in *TaskEvidenceInput) (Done, error) {
		t := board.Found(tx.View, in.TaskID)
		e, err := tasks.FindEvidence(tx, t, in.EvidenceID)
		if err != nil {
			return Done{}, err
		}
		tasks.RemoveEvidence(tx, t, e)
		return Done{"removed"}, nil
	},
}

func tasksToReview(v *kit.View, limit int) Pile[board.Task] {
	count, newest := tasks.ToReview(v, limit)
	pile, show := Pile[board.Task]{Count: count}, board.Presenter(v)
	for _, t := range newest {
		pile.Items = append(pile.Items, show(t))
	}
	return pile
}
