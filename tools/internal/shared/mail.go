package shared

import (
	"context"

	"github.com/officed/officed/office/files"
	"github.com/officed/officed/office/mail"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// OnMail is the target of a tool that names a mail in the caller's own
// mailbox. Those who hold see may know of it.
func OnMail[In any](see perms.Permission, id func(*In) mail.ID) kit.Finder[In] {
	return kit.Finder[In]{Kind: "mail", See: see, Find: func(v *kit.View, in *In) (tools.Target, error) {
		it, ok := mail.Get(v, v.MyID(), id(in))
		if !ok {
			return absent, nil
		}
		return tools.Target{ID: it.Target(), In: perms.Anywhere(), Hidden: !mail.MayRead(v, it.Message)}, nil
	}}
}

// OnMailThread is the target of a tool that names a thread in the caller's own mailbox.
func OnMailThread[In any](id func(*In) mail.ThreadID) kit.Finder[In] {
	return kit.Finder[In]{Kind: "thread", Find: func(v *kit.View, in *In) (tools.Target, error) {
		return tools.Target{ID: "thread:" + string(id(in)), In: perms.Anywhere(), Absent: !mail.HasThread(v, v.MyID(), id(in))}, nil
	}}
}

// MyMail returns the mail that [OnMail] found.
func MyMail(v *kit.View, id mail.ID) mail.Item {
	it, _ := mail.Get(v, v.MyID(), id)
	return it
}

// DownloadAttachment is the body of a detached tool that streams an attachment.
func DownloadAttachment[Out any](v *kit.View, k *files.Keeper, m *mail.Message, file files.ID, show func(files.Attachment, tools.Download) Out) (func(context.Context) (Out, error), error) {
	a, err := m.Attachment(file)
	if err != nil {
		return nil, err
	}
	source := k.Source(v, a.Content)
	return func(ctx context.Context) (Out, error) {
		content, err := source.Open(ctx)
		return show(a, tools.Download{Content: content, Length: a.Size, Filename: a.Name}), err
	}, nil
}
