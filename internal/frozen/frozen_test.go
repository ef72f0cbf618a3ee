package frozen_test

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/ledger/ledgertest"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/signin"
	"github.com/officed/officed/tools"
)

var freeze = flag.Bool("freeze", false, "freeze an office of the present format, if there is none")

const (
	frozenPassword = "a frozen password"
	frozenKey      = "a-frozen-model-key"
	// memoFile lies in a frozen office's folder.
	memoFile = "memo.json"
)

// memo is what was true of an office when it was frozen.
type memo struct {
	Key, Anchor string
	Reads       []frozenRead
}

type frozenRead struct {
	Table, Tool, Token string
	Args, Result       jsontext.Value
}

func frozenFile(format int) string { return fmt.Sprintf("testdata/format%d.zip", format) }

// A frozen office is never made again: it stands for what users have stored.
// The clock of synctest starts at the same time for each, so nothing expires.
func TestEachFrozenOfficeStillOpensWhole(t *testing.T) {
	if *freeze {
		synctest.Test(t, freezeOffice)
	}
	for format := 1; format <= session.Format; format++ {
		synctest.Test(t, func(t *testing.T) {
			s, was := thaw(t, frozenFile(format))
			report, err := s.Office.Ledger.Verify(t.Context(), ledger.VerifyOptions{Key: was.Key, Anchor: []byte(was.Anchor)})
			require.NoError(t, err)
			assert.True(t, report.OK, report)
			require.NotEmpty(t, was.Reads)
			for _, r := range was.Reads {
				var then, now any
				require.NoError(t, json.Unmarshal(r.Result, &then))
				require.NoError(t, json.Unmarshal(r.call(t, s), &now))
				holds(t, r.Tool, then, now)
			}
			carriesOn(t, s, was)
		})
	}
}

func thaw(t *testing.T, file string) (s *officed.Server, was memo) {
	archive, err := zip.OpenReader(file)
	require.NoError(t, err)
	defer archive.Close()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, archive))
	raw, err := fs.ReadFile(archive, memoFile)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(raw, &was))
	s, err = officed.Open(officed.Config{Dir: dir, Unwatched: true, NoSocket: true})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s, was
}

// carriesOn checks what no read shows, and that the office takes new work.
func carriesOn(t *testing.T, s *officed.Server, was memo) {
	_, err := s.Office.SignIn.ByPassword(t.Context(), signin.Attempt{Email: officetest.Owner, Password: frozenPassword})
	assert.NoError(t, err)
	assert.NoError(t, s.Office.Store.View(t.Context(), func(v *session.View) error {
		assert.NotContains(t, v.Redact(frozenKey), frozenKey, "its secrets still open")
		return nil
	}))
	chat := frozenRead{Table: "human", Tool: "agent_chat", Token: was.Reads[0].Token, Args: []byte(`{"slug":"bo","message":"Hello again"}`)}
	chat.call(t, s)
	synctest.Wait()
	assert.Equal(t, s.Office.Ledger.Head().Seq, ledgertest.Entries(t, s.Office.Ledger, ledger.Query{Action: "run"})[0].Seq, "its run ended")
	ledgertest.Verify(t, s.Office.Ledger)
}

func (r frozenRead) call(t *testing.T, s *officed.Server) jsontext.Value {
	caller, err := admission.Authority{Office: s.Office}.Authenticate(t.Context(), r.Table, r.Token)
	require.NoError(t, err, r.Tool)
	result, err := s.Gate.Call(t.Context(), caller, tools.ViaAPI, r.Table, r.Tool, r.Args)
	require.NoError(t, err, r.Tool)
	return result.JSON
}

// holds checks that a result has all that it had. It may have gained fields.
func holds(t *testing.T, path string, then, now any) {
	switch then := then.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for name, value := range then {
			holds(t, path+"."+name, value, fields[name])
		}
	case []any:
		if items, _ := now.([]any); assert.Len(t, items, len(then), path) {
			for i, item := range then {
				holds(t, fmt.Sprint(path, ".", i), item, items[i])
			}
		}
	default:
		assert.Equal(t, then, now, path)
	}
}

