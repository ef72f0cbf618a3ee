package board

import (
	"iter"
	"time"

	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/tools/kit"
)

// TaskComment is one part of a discussion.
type TaskComment struct {
	CommentID       tasks.CommentID   `json:"commentId"`
	ParentCommentID tasks.CommentID   `json:"parentCommentId,omitzero"`
	Kind            tasks.CommentKind `json:"kind" doc:"comment, reply (the end of a run), notice (a run did not succeed), or the reviews accepted and returned."`
	Author          string            `json:"author" doc:"A person's email, or an agent's slug."`
	RunID           runs.ID           `json:"runId,omitzero"`
	Body            TaskText          `json:"body"`
	Files           int               `json:"files,omitzero" doc:"How many files of evidence came with it."`
	CreatedAt       time.Time         `json:"createdAt"`
}

// showComment presents a comment with at most size bytes of its body.
func showComment(v *kit.View, c *tasks.Comment, size int) TaskComment {
	return TaskComment{c.ID, c.Parent, c.Kind, people.Handle(v, c.Author), c.Run, beginning(c.Body, commentRevision, size), c.Files, c.Created}
}

// RelatedTask is another task, in brief.
type RelatedTask struct {
	TaskID tasks.ID     `json:"taskId"`
	Title  string       `json:"title"`
	Status tasks.Status `json:"status"`
	Slug   string       `json:"slug,omitzero" doc:"Its assignee."`
}

// TaskEvidence describes a file on a task.
type TaskEvidence struct {
	EvidenceID  tasks.EvidenceID `json:"evidenceId"`
	CommentID   tasks.CommentID  `json:"commentId"`
	Name        string           `json:"name"`
	ContentType string           `json:"contentType"`
	Size        int64            `json:"size"`
	AddedBy     string           `json:"addedBy"`
	AddedAt     time.Time        `json:"addedAt"`
}

// ShowEvidence presents a file on a task.
func ShowEvidence(v *kit.View, e *tasks.Evidence) TaskEvidence {
	return TaskEvidence{e.ID, e.Comment, e.File.Name, e.File.ContentType, e.File.Size, people.Handle(v, e.By), e.Added}
}

// TaskApproval sums up a request that an agent filed while it worked on a task.
type TaskApproval struct {
	ApprovalID approvals.ID     `json:"approvalId"`
	Kind       approvals.Kind   `json:"kind"`
	Title      string           `json:"title"`
	Status     approvals.Status `json:"status"`
	CreatedAt  time.Time        `json:"createdAt"`
}

func showApproval(a *approvals.Approval) TaskApproval {
	return TaskApproval{a.ID, a.Kind, a.Title, a.Status, a.Created}
}

func approvalsOn(v *kit.View, t *tasks.Task, after string) iter.Seq2[string, *approvals.Approval] {
	askers := []people.ID{v.MyID()}
	if !v.IsAgent() {
		askers = v.Owners(policy.ApprovalRead, "")
	}
	return approvals.InThread(v, t.Thread(), askers, after)
}
