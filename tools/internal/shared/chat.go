package shared

import (
	"iter"
	"strconv"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/chat"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

// OnChat is the target of a tool that names a chat. It is hidden from those
// who may not read it. see is the permission of the tools that read it.
func OnChat[In any](see perms.Permission, id func(*In) chat.ID) kit.Finder[In] {
	return kit.Finder[In]{Kind: "chat", See: see, Find: func(v *kit.View, in *In) (tools.Target, error) {
		c, ok := chat.Get(v, id(in))
		if !ok {
			return absent, nil
		}
		return tools.Target{ID: c.Target(), In: perms.Anywhere(), Hidden: !chat.MayRead(v, c)}, nil
	}}
}

// PageOfChat returns a page of a chat's entries: newest first, or oldest first
// from behind a position.
func PageOfChat[Item any](v *kit.View, id chat.ID, after *uint64, limit int, cursor string, show func(*chat.Entry) Item) ([]Item, string, error) {
	from, scan := "", func(resume string) iter.Seq2[string, *chat.Entry] { return chat.Newest(v, id, resume) }
	if after != nil {
		from = strconv.FormatUint(*after, 10)
		scan = func(resume string) iter.Seq2[string, *chat.Entry] { return chat.Since(v, id, *after, resume) }
	}
	return session.Paginate(v, session.Page{Query: table.Key("chat", string(id), from), Limit: limit, Cursor: cursor}, scan, show)
}
