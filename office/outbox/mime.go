package outbox

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"mime"
	"slices"
	"strings"

	"github.com/emersion/go-message/mail"
)

// write streams a message in MIME.
func (o *Outbox) write(ctx context.Context, w io.Writer, a *attempt) error {
	header, utf8 := a.header(), map[string]string{"charset": "utf-8"}
	if len(a.message.Attachments) == 0 {
		header.SetContentType("text/plain", utf8)
		body, err := mail.CreateSingleInlineWriter(w, header)
		return writeText(body, err, a.message.Text)
	}
	parts, err := mail.CreateWriter(w, header)
	if err != nil {
		return err
	}
	var inline mail.InlineHeader
	inline.SetContentType("text/plain", utf8)
	body, err := parts.CreateSingleInline(inline)
	if err := writeText(body, err, a.message.Text); err != nil {
		return err
	}
	for _, file := range a.message.Attachments {
		if err := o.attach(ctx, parts, file); err != nil {
			return fmt.Errorf("attach a file: %w", err)
		}
	}
	return parts.Close()
}

// writeText fills a part, unless creating it failed.
func writeText(part io.WriteCloser, err error, text string) error {
	if err == nil {
		_, err = io.WriteString(part, text)
	}
	if err != nil {
		return err
	}
	return part.Close()
}

func (o *Outbox) attach(ctx context.Context, parts *mail.Writer, file Attachment) error {
	content, err := o.Open(ctx, file.Content)
	if err != nil {
		return err
	}
	defer content.Close()
	var header mail.AttachmentHeader
	kind, params, _ := mime.ParseMediaType(file.ContentType)
	header.SetContentType(cmp.Or(kind, "application/octet-stream"), params)
	header.SetFilename(file.Name)
	part, err := parts.CreateAttachment(header)
	if err != nil {
		return err
	}
	if _, err := io.Copy(part, content); err != nil {
		return err
	}
	return part.Close()
}

func (a *attempt) header() (h mail.Header) {
	m, from := a.message, a.account.From
	from.Name = cmp.Or(from.Name, a.account.office)
	if m.Author != "" {
		from.Name = m.Author + " at " + from.Name
	}
	to := []*mail.Address{{Address: m.To}}
	if len(m.Shown) > 0 {
		to = nil
		for _, shown := range m.Shown {
			to = append(to, &mail.Address{Address: shown})
		}
	}
	h.SetAddressList("From", []*mail.Address{&from})
	h.SetAddressList("To", to)
	setSubject(&h, m.Subject)
	h.SetDate(a.Created)
	h.SetMessageID(cmp.Or(m.Ref, string(a.ID)) + "@" + a.account.domain())
	if m.InReplyTo != "" {
		parent := []string{m.InReplyTo + "@" + a.account.domain()}
		h.SetMsgIDList("In-Reply-To", parent)
		h.SetMsgIDList("References", parent)
	}
	h.Set("Auto-Submitted", "auto-generated")
	return h
}

// setSubject also encodes a text that only looks encoded, which the library
// would pass on for the reader to decode into something else.
func setSubject(h *mail.Header, subject string) {
	if !strings.Contains(subject, "=?") {
		h.SetSubject(subject)
		return
	}
	const runesPerWord = 11 // at four bytes each, within a word's 75 characters
	var words []string
	for part := range slices.Chunk([]rune(subject), runesPerWord) {
		words = append(words, "=?utf-8?b?"+base64.StdEncoding.EncodeToString([]byte(string(part)))+"?=")
	}
	h.Set("Subject", strings.Join(words, " "))
}
