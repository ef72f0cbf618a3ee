package board

import (
	"cmp"
	"iter"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/tools/kit"
)

// TaskReadInput asks for a task, or for a page of one of its sections.
type TaskReadInput struct {
	TaskRef `json:",embed"`
	Section string `json:"section" enum:"comments,reviews,evidence,approvals,subtasks,blockedBy,blocking" record:"true" doc:"Only a page of this section."`
	Limit   int    `json:"limit" default:"5" min:"1" max:"20" doc:"The most items of a section."`
	Cursor  string `json:"cursor" max:"2048" doc:"The section's nextCursor, unchanged."`
}

// Section is a page of one kind of thing on a task, newest first.
type Section[Item any] struct {
	Items      []Item `json:"items"`
	Complete   bool   `json:"complete" doc:"No older item follows. Each text says for itself whether it is whole."`
	NextCursor string `json:"nextCursor,omitzero"`
}

// TaskContract is what a task asks for, and the review in force.
type TaskContract struct {
	Link               string       `json:"link,omitzero"`
	CreatedBy          string       `json:"createdBy"`
	Description        TaskText     `json:"description"`
	AcceptanceCriteria TaskText     `json:"acceptanceCriteria" doc:"A JSON array of strings. Join its parts before you parse it."`
	Parent             *RelatedTask `json:"parent,omitzero"`
	Review             *TaskComment `json:"review,omitzero" doc:"The decision in force, however many comments followed."`
}

// TaskDetail is a task with its contract and all its sections, or with one
// section alone. A section that is absent was not read.
type TaskDetail struct {
	Task          `json:",embed"`
	Complete      bool `json:"complete" doc:"No text here is cut short, and no section here goes on."`
	*TaskContract `json:",embed"`
	Comments      *Section[TaskComment]  `json:"comments,omitzero"`
	Reviews       *Section[TaskComment]  `json:"reviews,omitzero" doc:"Only as a section. Reviews are also among the comments."`
	Evidence      *Section[TaskEvidence] `json:"evidence,omitzero"`
	Approvals     *Section[TaskApproval] `json:"approvals,omitzero"`
	Subtasks      *Section[RelatedTask]  `json:"subtasks,omitzero"`
	BlockedBy     *Section[RelatedTask]  `json:"blockedBy,omitzero"`
	Blocking      *Section[RelatedTask]  `json:"blocking,omitzero"`
}

// Bounds say how much of a task a read shows.
type Bounds struct {
	// Contract and Comment are the most bytes of one text.
	Contract, Comment int
	// Items bounds a page of comments, and Others that of any other section.
	Items, Others int
}

// Read is the handler of a tool that reads a task within [MaxReadBytes]. It
// gives up the ends of comments first, then the contract's, and then items.
func Read(v *kit.View, in *TaskReadInput) (TaskDetail, error) {
	if in.Cursor != "" && in.Section == "" {
		return TaskDetail{}, fault.New(fault.Invalid, "section: is needed with a cursor")
	}
	t := Found(v, in.TaskID)
	for _, b := range []Bounds{
		{room, room, 20, 20}, {room, 4000, 20, 20}, {room, 1200, 20, 20}, {10000, 500, 20, 20}, {6000, 400, 20, 20},
		{4000, 300, 10, 10}, {2000, 300, 5, 5}, {1000, 200, 2, 2}, {100, 100, 1, 1},
	} {
		b.Items, b.Others = min(b.Items, in.Limit), min(b.Others, in.Limit)
		out, err := Detail(v, t, in.Section, in.Cursor, b)
		if err != nil {
			return out, err
		}
		if encoded, err := json.Marshal(&out); err != nil || len(encoded) <= room {
			return out, err
		}
	}
	return TaskDetail{}, fault.New(fault.Limit, "this task does not fit in %d bytes", MaxReadBytes).Advise("Read it a section and a text at a time.")
}

// reading is one attempt to show a task.
type reading struct {
	Bounds
	v       *kit.View
	task    *tasks.Task
	section string
	cursor  string
	cut     bool
	err     error
}

// Detail shows one section of a task, or with no section its contract and all
// of them. The cursor is that of the section, or else of the comments.
func Detail(v *kit.View, t *tasks.Task, section, cursor string, b Bounds) (TaskDetail, error) {
	r := &reading{Bounds: b, v: v, task: t, section: section, cursor: cursor}
	out := TaskDetail{
		Task:      Presenter(v)(t),
		Comments:  page(r, "comments", b.Items, func(after string) iter.Seq2[string, *tasks.Comment] { return tasks.Comments(v, t, after) }, r.comment),
		Approvals: page(r, "approvals", b.Others, func(after string) iter.Seq2[string, *approvals.Approval] { return approvalsOn(v, t, after) }, showApproval),
		Evidence: page(r, "evidence", b.Others, func(after string) iter.Seq2[string, *tasks.Evidence] { return tasks.EvidenceOf(v, t, after) },
			func(e *tasks.Evidence) TaskEvidence { return ShowEvidence(v, e) }),
		Subtasks: r.related(tasks.Subtasks), BlockedBy: r.related(tasks.BlockedBy), Blocking: r.related(tasks.Blocking),
	}
	if section == "" {
		out.TaskContract = r.contract()
	} else {
		out.Reviews = page(r, "reviews", b.Items, func(after string) iter.Seq2[string, *tasks.Comment] { return tasks.Reviews(v, t, after) }, r.comment)
	}
	out.Complete = !r.cut
	return out, r.err
}

func page[R, Item any](r *reading, name string, limit int, scan func(string) iter.Seq2[string, R], show func(R) Item) *Section[Item] {
	if r.section != "" && r.section != name {
		return nil
	}
	p := session.Page{Query: table.Key("task", string(r.task.ID), name), Limit: limit}
	if name == cmp.Or(r.section, "comments") {
		p.Cursor = r.cursor
	}
	items, next, err := session.Paginate(r.v, p, scan, show)
	r.cut, r.err = r.cut || next != "", cmp.Or(r.err, err)
	return &Section[Item]{items, next == "", next}
}

func (r *reading) related(relation tasks.Relation) *Section[RelatedTask] {
	return page(r, string(relation), r.Others, func(after string) iter.Seq2[string, *tasks.Task] {
		return tasks.Related(r.v, r.task, relation, after)
	}, r.other)
}

func (r *reading) other(t *tasks.Task) RelatedTask {
	return RelatedTask{t.ID, t.Title, t.Status, people.Handle(r.v, t.Assignee)}
}

func (r *reading) comment(c *tasks.Comment) TaskComment {
	out := showComment(r.v, c, r.Comment)
	r.cut = r.cut || !out.Body.Complete
	return out
}

func (r *reading) contract() *TaskContract {
	v, t := r.v, r.task
	brief := tasks.BriefOf(v, t)
	criteria, err := criteriaText(brief)
	out := &TaskContract{
		Link: t.Link, CreatedBy: people.Handle(v, t.Creator),
		Description: beginning(brief.Description, brief.Revision, r.Contract), AcceptanceCriteria: beginning(criteria, brief.Revision, r.Contract),
	}
	if parent, ok := table.First(tasks.Related(v, t, tasks.Parent, "")); ok {
		out.Parent = new(r.other(parent))
	}
	if review, ok := tasks.CommentOn(v, t, t.Review); ok {
		out.Review = new(r.comment(review))
	}
	r.cut, r.err = r.cut || !out.Description.Complete || !out.AcceptanceCriteria.Complete, cmp.Or(r.err, err)
	return out
}
