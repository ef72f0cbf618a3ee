package web

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/tools/admin"
	"github.com/officed/officed/tools/board"
	"github.com/officed/officed/tools/human"
	"github.com/officed/officed/tools/platform"
)

const (
	cardsPerColumn = 10
	// maxChoices bounds the tasks that are offered as blockers, and maxAssignees the agents.
	maxChoices   = 100
	maxAssignees = 25
)

func (s *Site) taskRoutes() {
	s.page("/tasks", "board", loadBoard)
	s.page("/tasks/new", "task-new", loadNewTask)
	s.page("/tasks/{taskId}", "task", loadTask)
	s.form("/tasks", action{Tool: "platform.create_task", Then: "/tasks/{taskId}", Done: "The task is on the board.", Adjust: criteriaByLine})
	s.form("/tasks/{taskId}/edit", action{
		Tool: "platform.update_task", Done: "The task is saved.", Adjust: criteriaByLine,
		KeepEmpty: []string{"description", "agentId", "labels", "dueDate", "link", "blockedBy"},
	})
	s.form("/tasks/{taskId}/move", action{Tool: "platform.move_task", After: func(out any) (string, string) {
		t := out.(board.TaskChanged)
		return "", "“" + t.Title + "” is under " + words(t.Status) + "." + notWoken(t)
	}})
	s.form("/tasks/{taskId}/comment", action{Tool: "platform.comment_task", After: func(out any) (string, string) {
		return "", "Your comment is posted." + notWoken(out.(board.TaskChanged))
	}})
	s.form("/tasks/{task_id}/evidence/{evidence_id}/remove", action{Tool: "admin.task_evidence_remove", Done: "The file is removed from the task."})
	s.page("/settings/tasks", "settings-tasks", loadTaskSettings)
	s.form("/settings/tasks/grants", action{Tool: "platform.update_management_grant", Done: "The grants of {name} are saved.", Adjust: grantHolder})
	s.form("/settings/tasks/guardrail", action{Tool: "platform.set_workspace_cost_guardrail", Done: "The guardrail is saved."})
	s.download("/tasks/{task_id}/evidence/{evidence_id}", "admin.task_evidence_download")
}

func notWoken(t board.TaskChanged) string {
	if t.Wake.Status != tasks.Refused {
		return ""
	}
	return " Nobody was woken: " + t.Wake.Reason + "."
}

