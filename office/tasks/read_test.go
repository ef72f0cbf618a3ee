package tasks_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/board"
)

// bounded reads as Owner, and checks the size of the result.
func (s *stage) bounded(t *testing.T, tool string, in args) officetest.Result {
	t.Helper()
	out := s.As(owner).Must(tool, in)
	require.LessOrEqual(t, len(`{"result":}`)+len(out.JSON), board.MaxReadBytes)
	return out
}

// finish reads on from the beginning of a text, as read_task gave it.
func (s *stage) finish(t *testing.T, begun any, in args) string {
	t.Helper()
	part := begun.(args)
	whole := part["text"].(string)
	for in["revision"] = part["revision"]; part["complete"] == false; whole += part["text"].(string) {
		in["offset"], part = part["nextOffset"], nil
		require.NoError(t, json.Unmarshal(s.bounded(t, "read_task_text", in).JSON, &part))
	}
	return whole
}

func TestTheLargestTaskIsReadWholeInPartsOf16KiB(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		long, wide := strings.Repeat("\x01😀\"<\u2028", 4000), strings.Repeat("😀", 200)
		criteria := slices.Repeat([]string{strings.Repeat(`\"`, 1000)}, 50)
		var labels, blockers []string
		for i := range 10 {
			labels, blockers = append(labels, strings.Repeat(string('😀'+rune(i)), 40)), append(blockers, s.create(wide, "ext"))
		}
		id := s.create(wide, "ext", args{
			"description": long, "acceptanceCriteria": criteria, "labels": labels, "blockedBy": blockers, "parentId": blockers[0],
			"link": "https://example.com/" + strings.Repeat(`"`, 980),
		})
		review := s.As(owner).Must("move_task", args{"taskId": id, "status": "done", "comment": long}).Text("commentId")
		for i := range 24 {
			s.create(wide, "ext", args{"parentId": id, "blockedBy": []string{id}})
			file := s.As("ext").Must("files_text", args{"target": args{"name": fmt.Sprint(i, wide[:240])}, "text": "x"}).Text("fileId")
			s.As("ext").Must("tasks_comment", args{"taskId": id, "body": long, "evidence": []string{file}})
		}

		task := s.bounded(t, "read_task", args{"taskId": id, "limit": 20})
		assert.Equal(t, false, task.At("complete"))
		assert.Equal(t, false, task.At("comments.complete"))
		assert.EqualValues(t, 20000, task.At("description.length"))
		assert.Equal(t, long, s.finish(t, task.At("description"), args{"taskId": id}))
		assert.Equal(t, review, task.Text("review.commentId"), "later comments do not hide it")
		assert.Equal(t, long, s.finish(t, task.At("review.body"), args{"taskId": id, "commentId": review}))
		var joined []string
		require.NoError(t, json.Unmarshal([]byte(s.finish(t, task.At("acceptanceCriteria"), args{"taskId": id, "field": "acceptanceCriteria"})), &joined))
		assert.Equal(t, criteria, joined)

		for section, want := range map[string]int{"comments": 25, "reviews": 1, "evidence": 24, "subtasks": 24, "blocking": 24, "blockedBy": 10, "approvals": 0} {
			in, n := args{"taskId": id, "section": section, "limit": 20}, 0
			for more := true; more; {
				page := s.bounded(t, "read_task", in)
				n, in["cursor"], more = n+len(page.At(section+".items").([]any)), page.At(section+".nextCursor"), page.At(section+".complete") == false
				assert.Nil(t, page.At("description"))
			}
			assert.Equal(t, want, n, section)
		}
	})
}

func TestSectionsAreNewestFirstAndTheirCursorsAreBound(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		id, other := s.create("Talk", "", args{"description": "Short."}), s.create("Other", "")
		assert.Equal(t, true, s.read(id).At("complete"))
		for i := range 7 {
			s.As(member).Must("comment_task", args{"taskId": id, "body": fmt.Sprint(i)})
		}
		task := s.read(id)
		assert.Equal(t, []any{"6", "5", "4", "3", "2"}, task.Each("comments.items", "body.text"))
		cursor := task.Text("comments.nextCursor")
		s.As(member).Must("comment_task", args{"taskId": id, "body": "Later"})
		assert.Equal(t, []any{"1", "0"}, s.As(owner).Must("read_task", args{"taskId": id, "section": "comments", "cursor": cursor}).Each("comments.items", "body.text"))
		for _, in := range []args{
			{"taskId": other, "section": "comments", "cursor": cursor}, {"taskId": id, "section": "reviews", "cursor": cursor},
			{"taskId": id, "cursor": cursor}, {"taskId": id, "limit": 21},
		} {
			s.As(owner).Refused(tools.Invalid, "read_task", in)
		}
	})
}

func TestATextIsPagedByCodePointWithinOneRevision(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		id := s.create("Text", "", args{"description": "a😀é東z"})
		middle := args{"taskId": id, "revision": 1, "offset": 1, "limit": 3}
		s.As(owner).Must("move_task", to(id, "todo"))
		part := s.As(owner).Must("read_task_text", middle)
		assert.Equal(t, "😀é東", part.Text("text"))
		assert.EqualValues(t, 4, part.At("nextOffset"))
		assert.Equal(t, true, s.As(owner).Must("read_task_text", args{"taskId": id, "revision": 1, "offset": 5}).At("complete"))
		s.As(owner).Refused(tools.Invalid, "read_task_text", args{"taskId": id, "revision": 1, "offset": 6})
		s.As(owner).Refused(tools.Invalid, "read_task_text", args{"taskId": id, "offset": 1})
		s.As(owner).Must("update_task", args{"taskId": id, "description": "Another"})
		s.As(owner).Refused(tools.Conflict, "read_task_text", middle)
	})
}

func TestAReadGivesSummariesOfApprovalsAndEvidenceButNoContent(t *testing.T) {
	play(t, func(t *testing.T, s *stage) {
		s.script = asksForApproval
		id, ada := s.create("Risky", "ada"), s.As("ada")
		file := ada.Must("files_text", args{"target": args{"name": "log.txt"}, "text": "zzcontent"})
		ada.Must("tasks_update", args{"taskId": id, "status": "in_review", "evidence": []string{file.Text("fileId")}})
		ada.Must("files_text", args{"target": args{"fileId": file.Text("fileId"), "expectedVersion": 1}, "text": "Rewritten"})
		task := s.read(id)
		assert.Equal(t, []any{"May I?"}, task.Each("approvals.items", "title"))
		assert.Equal(t, []any{"log.txt"}, task.Each("evidence.items", "name"))
		assert.NotRegexp(t, "zzcontent|zzdetails", string(task.JSON))
		s.As("far").Refused(tools.NotFound, "tasks_comment", args{"taskId": s.create("Theft", "far"), "body": "x", "evidence": []string{file.Text("fileId")}})

		proof := args{"task_id": id, "evidence_id": task.Text("evidence.items.0.evidenceId")}
		stream := s.As(member).Must("task_evidence_download", proof).Download.Content
		content, err := io.ReadAll(stream)
		require.NoError(t, errors.Join(err, stream.Close()))
		assert.Equal(t, "zzcontent", string(content))
		s.As(member).Refused(tools.Forbidden, "task_evidence_remove", proof)
		s.As(lead).Must("task_evidence_remove", proof)
		s.As(member).Refused(tools.NotFound, "task_evidence_download", proof)
	})
}

func asksForApproval(ctx context.Context, job *runs.Job) (string, error) {
	_, err := job.Call(ctx, "approval_request", []byte(`{"title":"May I?","details":"zzdetails"}`))
	return "", err
}
