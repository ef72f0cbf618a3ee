package files

import (
	"iter"

	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/session"
)

// Page asks for part of a list.
type Page struct {
	Limit  int
	Cursor string
}

func (p Page) of(query ...string) session.Page {
	return session.Page{Query: table.Key(query...), Limit: p.Limit, Cursor: p.Cursor}
}

// spaceKeys returns the index key of each space that the actor may read.
func spaceKeys(v *session.View, spaces []Space) (keys []string) {
	for _, s := range spaces {
		if CanRead(v, s) {
			keys = append(keys, table.Key(string(s)))
		}
	}
	return keys
}

// List pages through the files of some spaces, the last created first.
func List[T any](v *session.View, spaces []Space, p Page, show func(*Item) T) ([]T, string, error) {
	return newestFirst(v, bySpace, "files", spaces, p, show)
}

// ListTrash pages through what was trashed in some spaces, the last trashed first.
func ListTrash[T any](v *session.View, spaces []Space, p Page, show func(*Item) T) ([]T, string, error) {
	return newestFirst(v, inTrash, "files.trash", spaces, p, show)
}

func newestFirst[T any](v *session.View, ix *table.Index[ID, Item], name string, spaces []Space, p Page, show func(*Item) T) ([]T, string, error) {
	keys := spaceKeys(v, spaces)
	return session.Sift(v, p.of(append([]string{name}, keys...)...), func(after string) iter.Seq2[string, *Item] {
		return ix.Scan(v, table.Under(keys...).Backward().From(after))
	}, func(it *Item) bool { return it.shown(v) }, show)
}

// Listing is one page of what a folder holds.
type Listing[T any] struct {
	Space Space
	// Trail holds the folders from the top down to the one that is listed.
	Trail []*Item
	Items []T
	Next  string
}

// Tree pages through what a place holds directly: folders, then files, by name.
func Tree[T any](v *session.View, in Place, p Page, show func(*Item) T) (l Listing[T], err error) {
	if in, l.Trail, err = in.resolve(v); err != nil {
		return Listing[T]{}, err
	}
	l.Space = in.Space
	key := folderKey(in.Space, in.Folder)
	l.Items, l.Next, err = session.Sift(v, p.of("files.tree", key), func(after string) iter.Seq2[string, *Item] {
		return byFolder.Scan(v, table.Under(key).From(after))
	}, func(it *Item) bool { return it.shown(v) }, show)
	return l, err
}

// History pages through a file's revisions, newest first.
func History[T any](v *session.View, id ID, p Page, show func(Revision) T) ([]T, string, error) {
	if _, err := getFile(v, id); err != nil {
		return nil, "", err
	}
	return session.Paginate(v, p.of("files.history", string(id)), func(after string) iter.Seq2[string, *storedRevision] {
		return revisions.Scan(v, table.Under(table.Key(string(id))).Backward().From(after))
	}, func(r *storedRevision) T { return show(r.Revision) })
}
