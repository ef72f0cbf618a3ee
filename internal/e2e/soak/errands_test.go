package soak_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"html"
	"io"
	"math/rand/v2"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/officed/officed/office/officetest"
)

// errands is the mix. The shares add up to 100.
var errands = []struct {
	name  string
	share int
	run   func(*user)
}{
	{"read", 20, (*user).read},
	{"chat with a demo agent", 8, func(u *user) { u.chatWith("ada") }},
	{"chat with a model", 3, func(u *user) { u.chatWith("max") }},
	{"spend past a budget", 1, (*user).overspend},
	{"mail", 7, (*user).mail},
	{"write a file", 7, (*user).writeFile},
	{"upload", 2, (*user).upload},
	{"post", 7, (*user).post},
	{"file a task", 5, (*user).fileTask},
	{"approve", 3, (*user).approve},
	{"schedule", 2, (*user).schedule},
	{"abandon a wait", 4, (*user).abandonWait},
	{"leave in mid-call", 5, (*user).leave},
	{"hire and retire", 1, (*user).hire},
	{"make and revoke a token", 3, (*user).token},
	{"be refused", 6, (*user).trespass},
	{"view a page", 9, (*user).browse},
	{"send a form", 2, (*user).sendForm},
	{"watch a live page", 2, (*user).watchPage},
	{"add and remove a person", 1, (*user).editPeople},
	{"add and remove an agent", 1, (*user).editAgents},
	{"break and mend the policy", 1, (*user).breakPolicy},
}

func pick(dice *rand.Rand) (which int) {
	for n := dice.IntN(100); n >= errands[which].share; which++ {
		n -= errands[which].share
	}
	return which
}

func (u *user) read() {
	u.call(u.human, oneOf(u, "office_overview", "agents_list", "runs_list", "approvals_list", "ledger_query"), nil)
	u.call(u.pen, oneOf(u, "account_status", "mail_list", "chat_list", "files_list", "tasks_list", "notifications_list"), nil)
	u.call(u.platform, oneOf(u, "list_agents", "list_tasks", "get_workspace_overview"), nil)
}

func (u *user) chatWith(slug string) {
	run := u.call(u.human, "agent_chat", args{"slug": slug, "message": u.text(), "new_thread": true}).Get("run_id").Str
	u.woke(run)
	if status := u.call(u.human, "run_get", args{"id": run, "wait_seconds": 50}); u.err == nil && status.Get("status").Str != "succeeded" {
		u.err = wrong("the run is %s: %s", status.Get("status"), status.Get("reason"))
	}
}

func (u *user) overspend() {
	sent, err := u.try(u.life.ctx, u.human, "agent_chat", args{"slug": "thrift", "message": "for-thrift", "new_thread": true})
	if !refusedAs(err, "limit") {
		u.err = err
		u.woke(sent.Get("run_id").Str)
	}
}

func (u *user) mail() {
	body, to := u.text(), oneOf(u, "ada", "pen")
	sent := u.call(u.human, "mail_send", args{"to": to, "subject": u.name(), "body": body})
	u.wrote(u.admin, "mail_thread", args{"thread_id": sent.Get("thread_id").Str}, "items.0.body", body)
	if to == "ada" {
		u.woke(sent.Get("run_id").Str)
	} else {
		u.call(u.pen, "mail_read", args{"messageId": sent.Get("message_id").Str})
	}
}

func (u *user) writeFile() {
	target := args{"name": u.name()}
	for version := 1; version <= 2; version++ {
		text := u.text()
		id := u.call(u.ext, "files_text", args{"target": target, "text": text}).Get("fileId").Str
		u.wrote(u.ext, "files_get", args{"fileId": id, "version": version}, "text", text)
		target = args{"fileId": id, "expectedVersion": version}
	}
}

