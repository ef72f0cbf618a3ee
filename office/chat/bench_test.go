package chat_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/chat"
	"github.com/officed/officed/office/internal/bulk"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/session"
)

// BenchmarkPage times a page through the gate, with its entry, as the entries
// of one chat and the chats of one agent grow.
func BenchmarkPage(b *testing.B) {
	for _, size := range bulk.Sizes() {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			o := officetest.New(b, officetest.Options{})
			ext := o.As("ext")
			id := ext.Must("chat_create", args{"members": []string{member}}).Text("chatId")
			bulk.Fill(b, o.Office.Store, "ext", size, func(tx *session.Tx, _ int) error {
				if _, err := chat.Create(tx, "Another", []string{member}); err != nil {
					return err
				}
				c, _ := chat.Get(tx, chat.ID(id))
				_, err := o.Office.Chats.Post(tx, c, "The build is green again, and the release notes are in the shared folder.")
				return err
			})
			for _, page := range []struct {
				name, tool string
				in         args
			}{
				{"newest", "chat_entries", args{"chatId": id, "limit": 20}},
				{"middle", "chat_entries", args{"chatId": id, "limit": 20, "after": size / 2}},
				{"chats", "chat_list", nil},
			} {
				require.Len(b, ext.Must(page.tool, page.in).At("items"), 20)
				b.Run(page.name, func(b *testing.B) {
					for b.Loop() {
						ext.Must(page.tool, page.in)
					}
				})
			}
		})
	}
}
