package repo

import (
	"bytes"
	"cmp"
	"io"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"github.com/officed/officed/office/policy"
)

// Author is who a commit names.
type Author struct{ Name, Email string }

// office commits what no person wrote through it.
var office = Author{Name: "officed", Email: "officed@localhost"}

var unfitForSignature = strings.NewReplacer("<", "", ">", "", "\n", " ")

func (a Author) signature() object.Signature {
	email := cmp.Or(a.Email, office.Email)
	return object.Signature{
		Name: unfitForSignature.Replace(cmp.Or(a.Name, email)), Email: unfitForSignature.Replace(email), When: time.Now().UTC(),
	}
}

// blobID is the hash of a file's contents, or zero for no file.
func blobID(data []byte) plumbing.Hash {
	if data == nil {
		return plumbing.ZeroHash
	}
	return plumbing.ComputeHash(plumbing.BlobObject, data)
}

// borrowed is an object that reads its content where that lies, which may be megabytes.
type borrowed struct {
	plumbing.MemoryObject
	id      plumbing.Hash
	content []byte
}

func (o *borrowed) Hash() plumbing.Hash { return o.id }

func (o *borrowed) Reader() (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(o.content)), nil
}

// putContent stores an object, unless it is there.
func putContent(s storer.EncodedObjectStorer, kind plumbing.ObjectType, content []byte) (plumbing.Hash, error) {
	o := &borrowed{id: plumbing.ComputeHash(kind, content), content: content}
	if s.HasEncodedObject(o.id) == nil {
		return o.id, nil
	}
	o.SetType(kind)
	o.SetSize(int64(len(content)))
	return s.SetEncodedObject(o)
}

func put(s storer.EncodedObjectStorer, o interface {
	Encode(plumbing.EncodedObject) error
}) (plumbing.Hash, error) {
	encoded := &plumbing.MemoryObject{}
	if err := o.Encode(encoded); err != nil {
		return plumbing.ZeroHash, err
	}
	return s.SetEncodedObject(encoded)
}

// putTree stores the tree base, which may be zero, with some files changed.
// It returns zero for a tree with nothing in it.
func (r *Repo) putTree(base plumbing.Hash, changes map[string]version) (plumbing.Hash, error) {
	entries, err := r.readTree(base)
	if err != nil {
		return base, err
	}
	changed, err := r.putEntries(entries, changes)
	if err != nil {
		return base, err
	}
	if entries = entries.with(changed); len(entries) == 0 {
		return plumbing.ZeroHash, nil
	}
	return putContent(r.store, plumbing.TreeObject, entries)
}

// putEntries stores the changed files and folders of one tree, and returns their entries by name.
func (r *Repo) putEntries(old tree, changes map[string]version) (changed map[string]object.TreeEntry, err error) {
	changed = map[string]object.TreeEntry{}
	folders := map[string]map[string]version{}
	for file, v := range changes {
		if folder, rest, nested := strings.Cut(file, "/"); nested {
			if folders[folder] == nil {
				folders[folder] = map[string]version{}
			}
			folders[folder][rest] = v
			continue
		}
		changed[file] = object.TreeEntry{Name: file, Mode: v.mode, Hash: v.id}
	}
	for name, files := range folders {
		e := object.TreeEntry{Name: name, Mode: filemode.Dir}
		if was := old.find(name); was != nil && was.isDir() {
			e.Hash = was.id()
		}
		if e.Hash, err = r.putTree(e.Hash, files); err != nil {
			return nil, err
		}
		// A file may take the place of a folder that was emptied.
		if !e.Hash.IsZero() || changed[name].Hash.IsZero() {
			changed[name] = e
		}
	}
	return changed, nil
}

// putFiles stores the contents of some files, and returns their versions.
func (r *Repo) putFiles(files policy.Files) (_ map[string]version, err error) {
	versions := make(map[string]version, len(files))
	for file, data := range files {
		v := version{mode: filemode.Regular}
		if data != nil {
			if v.id, err = putContent(r.store, plumbing.BlobObject, data); err != nil {
				return nil, err
			}
		}
		versions[file] = v
	}
	return versions, nil
}

// commitFiles stores some files, and a commit that changes them in its first parent.
func (r *Repo) commitFiles(files policy.Files, by Author, message string, parents ...plumbing.Hash) (plumbing.Hash, map[string]version, error) {
	changes, err := r.putFiles(files)
	if err != nil {
		return plumbing.ZeroHash, nil, err
	}
	commit, err := r.putCommit(changes, by, message, parents...)
	return commit, changes, err
}

func (r *Repo) putCommit(changes map[string]version, by Author, message string, parents ...plumbing.Hash) (plumbing.Hash, error) {
	var base plumbing.Hash
	if len(parents) > 0 {
		parent, err := object.GetCommit(r.store, parents[0])
		if err != nil {
			return base, err
		}
		base = parent.TreeHash
	}
	tree, err := r.putTree(base, changes)
	if err != nil {
		return base, err
	}
	return put(r.store, &object.Commit{
		Author: by.signature(), Committer: office.signature(), Message: message + "\n", TreeHash: tree, ParentHashes: parents,
	})
}

// blobAt returns the hash of a file in a commit, or zero if it has none.
func (r *Repo) blobAt(commit plumbing.Hash, file string) (plumbing.Hash, error) {
	c, err := object.GetCommit(r.store, commit)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	id := c.TreeHash
	for steps := strings.Split(file, "/"); len(steps) > 0; steps = steps[1:] {
		entries, err := r.readTree(id)
		e := entries.find(steps[0])
		if e == nil || len(steps) > 1 && !e.isDir() {
			return plumbing.ZeroHash, err
		}
		id = e.id()
	}
	return id, nil
}