// criteriaByLine keeps the commas within a criterion.
func criteriaByLine(in args, fields url.Values) error {
	const name = "acceptanceCriteria"
	if fields.Has(name) {
		in[name] = slices.DeleteFunc(strings.Split(fields.Get(name), "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	}
	return nil
}

// grantHolder takes one field for an agent's handle or a person's email.
func grantHolder(in args, fields url.Values) error {
	if holder := strings.TrimSpace(fields.Get("_holder")); strings.Contains(holder, "@") {
		in["member"] = holder
	} else {
		in["agentId"] = holder
	}
	return nil
}

type taskSettingsPage struct {
	Guardrail tasks.Guardrail
	Grants    platform.List[platform.ManagementGrant]
}

func loadTaskSettings(v *view) any {
	v.Title = "Task settings"
	return taskSettingsPage{
		read[platform.Settings](v, "platform.get_workspace_settings", nil).CostGuardrail,
		read[platform.List[platform.ManagementGrant]](v, "platform.list_management_grants", args{"limit": rowsPerPage, "cursor": v.Query("cursor")}),
	}
}

// taskChoices are what the forms of tasks offer.
type taskChoices struct {
	Agents, Statuses, Priorities []option
	// Typed is set if there are too many agents to pick from. Agents then holds suggestions.
	Typed bool
}

// loadTaskChoices offers the agents that the viewer may give work, and the current one.
func loadTaskChoices(v *view, current string) (c taskChoices) {
	c.Agents = []option{{Label: "Nobody"}}
	agents, _ := try[human.Agents](v, "human.agents_list", args{"limit": maxAssignees})
	c.Typed = agents.NextCursor != ""
	for _, a := range agents.Agents {
		if v.CanOn(policy.TasksWrite, a.Slug, a.Department) {
			c.Agents = append(c.Agents, option{Value: a.Slug, Label: a.Name})
		}
	}
	if !slices.ContainsFunc(c.Agents, func(o option) bool { return o.Value == current }) {
		c.Agents = append(c.Agents, option{Value: current, Label: current})
	}
	for _, s := range tasks.Statuses() {
		c.Statuses = append(c.Statuses, option{Value: string(s), Label: words(s)})
	}
	for _, p := range tasks.Priorities() {
		c.Priorities = append(c.Priorities, option{Value: string(p), Label: words(p)})
	}
	return c
}

type boardPage struct {
	taskChoices
	// Status is the one column that is shown, or empty for all that are open.
	Status  string
	Columns []taskColumn
	// Counts are left out under a filter, which they would disagree with.
	Counts   map[string]int
	Filtered bool
	Empty    bool
	Problem  string
}

type taskColumn struct {
	Status     string
	Cards      []taskCard
	NextCursor string
}

type taskCard struct {
	board.Task
	Above, Below tasks.ID
	// Back is the board with the focus on this card, where a move leads.
	Back string
}

func loadBoard(v *view) any {
	v.Title = "Tasks"
	v.Watch(tasks.BoardTopic)
	filter := args{"agentId": v.Query("agent"), "priority": v.Query("priority"), "label": v.Query("label"), "search": v.Query("search")}
	p := boardPage{taskChoices: loadTaskChoices(v, v.Query("agent")), Status: v.Query("status"), Counts: map[string]int{}, Empty: true}
	for _, value := range filter {
		p.Filtered = p.Filtered || value != ""
	}
	for status, n := range read[admin.TaskCounts](v, "admin.task_counts", nil).ByStatus {
		if p.Empty = p.Empty && n == 0; !p.Filtered {
			p.Counts[string(status)] = n
		}
	}
	shown := slices.DeleteFunc(tasks.Statuses(), tasks.Status.Closed)
	if filter["limit"] = cardsPerColumn; p.Status != "" {
		shown, filter["limit"], filter["cursor"] = []tasks.Status{tasks.Status(p.Status)}, rowsPerPage, v.Query("cursor")
	}
	for _, status := range shown {
		filter["status"] = status
		list, err := ask[board.TaskList](v, "platform.list_tasks", filter)
		if fault.Is(err, fault.Invalid) {
			p.Problem = v.site.explain(err).Text()
			break
		}
		v.Fail(err)
		p.Columns = append(p.Columns, taskColumn{string(status), cards(v, list.Items), list.NextCursor})
	}
	return p
}

func cards(v *view, items []board.Task) []taskCard {
	all := make([]taskCard, len(items))
	ranked := v.Query("search") == "" // a search is not in the board's order
	for i, t := range items {
		all[i] = taskCard{Task: t, Back: v.here("card", string(t.TaskID), "from", strconv.Itoa(t.Version))}
		if ranked && i > 0 {
			all[i].Above, all[i-1].Below = items[i-1].TaskID, t.TaskID
		}
	}
	return all
}

type newTaskPage struct {
	taskChoices
	Parent board.Task
}

func loadNewTask(v *view) any {
	v.Title = "New task"
	read[admin.TaskCounts](v, "admin.task_counts", nil) // refuses those who have no board
	p := newTaskPage{taskChoices: loadTaskChoices(v, "")}
	if id := v.Query("parent"); id != "" {
		p.Parent = read[board.TaskDetail](v, "platform.read_task", args{"taskId": id, "section": "subtasks", "limit": 1}).Task
	}
	return p
}

type taskPage struct {
	admin.WholeTask
	taskChoices
	Threads []commentThread
	// Blockers are the open tasks that could be added as one.
	Blockers []option
}

// commentThread is a comment and all that answers it, oldest first.
type commentThread struct {
	board.TaskComment
	Replies []board.TaskComment
}

func loadTask(v *view) any {
	p := taskPage{WholeTask: read[admin.WholeTask](v, "admin.task_get", args{"task_id": v.Param("taskId"), "cursor": v.Query("cursor")})}
	if v.err != nil {
		return nil
	}
	t := p.Task
	v.Title = t.Title
	v.Watch(tasks.Topic(t.TaskID), tasks.BoardTopic, approvals.Topic, runs.Topic(p.LiveRun))
	p.Threads = threads(t.Comments.Items)
	if !p.MayChange {
		return p
	}
	p.taskChoices, p.Blockers = loadTaskChoices(v, t.Slug), []option{{Label: "Choose a task"}}
	for _, other := range read[board.TaskList](v, "platform.list_tasks", args{"limit": maxChoices}).Items {
		blocks := func(b board.RelatedTask) bool { return b.TaskID == other.TaskID }
		if other.TaskID != t.TaskID && !other.Status.Closed() && !slices.ContainsFunc(t.BlockedBy.Items, blocks) {
			p.Blockers = append(p.Blockers, option{Value: string(other.TaskID), Label: other.Title})
		}
	}
	return p
}

func threads(newestFirst []board.TaskComment) (all []commentThread) {
	in := map[tasks.CommentID]int{}
	for _, c := range slices.Backward(newestFirst) {
		i, answers := in[c.ParentCommentID]
		if answers {
			all[i].Replies = append(all[i].Replies, c)
		} else {
			i, all = len(all), append(all, commentThread{TaskComment: c})
		}
		in[c.CommentID] = i
	}
	return all
}
