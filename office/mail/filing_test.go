package mail_test

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/mail"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

const day = 24 * time.Hour

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func newFile(c officetest.Client, name, text string) string {
	return c.Must("files_text", args{"target": args{"name": name}, "text": text}).Text("fileId")
}

// upload streams a file into ext's vault.
func upload(t *testing.T, o *officetest.Office, content string) string {
	t.Helper()
	caller, err := admission.Authority{Office: o.Office}.Authenticate(t.Context(), "agent", o.Token(credentials.Agent, "ext"))
	require.NoError(t, err)
	_, err = o.Gate.Upload(t.Context(), caller, tools.ViaAPI, "agent", "files_upload", []byte(`{"target":{"name":"données.bin"}}`),
		strings.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	return o.As("ext").Must("files_list", nil).Text("items.0.fileId")
}

func TestEachMailboxFilesItsOwnCopy(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	id := o.As("ext").Must("mail_send", letter("far", member)).Text("messageId")
	for _, step := range [][2]string{
		{"mail_archive", "archive"}, {"mail_archive", "archive"}, {"mail_trash", "trash"}, {"mail_trash", "trash"},
		{"mail_restore", "archive"}, {"mail_restore", "inbox"}, {"mail_restore", "inbox"}, {"mail_trash", "trash"},
	} {
		assert.Equal(t, step[1], o.As("far").Must(step[0], args{"messageId": id}).Text("folder"))
		assert.Equal(t, []any{id}, folder(o.As("far"), step[1], "messageId"))
	}
	o.As("far").Refused(tools.Conflict, "mail_archive", args{"messageId": id})
	assert.Empty(t, folder(o.As("far"), "inbox", "messageId"))
	assert.Equal(t, []any{id}, folder(o.As("ext"), "sent", "messageId"))
	assert.Len(t, o.Entries("mail.restored"), 2)

	assert.NotEmpty(t, o.As(member).Must("mail_trash", args{"id": id}).Text("purge_at"))
	assert.EqualValues(t, 0, o.As(member).Must("mail_list", nil).At("unread"))
	assert.Nil(t, o.As(member).Must("mail_restore", args{"id": id}).At("purge_at"))
}

func TestTheLastCopyTakesTheTextAndAttachmentsWithIt(t *testing.T) {
	inBubble(t, officetest.Options{Files: map[string]string{"office.yaml": "name: Acme\nmail: {trash_days: 2}\n"}}, func(t *testing.T, o *officetest.Office) {
		ext, far := o.As("ext"), o.As("far")
		file := newFile(ext, "a.txt", "12345")
		id := ext.Must("mail_send", with(letter("far"), "attachments", []string{file, file})).Text("messageId")
		ref := args{"messageId": id}
		kept := func() (body string, stored int64) {
			require.NoError(t, o.Office.Store.View(t.Context(), func(v *session.View) error {
				body, stored = mail.Body(v, mail.ID(id)), files.Storage(v).Used
				return nil
			}))
			return body, stored
		}
		ext.Must("files_trash", args{"fileId": file})
		ext.Must("mail_trash", ref)
		far.Must("mail_trash", ref)
		pass(2*day - time.Minute)
		far.Must("mail_restore", ref)
		pass(60 * day)
		ext.Refused(tools.NotFound, "mail_read", ref)
		assert.Equal(t, "12345", far.Must("mail_download", ref).Text("text"))

		forwarded := args{"messageId": far.Must("mail_forward", args{"messageId": id, "to": []string{"far"}}).Text("messageId")}
		far.Must("mail_trash", ref)
		pass(2 * day)
		body, stored := kept()
		assert.Empty(t, body)
		assert.EqualValues(t, 5, stored, "the forwarded mail still holds the file")

		far.Must("mail_trash", forwarded)
		pass(2 * day)
		_, stored = kept()
		assert.Zero(t, stored)
		assert.Len(t, o.Entries("mail.deleted"), 3)
	})
}

func TestAnAttachmentStaysAsItWasSent(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	ext, far := o.As("ext"), o.As("far")
	one, two := newFile(ext, "one.txt", "first"), newFile(ext, "two.txt", "other")
	far.Refused(tools.NotFound, "mail_send", with(letter("ext"), "attachments", []string{one}))
	id := ext.Must("mail_send", with(letter("far"), "attachments", []string{one, two})).Text("messageId")
	ext.Must("files_text", args{"target": args{"fileId": one, "expectedVersion": 1}, "text": "second"})

	assert.Equal(t, "first", far.Must("mail_download", args{"messageId": id, "fileId": one}).Text("text"))
	far.Refused(tools.Invalid, "mail_download", args{"messageId": id})
	far.Refused(tools.NotFound, "mail_download", args{"messageId": id, "fileId": newFile(ext, "three.txt", "private")})

	forwarded := far.Must("mail_forward", args{"messageId": id, "to": []string{member}, "body": "See below"})
	got := o.As(member).Must("mail_thread", args{"thread_id": forwarded.Text("threadId")})
	assert.Equal(t, "Fwd: Plans", got.Text("items.0.subject"))
	assert.Regexp(t, `(?s)^See below\n\n.*From: ext\nTo: far\n.*Hello there$`, got.Text("items.0.body"))
	assert.Equal(t, []any{"one.txt", "two.txt"}, got.Each("items.0.attachments", "name"))
}

func TestDownloadingAMailWithNoAttachmentGivesItsBody(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	id := o.As("ext").Must("mail_send", letter("far")).Text("messageId")
	assert.Equal(t, "Hello there", o.As("far").Must("mail_download", args{"messageId": id}).Text("text"))
	o.As("far").Refused(tools.NotFound, "mail_download", args{"messageId": id, "fileId": "absent"})
}

func TestBinaryAndLargeAttachmentsStream(t *testing.T) {
	for code, content := range map[tools.Code]string{tools.Invalid: "\xff\x00", tools.Limit: strings.Repeat("a", files.MaxText+1)} {
		o := officetest.New(t, officetest.Options{})
		id := o.As("ext").Must("mail_send", with(letter("far", viewer), "attachments", []string{upload(t, o, content)})).Text("messageId")
		o.As("far").Refused(code, "mail_download", args{"messageId": id})
		o.As(lead).Refused(tools.NotFound, "agent_mail_download", args{"agent": "ada", "id": id})
		for _, r := range []officetest.Result{
			o.As("far").Must("mail_download_stream", args{"messageId": id}),
			o.As(viewer).Must("mail_download", args{"id": id}),
			o.As(lead).Must("agent_mail_download", args{"agent": "ext", "id": id}),
		} {
			got, err := io.ReadAll(r.Download.Content)
			require.NoError(t, err)
			require.NoError(t, r.Download.Content.Close())
			assert.Equal(t, content, string(got))
			assert.Equal(t, "données.bin", r.Download.Filename)
		}
	}
}
