package admin

import (
	"context"
	"iter"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/mail"
	"github.com/officed/officed/office/outbox"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// MailParty is a sender or a recipient.
type MailParty struct {
	Address string        `json:"address" doc:"A slug or an email."`
	Name    string        `json:"name,omitzero"`
	Kind    people.Kind   `json:"kind,omitzero" doc:"Absent for an outside address."`
	Status  outbox.Status `json:"status,omitzero" doc:"How far the mail has come to an outside address."`
	Reason  string        `json:"reason,omitzero"`
}

// MailAttachment is a file as it was when it was attached.
type MailAttachment struct {
	FileID      files.ID `json:"file_id"`
	Version     int      `json:"version"`
	Name        string   `json:"name"`
	ContentType string   `json:"content_type"`
	Size        int64    `json:"size"`
}

// Mail is a mail as one mailbox holds it.
type Mail struct {
	ID          mail.ID          `json:"id"`
	ThreadID    mail.ThreadID    `json:"thread_id"`
	Folder      mail.Folder      `json:"folder"`
	Unread      bool             `json:"unread,omitzero"`
	From        MailParty        `json:"from,omitzero" doc:"Absent on a notice from the office."`
	To          []MailParty      `json:"to"`
	Subject     string           `json:"subject"`
	Preview     string           `json:"preview"`
	Body        string           `json:"body,omitzero" doc:"Given in a thread."`
	Attachments []MailAttachment `json:"attachments,omitzero"`
	Sent        time.Time        `json:"sent_at"`
	PurgeAt     time.Time        `json:"purge_at,omitzero" doc:"When it leaves the trash for good."`
	RunID       runs.ID          `json:"run_id,omitzero" doc:"The run that wrote it, if you may see that."`
}

// Mailbox is a page of a folder.
type Mailbox struct {
	List[Mail]
	Unread int `json:"unread" doc:"The unread mails of a person's whole inbox."`
}

// MailDownload is an attachment as a stream.
type MailDownload struct {
	MailAttachment
	tools.Download
}

func showMail(v *kit.View, it mail.Item) Mail {
	m := Mail{
		ID: it.ID, ThreadID: it.Thread, Folder: it.Copy.Folder, Unread: it.Copy.Unread, PurgeAt: it.Copy.Expires,
		From: showMailParty(v, mail.Recipient{Account: it.From}), Subject: it.Subject, Preview: it.Preview, Sent: it.Sent,
	}
	if it.Run != "" && v.Can(policy.RunRead, v.TargetOf(it.From)) {
		m.RunID = it.Run
	}
	for _, to := range it.To {
		m.To = append(m.To, showMailParty(v, to))
	}
	for _, a := range it.Attachments {
		m.Attachments = append(m.Attachments, showMailAttachment(a))
	}
	return m
}

func showMailParty(v *kit.View, to mail.Recipient) MailParty {
	if a, ok := people.Get(v, to.Account); ok {
		return MailParty{Address: a.Handle, Name: a.Name, Kind: a.Kind}
	}
	party := MailParty{Address: to.Address}
	if to.Address != "" {
		party.Status, party.Reason = to.Status(v)
	}
	return party
}

func showMailAttachment(a files.Attachment) MailAttachment {
	return MailAttachment{a.File, a.Version, a.Name, a.ContentType, a.Size}
}

// MailListInput is the input of mail_list.
type MailListInput struct {
	Folder mail.Folder `json:"folder" default:"inbox" enum:"inbox,sent,archive,trash" record:"true" doc:"Which folder to list."`
	PageInput
}

func (in *MailListInput) read(v *kit.View, owner people.ID) (out Mailbox, err error) {
	out.Unread = mail.Unread(v, owner)
	out.Items, out.NextCursor, err = session.Paginate(v,
		session.Page{Query: table.Key("mail", string(owner), string(in.Folder)), Limit: in.Limit, Cursor: in.Cursor},
		func(after string) iter.Seq2[string, mail.Item] { return mail.List(v, owner, in.Folder, after) },
		func(it mail.Item) Mail { return showMail(v, it) })
	return out, err
}

// MailThreadInput is the input of mail_thread.
type MailThreadInput struct {
	ThreadID mail.ThreadID `json:"thread_id" required:"true" min:"1" max:"64" doc:"The thread's id."`
	Order    string        `json:"order" default:"oldest" enum:"oldest,newest" doc:"Which mail comes first."`
	PageInput
}

func (in *MailThreadInput) read(v *kit.View, owner people.ID) (out List[Mail], err error) {
	if !mail.HasThread(v, owner, in.ThreadID) {
		return out, fault.New(fault.NotFound, "no such thread in this mailbox")
	}
	out.Items, out.NextCursor, err = session.Paginate(v,
		session.Page{Query: table.Key("mail.thread", string(owner), string(in.ThreadID), in.Order), Limit: in.Limit, Cursor: in.Cursor},
		func(after string) iter.Seq2[string, mail.Item] {
			return mail.InThread(v, owner, in.ThreadID, in.Order == "newest", after)
		},
		func(it mail.Item) Mail {
			m := showMail(v, it)
			m.Body = mail.Body(v, it.ID)
			return m
		})
	return out, err
}

// MailInput names a mail.
type MailInput struct {
	ID mail.ID `json:"id" required:"true" min:"1" max:"64" doc:"The mail's id."`
}

func (in MailInput) mailID() mail.ID { return in.ID }

func onMail[In interface{ mailID() mail.ID }]() kit.Finder[In] {
	return shared.OnMail("", func(in *In) mail.ID { return (*in).mailID() })
}

// MailDownloadInput names an attachment.
type MailDownloadInput struct {
	MailInput
	FileID files.ID `json:"file_id" max:"64" doc:"The attachment's file_id. Not needed if the mail has just one."`
}

func (in *MailDownloadInput) read(v *kit.View, k *files.Keeper, owner people.ID) (func(context.Context) (MailDownload, error), error) {
	it, ok := mail.Get(v, owner, in.ID)
	if !ok {
		return nil, fault.New(fault.NotFound, "no such mail in this mailbox")
	}
	return shared.DownloadAttachment(v, k, it.Message, in.FileID,
		func(a files.Attachment, d tools.Download) MailDownload { return MailDownload{showMailAttachment(a), d} })
}

// AgentMailbox names the agent whose mail is read.
type AgentMailbox struct {
	Agent string `json:"agent" required:"true" min:"1" max:"64" doc:"The agent's slug."`
}

func (in AgentMailbox) slug() string { return in.Agent }

func (in AgentMailbox) owner(v *kit.View) people.ID {
	a, _ := v.Agent(in.Agent)
	return a.Account.ID
}

func onAgentMailbox[In interface{ slug() string }]() kit.Finder[In] {
	return kit.OnAgent(func(in *In) string { return (*in).slug() })
}

// The inputs of the tools that read an agent's mailbox.
type (
	// AgentMailListInput is the input of agent_mail_list.
	AgentMailListInput struct {
		AgentMailbox
		MailListInput
	}
	// AgentMailThreadInput is the input of agent_mail_thread.
	AgentMailThreadInput struct {
		AgentMailbox
		MailThreadInput
	}
	// AgentMailDownloadInput is the input of agent_mail_download.
	AgentMailDownloadInput struct {
		AgentMailbox
		MailDownloadInput
	}
)

func myMailTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[MailListInput, Mailbox]{
			Name:        "mail_list",
			Title:       "Your mail",
			Description: "Lists a folder of your own mailbox, newest first.",
			Permission:  policy.AccountManage,
			Target:      kit.Own[MailListInput](),
			Read:        func(v *kit.View, in *MailListInput) (Mailbox, error) { return in.read(v, v.MyID()) },
		},
		kit.Tool[MailThreadInput, List[Mail]]{
			Name:        "mail_thread",
			Title:       "Read a thread",
			Description: "Gives the mails of a thread that you sent or received, with their text.",
			Permission:  policy.AccountManage,
			Target:      shared.OnMailThread(func(in *MailThreadInput) mail.ThreadID { return in.ThreadID }),
			Read:        func(v *kit.View, in *MailThreadInput) (List[Mail], error) { return in.read(v, v.MyID()) },
		},
		kit.Tool[MailDownloadInput, MailDownload]{
			Name:        "mail_download",
			Title:       "Download an attachment",
			Description: "Streams an attachment of a mail in your mailbox.",
			Permission:  policy.AccountManage,
			Target:      onMail[MailDownloadInput](),
			Detached: func(v *kit.View, in *MailDownloadInput) (func(context.Context) (MailDownload, error), error) {
				return in.read(v, o.Files, v.MyID())
			},
		},
	}
}

func agentMailTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		kit.Tool[AgentMailListInput, Mailbox]{
			Name:        "agent_mail_list",
			Title:       "An agent's mail",
			Description: "Lists a folder of an agent's mailbox, newest first.",
			Permission:  policy.RunTranscriptRead,
			Target:      onAgentMailbox[AgentMailListInput](),
			Read:        func(v *kit.View, in *AgentMailListInput) (Mailbox, error) { return in.read(v, in.owner(v)) },
		},
		kit.Tool[AgentMailThreadInput, List[Mail]]{
			Name:        "agent_mail_thread",
			Title:       "Read an agent's thread",
			Description: "Gives the mails of a thread that an agent sent or received, with their text.",
			Permission:  policy.RunTranscriptRead,
			Target:      onAgentMailbox[AgentMailThreadInput](),
			Read:        func(v *kit.View, in *AgentMailThreadInput) (List[Mail], error) { return in.read(v, in.owner(v)) },
		},
		kit.Tool[AgentMailDownloadInput, MailDownload]{
			Name:        "agent_mail_download",
			Title:       "Download an agent's attachment",
			Description: "Streams an attachment of a mail in an agent's mailbox.",
			Permission:  policy.RunTranscriptRead,
			Target:      onAgentMailbox[AgentMailDownloadInput](),
			Detached: func(v *kit.View, in *AgentMailDownloadInput) (func(context.Context) (MailDownload, error), error) {
				return in.read(v, o.Files, in.owner(v))
			},
		},
	}
}
