package browser

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (o *office) task(in args) string { return o.As(owner).Must("create_task", in).Text("taskId") }

// fillBoard gives each column a task, and one task a bit of everything.
func (o *office) fillBoard() {
	o.ids["sales-task"] = o.task(args{"title": "Set the quota", "agentId": "zane", "labels": []string{"sales"}})
	staging := o.task(args{"title": "Rebuild the staging database", "agentId": "ext", "status": "in_progress", "priority": "urgent", "dueDate": "2020-03-01"})
	id := o.task(args{
		"title": "End sessions when a password changes", "agentId": "ext", "priority": "high", "labels": []string{"security", "login"},
		"description":        "A stolen cookie outlives a **password change**. End every other session of the account.",
		"acceptanceCriteria": []string{"Other sessions end at once", "A test covers it"},
		"link":               "https://example.com/acme/api/pull/42", "blockedBy": []string{staging, o.ids["sales-task"]},
	})
	o.task(args{"title": "Describe the change in the release notes", "agentId": "ext", "parentId": id, "blockedBy": []string{id}})
	o.task(args{"title": "Tell the sales team", "agentId": "zane", "parentId": id})
	o.task(args{"title": "Drop the old session table", "agentId": "ext"})
	o.task(args{"title": "Try passkeys", "dueDate": "2099-06-30"})
	asked := o.As(owner).Must("comment_task", args{"taskId": id, "body": "Does this cover API tokens too?"}).Text("commentId")
	ext := o.As("ext")
	ext.Must("tasks_comment", args{"taskId": id, "body": "No. Tokens are revoked one by one.", "parentCommentId": asked})
	log := ext.Must("files_text", args{"target": args{"name": "test-run.txt"}, "text": "ok"}).Text("fileId")
	ext.Must("tasks_update", args{"taskId": id, "status": "in_review", "comment": review, "evidence": []string{log}})
	o.ids["task"] = id
}

func TestATaskGoesFromItsFormToAcceptance(t *testing.T) {
	t.Parallel()
	o := newOffice(t, false)
	b := o.signIn(owner)
	b.open("/tasks")
	b.see("No tasks yet")
	b.press("New task")
	b.fill("acceptanceCriteria", "Red, green and blue\rNo more")
	b.fill("title", "Paint <b>it</b>\r")
	b.see("Red, green and blue")
	assert.Equal(t, "Paint <b>it</b>", b.text("h1"))
	id := o.As(owner).Must("list_tasks", nil).Text("items.0.taskId")

	b.press("Edit")
	b.fill("description", "My words")
	o.As(owner).Must("update_task", args{"taskId": id, "agentId": "bo"})
	b.see("Bo here.")
	b.press("Save")
	b.see("changed after you read it")
	assert.Equal(t, "My words", b.value("description"))

	o.As("bo").Must("tasks_update", args{"taskId": id, "status": "in_review"})
	b.open("/inbox")
	b.press("Paint <b>it</b>")
	b.fill("body", "Looks right.")
	b.press("Comment")
	b.see("Your comment is posted.")
	b.fill("comment", "Well done.")
	b.press("Accept")
	b.see("Accepted by " + owner)
	task := o.As(owner).Must("read_task", args{"taskId": id})
	assert.Equal(t, "Well done.", task.Text("review.body.text"))
	assert.JSONEq(t, `["Red, green and blue","No more"]`, task.Text("acceptanceCriteria.text"))
}

func TestTheBoardWorksByKeyboard(t *testing.T) {
	t.Parallel()
	o := newOffice(t, false)
	lower := o.task(args{"title": "Lower"})
	o.task(args{"title": "Upper"})
	b := o.signIn(owner)
	require.Equal(t, http.StatusOK, b.open("/tasks?card="+lower))
	keys := func(typed string) {
		b.until(`document.activeElement.textContent === "Lower"`)
		for _, key := range typed {
			must(b, "a key", chromedp.KeyEvent(string(key)))
		}
	}
	keys("\t\r\t\r") // Move, Up
	b.until(`document.querySelector("#lane-backlog .title").textContent === "Lower"`)
	keys("\t\r\t\t\r") // Move, past Down, Todo
	b.until(`document.activeElement.closest("#lane-todo")`)
	assert.Equal(t, []any{"Lower"}, o.As(owner).Must("list_tasks", args{"status": "todo"}).Each("items", "title"))
}
