package platform

import (
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/board"
	"github.com/officed/officed/tools/kit"
)

func taskTools(o *office.Office) []kit.Declaration {
	w := board.Writer{Board: o.Tasks}
	return []kit.Declaration{
		workspaceOverview, listManagementGrants, updateManagementGrant(o.Tasks), setCostGuardrail,
		kit.Tool[board.TaskListInput, board.TaskList]{
			Name:        "list_tasks",
			Title:       "List tasks",
			Description: "Lists the tasks that you may see, in the board's order from the top. A search lists the newest first.",
			Permission:  policy.TasksRead,
			Scope:       scopeRead,
			Target:      kit.Anywhere[board.TaskListInput](),
			Read:        board.List,
		},
		kit.Tool[board.TaskReadInput, board.TaskDetail]{
			Name:  "read_task",
			Title: "Read a task",
			Description: "Shows a task's contract and the newest of each section, or a page of one section, within 16 KiB. " +
				"Before you act, finish each text that is not complete with read_task_text. New comments appear only on a fresh first page.",
			Permission: policy.TasksRead,
			Scope:      scopeRead,
			Target:     board.OnTask[board.TaskReadInput](),
			Read:       board.Read,
		},
		kit.Tool[board.TaskTextInput, board.TaskTextPart]{
			Name:        "read_task_text",
			Title:       "Read a task's text",
			Description: "Gives a field or a comment from a code point on, within 16 KiB. If its revision has changed, start again.",
			Permission:  policy.TasksRead,
			Scope:       scopeRead,
			Target:      board.OnTask[board.TaskTextInput](),
			Read:        board.ReadText,
		},
		kit.Tool[board.TaskCreateInput, board.TaskChanged]{
			Name:        "create_task",
			Title:       "Create a task",
			Description: "Adds a task. With an assignee it starts in todo and wakes that employee; without one it starts in the backlog.",
			Permission:  policy.TasksWrite,
			Scope:       scopeWrite,
			Target:      kit.Anywhere[board.TaskCreateInput](),
			Write:       w.Create,
		},
		kit.Tool[board.TaskUpdateInput, board.TaskChanged]{
			Name:  "update_task",
			Title: "Change a task",
			Description: "Changes the fields that you give; empty text or an empty list clears one, and null leaves it. " +
				"A new assignee, a new status, a comment or a changed contract wakes the employee, once.",
			Permission: policy.TasksWrite,
			Scope:      scopeWrite,
			Target:     board.OnTask[board.TaskUpdateInput](),
			Write:      w.Update,
		},
		kit.Tool[board.TaskMoveInput, board.TaskChanged]{
			Name:  "move_task",
			Title: "Move a task",
			Description: "Moves a task to the top of another column, or beside another task. A new status wakes the assignee. " +
				"done accepts the work.",
			Permission: policy.TasksWrite,
			Scope:      scopeWrite,
			Target:     board.OnTask[board.TaskMoveInput](),
			Write:      w.Move,
		},
		kit.Tool[board.TaskCommentInput, board.TaskChanged]{
			Name:        "comment_task",
			Title:       "Comment on a task",
			Description: "Adds a comment or a reply in the member's name, and wakes the assignee.",
			Permission:  policy.TasksWrite,
			Scope:       scopeWrite,
			Target:      board.OnTask[board.TaskCommentInput](),
			Write:       w.Comment,
		},
	}
}
