package agent

import (
	"context"
	"iter"
	"time"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/mail"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/internal/shared"
	"github.com/officed/officed/tools/kit"
)

// maxThreadBody is the most bytes of each body in a page of a thread.
const maxThreadBody = 10_000

// MailParty is a sender or a recipient.
type MailParty struct {
	AccountID people.ID `json:"accountId,omitzero" doc:"Absent for an outside address."`
	Address   string    `json:"address" doc:"A slug or an email."`
}

// MailAttachment is a file as it was when it was attached.
type MailAttachment struct {
	FileID      files.ID `json:"fileId"`
	Version     int      `json:"version"`
	Name        string   `json:"name"`
	ContentType string   `json:"contentType"`
	Size        int64    `json:"size"`
}

// MailHeader is all of a mail but its text.
type MailHeader struct {
	MessageID   mail.ID          `json:"messageId"`
	ThreadID    mail.ThreadID    `json:"threadId"`
	InReplyTo   mail.ID          `json:"inReplyTo,omitzero"`
	Folder      mail.Folder      `json:"folder"`
	From        MailParty        `json:"from,omitzero" doc:"Absent on a notice from the office."`
	To          []MailParty      `json:"to"`
	Subject     string           `json:"subject"`
	SentAt      time.Time        `json:"sentAt"`
	Attachments []MailAttachment `json:"attachments,omitzero"`
	PurgeAt     time.Time        `json:"purgeAt,omitzero" doc:"When it leaves the trash for good."`
}

// MailSummary is a mail in a list.
type MailSummary struct {
	MailHeader
	Preview string `json:"preview"`
}

// Mail is a mail with its text.
type Mail struct {
	MailHeader
	Body      string `json:"body"`
	Truncated bool   `json:"truncated,omitzero" doc:"The body was cut short. mail_read gives all of it."`
}

func showMailHeader(v *kit.View, it mail.Item) MailHeader {
	h := MailHeader{
		MessageID: it.ID, ThreadID: it.Thread, InReplyTo: it.InReplyTo, Folder: it.Copy.Folder, PurgeAt: it.Copy.Expires,
		From: MailParty{it.From, people.Handle(v, it.From)}, Subject: it.Subject, SentAt: it.Sent,
	}
	for _, to := range it.To {
		h.To = append(h.To, MailParty{to.Account, to.Handle(v)})
	}
	for _, a := range it.Attachments {
		h.Attachments = append(h.Attachments, showAttachment(a))
	}
	return h
}

func readable(v *kit.View) func(mail.Item) bool {
	return func(it mail.Item) bool { return mail.MayRead(v, it.Message) }
}

func showAttachment(a files.Attachment) MailAttachment {
	return MailAttachment{a.File, a.Version, a.Name, a.ContentType, a.Size}
}

// MailListInput is the input of mail_list.
type MailListInput struct {
	Folder mail.Folder `json:"folder" default:"inbox" enum:"inbox,sent,archive,trash" record:"true" doc:"Which folder to list."`
	PageInput
}

// MailInput names a mail in the caller's mailbox.
type MailInput struct {
	MessageID mail.ID `json:"messageId" required:"true" min:"1" max:"64" doc:"The mail's id."`
}

func (in MailInput) mailID() mail.ID { return in.MessageID }

func onMail[In interface{ mailID() mail.ID }]() kit.Finder[In] {
	return shared.OnMail(policy.CapMailRead, func(in *In) mail.ID { return (*in).mailID() })
}

// MailThreadInput is the input of mail_thread.
type MailThreadInput struct {
	ThreadID mail.ThreadID `json:"threadId" required:"true" min:"1" max:"64" doc:"The thread's id."`
	Order    string        `json:"order" default:"oldest" enum:"oldest,newest" doc:"Which mail comes first."`
	Limit    int           `json:"limit" default:"5" min:"1" max:"20" doc:"The most mails to return."`
	Cursor   string        `json:"cursor" max:"2048" doc:"The nextCursor of the page before, unchanged."`
}

// MailDownloadInput names an attachment.
type MailDownloadInput struct {
	MailInput
	FileID files.ID `json:"fileId" max:"64" doc:"The attachment's fileId. Not needed if the mail has just one."`
}

// MailAttachmentText is the result of mail_download.
type MailAttachmentText struct {
	MailAttachment
	Text string `json:"text"`
}

// MailAttachmentStream is the result of mail_download_stream.
type MailAttachmentStream struct {
	MailAttachment
	tools.Download
}

func mailTools(o *office.Office) []kit.Declaration {
	return []kit.Declaration{
		mailList, mailRead, mailThread, mailSend(o), mailReply(o), mailForward(o), mailStatus,
		fileMail("mail_archive", "Archive a mail", "Moves a mail to your archive.", mail.MoveToArchive),
		fileMail("mail_trash", "Trash a mail", "Moves a mail to your trash, which deletes it at purgeAt. Others keep their copies.", mail.MoveToTrash),
		fileMail("mail_restore", "Restore a mail", "Brings a mail back from your trash or your archive.", mail.Restore),
		mailDownload(o), mailDownloadStream(o),
	}
}

