package office_test

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/pgtest"
	"github.com/officed/officed/internal/smtptest"
	"github.com/officed/officed/office/chat"
	"github.com/officed/officed/office/erasure"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/internal/bulk"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/sandbox"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

type args = officetest.Args

const (
	sam, other = officetest.Admin, officetest.Owner
	// Each text of sam's that must go starts with gone, and each of the other's with kept.
	gone, kept = "zqgone", "zqkept"
)

// parrot repeats all that it was told. Told "call TOOL ARGS", it first makes that call.
func parrot(r *modeltest.Request) modeltest.Reply {
	last := r.Last()
	if _, order, ok := strings.Cut(last.Text, "> call "); ok && last.Role == "user" {
		order, _, _ = strings.Cut(order, "\n")
		tool, arguments, _ := strings.Cut(order, " ")
		return modeltest.Calling(tool, arguments)
	} else if last.Role == "tool" {
		return modeltest.Reply{Text: "Done."}
	}
	return modeltest.Reply{Text: strings.ReplaceAll(last.Text, "@", "")}
}

// scene is an office in which ada runs on the parrot, and bo on the demo runtime.
type scene struct {
	*officetest.Office
	t *testing.T
	// planted are the phrases that must stay.
	planted []string
}

func newScene(t *testing.T, opts officetest.Options) *scene {
	return &scene{Office: modeltest.New(t, parrot).Office(opts), t: t}
}

// do makes a call, and waits until no run is live.
func (s *scene) do(who, tool string, in args) officetest.Result {
	s.t.Helper()
	result := s.As(who).Must(tool, in)
	for live := true; live; {
		live = false
		for _, status := range []string{"queued", "running"} {
			for _, id := range s.As(other).Must("runs_list", args{"status": status}).Each("runs", "id") {
				s.Wait(id.(string))
				live = true
			}
		}
	}
	return result
}

func (s *scene) keep(what string) string {
	s.planted = append(s.planted, kept+what)
	return kept + what
}

func (s *scene) erase() erasure.Counts {
	s.t.Helper()
	return s.As(other).Must("person_erase", args{"email": sam}).Value.(erasure.Counts)
}

// folderBytes returns all of the files under a folder.
func folderBytes(t *testing.T, dir string) (all []byte) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			data, _ := os.ReadFile(path) // a server's file may just have gone
			all = append(all, data...)
		}
		return err
	}))
	return all
}

