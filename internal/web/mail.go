package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/officed/officed/office/mail"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/admin"
	"github.com/officed/officed/tools/human"
)

const (
	mailsPerPage = 10 // of a thread
	// offeredFiles is how many of the newest shared files a mail offers to attach.
	offeredFiles = 12
)

// mailbox is the viewer's own, or with an Agent that agent's.
type mailbox struct {
	Agent *human.Desk
	// Path is that of its page.
	Path string
}

type mailboxPage struct {
	mailbox
	admin.Mailbox
	Folder string
}

// Who names the other side of a mail.
func (p mailboxPage) Who(m admin.Mail) string {
	if p.Folder == "sent" {
		return "To " + partyNames(m.To[:min(len(m.To), 3)]...)
	}
	return partyNames(m.From)
}

func partyNames(parties ...admin.MailParty) string {
	var names []string
	for _, p := range parties {
		names = append(names, cmp.Or(p.Name, p.Address, "The office"))
	}
	return strings.Join(names, ", ")
}

type mailThreadPage struct {
	mailbox
	// Mails are oldest first, and Earlier is the cursor of those before them.
	Mails   []admin.Mail
	Earlier string
	Last    admin.Mail
	Unread  bool
	Files   []option
}

type composePage struct {
	Agents   []admin.Staffer
	Files    []option
	Attached []string
}

func (s *Site) mailRoutes() {
	s.page("/mail", "mailbox", loadMailbox)
	s.page("/mail/new", "mail-new", loadCompose)
	s.page("/mail/{thread}", "mail-thread", loadMailThread)
	s.page("/agents/{slug}/mail", "mailbox", loadMailbox)
	s.page("/agents/{slug}/mail/{thread}", "mail-thread", loadMailThread)
	s.form("/mail", action{Tool: "admin.mail_compose", Then: "/mail/{thread_id}", Done: "The mail is sent."})
	s.form("/mail/{thread_id}/read", action{Tool: "admin.mail_mark_read", Then: "/mail/{thread_id}"})
	s.form("/mail/reply", action{Tool: "admin.mail_reply", Then: "/mail/{thread_id}", Done: "The reply is sent."})
	s.form("/mail/{id}/archive", action{Tool: "admin.mail_archive", Done: "The mail is archived."})
	s.form("/mail/{id}/trash", action{Tool: "admin.mail_trash", Done: "The mail is in the trash."})
	s.form("/mail/{id}/restore", action{Tool: "admin.mail_restore", Done: "The mail is restored."})
	s.download("/mail/{id}/attachments/{file_id}", "admin.mail_download")
	s.download("/agents/{agent}/mail/{id}/attachments/{file_id}", "admin.agent_mail_download")
}

// readMail calls mail_list or mail_thread, or its twin for the agent that the path names.
func readMail[Out any](v *view, tool string, in args) (Out, mailbox) {
	in["cursor"] = v.Query("cursor")
	slug := v.Param("slug")
	if slug == "" {
		v.Watch(mail.Topic(v.Me.ID))
		return read[Out](v, "admin."+tool, in), mailbox{Path: "/mail"}
	}
	in["agent"] = slug
	out := read[Out](v, "admin.agent_"+tool, in)
	return out, mailbox{new(readAgent(v)), join("/agents", []any{slug, "mail"})}
}

func loadMailbox(v *view) any {
	v.Title = "Mail"
	p := mailboxPage{Folder: cmp.Or(v.Query("folder"), "inbox")}
	p.Mailbox, p.mailbox = readMail[admin.Mailbox](v, "mail_list", args{"folder": p.Folder, "limit": rowsPerPage})
	return p
}

func loadMailThread(v *view) any {
	list, box := readMail[admin.List[admin.Mail]](v, "mail_thread", args{"thread_id": v.Param("thread"), "order": "newest", "limit": mailsPerPage})
	p := mailThreadPage{mailbox: box, Mails: list.Items, Earlier: list.NextCursor}
	slices.Reverse(p.Mails)
	for _, m := range p.Mails {
		p.Last, p.Unread = m, p.Unread || m.Unread
	}
	if v.Title = cmp.Or(p.Last.Subject, "Mail"); box.Agent == nil {
		p.Files = readAttachable(v)
	}
	return p
}

func loadCompose(v *view) any {
	v.Title = "New mail"
	p := composePage{Agents: read[admin.Staff](v, "admin.agents_find", args{"limit": rowsPerPage}).Items, Files: readAttachable(v)}
	if id := v.Query("attach"); id != "" {
		file := read[admin.FileDetails](v, "admin.files_show", args{"id": id})
		p.Attached = []string{id}
		p.Files = slices.Insert(slices.DeleteFunc(p.Files, func(o option) bool { return o.Value == id }), 0, option{Value: id, Label: file.Name})
	}
	return p
}

func readAttachable(v *view) (offered []option) {
	if !v.Can(policy.FilesRead) {
		return nil
	}
	for _, f := range read[admin.List[admin.File]](v, "admin.files_list", args{"limit": offeredFiles}).Items {
		offered = append(offered, option{Value: string(f.ID), Label: f.Name})
	}
	return offered
}
