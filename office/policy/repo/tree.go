package repo

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// A tree is kept as git encodes it, since a change touches one of what may be
// thousands of entries. Each is an octal mode, a space, a name, a zero and a hash.
type tree []treeEntry

type treeEntry []byte

const hashSize = len(plumbing.ZeroHash)

func newTreeEntry(e object.TreeEntry) treeEntry {
	return append(fmt.Appendf(nil, "%o %s\x00", uint32(e.Mode), e.Name), e.Hash[:]...)
}

func (e treeEntry) name() []byte      { return e[bytes.IndexByte(e, ' ')+1 : len(e)-hashSize-1] }
func (e treeEntry) id() plumbing.Hash { return plumbing.Hash(e[len(e)-hashSize:]) }

func (e treeEntry) isDir() bool {
	mode, _ := filemode.New(string(e[:bytes.IndexByte(e, ' ')]))
	return mode == filemode.Dir
}

// sortName is the name by which git orders an entry.
func (e treeEntry) sortName() string {
	if e.isDir() {
		return string(e.name()) + "/"
	}
	return string(e.name())
}

// readTree returns the tree with a hash, which may be zero.
func (r *Repo) readTree(id plumbing.Hash) (t tree, err error) {
	if id.IsZero() {
		return nil, nil
	}
	data, err := r.store.read(plumbing.TreeObject, id)
	if err != nil {
		return nil, err
	}
	for t = make(tree, 0, len(data)/32); len(data) > 0; {
		zero := bytes.IndexByte(data, 0)
		end := zero + 1 + hashSize
		if zero < 0 || end > len(data) || bytes.IndexByte(data[:zero], ' ') < 0 {
			return nil, fmt.Errorf("%w: %s", object.ErrMalformedTree, id)
		}
		t, data = append(t, data[:end]), data[end:]
	}
	return t, nil
}

// find returns the entry with a name, or nil.
func (t tree) find(name string) treeEntry {
	if i := slices.IndexFunc(t, func(e treeEntry) bool { return string(e.name()) == name }); i >= 0 {
		return t[i]
	}
	return nil
}

// with replaces some entries, by name. One with no hash is removed.
func (t tree) with(changed map[string]object.TreeEntry) tree {
	t = slices.DeleteFunc(t, func(e treeEntry) bool { _, ok := changed[string(e.name())]; return ok })
	for _, e := range changed {
		if !e.Hash.IsZero() {
			entry := newTreeEntry(e)
			at, _ := slices.BinarySearchFunc(t, entry.sortName(), func(e treeEntry, name string) int { return strings.Compare(e.sortName(), name) })
			t = slices.Insert(t, at, entry)
		}
	}
	return t
}

// Encode fills an object with the tree.
func (t tree) Encode(o plumbing.EncodedObject) error {
	o.SetType(plumbing.TreeObject)
	w, err := o.Writer()
	if err != nil {
		return err
	}
	_, err = w.Write(slices.Concat(t...))
	return errors.Join(err, w.Close())
}