var mailList = kit.Tool[MailListInput, List[MailSummary]]{
	Name:        "mail_list",
	Title:       "List mail",
	Description: "Lists a folder of your mailbox, newest first, with the start of each mail.",
	Permission:  policy.CapMailRead,
	Target:      kit.Own[MailListInput](),
	Read: func(v *kit.View, in *MailListInput) (out List[MailSummary], err error) {
		err = out.fill(session.Sift(v,
			session.Page{Query: table.Key("mail", string(in.Folder)), Limit: in.Limit, Cursor: in.Cursor},
			func(after string) iter.Seq2[string, mail.Item] { return mail.List(v, v.MyID(), in.Folder, after) },
			readable(v),
			func(it mail.Item) MailSummary { return MailSummary{showMailHeader(v, it), it.Preview} }))
		return out, err
	},
}

var mailRead = kit.Tool[MailInput, Mail]{
	Name:        "mail_read",
	Title:       "Read a mail",
	Description: "Gives one mail with all of its text. It acknowledges no notification.",
	Permission:  policy.CapMailRead,
	Target:      onMail[MailInput](),
	Read: func(v *kit.View, in *MailInput) (Mail, error) {
		return Mail{MailHeader: showMailHeader(v, shared.MyMail(v, in.MessageID)), Body: mail.Body(v, in.MessageID)}, nil
	},
}

var mailThread = kit.Tool[MailThreadInput, List[Mail]]{
	Name:        "mail_thread",
	Title:       "Read a thread",
	Description: "Gives the mails of a thread that you sent or received, with their text.",
	Permission:  policy.CapMailRead,
	Target:      shared.OnMailThread(func(in *MailThreadInput) mail.ThreadID { return in.ThreadID }),
	Read: func(v *kit.View, in *MailThreadInput) (out List[Mail], err error) {
		err = out.fill(session.Sift(v,
			session.Page{Query: table.Key("mail.thread", string(in.ThreadID), in.Order), Limit: in.Limit, Cursor: in.Cursor},
			func(after string) iter.Seq2[string, mail.Item] {
				return mail.InThread(v, v.MyID(), in.ThreadID, in.Order == "newest", after)
			},
			readable(v),
			func(it mail.Item) Mail {
				body := mail.Body(v, it.ID)
				return Mail{showMailHeader(v, it), text.Cut(body, maxThreadBody), len(body) > maxThreadBody}
			}))
		return out, err
	},
}

func fileMail(name, title, description string, move func(*kit.Tx, mail.Item) error) kit.Declaration {
	return kit.Tool[MailInput, MailHeader]{
		Name:        name,
		Title:       title,
		Description: description,
		Permission:  policy.CapMailRead,
		Target:      onMail[MailInput](),
		Idempotent:  true,
		Destructive: name == "mail_trash",
		Write: func(tx *kit.Tx, in *MailInput) (MailHeader, error) {
			it := shared.MyMail(tx.View, in.MessageID)
			err := move(tx, it)
			return showMailHeader(tx.View, it), err
		},
	}
}

func mailDownload(o *office.Office) kit.Declaration {
	return kit.Tool[MailDownloadInput, MailAttachmentText]{
		Name:        "mail_download",
		Title:       "Read an attachment",
		Description: "Gives an attachment that is UTF-8 text of at most 262,144 bytes, or the body of a mail that has none. Other attachments take mail_download_stream, in the API.",
		Permission:  policy.CapMailRead,
		Target:      onMail[MailDownloadInput](),
		Detached: func(v *kit.View, in *MailDownloadInput) (func(context.Context) (MailAttachmentText, error), error) {
			m := shared.MyMail(v, in.MessageID)
			if in.FileID == "" && len(m.Attachments) == 0 {
				body := mail.Body(v, in.MessageID)
				out := MailAttachmentText{MailAttachment{Name: "message.txt", ContentType: "text/plain", Size: int64(len(body))}, body}
				return func(context.Context) (MailAttachmentText, error) { return out, nil }, nil
			}
			a, err := m.Attachment(in.FileID)
			if err != nil {
				return nil, err
			}
			source := o.Files.Source(v, a.Content)
			return func(ctx context.Context) (MailAttachmentText, error) {
				content, err := source.Text(ctx)
				return MailAttachmentText{showAttachment(a), content}, err
			}, nil
		},
	}
}

func mailDownloadStream(o *office.Office) kit.Declaration {
	return kit.Tool[MailDownloadInput, MailAttachmentStream]{
		Name:        "mail_download_stream",
		Title:       "Download an attachment",
		Description: "Streams an attachment of any size and type.",
		Permission:  policy.CapMailRead,
		Target:      onMail[MailDownloadInput](),
		Detached: func(v *kit.View, in *MailDownloadInput) (func(context.Context) (MailAttachmentStream, error), error) {
			return shared.DownloadAttachment(v, o.Files, shared.MyMail(v, in.MessageID).Message, in.FileID,
				func(a files.Attachment, d tools.Download) MailAttachmentStream {
					return MailAttachmentStream{showAttachment(a), d}
				})
		},
	}
}
