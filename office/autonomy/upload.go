package autonomy

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/session"
)

// maxShownBytes bounds the text of an upload that its request quotes.
const maxShownBytes = 8000

// WithUpload returns a call that comes with content which has been received.
func (c Call) WithUpload(v *session.View, u *files.Upload) Call {
	summary := u.Summary()
	summary.Start = text.Cut(v.Redact(summary.Start), maxShownBytes)
	c.Upload, c.received = &summary, u
	return c
}

func describeUpload(text *strings.Builder, u *files.Summary) {
	fmt.Fprintf(text, "\nIts content has %s bytes, with the SHA-256 %s.\n", humanize.Comma(u.Size), u.SHA256)
	if u.Start != "" {
		fmt.Fprintf(text, "It begins:\n%s\n", quote(u.Start))
	}
}

// call makes an approved call, with the content that waited for it.
func (s *Calls) call(ctx context.Context, a Approved, source files.Source) error {
	if a.Upload != nil {
		content, err := source.Open(ctx)
		if err != nil {
			s.store.Log.Error("an approved upload could not be read", "approval", a.Approval.ID, "error", err)
			return fault.New(fault.Unavailable, "the stored content could not be read")
		}
		defer content.Close()
		a.Content, a.Length = files.Parked{Reader: content, ID: a.Approval.Upload}, a.Upload.Size
	}
	return s.gate.Call(ctx, a)
}
