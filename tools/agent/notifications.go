package agent

import (
	"iter"
	"strconv"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/approvals"
	"github.com/officed/officed/office/chat"
	"github.com/officed/officed/office/mail"
	"github.com/officed/officed/office/notifications"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/office/tasks"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// Notification is the latest event of one chat, mail thread or request.
type Notification struct {
	NotificationID notifications.ID    `json:"notificationId"`
	Kind           string              `json:"kind" doc:"Such as chat, mail or approval."`
	State          notifications.State `json:"state"`
	Through        uint64              `json:"through" doc:"The position of its latest event, for notifications_read."`
	FromID         people.ID           `json:"fromId,omitzero" doc:"Whose act that event was."`
	ChatID         string              `json:"chatId,omitzero"`
	ThreadID       string              `json:"threadId,omitzero" doc:"A thread that is not a chat. It may hold several new messages."`
	MessageID      string              `json:"messageId,omitzero" doc:"The latest mail of that thread."`
	ApprovalID     string              `json:"approvalId,omitzero"`
	TaskID         string              `json:"taskId,omitzero"`
	Ref            string              `json:"ref,omitzero" doc:"The cause, for any other kind."`
	UpdatedAt      time.Time           `json:"updatedAt"`
}

func showNotification(n *notifications.Notification) Notification {
	out := Notification{NotificationID: n.ID, Kind: n.Cause.Kind, State: n.State, Through: n.Position, FromID: n.Cause.By, UpdatedAt: n.Updated}
	switch n.Cause.Kind {
	case chat.ThreadKind:
		out.ChatID = n.Thread.ID
	case mail.Kind:
		out.ThreadID, out.MessageID = n.Thread.ID, n.Cause.Ref
	case tasks.Kind:
		out.TaskID = n.Thread.ID
	case approvals.CauseKind:
		out.ApprovalID = n.Cause.Ref
	default:
		out.ThreadID, out.Ref = n.Thread.ID, n.Cause.Ref
	}
	return out
}

// Notifications is a page of notifications, oldest first.
type Notifications struct {
	List[Notification] `json:",embed"`
	Through            uint64 `json:"through" doc:"The position of the last item. Pass it to notifications_read once you have dealt with all up to there."`
}

// NotificationsPage asks for a page of notifications.
type NotificationsPage struct {
	After     uint64 `json:"after" doc:"Only those with an event behind this position."`
	PageInput `json:",embed"`
}

func (in *NotificationsPage) read(v *kit.View, states ...notifications.State) (out Notifications, err error) {
	query := []string{"notifications", strconv.FormatUint(in.After, 10)}
	for _, state := range states {
		query = append(query, string(state))
	}
	err = out.fill(session.Paginate(v, session.Page{Query: table.Key(query...), Limit: in.Limit, Cursor: in.Cursor},
		func(resume string) iter.Seq2[string, *notifications.Notification] {
			return notifications.List(v, v.Me.ID, in.After, resume, states...)
		}, showNotification))
	if out.Through = in.After; len(out.Items) > 0 {
		out.Through = out.Items[len(out.Items)-1].Through
	}
	return out, err
}

// NotificationsInput is the input of notifications_list.
type NotificationsInput struct {
	State             notifications.State `json:"state" default:"unread" enum:"unread,all" record:"true" doc:"Which to list."`
	NotificationsPage `json:",embed"`
}

var notificationsList = kit.Tool[NotificationsInput, Notifications]{
	Name:        "notifications_list",
	Title:       "List notifications",
	Description: "Lists what waits for you, oldest first: one item for each chat, mail thread or decided request. It acknowledges nothing.",
	Permission:  policy.CapNotificationsRead,
	Target:      kit.Own[NotificationsInput](),
	Read: func(v *kit.View, in *NotificationsInput) (Notifications, error) {
		if in.State == notifications.Unread {
			return in.read(v, notifications.Unread)
		}
		return in.read(v, notifications.Unread, notifications.Read)
	},
}

// NotificationsWaitInput is the input of notifications_wait.
type NotificationsWaitInput struct {
	WaitSeconds       int `json:"waitSeconds" also:"timeoutSeconds" default:"50" min:"0" max:"50" doc:"The longest to wait."`
	NotificationsPage `json:",embed"`
}

var notificationsWait = kit.Tool[NotificationsWaitInput, Notifications]{
	Name:        "notifications_wait",
	Title:       "Wait for a notification",
	Description: "Returns your unread notifications as soon as there is one, or none when the time is up. It acknowledges nothing.",
	Permission:  policy.CapNotificationsRead,
	Target:      kit.Own[NotificationsWaitInput](),
	Read: func(v *kit.View, in *NotificationsWaitInput) (Notifications, error) {
		return in.read(v, notifications.Unread)
	},
	Wait: func(v *kit.View, in *NotificationsWaitInput, out Notifications) (string, time.Duration) {
		if len(out.Items) > 0 {
			return "", 0
		}
		return notifications.Topic(v.Me.ID), time.Duration(in.WaitSeconds) * time.Second
	},
}

// NotificationsStatus is the result of notifications_status.
type NotificationsStatus struct {
	Unread  int    `json:"unread"`
	Through uint64 `json:"through" doc:"The position of your latest event."`
	Dropped int    `json:"dropped" doc:"How many were ever dropped unread, as too many waited. What they pointed at is kept."`
}

func showNotificationsStatus(v *kit.View) NotificationsStatus {
	s := notifications.StatusOf(v, v.Me.ID)
	return NotificationsStatus{s.Unread, s.Position, s.Dropped}
}

var notificationsStatus = kit.Tool[kit.None, NotificationsStatus]{
	Name:        "notifications_status",
	Title:       "Count notifications",
	Description: "Says how many notifications are unread.",
	Permission:  policy.CapNotificationsRead,
	Target:      kit.Own[kit.None](),
	Read:        func(v *kit.View, _ *kit.None) (NotificationsStatus, error) { return showNotificationsStatus(v), nil },
}

// NotificationsReadInput is the input of notifications_read.
type NotificationsReadInput struct {
	Through        uint64           `json:"through" required:"true" record:"true" doc:"The through of the item or page that you dealt with, unchanged."`
	NotificationID notifications.ID `json:"notificationId" max:"64" doc:"Acknowledge only this one. By default, all up to through."`
}

// NotificationsRead is the result of notifications_read.
type NotificationsRead struct {
	Acknowledged int `json:"acknowledged"`
	Unread       int `json:"unread" doc:"How many are still unread."`
}

var notificationsRead = kit.Tool[NotificationsReadInput, NotificationsRead]{
	Name:        "notifications_read",
	Title:       "Acknowledge notifications",
	Description: "Marks notifications read, up to the position that you saw. One with a later event stays unread.",
	Permission:  policy.CapNotificationsRead,
	Idempotent:  true,
	Target: kit.Finder[NotificationsReadInput]{Kind: "notification", Find: func(v *kit.View, in *NotificationsReadInput) (tools.Target, error) {
		if in.NotificationID == "" {
			return tools.Target{ID: v.Actor, In: perms.Anywhere()}, nil
		}
		n, ok := notifications.Get(v, in.NotificationID)
		return tools.Target{ID: "notification:" + string(in.NotificationID), In: perms.Anywhere(), Absent: !ok, Hidden: ok && n.Account != v.Me.ID}, nil
	}},
	Write: func(tx *kit.Tx, in *NotificationsReadInput) (NotificationsRead, error) {
		var only *notifications.Notification
		if in.NotificationID != "" {
			only, _ = notifications.Get(tx, in.NotificationID)
		}
		count, err := notifications.Acknowledge(tx, only, in.Through)
		return NotificationsRead{count, notifications.StatusOf(tx, tx.Me.ID).Unread}, err
	},
}

func notificationTools() []kit.Declaration {
	return []kit.Declaration{notificationsList, notificationsStatus, notificationsRead, notificationsWait}
}
