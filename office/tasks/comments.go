package tasks

import (
	"iter"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// CommentID identifies a comment. Ids sort by age.
type CommentID string

// CommentKind says how a comment came about.
type CommentKind string

// The kinds of comment. A Reply is the end of a run, and a Notice says that a
// run did not succeed. Accepted and Returned are reviews.
const (
	Remark   CommentKind = "comment"
	Reply    CommentKind = "reply"
	Notice   CommentKind = "notice"
	Accepted CommentKind = "accepted"
	Returned CommentKind = "returned"
)

// Comment is one part of a task's discussion. It never changes.
type Comment struct {
	ID   CommentID   `json:"id"`
	Task ID          `json:"task"`
	Kind CommentKind `json:"kind"`
	// Parent is the comment that it answers.
	Parent  CommentID `json:"parent,omitzero"`
	Author  people.ID `json:"author,omitzero"`
	Run     runs.ID   `json:"run,omitzero"`
	Body    string    `json:"body,omitzero"`
	Files   int       `json:"files,omitzero"`
	Created time.Time `json:"created"`
}

// keyIn is the key of a task's comment or evidence.
func keyIn[K ~string](task ID, id K) string { return table.Key(string(task)) + string(id) }

func newestIn(task ID, after string) table.Query {
	return table.Under(table.Key(string(task))).Backward().From(after)
}

var (
	comments = table.New("tasks.comments", func(c *Comment) string { return keyIn(c.Task, c.ID) })
	reviews  = comments.Index("reviews", func(c *Comment) []string {
		if c.Kind != Accepted && c.Kind != Returned {
			return nil
		}
		return table.One(string(c.Task))
	})
)

// CommentOn returns one comment of a task.
func CommentOn(r ledger.Reader, t *Task, id CommentID) (*Comment, bool) {
	return comments.Get(r, keyIn(t.ID, id))
}

// Comments yields a task's discussion, newest first, behind a position.
func Comments(r ledger.Reader, t *Task, after string) iter.Seq2[string, *Comment] {
	return comments.Scan(r, newestIn(t.ID, after))
}

// Reviews is [Comments] for the reviews alone.
func Reviews(r ledger.Reader, t *Task, after string) iter.Seq2[string, *Comment] {
	return reviews.Scan(r, newestIn(t.ID, after))
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }

// Comment adds the actor's words to a task's discussion, and wakes the
// assignee. The caller has checked the actor's permission on the task's [Scope].
func (b *Board) Comment(tx *session.Tx, t *Task, body string, parent CommentID, evidence []files.ID) (out Outcome, err error) {
	if blank(body) {
		return out, invalid("body", "must not be blank")
	}
	if parent != "" && !comments.Has(tx, keyIn(t.ID, parent)) {
		return out, fault.New(fault.NotFound, "parentCommentId: this task has no such comment")
	}
	// Evidence hands a file to the task's readers, which is more than an answer.
	if len(evidence) == 0 && t.Assignee == tx.MyID() {
		tx.Replies(t.Thread())
	}
	tx.Pin("the assignee of "+t.Target(), people.Handle(tx, t.Assignee))
	out = Outcome{Task: t, Comment: &Comment{Kind: Remark, Parent: parent, Body: body}}
	if err := post(tx, t, out.Comment, evidence); err != nil {
		return out, err
	}
	out.Wake, err = b.wake(tx, t, nil, out.Comment)
	return out, err
}

// post stores a comment of the actor's. It leaves the task's own record alone.
func post(tx *session.Tx, t *Task, c *Comment, evidence []files.ID) (err error) {
	c.ID, c.Task, c.Author, c.Run, c.Created = table.NewID[CommentID](), t.ID, tx.MyID(), tx.Run, tx.Now()
	c.Body = tx.RedactTyped(c.Body)
	if c.Files, err = attach(tx, c, evidence); err != nil {
		return err
	}
	comments.Put(tx.Store, c)
	tx.Store.Notify(Topic(t.ID))
	action := "task.commented"
	if c.Kind == Accepted || c.Kind == Returned {
		action = "task." + string(c.Kind)
	}
	tx.Record(action, t.Target(), struct {
		Comment CommentID `json:"comment"`
		Bytes   int       `json:"bytes"`
		Files   int       `json:"files,omitzero"`
		Run     runs.ID   `json:"run,omitzero"`
	}{c.ID, len(c.Body), c.Files, c.Run})
	return nil
}
