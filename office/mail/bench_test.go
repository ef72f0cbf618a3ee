package mail_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/internal/bulk"
	"github.com/officed/officed/office/mail"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/session"
)

// BenchmarkPage times a page through the gate, with its entry, as one mailbox
// grows. Every other mail is a reply in one long thread.
func BenchmarkPage(b *testing.B) {
	const body = "The build is green again, and the release notes are in the shared folder."
	for _, size := range bulk.Sizes() {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			o := officetest.New(b, officetest.Options{})
			far := o.As("far")
			first := o.As("ext").Must("mail_send", letter("far"))
			bulk.Fill(b, o.Office.Store, "ext", size, func(tx *session.Tx, i int) (err error) {
				if i%2 == 0 {
					_, err = o.Office.Mail.Send(tx, mail.Draft{To: []string{"far"}, Subject: "Plans", Body: body})
				} else {
					it, _ := mail.Get(tx, tx.MyID(), mail.ID(first.Text("messageId")))
					_, err = o.Office.Mail.Reply(tx, it, false, body, nil)
				}
				return err
			})
			for _, page := range []struct {
				name, tool string
				in         args
			}{
				{"inbox", "mail_list", nil},
				{"next", "mail_list", args{"cursor": far.Must("mail_list", nil).Text("nextCursor")}},
				{"thread", "mail_thread", args{"threadId": first.Text("threadId"), "limit": 20}},
			} {
				require.Len(b, far.Must(page.tool, page.in).At("items"), 20)
				b.Run(page.name, func(b *testing.B) {
					for b.Loop() {
						far.Must(page.tool, page.in)
					}
				})
			}
		})
	}
}