func leaks(stored []byte) []string {
	var found []string
	for _, phrase := range regexp.MustCompile(gone+`[a-z]*`).FindAll(stored, -1) {
		found = append(found, string(phrase))
	}
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

func (s *scene) plantChats() (group string) {
	s.do(other, "agent_chat", args{"slug": "ada", "message": s.keep("direct")})
	s.do(sam, "agent_chat", args{"slug": "ada", "message": gone + "direct", "operation_id": "8f14e45f-ceea-467f-a0e6-1a5d5e0c1a01"})
	s.do(sam, "agent_chat", args{"slug": "bo", "message": gone + "demo"})
	s.do(sam, "agent_chat", args{"slug": "ext", "message": gone + "external"})
	s.do(sam, "agent_chat", args{"slug": "ada", "message": `call approval_request {"kind":"action","title":"` + gone + `request"}`})
	group = s.do(sam, "chat_create", args{"title": gone + "title", "members": []string{other, "ada", "bo"}}).Text("id")
	s.do(sam, "chat_post", args{"id": group, "text": gone + "context"})
	s.do(other, "chat_post", args{"id": group, "text": "@bo " + s.keep("group")})
	s.do(sam, "chat_post", args{"id": group, "text": gone + "everyone @all"})
	s.do(other, "chat_post", args{"id": group, "text": "@bo again"})
	return group
}

func (s *scene) plantFiles() (theirs, shared string) {
	folder := s.do(sam, "files_folders_create", args{"name": gone + "folder"}).Text("id")
	theirs = s.do(sam, "files_text", args{"name": gone + "name.md", "folder_id": folder, "text": strings.Repeat(gone+"blob ", 1000)}).Text("id")
	shared = s.do(other, "files_text", args{"name": "plan.md", "text": s.keep("revision")}).Text("id")
	s.do(sam, "files_text", args{"id": shared, "expected_version": 1, "text": gone + "revision"})
	s.do(sam, "files_organize", args{"id": shared, "name": gone + "rename"})
	s.do(other, "agent_chat", args{"slug": "ada", "new_thread": true, "message": `call files_get {"fileId":"` + shared + `"}`})

	pinned := s.do(sam, "files_text", args{"name": "pinned", "text": gone + "pinned"}).Text("id")
	s.do(other, "mail_compose", args{"to": []string{"ext"}, "subject": s.keep("subject"), "body": s.keep("body"), "attachments": []string{pinned}})
	s.do(sam, "files_trash", args{"id": pinned})
	s.do(sam, "files_delete", args{"id": pinned})
	return theirs, shared
}

func (s *scene) plantMail(file string) {
	s.do(sam, "mail_send", args{"to": "ada", "subject": gone + "subject", "body": gone + "mail"})
	sent := s.do(sam, "mail_compose", args{"to": []string{"ext", "far", "bo"}, "subject": gone + "composed", "body": gone + "letter", "attachments": []string{file}})
	id := idOf(sent)
	s.do(sam, "mail_reply", args{"id": id, "body": gone + "reply"})
	s.do("ext", "mail_reply", args{"messageId": id, "body": gone + "quoted"})
	s.do("far", "mail_reply", args{"messageId": id, "body": s.keep("replyall"), "replyAll": true})
	s.do("ext", "mail_forward", args{"messageId": id, "to": []string{other}, "body": s.keep("forward")})
}

// idOf returns the first id in a result.
func idOf(r officetest.Result) string {
	return string(regexp.MustCompile(`[0-9a-f-]{36}`).Find(r.JSON))
}

func (s *scene) plantWork(file string) (task string) {
	task = idOf(s.do(other, "create_task", args{"title": s.keep("task"), "agentId": "ada"}))
	s.do(sam, "comment_task", args{"taskId": task, "body": gone + "comment", "evidence": []string{file}})
	s.do(other, "comment_task", args{"taskId": task, "body": s.keep("comment")})
	s.do(sam, "update_task", args{"taskId": task, "comment": gone + "update", "priority": "high"})
	s.do(sam, "window_request", args{"slug": "bo", "capability": "deploy", "minutes": 5, "reason": gone + "window"})

	s.do(other, "agent_chat", args{"slug": "bo", "message": "deploy"})
	asked := s.do(other, "approvals_list", nil).Text("approvals.0.id")
	s.do(sam, "approval_decide", args{"id": asked, "approve": false, "note": gone + "note"})
	asked = s.do("ext", "approval_request", args{"kind": "question", "title": s.keep("question")}).Text("approvalId")
	s.do(sam, "approval_decide", args{"id": asked, "approve": true, "answer": gone + "answer"})
	proposal := idOf(s.do(other, "hire_propose", args{"role": "engineer", "name": "Cy", "department": "sales"}))
	s.do(sam, "proposal_close", args{"id": proposal, "note": gone + "closed"})

	s.do(sam, "hire_propose", args{"role": "engineer", "name": "Di", "department": "sales", "reason": gone + "reason"})

	theirs := idOf(s.do(sam, "create_task", args{"title": gone + "task", "description": gone + "brief", "link": "https://example.com/" + gone + "link"}))
	s.do(other, "update_task", args{"taskId": theirs, "acceptanceCriteria": []string{s.keep("criterion")}})
	s.do(sam, "update_task", args{"taskId": theirs, "agentId": "ada"})
	joint := idOf(s.do(other, "create_task", args{"title": "Joint", "description": s.keep("joint")}))
	s.do(sam, "update_task", args{"taskId": joint, "description": kept + "joint, mended", "acceptanceCriteria": []string{gone + "criterion"}})
	s.do(sam, "create_memory", args{"title": gone + "rule", "content": gone + "memory", "source": gone + "source", "activate": true})
	note := idOf(s.do(other, "create_memory", args{"title": "Rule", "content": s.keep("memory")}))
	s.do(sam, "update_memory", args{"memoryId": note, "content": gone + "edit"})
	s.do(sam, "agent_chat", args{"slug": "ada", "message": `call memory_write {"title":"Sam","content":"` + gone + `noted"}`})
	s.do(other, "agent_chat", args{"slug": "ada", "new_thread": true, "message": `call memory_list {}`})
	s.do(sam, "create_scheduled_job", args{"agentId": "bo", "cron": "0 9 1 1 *", "prompt": s.keep("schedule")})
	s.do(sam, "write_agent_config", args{"agentId": "bo", "kind": "voice", "content": s.keep("voice")})
	return task
}

func TestEraseLeavesNoByteOfAPersonsWords(t *testing.T) {
	t.Run("file", func(t *testing.T) {
		t.Setenv(officetest.DatabaseVariable, "")
		s := newScene(t, officetest.Options{})
		eraseEverything(t, s, func() []byte { return folderBytes(t, s.Dir) })
	})
	t.Run("database", func(t *testing.T) {
		server := pgtest.New(t)
		s := newScene(t, officetest.Options{Database: server.URL})
		eraseEverything(t, s, func() []byte {
			require.NoError(t, server.Exec("ANALYZE; CHECKPOINT"))
			return slices.Concat(folderBytes(t, s.Dir), folderBytes(t, filepath.Join(server.Dir, "data", "base")))
		})
	})
}

func eraseEverything(t *testing.T, s *scene, stored func() []byte) {
	group := s.plantChats()
	file, shared := s.plantFiles()
	s.plantMail(file)
	task := s.plantWork(file)
	untouched := s.do(other, "agent_chat", args{"slug": "bo", "new_thread": true, "message": "Hello"}).Text("run_id")
	theirs := s.do(sam, "agent_chat", args{"slug": "bo", "message": "Goodbye"}).Text("run_id")
	salt := s.As(other).Must("run_transcript", args{"id": theirs}).Text("salt")
	s.do(other, "agent_pause", args{"slug": "bo"})
	s.do(sam, "mail_send", args{"to": "bo", "subject": "Later", "body": gone + "waiting"})
	s.do(sam, "chat_post", args{"id": group, "text": gone + "missed"})
	s.do(other, "chat_post", args{"id": group, "text": "@bo when you are back"})

	counted := s.As(other).Must("person_erase", args{"email": strings.ToUpper(sam), "dry_run": true}).Value
	require.GreaterOrEqual(t, len(leaks(stored())), 27, "a dry run removes nothing")
	require.Empty(t, s.Entries("person"))
	assert.Equal(t, counted, s.erase())

	after := stored()
	assert.Empty(t, leaks(after))
	assert.False(t, bytes.Contains(after, []byte(salt)), "the salt is gone")
	for _, phrase := range s.planted {
		assert.True(t, bytes.Contains(s.Stored(), []byte(phrase)), "%s is kept", phrase)
	}
	assert.Len(t, s.Entries("person.erase_started"), 1)
	assert.Len(t, s.Entries("person.erased"), 1)
	assert.Empty(t, s.Entries("transcript.erased"))
	assert.Zero(t, s.erase(), "nothing is left to erase")

	me := s.As(other)
	me.Refused(tools.Conflict, "run_transcript", args{"id": theirs})
	me.Must("run_transcript", args{"id": untouched})
	me.Refused(tools.NotFound, "files_get", args{"id": file})
	assert.Contains(t, string(me.Must("files_get", args{"id": shared}).JSON), kept+"revision")
	assert.Len(t, me.Must("files_list", nil).Each("items", "id"), 1)
	assert.EqualValues(t, len(kept+"revision"), me.Must("files_storage", nil).At("used_bytes"))
	assert.Contains(t, string(me.Must("chat_entries", args{"id": group}).JSON), kept+"group")
	assert.Contains(t, string(me.Must("task_get", args{"task_id": task}).JSON), kept+"comment")
	assert.Contains(t, string(me.Must("mail_list", nil).JSON), "Fwd: [erased]")
	assert.Empty(t, me.Must("approvals_list", nil).Each("approvals", "id"))
	me.Must("approvals_list", args{"status": "cancelled"})
	assert.Empty(t, s.As(sam).Must("mail_list", nil).Each("items", "id"))
	s.As(sam).Refused(tools.Conflict, "agent_chat", args{"slug": "ada", "message": gone + "direct", "operation_id": "8f14e45f-ceea-467f-a0e6-1a5d5e0c1a01"})

	before := len(s.Entries("run.succeeded"))
	s.do(other, "agent_resume", args{"slug": "bo"})
	assert.Len(t, s.Entries("run.succeeded"), before+1, "the other's waiting message alone is answered")
	s.do(sam, "agent_chat", args{"slug": "ada", "message": "I am still here"})
	s.Restart()
	assert.Empty(t, leaks(s.Stored()))
}

func TestEraseCoversEveryAccountOfAnEmail(t *testing.T) {
	s := newScene(t, officetest.Options{})
	access := officetest.DefaultFiles[policy.AccessFile]
	without := strings.Replace(access, sam, "someone@example.com", 1)
	s.do(sam, "agent_chat", args{"slug": "bo", "message": gone + "first"})
	s.do(sam, "create_scheduled_job", args{"agentId": "bo", "cron": "0 9 1 1 *", "prompt": gone + "schedule"})
	s.WritePolicy(policy.AccessFile, without)
	assert.Equal(t, 1, s.As(other).Must("person_erase", args{"email": sam, "dry_run": true}).Value.(erasure.Counts).Chats)
	s.WritePolicy(policy.AccessFile, access)

	assert.Equal(t, erasure.Counts{Chats: 1, Messages: 2, Transcripts: 1, Other: 1}, s.erase())
	assert.Empty(t, leaks(s.Stored()))
	s.As(other).Refused(tools.NotFound, "person_erase", args{"email": "nobody@example.com"})
	s.As(other).Refused(tools.NotFound, "person_erase", args{"email": "ada"})
}

func TestEraseKeepsTheWorkThatAPersonOnlyApproved(t *testing.T) {
	s := newScene(t, officetest.Options{})
	s.do(other, "agent_chat", args{"slug": "bo", "message": "deploy"})
	s.do(sam, "approval_decide", args{"id": s.do(other, "approvals_list", nil).Text("approvals.0.id"), "approve": true})
	assert.Zero(t, s.erase())
	s.As(sam).Refused(tools.Forbidden, "person_erase", args{"email": other})
}

func TestEraseGivesANoteBackToItsEarlierAuthor(t *testing.T) {
	s := newScene(t, officetest.Options{})
	active := idOf(s.do(other, "create_memory", args{"title": "Rule", "content": kept, "activate": true}))
	draft := idOf(s.do(other, "create_memory", args{"title": "Idea", "content": kept}))
	for _, id := range []string{active, draft} {
		s.do(sam, "update_memory", args{"memoryId": id, "title": gone, "content": gone})
	}
	s.do(sam, "activate_memory", args{"memoryId": draft})
	s.erase()
	for id, status := range map[string]string{active: "active", draft: "draft"} {
		note := s.As(other).Must("read_memory", args{"memoryId": id})
		assert.Equal(t, []string{status, kept}, []string{note.Text("status"), note.Text("content")})
	}
	assert.Empty(t, leaks(s.Stored()))
	assert.Zero(t, s.erase())
}

func TestEraseDeletesTheFoldersOfAgentsThatWorkedForThePersonAlone(t *testing.T) {
	s := newScene(t, officetest.Options{})
	s.do(sam, "agent_chat", args{"slug": "ada", "message": "Hello"})
	s.do(sam, "agent_chat", args{"slug": "bo", "message": "Hello"})
	s.do(other, "agent_chat", args{"slug": "bo", "message": "Hello"})
	folder := func(slug string) (dir string) {
		require.NoError(t, s.Office.Office.Store.View(t.Context(), func(v *session.View) error {
			id, _ := people.FindID(v, people.Agent, slug)
			dir = filepath.Join(s.Office.Office.Sandbox.Folder(id, sandbox.Overseers), "cache")
			return os.MkdirAll(filepath.Join(dir, "module"), 0o700)
		}))
		return dir
	}
	alone, shared := folder("ada"), folder("bo")
	require.NoError(t, os.Symlink(shared, filepath.Join(alone, "link")))
	require.NoError(t, os.Chmod(alone, 0o500))
	assert.Equal(t, 1, s.erase().Folders)
	assert.NoDirExists(t, alone)
	assert.DirExists(t, filepath.Join(shared, "module"))
}

func TestEraseEndsALiveRun(t *testing.T) {
	asked := make(chan struct{})
	o := modeltest.New(t, func(r *modeltest.Request) modeltest.Reply {
		close(asked)
		<-r.Context.Done()
		return modeltest.Reply{Text: gone + "late"}
	}).Office(officetest.Options{})
	run := o.As(sam).Must("agent_chat", args{"slug": "ada", "message": gone + "live"}).Text("run_id")
	o.As(sam).Must("agent_chat", args{"slug": "ada", "message": gone + "next"})
	<-asked

	o.As(other).Must("person_erase", args{"email": sam})
	assert.Equal(t, "killed", o.Wait(run).Text("status"))
	assert.Len(t, o.Entries("run.queued"), 1)
	o.Restart()
	assert.Empty(t, leaks(o.Stored()))
}

func TestEraseCancelsQueuedEmail(t *testing.T) {
	server := smtptest.New(t, smtptest.Options{})
	o := officetest.New(t, officetest.Options{Files: map[string]string{
		policy.OfficeFile:   "name: Test\n" + server.Policy(),
		"roles/mailer.yaml": "name: Mailer\ncapabilities: [mail.read, mail.send, mail.external]\n",
		"agents/ext.yaml":   strings.Replace(officetest.Agent("Ext", "sales", policy.RuntimeExternal), "engineer", "mailer", 1) + "autonomy: autonomous\n",
	}})
	o.Office.Stop() // so that the outbox keeps what it is given
	id := idOf(o.As(sam).Must("mail_compose", args{"to": []string{"ext"}, "subject": "Plans", "body": gone}))
	o.As("ext").Must("mail_forward", args{"messageId": id, "to": []string{"kim@example.net"}})
	o.As("ext").Must("mail_send", args{"to": []string{"lee@example.net"}, "subject": "Other", "body": kept})

	o.As(other).Must("person_erase", args{"email": sam})
	assert.Len(t, o.Entries("email.failed"), 1)
	o.Restart()
	assert.Equal(t, "Other", server.Next().Subject)
}

func TestEraseWaitsForABackupThatHoldsTheBlobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{})
		o.As(sam).Must("files_text", args{"name": "notes", "text": strings.Repeat(gone+" ", 1000)})
		synctest.Wait()
		release, err := files.HoldBlobs(t.Context(), o.Office.Ledger)
		require.NoError(t, err)
		refusal := o.As(other).Refused(tools.Unavailable, "person_erase", args{"email": sam})
		assert.Contains(t, refusal.Message, "a backup")
		assert.NotEmpty(t, leaks(folderBytes(t, filepath.Join(o.Dir, "blobs"))))

		time.AfterFunc(time.Minute, release)
		o.As(other).Must("person_erase", args{"email": sam})
		assert.Empty(t, leaks(folderBytes(t, o.Dir)))
	})
}

