package agent

import (
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/mail"
	"github.com/officed/officed/office/outbox"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// MailContent is what a mail says and carries.
type MailContent struct {
	Body        string     `json:"body" also:"text" required:"true" min:"1" max:"50000" doc:"Plain text or Markdown."`
	Attachments []files.ID `json:"attachments" max:"10" doc:"The fileIds of files to attach, as they are now."`
}

// MailRecipients says where a new thread goes.
type MailRecipients struct {
	To []string `json:"to" required:"true" lone:"true" min:"1" max:"20" doc:"Each an account id, a slug or an email. An email that no account has is outside the office."`
}

// MailSendInput is the input of mail_send.
type MailSendInput struct {
	MailRecipients
	Subject string `json:"subject" required:"true" min:"1" max:"200" doc:"One line."`
	MailContent
}

// MailReplyInput is the input of mail_reply.
type MailReplyInput struct {
	MailInput
	MailContent
	ReplyAll bool `json:"replyAll" record:"true" doc:"Also write to the mail's other recipients."`
}

// MailForwardInput is the input of mail_forward.
type MailForwardInput struct {
	MailInput
	MailRecipients
	Body string `json:"body" also:"text" max:"50000" doc:"A note to put above the mail."`
}

// MailDelivery is how far a mail has come to one recipient.
type MailDelivery struct {
	MailParty
	Status outbox.Status `json:"status" enum:"delivered,queued,accepted,failed,uncertain" doc:"delivered: it is in their mailbox. accepted: the mail server took it. uncertain: it may have, so do not send it again."`
	Reason string        `json:"reason,omitzero"`
}

// MailStatus is how far a mail has come.
type MailStatus struct {
	MessageID  mail.ID        `json:"messageId"`
	ThreadID   mail.ThreadID  `json:"threadId"`
	Recipients []MailDelivery `json:"recipients"`
}

// MailSent is the result of sending, replying and forwarding.
type MailSent struct {
	MailStatus
	NotWoken []people.ID `json:"notWoken,omitzero" doc:"Agents that have the mail, but whose work you may not start."`
}

func showMailStatus(v *kit.View, m *mail.Message) MailStatus {
	s := MailStatus{MessageID: m.ID, ThreadID: m.Thread}
	for _, to := range m.To {
		status, reason := to.Status(v)
		s.Recipients = append(s.Recipients, MailDelivery{MailParty{to.Account, to.Handle(v)}, status, reason})
	}
	return s
}

// sending makes the handler of a tool that sends a mail.
func sending[In any](send func(*kit.Tx, *In) (mail.Receipt, error)) func(*kit.Tx, *In) (MailSent, error) {
	return func(tx *kit.Tx, in *In) (MailSent, error) {
		r, err := send(tx, in)
		if err != nil {
			return MailSent{}, err
		}
		return MailSent{showMailStatus(tx.View, r.Message), r.NotWoken}, nil
	}
}

func mailSend(o *office.Office) kit.Declaration {
	return kit.Tool[MailSendInput, MailSent]{
		Name:        "mail_send",
		Title:       "Send mail",
		Description: "Opens a thread, and wakes the agents that it goes to. An outside address takes mail.external or an approval, and its replies do not come to you.",
		Permission:  policy.CapMailSend,
		Target:      kit.Own[MailSendInput](),
		Outside:     true,
		Write: sending(func(tx *kit.Tx, in *MailSendInput) (mail.Receipt, error) {
			return o.Mail.Send(tx, mail.Draft{To: in.To, Subject: in.Subject, Body: in.Body, Files: in.Attachments})
		}),
	}
}

func mailReply(o *office.Office) kit.Declaration {
	return kit.Tool[MailReplyInput, MailSent]{
		Name:        "mail_reply",
		Title:       "Reply to a mail",
		Description: "Answers a mail's sender in its thread. A reply to your own mail goes to its recipients.",
		Permission:  policy.CapMailSend,
		Target:      onMail[MailReplyInput](),
		Outside:     true,
		Write: sending(func(tx *kit.Tx, in *MailReplyInput) (mail.Receipt, error) {
			return o.Mail.Reply(tx, shared.MyMail(tx.View, in.MessageID), in.ReplyAll, in.Body, in.Attachments)
		}),
	}
}

func mailForward(o *office.Office) kit.Declaration {
	return kit.Tool[MailForwardInput, MailSent]{
		Name:        "mail_forward",
		Title:       "Forward a mail",
		Description: "Sends one mail, with its attachments, to others in a new thread.",
		Permission:  policy.CapMailSend,
		Target:      onMail[MailForwardInput](),
		Outside:     true,
		Write: sending(func(tx *kit.Tx, in *MailForwardInput) (mail.Receipt, error) {
			return o.Mail.Forward(tx, shared.MyMail(tx.View, in.MessageID), in.To, in.Body)
		}),
	}
}

var mailStatus = kit.Tool[MailInput, MailStatus]{
	Name:        "mail_status",
	Title:       "A mail's delivery",
	Description: "Shows how far a mail has come to each recipient.",
	Permission:  policy.CapMailRead,
	Target:      onMail[MailInput](),
	Read: func(v *kit.View, in *MailInput) (MailStatus, error) {
		return showMailStatus(v, shared.MyMail(v, in.MessageID).Message), nil
	},
}
