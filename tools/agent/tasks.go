package agent

import (
	"context"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/tools/board"
	"github.com/officed/officed/tools/kit"
)

// TasksListInput is the input of tasks_list.
type TasksListInput struct {
	board.TaskFilter `json:",embed"`
	PageInput
}

func taskTools(o *office.Office) []kit.Declaration {
	w := board.Writer{Board: o.Tasks}
	return []kit.Declaration{
		kit.Tool[TasksListInput, List[board.Task]]{
			Name:        "tasks_list",
			Title:       "List tasks",
			Description: "Lists your tasks, those that you created, and any that a grant lets you review.",
			Permission:  policy.CapTasksRead,
			Target:      kit.Own[TasksListInput](),
			Read: func(v *kit.View, in *TasksListInput) (out List[board.Task], _ error) {
				page, err := board.List(v, &board.TaskListInput{TaskFilter: in.TaskFilter, Limit: in.Limit, Cursor: in.Cursor})
				err = out.fill(page.Items, page.NextCursor, err)
				return out, err
			},
		},
		kit.Tool[board.TaskReadInput, board.TaskDetail]{
			Name:        "tasks_read",
			Title:       "Read a task",
			Description: "Shows a task and its newest discussion, or a page of one section. Finish a text that is not complete with tasks_read_text.",
			Permission:  policy.CapTasksRead,
			Target:      board.OnTask[board.TaskReadInput](),
			Read:        board.Read,
		},
		kit.Tool[board.TaskTextInput, board.TaskTextPart]{
			Name:        "tasks_read_text",
			Title:       "Read a task's text",
			Description: "Gives a task's field or comment from a code point on.",
			Permission:  policy.CapTasksRead,
			Target:      board.OnTask[board.TaskTextInput](),
			Read:        board.ReadText,
		},
		tasksEvidence(o),
		kit.Tool[board.TaskCreateInput, board.TaskChanged]{
			Name:        "tasks_create",
			Title:       "Create a task",
			Description: "Adds a task, and wakes its assignee. To be woken when it is closed, put it in your own task's blockedBy.",
			Permission:  policy.CapTasksCreate,
			Target:      kit.Own[board.TaskCreateInput](),
			Write:       w.Create,
		},
		kit.Tool[board.TaskUpdateInput, board.TaskChanged]{
			Name:        "tasks_update",
			Title:       "Change a task",
			Description: "Changes the fields that you give. Submit finished work with status in_review and its evidence: you cannot accept your own.",
			Permission:  policy.CapTasksWrite,
			Target:      board.OnTask[board.TaskUpdateInput](),
			Write:       w.Update,
		},
		kit.Tool[board.TaskCommentInput, board.TaskChanged]{
			Name:        "tasks_comment",
			Title:       "Comment on a task",
			Description: "Adds a comment, and wakes the assignee. If this task started your run, just reply: the office posts that there.",
			Permission:  policy.CapTasksWrite,
			Target:      board.OnTask[board.TaskCommentInput](),
			Write:       w.Comment,
		},
	}
}

// TasksEvidenceInput is the input of tasks_evidence.
type TasksEvidenceInput struct {
	board.TaskRef `json:",embed"`
	EvidenceID    tasks.EvidenceID `json:"evidenceId" required:"true" max:"64" doc:"From tasks_read."`
}

// TaskEvidenceText is the result of tasks_evidence.
type TaskEvidenceText struct {
	board.TaskEvidence `json:",embed"`
	Text               string `json:"text"`
}

func tasksEvidence(o *office.Office) kit.Declaration {
	return kit.Tool[TasksEvidenceInput, TaskEvidenceText]{
		Name:        "tasks_evidence",
		Title:       "Read a task's evidence",
		Description: "Gives a file of evidence that is UTF-8 text of at most 262,144 bytes.",
		Permission:  policy.CapTasksRead,
		Target:      board.OnTask[TasksEvidenceInput](),
		Detached: func(v *kit.View, in *TasksEvidenceInput) (func(context.Context) (TaskEvidenceText, error), error) {
			e, err := tasks.FindEvidence(v, board.Found(v, in.TaskID), in.EvidenceID)
			if err != nil {
				return nil, err
			}
			shown, source := board.ShowEvidence(v, e), o.Files.Source(v, e.File.Content)
			return func(ctx context.Context) (TaskEvidenceText, error) {
				content, err := source.Text(ctx)
				return TaskEvidenceText{shown, content}, err
			}, nil
		},
	}
}
