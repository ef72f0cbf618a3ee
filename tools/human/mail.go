package human

import (
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/mail"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/tools/kit"
)

// MailSendInput is the input of mail_send.
type MailSendInput struct {
	To      string `json:"to" required:"true" min:"1" max:"64" doc:"The agent's slug."`
	Subject string `json:"subject" required:"true" min:"1" max:"200" doc:"One line."`
	Body    string `json:"body" required:"true" min:"1" max:"50000" doc:"Plain text or Markdown."`
}

// MailSent is the result of mail_send.
type MailSent struct {
	ThreadID  mail.ThreadID `json:"thread_id"`
	MessageID mail.ID       `json:"message_id"`
	RunID     runs.ID       `json:"run_id" doc:"The run that answers. Empty unless status is started."`
	Status    string        `json:"status" enum:"started,waiting,delivered" doc:"waiting: the agent is paused. delivered: it runs outside the office."`
}

func mailSend(o *office.Office) kit.Declaration {
	return kit.Tool[MailSendInput, MailSent]{
		Name:        "mail_send",
		Title:       "Mail an agent",
		Description: "Opens a mail thread with an agent, which starts a run. Call run_get with wait_seconds for its reply. Mail to a paused agent waits until it is resumed.",
		Permission:  policy.MailSend,
		Target:      kit.OnAgent(func(in *MailSendInput) string { return in.To }),
		Write: func(tx *kit.Tx, in *MailSendInput) (MailSent, error) {
			sent, err := o.Mail.Send(tx, mail.Draft{To: []string{in.To}, Subject: in.Subject, Body: in.Body})
			if err != nil {
				return MailSent{}, err
			}
			out := MailSent{ThreadID: sent.Thread, MessageID: sent.ID, Status: "waiting"}
			if agent, _ := tx.Agent(in.To); runs.External(agent) {
				out.Status = "delivered"
			} else if len(sent.Runs) > 0 {
				out.Status, out.RunID = "started", sent.Runs[0]
			}
			return out, nil
		},
	}
}
