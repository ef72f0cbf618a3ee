package notifications_test

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/office/internal/bulk"
	"github.com/officed/officed/office/notifications"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

type args = officetest.Args

func chatTo(o *officetest.Office, from, slug string) officetest.Result {
	return o.As(from).Must("agent_chat", args{"slug": slug, "message": "hello"})
}

// notify gives an agent an event on each of the subjects from up to to.
func notify(t testing.TB, o *officetest.Office, slug string, from, to int) {
	bulk.Fill(t, o.Office.Store, slug, to-from, func(tx *session.Tx, i int) error {
		agent, _ := tx.Agent(slug)
		notifications.Notify(tx, runs.Wake{Agent: agent, Cause: runs.Cause{Kind: "errand", Ref: strconv.Itoa(from + i)}})
		return nil
	})
}

func TestChatMailAndApprovalsReachAnExternalAgent(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	ext, owner := o.As("ext"), o.As(officetest.Owner)
	sent := chatTo(o, officetest.Member, "ext")
	assert.Equal(t, []any{"delivered", ""}, []any{sent.At("status"), sent.At("run_id")})
	mail := owner.Must("mail_send", args{"to": "ext", "subject": "s", "body": "b"})
	approval := ext.Must("approval_request", args{"title": "May I?"}).Text("approvalId")
	owner.Must("approval_decide", args{"id": approval, "approve": false})
	group := ext.Must("chat_create", args{"members": []string{"far", officetest.Owner}}).Text("chatId")
	ext.Must("chat_post", args{"chatId": group, "text": "@ext tells nobody but the others"})

	list := ext.Must("notifications_list", nil)
	assert.Equal(t, []any{"chat", "mail", "approval"}, list.Each("items", "kind"))
	assert.Equal(t, []any{sent.At("chat_id"), mail.At("thread_id"), approval},
		[]any{list.At("items.0.chatId"), list.At("items.1.threadId"), list.At("items.2.approvalId")})
	assert.Equal(t, []any{group}, o.As("far").Must("notifications_list", nil).Each("items", "chatId"))
	assert.Empty(t, o.Entries("run"))

	ext.Must("chat_post", args{"chatId": sent.At("chat_id"), "text": "hello back"})
	assert.Equal(t, "hello back", o.As(officetest.Member).Must("chat_entries", args{"id": sent.At("chat_id")}).Text("items.0.text"))
}

func TestOnlyReadAcknowledgesAndANewerEventStaysUnread(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	ext := o.As("ext")
	read := func(in args) []any {
		r := ext.Must("notifications_read", in)
		return []any{r.At("acknowledged"), r.At("unread")}
	}
	chat := chatTo(o, officetest.Member, "ext").Text("chat_id")
	chatTo(o, officetest.Owner, "ext")
	seen := ext.Must("notifications_wait", nil)
	ext.Must("chat_entries", args{"chatId": chat})
	assert.EqualValues(t, 2, ext.Must("notifications_status", nil).At("unread"))

	chatTo(o, officetest.Member, "ext")
	stale := args{"notificationId": seen.At("items.0.notificationId"), "through": seen.At("items.0.through")}
	assert.Equal(t, []any{0.0, 2.0}, read(stale))
	assert.Equal(t, []any{1.0, 1.0}, read(args{"through": seen.At("through")}))
	assert.Equal(t, []any{0.0, 1.0}, read(args{"through": seen.At("through")}))
	o.Restart()
	assert.Equal(t, []any{chat}, ext.Must("notifications_list", nil).Each("items", "chatId"))
	assert.Equal(t, []any{"read", "unread"}, ext.Must("notifications_list", args{"state": "all"}).Each("items", "state"))

	ext.Refused(tools.Invalid, "notifications_read", args{"through": 4})
	ext.Refused(tools.Invalid, "notifications_read", nil)
	o.As("far").Refused(tools.NotFound, "notifications_read", stale)
	stale["through"] = 3
	assert.Equal(t, []any{1.0, 0.0}, read(stale))
	assert.Len(t, o.Entries("notifications.read"), 2)
	chatTo(o, officetest.Member, "ext")
	assert.EqualValues(t, 1, ext.Must("account_status", nil).At("unreadNotifications"))
}

func TestWaitHoldsUntilAnEventOrItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := officetest.New(t, officetest.Options{})
		ext := o.As("ext")
		ext.Refused(tools.Invalid, "notifications_wait", args{"waitSeconds": 51})
		wait := func(in args) (time.Duration, []any) {
			start := time.Now()
			items := ext.Must("notifications_wait", in).Each("items", "through")
			return time.Since(start), items
		}
		time.AfterFunc(3*time.Second, func() { chatTo(o, officetest.Member, "far") })
		time.AfterFunc(7*time.Second, func() { chatTo(o, officetest.Member, "ext") })
		for _, c := range []struct {
			in    args
			took  time.Duration
			items []any
		}{{nil, 7 * time.Second, []any{1.0}}, {nil, 0, []any{1.0}}, {args{"after": 1}, 50 * time.Second, []any{}}} {
			took, items := wait(c.in)
			assert.Equal(t, c.took, took)
			assert.Equal(t, c.items, items)
		}
		assert.Len(t, o.Entries("mcp.agent.notifications_wait"), 4)
	})
}

func TestTheOldestGoPastTheBoundReadOnesFirst(t *testing.T) {
	o := officetest.New(t, officetest.Options{})
	ext := o.As("ext")
	first := func() []any {
		return ext.Must("notifications_list", args{"state": "all", "limit": 2}).Each("items", "ref")
	}
	notify(t, o, "ext", 0, notifications.MaxKept)
	second := ext.Must("notifications_list", nil)
	ext.Must("notifications_read", args{"notificationId": second.At("items.1.notificationId"), "through": 2})
	assert.Equal(t, "20", ext.Must("notifications_list", args{"cursor": second.At("nextCursor")}).Text("items.0.ref"))

	notify(t, o, "ext", -1, 0)
	assert.Equal(t, []any{"0", "2"}, first())
	notify(t, o, "ext", -2, -1)
	assert.Equal(t, []any{"2", "3"}, first())
	assert.JSONEq(t, `{"unread":10000,"through":10002,"dropped":1}`, string(ext.Must("notifications_status", nil).JSON))
}
