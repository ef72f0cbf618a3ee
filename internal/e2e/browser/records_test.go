package browser

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/smtptest"
	"github.com/officed/officed/office/policy"
)

// fillRecords gives the pages of proposals, mail, files, invitations and settings something to show.
func (o *office) fillRecords() {
	sam, ext := o.As(owner), o.As("ext")
	o.ids["hire"] = sam.Must("hire_propose", args{
		"role": "engineer", "name": "Ivo", "department": "engineering", "read_repos": []string{"acme/api"}, "reason": "Reviews wait for two days.",
	}).Text("id")
	o.ids["promotion"] = sam.Must("person_role_add", args{"email": departmentViewer, "role": "lead", "department": "support"}).Text("id")
	o.ids["sales-proposal"] = sam.Must("agent_update", args{"slug": "zelda", "budget_usd_per_day": 9}).Text("id")
	sam.Must("invitations_create", args{"name": "Scout", "role": "assistant", "department": "research"})

	o.ids["folder"] = sam.Must("files_folders_create", args{"name": "Releases"}).Text("id")
	o.ids["file"] = sam.Must("files_text", args{"name": "Release 2.4.md", "folder_id": o.ids["folder"], "text": "To be written."}).Text("id")
	sam.Must("files_text", args{"id": o.ids["file"], "expected_version": 1, "text": "# Release 2.4\n\n" + review})
	sam.Must("files_text", args{"name": "On call.txt", "text": "Kim, then Sam."})
	sam.Must("files_trash", args{"id": sam.Must("files_text", args{"name": "Old plan.txt", "text": "No."}).Text("id")})
	ext.Must("files_text", args{"target": args{"name": "notes.md"}, "text": "Staging is slow."})
	o.ids["sales-file"] = sam.Must("files_text", args{"agent": "zane", "name": "quota.txt", "text": "March"}).Text("id")

	sam.Must("mail_send", args{"to": "zane", "subject": "The quota", "body": "How does it stand?"})
	o.Wait(sam.Must("mail_send", args{"to": "bo", "subject": "The status page", "body": "Is it up?"}).Text("run_id"))
	o.ids["thread"] = sam.Must("mail_compose", args{
		"to": []string{"ext"}, "subject": "Release notes for 2.4", "body": "Please check these.", "attachments": []string{o.ids["file"]},
	}).Text("thread_id")
	ext.Must("mail_reply", args{"messageId": ext.Must("mail_list", nil).Text("items.0.messageId"), "body": review})
	ext.Must("feedback_send", args{"message": "Staging was down twice today, and I had no way to tell."})
}

func TestInvitingSharingVerifyingAndHiring(t *testing.T) {
	t.Parallel()
	server := smtptest.New(t, smtptest.Options{})
	o := newOffice(t, false)
	o.WritePolicy(policy.OfficeFile, files[policy.OfficeFile]+server.Policy())
	sam := o.signIn(owner)
	sam.open("/people/new")
	sam.fill("email", "noor@example.com")
	sam.press("Send invitation")
	sam.see("Ready to merge")

	noor := launch(t, o.URL)
	noor.open(regexp.MustCompile(`/join/\w+`).FindString(server.Next().Text))
	noor.inspect("join")
	noor.press("Accept the invitation")
	noor.see("Waiting to be admitted")
	sam.press("Merge")
	sam.see("The change is in force.")
	noor.press("Check again")
	noor.see("Set a password")
	assert.Equal(t, "/account", noor.path())

	sam.open("/ledger?actor=noor@example.com&action=file")
	sam.live()
	file := filepath.Join(t.TempDir(), "minutes.txt")
	require.NoError(t, os.WriteFile(file, []byte("We agreed."), 0o600))
	noor.open("/files")
	must(noor, "choosing a file", chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{file}))
	noor.press("Upload")
	noor.press("minutes.txt")
	noor.see("We agreed.")
	sam.until(`document.querySelector("#entries tbody tr")`)

	sam.press("Verify")
	sam.see("The ledger is intact.")

	sam.open("/hire")
	sam.press("Engineer")
	sam.fill("name", "Gus")
	sam.fill("department", "engineering\r")
	sam.press("Propose hire")
	sam.press("Merge")
	sam.see("The change is in force.")
	assert.Equal(t, "Gus", o.As(owner).Must("agent_get", args{"slug": "gus"}).Text("name"))
}
