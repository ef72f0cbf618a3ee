package board

import (
	"cmp"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/tools/kit"
)

const (
	// MaxReadBytes bounds the JSON of a task's read.
	MaxReadBytes = 16 << 10
	// room leaves space within that for what a transport puts around a result.
	room = MaxReadBytes - 256
	// commentRevision is that of each comment, as comments never change.
	commentRevision = 1
)

// TaskText is a text, or a part of one.
type TaskText struct {
	Text       string `json:"text"`
	Complete   bool   `json:"complete" doc:"Nothing follows this part."`
	Length     int    `json:"length" doc:"Of the whole text, in code points."`
	NextOffset *int   `json:"nextOffset,omitzero" doc:"Where to read on."`
	Revision   int    `json:"revision"`
}

// part returns at most limit code points from an offset, which take at most
// size bytes in JSON.
func part(whole string, revision, offset, limit, size int) TaskText {
	out := TaskText{Complete: true, Length: utf8.RuneCountInString(whole), Revision: revision}
	start, end, n := len(whole), len(whole), 0
	for i, r := range whole {
		if n == offset {
			start = i
		}
		if n >= offset {
			if size -= jsonSize(r); size < 0 || n-offset == limit {
				end, out.Complete, out.NextOffset = i, false, new(n)
				break
			}
		}
		n++
	}
	out.Text = whole[start:end]
	return out
}

func beginning(whole string, revision, size int) TaskText {
	return part(whole, revision, 0, size, size)
}

// jsonSize is the most bytes that a character takes in a JSON string.
func jsonSize(r rune) int {
	switch {
	case r == '"', r == '\\', r == '\n', r == '\r', r == '\t':
		return len(`\n`)
	case r < ' ':
		return len(`\u0000`)
	}
	return utf8.RuneLen(r)
}

func criteriaText(b *tasks.Brief) (string, error) {
	encoded, err := json.Marshal(b.Criteria)
	return string(encoded), err
}

// TaskTextInput asks for a part of one text.
type TaskTextInput struct {
	TaskRef   `json:",embed"`
	Field     string          `json:"field" enum:"description,acceptanceCriteria,title,link,comment" record:"true" doc:"The default is comment with a commentId, and else description."`
	CommentID tasks.CommentID `json:"commentId" max:"64" doc:"The comment to read."`
	Revision  int             `json:"revision" min:"1" doc:"The text's revision, as you last read it. It is needed with an offset."`
	Offset    int             `json:"offset" min:"0" doc:"Where to start, in Unicode code points."`
	Limit     int             `json:"limit" default:"16000" min:"1" max:"16000" doc:"The most code points to return."`
}

// TaskTextPart is a part of one text.
type TaskTextPart struct {
	TaskID    tasks.ID        `json:"taskId"`
	Field     string          `json:"field"`
	CommentID tasks.CommentID `json:"commentId,omitzero"`
	Offset    int             `json:"offset"`
	TaskText  `json:",embed"`
}

// ReadText is the handler of a tool that pages through a text.
func ReadText(v *kit.View, in *TaskTextInput) (out TaskTextPart, _ error) {
	out = TaskTextPart{TaskID: in.TaskID, Field: cmp.Or(in.Field, "description"), CommentID: in.CommentID, Offset: in.Offset}
	if in.Field == "" && in.CommentID != "" {
		out.Field = "comment"
	}
	whole, revision, err := textOf(v, Found(v, in.TaskID), out.Field, in.CommentID)
	if err != nil {
		return out, err
	}
	const otherFields = 512
	switch out.TaskText = part(whole, revision, in.Offset, in.Limit, room-otherFields); {
	case in.Revision == 0 && in.Offset > 0:
		return out, fault.New(fault.Invalid, "revision: is needed with an offset, so that parts of two texts are never joined")
	case in.Revision != 0 && in.Revision != revision:
		return out, fault.New(fault.Conflict, "revision: the text is now at revision %d", revision).Advise("Read it again from offset 0.").Because("version")
	case in.Offset > out.Length:
		return out, fault.New(fault.Invalid, "offset: must be at most %d, the length of the text", out.Length)
	}
	return out, nil
}

func textOf(v *kit.View, t *tasks.Task, field string, id tasks.CommentID) (text string, revision int, err error) {
	if (field == "comment") != (id != "") {
		return "", 0, fault.New(fault.Invalid, "commentId: must be given with the field comment, and with no other")
	}
	if id != "" {
		c, ok := tasks.CommentOn(v, t, id)
		if !ok {
			return "", 0, fault.New(fault.NotFound, "commentId: this task has no such comment")
		}
		return c.Body, commentRevision, nil
	}
	brief := tasks.BriefOf(v, t)
	switch field {
	case "title":
		text = t.Title
	case "link":
		text = t.Link
	case "description":
		text = brief.Description
	default:
		text, err = criteriaText(brief)
	}
	return text, brief.Revision, err
}
