package mail_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/smtptest"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools"
)

const customer = "kim@example.net"

// withSMTP opens an office in which ext has mail.external under an autonomy
// mode, and far lacks it. Nobody there gets notices.
func withSMTP(t *testing.T, mode, settings string) (*officetest.Office, *smtptest.Server) {
	server := smtptest.New(t, smtptest.Options{})
	o := officetest.New(t, officetest.Options{Files: map[string]string{
		"office.yaml":       "name: Acme\n" + settings + server.Policy(),
		"roles/writer.yaml": "charter: Write.\ncapabilities: [mail.send, mail.external, files.write]\n",
		"agents/ext.yaml":   strings.Replace(officetest.DefaultFiles["agents/ext.yaml"], "engineer\n", "writer\n", 1) + "autonomy: " + mode + "\n",
	}})
	for _, person := range []string{owner, officetest.Admin, officetest.Approver} {
		o.As(person).Must("notices_set", args{"email": false})
	}
	return o, server
}

func TestOutsideMailArrivesWithItsAttachments(t *testing.T) {
	o, server := withSMTP(t, "autonomous", "")
	ext, content := o.As("ext"), strings.Repeat("\x00\xff\r\n.\r\n", 50_000)
	id := ext.Must("mail_send", with(letter(customer, "far", "KIM@example.net", "lee@example.net"), "attachments", []string{upload(t, o, content)})).Text("messageId")
	first, second := server.Next(), server.Next()
	assert.Equal(t, []string{customer, "lee@example.net"}, []string{first.To, second.To})
	assert.Equal(t, `"Ext at Acme" <office@example.com>`, first.Header.Get("From"))
	assert.Equal(t, "<kim@example.net>, <lee@example.net>", first.Header.Get("To"))
	assert.Equal(t, "Hello there", first.Text)
	assert.True(t, content == string(first.Files["données.bin"]))
	assert.Equal(t, []any{"accepted", "delivered"}, ext.Must("mail_status", args{"messageId": id}).Each("recipients", "status")[:2])

	ext.Must("mail_reply", args{"messageId": id, "body": "One more thing"})
	assert.Equal(t, first.Header.Get("Message-Id"), server.Next().Header.Get("In-Reply-To"))
	for _, e := range o.Entries("") {
		assert.NotContains(t, string(e.Data), "example.net")
	}
}

func TestOutsideMailWaitsForApproval(t *testing.T) {
	for name, agent := range map[string]string{"balanced, with the capability": "ext", "without it": "far"} {
		t.Run(name, func(t *testing.T) {
			o, server := withSMTP(t, "balanced", "")
			o.As(agent).Must("mail_send", letter(member))
			approval := o.As(agent).Refused(tools.ApprovalRequired, "mail_send", letter(customer, viewer)).ApprovalID
			assert.Empty(t, o.Entries("email"))
			assert.Empty(t, folder(o.As(viewer), "inbox", "id"))
			o.As(owner).Must("approval_decide", args{"id": approval, "approve": true})
			assert.Equal(t, customer, server.Next().To)
			assert.Len(t, o.Entries("email.queued"), 1)

			// The approver of a reply is told where it goes, which its input does not say.
			id := o.As(viewer).Must("mail_list", nil).Text("items.0.id")
			o.As(agent).Refused(tools.ApprovalRequired, "mail_reply", args{"messageId": id, "body": "More"})
			assert.Contains(t, o.As(owner).Must("approvals_list", nil).Text("approvals.0.details"), customer)
		})
	}
}

func TestAPersonsReplyStaysInTheOffice(t *testing.T) {
	o, _ := withSMTP(t, "autonomous", "")
	id := o.As("ext").Must("mail_send", letter(customer, member)).Text("messageId")
	o.As(member).Must("mail_reply", args{"id": id, "body": "Internal", "all": true})
	assert.Len(t, o.Entries("email.queued"), 1)
}

func TestOutsideMailIsBounded(t *testing.T) {
	o, _ := withSMTP(t, "autonomous", "mail: {outbound_per_day: 2}\n")
	ext := o.As("ext")
	big := upload(t, o, strings.Repeat("a", 15<<20+1))
	assert.Contains(t, ext.Refused(tools.Limit, "mail_send", with(letter(customer), "attachments", []string{big})).Message, "attachments")
	ext.Must("mail_send", letter(customer))
	assert.Contains(t, ext.Refused(tools.Limit, "mail_send", letter(customer, "lee@example.net", "far")).Recovery, "outbound_per_day")
	require.EqualValues(t, 1, o.As(owner).Must("notify_settings", nil).At("outbound_today"))
	ext.Must("mail_send", letter(customer))
	ext.Refused(tools.Limit, "mail_send", letter(customer))
	ext.Must("mail_send", letter("far"))
	assert.Len(t, folder(o.As("far"), "inbox", "messageId"), 1)
}