func (u *user) upload() {
	name, header := u.name(), u.ext.header()
	content := func() []byte { return bytes.Repeat([]byte(name), 20_000) }
	header.Set("Officed-Arguments", string(encode(args{"target": args{"name": name}})))
	var reply []byte
	if reply, u.err = u.life.exchange(u.life.ctx, u.ext, "files_upload", header, content()); u.err != nil {
		return
	}
	in := encode(args{"fileId": gjson.GetBytes(reply, "result.fileId").Str})
	download := func(l *life) error {
		got, err := l.exchange(l.ctx, u.ext, "files_download", u.ext.header(), in)
		if err == nil && !bytes.Equal(got, content()) {
			return wrong("the file %s is not what was uploaded", name)
		}
		return err
	}
	u.remember(download)
	u.err = download(u.life)
}

func (u *user) post() {
	text := u.text()
	position := u.call(oneOf(u, u.ext, u.pen), "chat_post", args{"chatId": u.chat, "text": text}).Get("position").Int()
	u.wrote(u.ext, "chat_entries", args{"chatId": u.chat, "after": position - 1, "limit": 1}, "items.0.text", text)
}

func (u *user) fileTask() {
	title, comment := u.name(), u.text()
	id := u.call(u.platform, "create_task", args{"title": title, "agentId": oneOf(u, "ada", "pen")}).Get("taskId").Str
	u.wrote(u.platform, "read_task", args{"taskId": id}, "title", title)
	commentID := u.call(u.platform, "comment_task", args{"taskId": id, "body": comment}).Get("commentId").Str
	u.wrote(u.platform, "read_task_text", args{"taskId": id, "field": "comment", "commentId": commentID}, "text", comment)
}

func (u *user) approve() {
	title, verdict := u.name(), oneOf(u, "approved", "denied")
	id := u.call(u.ext, "approval_request", args{"title": title}).Get("approvalId").Str
	u.wrote(u.ext, "approval_status", args{"approvalId": id}, "title", title)
	u.call(u.human, "approval_decide", args{"id": id, "approve": verdict == "approved"})
	u.wrote(u.ext, "approval_status", args{"approvalId": id}, "status", verdict)
}

func (u *user) schedule() {
	id := u.call(u.platform, "create_scheduled_job", args{"agentId": "ada", "prompt": u.text(), "cron": "0 9 * * *"}).Get("jobId").Str
	u.woke(u.call(u.platform, "run_scheduled_job", args{"jobId": id}).Get("lastRunId").Str)
	if u.call(u.admin, "schedule_delete", args{"id": id}); u.err == nil {
		u.staysRefused("not_found", u.platform, "run_scheduled_job", args{"jobId": id})
	}
}

// staysRefused requires that a call is refused now, and at the end.
func (u *user) staysRefused(code string, as credential, tool string, in args) {
	u.remember(func(l *life) error {
		later := &user{life: l, dice: rand.New(rand.NewPCG(*seed, 0))}
		later.refused(code, as, tool, in)
		return later.err
	})
	u.refused(code, as, tool, in)
}

// abandon makes a call and leaves within a time. Any answer that comes must be a success.
func (u *user) abandon(most time.Duration, as credential, tool string, in args) {
	ctx, cancel := u.briefly(most)
	defer cancel()
	if _, err := u.try(ctx, as, tool, in); ctx.Err() == nil {
		u.err = err
	}
}

func (u *user) abandonWait() {
	through := u.call(u.ext, "notifications_status", nil).Get("through").Value()
	u.abandon(200*time.Millisecond, u.ext, "notifications_wait", args{"after": through, "waitSeconds": 50})
}

func (u *user) leave() {
	u.abandon(3*time.Millisecond, u.ext, "files_text", args{"target": args{"name": u.name()}, "text": u.text()})
	u.abandon(3*time.Millisecond, u.human, "agent_chat", args{"slug": "ada", "message": u.text()})
}

func (u *user) hire() {
	slug := u.name()
	id := u.call(u.human, "hire_propose", args{"role": "assistant", "name": slug, "slug": slug, "department": "sales"}).Get("id").Str
	u.wrote(u.admin, "proposal_get", args{"id": id}, "id", id)
	u.call(u.admin, "proposal_merge", args{"id": id})
	u.wrote(u.admin, "proposal_get", args{"id": id}, "status", "merged")
	u.call(u.human, "agent_get", args{"slug": slug})
	if u.call(u.admin, "agent_retire", args{"slug": slug, "merge": true}); u.err == nil {
		u.staysRefused("not_found", u.human, "agent_get", args{"slug": slug})
	}
}