func freezeOffice(t *testing.T) {
	require.NoFileExists(t, frozenFile(session.Format))
	o := officetest.New(t, officetest.Options{Files: map[string]string{"office.yaml": "name: Frozen\ndefaults: {runtime: demo}\n"}})
	was := memo{Reads: furnish(o)}
	synctest.Wait()
	for i, r := range was.Reads {
		was.Reads[i].Result = r.call(t, o.Server)
	}
	anchor, err := o.Office.Ledger.Anchor(t.Context())
	require.NoError(t, err)
	was.Anchor = string(anchor)
	was.Key, err = o.Office.Ledger.VerifierKey(t.Context())
	require.NoError(t, err)
	raw, err := json.Marshal(was, jsontext.Multiline(true))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(o.Dir, memoFile), raw, 0o600))

	var packed bytes.Buffer
	o.Restart(func(*officed.Config) {
		w := zip.NewWriter(&packed)
		require.NoError(t, w.AddFS(os.DirFS(o.Dir)))
		require.NoError(t, w.Close())
	})
	require.NoError(t, os.WriteFile(frozenFile(session.Format), packed.Bytes(), 0o600))
}

// furnish gives an office some of everything, and returns the reads that show it.
func furnish(o *officetest.Office) (reads []frozenRead) {
	type args = officetest.Args
	read := func(kind credentials.Kind, tool string, in args) {
		holder := officetest.Owner
		if kind == credentials.Agent {
			holder = "ext"
		}
		raw, _ := json.Marshal(in)
		reads = append(reads, frozenRead{Table: string(kind), Tool: tool, Token: o.Token(kind, holder), Args: raw})
	}
	owner, ext := o.As(officetest.Owner), o.As("ext")
	chat := owner.Must("agent_chat", args{"slug": "ada", "message": "Please deploy"})
	o.Wait(chat.Text("run_id"))
	read(credentials.Human, "run_get", args{"id": chat.Text("run_id")})
	read(credentials.Human, "approvals_list", nil)
	read(credentials.Human, "agents_list", nil)
	owner.Must("agent_chat", args{"slug": "ext", "message": "Grüße"})
	read(credentials.Agent, "chat_entries", args{"chatId": ext.Must("chat_list", nil).Text("items.0.chatId")})
	owner.Must("mail_send", args{"to": "ext", "subject": "A subject", "body": "A body"})
	read(credentials.Agent, "mail_read", args{"messageId": ext.Must("mail_list", nil).Text("items.0.messageId")})
	read(credentials.Agent, "notifications_list", nil)
	read(credentials.Agent, "files_get", args{"fileId": ext.Must("files_text", args{"target": args{"name": "a.txt"}, "text": "Content"}).Text("fileId")})
	read(credentials.Agent, "memory_read", args{"memoryId": ext.Must("memory_write", args{"title": "A note", "content": "Kept"}).Text("memoryId")})
	task := owner.Must("create_task", args{"title": "A task", "description": "To do", "agentId": "ext"}).Text("taskId")
	owner.Must("comment_task", args{"taskId": task, "body": "A comment"})
	read(credentials.Platform, "read_task", args{"taskId": task})
	owner.Must("create_scheduled_job", args{"name": "Weekly", "agentId": "bo", "cron": "0 9 * * 1", "prompt": "Report", "timezone": "Europe/Paris"})
	read(credentials.Platform, "list_scheduled_jobs", nil)
	owner.Must("write_agent_file", args{"agentId": "ada", "path": "skills/own.md", "content": "A skill"})
	read(credentials.Platform, "list_agent_files", args{"agentId": "ada"})
	owner.Must("set_workspace_secret", args{"name": "CRM", "value": "a-frozen-secret"})
	read(credentials.Platform, "list_secrets", nil)
	owner.Must("hire_propose", args{"role": "engineer", "name": "Cy", "department": "engineering"})
	read(credentials.Admin, "proposals_list", nil)
	owner.Must("set_model_provider_key", args{"provider": "openai", "key": frozenKey})
	owner.Must("password_set", args{"password": frozenPassword})
	return reads
}
