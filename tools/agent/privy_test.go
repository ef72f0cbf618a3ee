package agent_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"

	"github.com/officed/officed"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/runs"
)

// obliging makes the call that it is given, and keeps the answer.
type obliging struct {
	tool   string
	in     officetest.Args
	answer string
}

func (a *obliging) Run(ctx context.Context, job *runs.Job) (string, error) {
	if tool := a.tool; tool != "" {
		a.tool = ""
		in, _ := json.Marshal(a.in)
		out, err := job.Call(ctx, tool, in)
		if a.answer = string(out); err != nil {
			a.answer = err.Error()
		}
	}
	return "", nil
}

// asking gives a test a way to have ada make a call for a person or an agent.
// A person asks in a direct chat or, as "EMAIL on TASK", in a comment.
func asking(t *testing.T, test func(t *testing.T, o *officetest.Office, ask func(who, tool string, in officetest.Args) string)) {
	synctest.Test(t, func(t *testing.T) {
		ada := new(obliging)
		o := officetest.New(t, officetest.Options{
			Files:  map[string]string{"agents/ada.yaml": officetest.Agent("Ada", "engineering", "obliging")},
			Config: officed.Config{Runners: map[string]runs.Runner{"obliging": ada}},
		})
		test(t, o, func(who, tool string, in officetest.Args) string {
			synctest.Wait()
			*ada = obliging{tool: tool, in: in}
			if who, task, ok := strings.Cut(who, " on "); ok {
				o.As(who).Must("comment_task", officetest.Args{"taskId": task, "body": "@ada Please"})
			} else if strings.Contains(who, "@") {
				o.As(who).Must("agent_chat", officetest.Args{"slug": "ada", "message": "Please"})
			} else {
				o.As(who).Must("mail_send", officetest.Args{"to": "ada", "subject": "Please", "body": "Please"})
			}
			synctest.Wait()
			return ada.answer
		})
	})
}

func field(answer, name string) string {
	_, rest, _ := strings.Cut(answer, `"`+name+`":"`)
	value, _, _ := strings.Cut(rest, `"`)
	return value
}

func TestARunReadsOnlyWhatItsPeopleMayKnow(t *testing.T) {
	type args = officetest.Args
	asking(t, func(t *testing.T, o *officetest.Office, ask func(who, tool string, in args) string) {
		const owner, member, lead = officetest.Owner, officetest.Member, officetest.EngineeringLead
		sent := o.As(owner).Must("mail_send", args{"to": "ada", "subject": "Salaries", "body": "Salaries"})
		group := o.As(owner).Must("chat_create", args{"title": "Salaries", "members": []string{"ada"}}).Text("id")
		file := field(ask(owner, "files_text", args{"target": args{"name": "Salaries.md"}, "text": "Salaries of all"}), "fileId")
		for _, call := range []struct {
			tool string
			in   args
		}{
			{"mail_list", args{}},
			{"mail_read", args{"messageId": sent.Text("message_id")}},
			{"mail_thread", args{"threadId": sent.Text("thread_id")}},
			{"chat_list", args{}},
			{"chat_read", args{"chatId": group}},
			{"files_list", args{}},
			{"files_tree", args{}},
			{"files_search", args{"query": "sal"}},
			{"files_search", args{"query": "all"}},
			{"files_get", args{"fileId": file}},
		} {
			assert.Contains(t, ask(lead, call.tool, call.in), "Salaries", call.tool)
			assert.NotContains(t, ask(member, call.tool, call.in), "Salaries", call.tool)
			assert.NotContains(t, ask("ext", call.tool, call.in), "Salaries", call.tool)
		}
		assert.Contains(t, ask(member, "mail_forward", args{"messageId": sent.Text("message_id"), "to": member}), "no such")
		assert.Contains(t, ask(member, "chat_add", args{"chatId": group, "members": []string{member}}), "no such")
		assert.NotContains(t, ask(member, "files_text", args{"target": args{"name": "salaries.md"}, "text": "?"}), file)
	})
}

func TestARunKeepsWhatWasDoneForItsPeople(t *testing.T) {
	type args = officetest.Args
	asking(t, func(t *testing.T, o *officetest.Office, ask func(who, tool string, in args) string) {
		const owner, member = officetest.Owner, officetest.Member
		mail := field(ask(member, "mail_send", args{"to": "bo", "subject": "Lunch", "body": "Where?"}), "messageId")
		assert.Contains(t, ask(member, "mail_read", args{"messageId": mail}), "Lunch")
		assert.Contains(t, ask(member, "mail_list", args{}), "Re: Lunch")
		ask(member, "chat_create", args{"title": "Lunch", "members": []string{"bo"}})
		assert.Contains(t, ask(member, "chat_list", args{}), "Lunch")

		folder := field(ask(member, "files_folders_create", args{"name": "Notes"}), "folderId")
		file := field(ask(member, "files_text", args{"target": args{"name": "a.md", "folderId": folder}, "text": "Lunch"}), "fileId")
		assert.Contains(t, ask(member, "files_get", args{"fileId": file}), "Lunch")

		ask(owner, "files_text", args{"target": args{"fileId": file, "expectedVersion": 1}, "text": "Salaries"})
		assert.Contains(t, ask(member, "files_get", args{"fileId": file}), "no such")
		assert.Contains(t, ask(member, "files_trash", args{"folderId": folder}), "written for someone else")
	})
}

func TestARunHasTheFilesOfItsTaskWhoeverAsks(t *testing.T) {
	type args = officetest.Args
	asking(t, func(t *testing.T, o *officetest.Office, ask func(who, tool string, in args) string) {
		const owner, member = officetest.Owner, officetest.Member
		on := " on " + o.As(owner).Must("create_task", args{"title": "Plan", "agentId": "ada"}).Text("taskId")
		file := field(ask(owner+on, "files_text", args{"target": args{"name": "plan.md"}, "text": "Draft"}), "fileId")
		get := args{"fileId": file}
		assert.Contains(t, ask(member, "files_get", get), "no such")
		assert.Contains(t, ask(member+on, "files_get", get), "Draft")
		ask(member+on, "files_text", args{"target": args{"fileId": file, "expectedVersion": 1}, "text": "Revised"})
		assert.Contains(t, ask(member, "files_get", get), "Revised")

		ask(owner, "files_text", args{"target": args{"fileId": file, "expectedVersion": 2}, "text": "Salaries"})
		assert.Contains(t, ask(member+on, "files_get", get), "no such")
	})
}

func TestNoHiddenNameShowsInAPathOrAStatus(t *testing.T) {
	type args = officetest.Args
	asking(t, func(t *testing.T, _ *officetest.Office, ask func(who, tool string, in args) string) {
		const owner, member = officetest.Owner, officetest.Member
		file := field(ask(member, "files_text", args{"target": args{"name": "a.md"}, "text": "Lunch"}), "fileId")
		folder := field(ask(owner, "files_folders_create", args{"name": "Salaries"}), "folderId")
		assert.Equal(t, "/Salaries/a.md", field(ask(owner, "files_organize", args{"fileId": file, "parentId": folder}), "path"))
		assert.Equal(t, "/…/a.md", field(ask(member, "files_get", args{"fileId": file}), "path"))

		operation := args{"operationId": "trash-1"}
		ask(owner, "files_trash", args{"folderId": folder, "operationId": "trash-1"})
		assert.Contains(t, ask(owner, "files_trash_status", operation), "Salaries")
		assert.Contains(t, ask(member, "files_trash_status", operation), "no call of")
	})
}