var shownToken = regexp.MustCompile(`Bearer [\w-]+`)

func (u *user) token() {
	name := u.name()
	shown := shownToken.FindString(u.visit("/account/tokens", url.Values{"name": {name}}))
	made := credential{"human", strings.TrimPrefix(shown, "Bearer ")}
	u.call(made, "agents_list", nil)
	if u.call(u.admin, "token_revoke", args{"name": name}); u.err == nil {
		u.staysRefused("unauthenticated", made, "agents_list", nil)
	}
}

func (u *user) trespass() {
	u.refused("forbidden", u.viewer, "ledger_query", nil)
	u.refused("invalid", u.human, "agent_chat", args{u.name(): true})
	u.refused("unauthenticated", credential{"agent", u.name()}, "account_status", nil)
}

func (u *user) anyPage() string {
	return oneOf(u, "/", "/inbox", "/agents", "/agents/ada", "/runs", "/approvals", "/tasks", "/mail", "/files", "/ledger", "/people", "/proposals", "/schedules")
}

func (u *user) browse() { u.visit(u.anyPage(), nil) }

func (u *user) sendForm() {
	title := u.name()
	to := u.visit("/tasks", url.Values{"title": {title}})
	u.wrote(u.platform, "read_task", args{"taskId": path.Base(to)}, "title", title)
}

var liveAddress = regexp.MustCompile(`"(/live\?[^"]+)"`)

func (u *user) watchPage() {
	address := liveAddress.FindStringSubmatch(u.visit(oneOf(u, "/", "/runs"), nil))
	if address == nil {
		u.err = cmp.Or(u.err, wrong("the page is not live"))
		return
	}
	ctx, cancel := u.briefly(time.Second)
	defer cancel()
	stream, err := u.life.open(ctx, html.UnescapeString(address[1]), u.browser.header(), nil)
	if err == nil {
		defer stream.Body.Close()
		_, err = io.Copy(io.Discard, stream.Body)
	}
	if ctx.Err() == nil {
		u.err = cmp.Or(err, errors.New("the stream ended by itself"))
	}
}

// edit holds a policy file at a text while look runs, and then puts back what
// was there, or removes the file. One user edits at a time, and others pass.
func (u *user) edit(name, text string, look, lookAfter func()) {
	if !u.editing.TryLock() {
		return
	}
	defer u.editing.Unlock()
	was, err := os.ReadFile(u.policyFile(name))
	u.fail(u.write(name, text))
	look()
	if err == nil {
		u.fail(u.write(name, string(was)))
	} else {
		u.fail(os.Remove(u.policyFile(name)))
	}
	lookAfter()
}

// editPeople does not wait, as access.yaml is in force for the very next call.
func (u *user) editPeople() {
	in := args{"email": u.name() + "@example.com"}
	u.edit("access.yaml", access(fmt.Sprintf("  - {email: %s, name: Guest, roles: [member]}\n", in["email"])),
		func() { u.call(u.admin, "person_get", in) },
		func() { u.refused("not_found", u.admin, "person_get", in) })
}

func (u *user) editAgents() {
	slug := u.name()
	listed := func(times string) {
		u.await(u.human, "agents_list", args{"limit": 500}, fmt.Sprintf("agents.#(slug==%q)#|#", slug), times)
	}
	u.edit("agents/"+slug+".yaml", officetest.Agent("Temp", "sales", "demo"), func() {
		listed("1")
		u.woke(u.call(u.human, "agent_chat", args{"slug": slug, "message": u.text()}).Get("run_id").Str)
	}, func() { listed("0") })
}

func (u *user) breakPolicy() {
	u.edit(oneOf(u, "access.yaml", "office.yaml", "agents/ada.yaml"), "no_such_key: ["+u.name(),
		func() { u.await(u.admin, "policy_status", nil, "ok", "false") },
		func() { u.await(u.admin, "policy_status", nil, "ok", "true") })
}