// cutOff ends once it has been asked some times whether it has.
type cutOff struct {
	context.Context
	left atomic.Int64
}

func (c *cutOff) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestEraseThatIsCutOffAnywhereCanBeRunAgain(t *testing.T) {
	s := newScene(t, officetest.Options{})
	s.plantChats()
	file, _ := s.plantFiles()
	s.plantMail(file)
	s.plantWork(file)

	var cuts int64
	for err := context.Canceled; err != nil; cuts++ {
		require.ErrorIs(t, err, context.Canceled)
		var job *erasure.Job
		require.NoError(t, s.Office.Office.Store.View(t.Context(), func(v *session.View) (err error) {
			job, err = erasure.For(v, sam)
			return err
		}))
		ctx := &cutOff{Context: t.Context()}
		ctx.left.Store(cuts)
		err = s.Office.Office.Erase(ctx, job)
	}
	assert.Greater(t, cuts, int64(30))
	assert.Empty(t, leaks(s.Stored()))
	assert.False(t, bytes.Contains(s.Stored(), []byte("answer/")), "the marks are dropped")
}

// BenchmarkErase erases a person who set off a tenth of an office's runs.
func BenchmarkErase(b *testing.B) {
	size := bulk.Sizes()[1]
	for b.Loop() {
		b.StopTimer()
		o := officetest.New(b, officetest.Options{})
		o.Office.Stop()
		for who, n := range map[string]int{sam: size / 10, other: size - size/10} {
			bulk.Fill(b, o.Office.Store, who, n, func(tx *session.Tx, i int) error {
				agent, _ := tx.Agent("bo")
				tx.Origin.People = []people.ID{tx.MyID()}
				thread, err := chat.OwnThread(tx, agent, "")
				if i%100 == 99 {
					thread, err = chat.NewThread(tx, agent)
				}
				if err != nil {
					return err
				}
				sent, err := o.Office.Chats.Post(tx, thread, "Please look at the figures for last week, and tell me what stands out.")
				if err != nil {
					return err
				}
				run, _ := runs.Get(tx, sent.Woken[0].Run)
				return o.Office.Runs.Kill(tx, run)
			})
		}
		b.StartTimer()
		require.Equal(b, size/10, o.As(other).Must("person_erase", args{"email": sam}).Value.(erasure.Counts).Transcripts)
	}
}
