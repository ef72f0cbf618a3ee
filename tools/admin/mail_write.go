package admin

import (
	"slices"

	"github.com/officed/officed/office"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/mail"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// MailContent is what a mail says and carries.
type MailContent struct {
	Body        string     `json:"body" required:"true" min:"1" max:"50000" doc:"Plain text or Markdown."`
	Attachments []files.ID `json:"attachments" max:"10" doc:"The ids of files to attach, as they are now."`
}

// MailComposeInput is the input of mail_compose.
type MailComposeInput struct {
	To      []string `json:"to" required:"true" min:"1" max:"20" doc:"The agents' slugs."`
	Subject string   `json:"subject" required:"true" min:"1" max:"200" doc:"One line."`
	MailContent
}

// MailReplyInput is the input of mail_reply.
type MailReplyInput struct {
	MailInput
	MailContent
	All bool `json:"all" record:"true" doc:"Also write to the mail's other recipients in the office."`
}

// MailSent is the result of mail_compose and mail_reply.
type MailSent struct {
	ID       mail.ID       `json:"id"`
	ThreadID mail.ThreadID `json:"thread_id"`
	RunIDs   []runs.ID     `json:"run_ids" doc:"The runs that it started at once."`
}

func mailSent(r mail.Receipt, err error) (MailSent, error) {
	if err != nil {
		return MailSent{}, err
	}
	return MailSent{r.ID, r.Thread, r.Runs}, nil
}

// MailMarkInput is the input of mail_mark_read.
type MailMarkInput struct {
	ThreadID mail.ThreadID `json:"thread_id" required:"true" min:"1" max:"64" doc:"The thread's id."`
}

func mailTools(o *office.Office) []kit.Declaration {
	return slices.Concat(myMailTools(o), agentMailTools(o), []kit.Declaration{
		kit.Tool[MailComposeInput, MailSent]{
			Name:        "mail_compose",
			Title:       "Write to agents",
			Description: "Opens a mail thread with one or more agents, which wakes each. Their answers come to your mailbox.",
			Permission:  policy.MailSend,
			Target:      kit.Anywhere[MailComposeInput](),
			Write: func(tx *kit.Tx, in *MailComposeInput) (MailSent, error) {
				return mailSent(o.Mail.Send(tx, mail.Draft{To: in.To, Subject: in.Subject, Body: in.Body, Files: in.Attachments}))
			},
		},
		kit.Tool[MailReplyInput, MailSent]{
			Name:        "mail_reply",
			Title:       "Reply to a mail",
			Description: "Answers a mail of your mailbox in its thread. It takes mail.send on each agent that it goes to.",
			Permission:  policy.MailSend,
			Target:      onMail[MailReplyInput](),
			Write: func(tx *kit.Tx, in *MailReplyInput) (MailSent, error) {
				return mailSent(o.Mail.Reply(tx, shared.MyMail(tx.View, in.ID), in.All, in.Body, in.Attachments))
			},
		},
		mailMarkRead,
		fileMail("mail_archive", "Archive a mail", "Moves a mail to your archive.", mail.MoveToArchive),
		fileMail("mail_trash", "Trash a mail", "Moves a mail to your trash, which deletes it at purge_at. Others keep their copies.", mail.MoveToTrash),
		fileMail("mail_restore", "Restore a mail", "Brings a mail back from your trash or your archive.", mail.Restore),
	})
}

var mailMarkRead = kit.Tool[MailMarkInput, Done]{
	Name:        "mail_mark_read",
	Title:       "Mark a thread as read",
	Description: "Marks each mail of a thread in your mailbox as read.",
	Permission:  policy.AccountManage,
	Target:      shared.OnMailThread(func(in *MailMarkInput) mail.ThreadID { return in.ThreadID }),
	Idempotent:  true,
	Write: func(tx *kit.Tx, in *MailMarkInput) (Done, error) {
		mail.MarkRead(tx, in.ThreadID)
		return Done{"read"}, nil
	},
}

func fileMail(name, title, description string, move func(*kit.Tx, mail.Item) error) kit.Declaration {
	return kit.Tool[MailInput, Mail]{
		Name:        name,
		Title:       title,
		Description: description,
		Permission:  policy.AccountManage,
		Target:      onMail[MailInput](),
		Idempotent:  true,
		Destructive: name == "mail_trash",
		Write: func(tx *kit.Tx, in *MailInput) (Mail, error) {
			it := shared.MyMail(tx.View, in.ID)
			err := move(tx, it)
			return showMail(tx.View, it), err
		},
	}
}
