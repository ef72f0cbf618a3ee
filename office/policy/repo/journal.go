package repo

import (
	"context"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"
)

// Page is a commit for a journal: a remote's branch that holds one file, and
// whose history is every version of it. Adding one costs the same however long
// that is, and leaves nothing on this machine.
type Page struct {
	store   *memory.Storage
	objects []plumbing.Hash
	parent  plumbing.Hash
}

// NewPage makes the commit that follows tip, which is "" for a new journal.
func NewPage(tip, file string, contents []byte, message string) (*Page, error) {
	p := &Page{store: memory.NewStorage(), parent: plumbing.NewHash(tip)}
	blob, err := putContent(p.store, plumbing.BlobObject, contents)
	if err != nil {
		return nil, err
	}
	tree, err := put(p.store, &object.Tree{Entries: []object.TreeEntry{{Name: file, Mode: filemode.Regular, Hash: blob}}})
	if err != nil {
		return nil, err
	}
	c := &object.Commit{Author: office.signature(), Committer: office.signature(), Message: message + "\n", TreeHash: tree}
	if tip != "" {
		c.ParentHashes = []plumbing.Hash{p.parent}
	}
	commit, err := put(p.store, c)
	p.objects = []plumbing.Hash{commit, tree, blob}
	return p, err
}

// Commit returns the page's hash.
func (p *Page) Commit() string { return p.objects[0].String() }

// Append adds a page to a journal, unless that has moved on.
func (m Remote) Append(ctx context.Context, branch string, p *Page) error {
	return m.push(ctx, p.store, p.objects, branch, p.parent, p.objects[0])
}

// IsJournal reports whether a branch holds nothing but one file.
func (m Remote) IsJournal(ctx context.Context, branch, file string) (bool, error) {
	store := memory.NewStorage()
	tip, err := m.fetch(ctx, store, branch, 1, nil)
	if err != nil {
		return false, err
	}
	files, err := filesAt(store, tip)
	delete(files, file)
	return len(files) == 0, err
}
