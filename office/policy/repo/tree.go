package repo

import (
	"bytes"
	"fmt"
	"iter"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// A tree is kept as git encodes it, since a change touches one of what may be
// thousands of entries. Each is an octal mode, a space, a name, a zero and a hash.
type tree []byte

type treeEntry []byte

const hashSize = len(plumbing.ZeroHash)

func newTreeEntry(e object.TreeEntry) treeEntry {
	return append(fmt.Appendf(nil, "%o %s\x00", uint32(e.Mode), e.Name), e.Hash[:]...)
}

func (e treeEntry) name() []byte      { return e[bytes.IndexByte(e, ' ')+1 : len(e)-hashSize-1] }
func (e treeEntry) id() plumbing.Hash { return plumbing.Hash(e[len(e)-hashSize:]) }

// isDir allows for the leading zero that some programs write.
func (e treeEntry) isDir() bool {
	return bytes.HasPrefix(bytes.TrimPrefix(e, []byte("0")), []byte("40000 "))
}

// sortName appends the name by which git orders an entry.
func (e treeEntry) sortName(b []byte) []byte {
	if b = append(b, e.name()...); e.isDir() {
		return append(b, '/')
	}
	return b
}

// entries yields those of t, up to one that is malformed.
func (t tree) entries() iter.Seq[treeEntry] {
	return func(yield func(treeEntry) bool) {
		for rest := t; ; {
			zero := bytes.IndexByte(rest, 0)
			end := zero + 1 + hashSize
			if zero < 0 || end > len(rest) || bytes.IndexByte(rest[:zero], ' ') < 0 || !yield(treeEntry(rest[:end])) {
				return
			}
			rest = rest[end:]
		}
	}
}

// readTree returns the tree with a hash, which may be zero.
func (r *Repo) readTree(id plumbing.Hash) (t tree, err error) {
	if t, known := r.trees[id]; known || id.IsZero() {
		return t, nil
	}
	if t, err = r.store.read(plumbing.TreeObject, id); err != nil {
		return nil, err
	}
	unread := len(t)
	for e := range t.entries() {
		unread -= len(e)
	}
	if unread > 0 {
		return nil, fmt.Errorf("%w: %s", object.ErrMalformedTree, id)
	}
	r.trees[id] = t
	return t, nil
}

// find returns the entry with a name, or nil.
func (t tree) find(name string) treeEntry {
	for e := range t.entries() {
		if string(e.name()) == name {
			return e
		}
	}
	return nil
}

// with returns t with some entries replaced, by name. One with no hash is removed.
func (t tree) with(changed map[string]object.TreeEntry) tree {
	var added []treeEntry
	for _, e := range changed {
		if !e.Hash.IsZero() {
			added = append(added, newTreeEntry(e))
		}
	}
	var x, y []byte
	compare := func(a, b treeEntry) int {
		x, y = a.sortName(x[:0]), b.sortName(y[:0])
		return bytes.Compare(x, y)
	}
	slices.SortFunc(added, compare)
	next := make(tree, 0, len(t)+len(slices.Concat(added...)))
	for e := range t.entries() {
		for ; len(added) > 0 && compare(added[0], e) < 0; added = added[1:] {
			next = append(next, added[0]...)
		}
		if _, replaced := changed[string(e.name())]; !replaced {
			next = append(next, e...)
		}
	}
	return append(next, slices.Concat(added...)...)
}
