package repo

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"github.com/officed/officed/office/policy"
)

// Tracking is the remote's name in the policy folder, as in `git merge forge/main`.
const Tracking = "forge"

// Head returns the checked-out branch, or "" if there is none, and its commit.
func (r *Repo) Head() (branch, commit string) {
	if r.head.Name().IsBranch() {
		branch = r.head.Name().Short()
	}
	return branch, r.head.Hash().String()
}

// fetched returns the last tip of a remote's branch that arrived whole, or zero.
func (r *Repo) fetched(branch string) plumbing.Hash {
	if ref, err := r.store.Reference(plumbing.NewRemoteReferenceName(Tracking, branch)); err == nil {
		return ref.Hash()
	}
	return plumbing.ZeroHash
}

func (r *Repo) track(branch string, tip plumbing.Hash) error {
	if tip.IsZero() || tip == r.fetched(branch) {
		return nil
	}
	return r.setBranch(plumbing.NewHashReference(plumbing.NewRemoteReferenceName(Tracking, branch), tip))
}

// Fetch brings a remote's branch here, unless the tip that it was just seen to
// have is here already, and returns its tip.
func (r *Repo) Fetch(ctx context.Context, m Remote, branch, seen string) (string, error) {
	tip, haves := plumbing.NewHash(seen), []plumbing.Hash{r.head.Hash()}
	if last := r.fetched(branch); !last.IsZero() {
		haves = append(haves, last)
	}
	if !slices.Contains(haves, tip) {
		var err error
		if tip, err = m.fetch(ctx, r.store, branch, 0, haves); err != nil || tip.IsZero() {
			return "", err
		}
	}
	return tip.String(), r.track(branch, tip)
}

// Push moves a remote's branch from old, which is "" for a new one, to a commit.
// The remote has base and its history already. base may be "".
func (r *Repo) Push(ctx context.Context, m Remote, branch, old, commit, base string) error {
	objects, err := r.objectsSince(plumbing.NewHash(base), plumbing.NewHash(commit))
	if err != nil {
		return err
	}
	return m.push(ctx, r.store, objects, branch, plumbing.NewHash(old), plumbing.NewHash(commit))
}

// objectsSince returns what a repository that has base needs to have tip. It
// reads no tree of base's history.
func (r *Repo) objectsSince(base, tip plumbing.Hash) (objects []plumbing.Hash, err error) {
	seen, err := r.ancestors(base)
	if err != nil {
		return nil, err
	}
	seen = maps.Clone(seen)
	add := func(c *object.Commit) error {
		tree, err := c.Tree()
		if err != nil {
			return err
		}
		objects = append(objects, c.Hash)
		if !seen[tree.Hash] {
			objects = append(objects, tree.Hash)
		}
		err = walk(tree, seen, func(_ string, e object.TreeEntry) {
			if e.Mode != filemode.Submodule {
				objects = append(objects, e.Hash)
			}
		})
		seen[tree.Hash] = true
		return err
	}
	if !base.IsZero() {
		c, err := object.GetCommit(r.store, base)
		if err == nil {
			err = add(c)
		}
		if objects = nil; err != nil {
			return nil, err
		}
	}
	c, err := object.GetCommit(r.store, tip)
	if err != nil {
		return nil, err
	}
	err = object.NewCommitPreorderIter(c, seen, nil).ForEach(add)
	return objects, err
}

// walk visits the files and folders of a tree. If seen is not nil, it leaves
// out the objects in it, and adds the others to it.
func walk(tree *object.Tree, seen map[plumbing.Hash]bool, visit func(path string, e object.TreeEntry)) error {
	w := object.NewTreeWalker(tree, true, seen)
	defer w.Close()
	for {
		path, e, err := w.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if visit(path, e); seen != nil {
			seen[e.Hash] = true
		}
	}
}

// ancestors returns a commit, which may be zero, and all before it. The
// caller must not change the set.
func (r *Repo) ancestors(tip plumbing.Hash) (map[plumbing.Hash]bool, error) {
	all := map[plumbing.Hash]bool{}
	if tip.IsZero() {
		return all, nil
	}
	if known, ok := r.histories[tip]; ok {
		return known, nil
	}
	c, err := object.GetCommit(r.store, tip)
	if err != nil {
		return nil, err
	}
	if err := object.NewCommitPreorderIter(c, nil, nil).ForEach(func(c *object.Commit) error { all[c.Hash] = true; return nil }); err != nil {
		return nil, err
	}
	r.histories[tip] = all
	return all, nil
}

// Holds reports whether a commit is in this clone.
func (r *Repo) Holds(commit string) bool {
	return r.store.HasEncodedObject(plumbing.NewHash(commit)) == nil
}

// Contains reports whether a commit is tip, or comes before it.
func (r *Repo) Contains(tip, commit string) (bool, error) {
	if tip == commit || !r.Holds(commit) {
		return tip == commit, nil
	}
	all, err := r.ancestors(plumbing.NewHash(tip))
	return all[plumbing.NewHash(commit)], err
}

// forkOf returns the latest commit before both a and b, or zero if there is none.
func (r *Repo) forkOf(a, b plumbing.Hash) (plumbing.Hash, error) {
	first, err := object.GetCommit(r.store, a)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	second, err := object.GetCommit(r.store, b)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	bases, err := first.MergeBase(second)
	if err != nil || len(bases) == 0 {
		return plumbing.ZeroHash, err
	}
	return bases[0].Hash, nil
}

// version is a file in a commit. The zero value is no file.
type version struct {
	id   plumbing.Hash
	mode filemode.FileMode
}

// filesAt returns the files of a commit, which may be zero, by path.
func filesAt(s storer.EncodedObjectStorer, commit plumbing.Hash) (map[string]version, error) {
	files := map[string]version{}
	if commit.IsZero() {
		return files, nil
	}
	c, err := object.GetCommit(s, commit)
	if err != nil {
		return nil, err
	}
	tree, err := c.Tree()
	if err != nil {
		return nil, err
	}
	return files, walk(tree, nil, func(path string, e object.TreeEntry) {
		if e.Mode != filemode.Dir {
			files[path] = version{e.Hash, e.Mode}
		}
	})
}

// FileAt returns a file's contents in a commit, or nil if it has none.
func (r *Repo) FileAt(commit, file string) ([]byte, error) {
	id, err := r.blobAt(plumbing.NewHash(commit), file)
	if err != nil {
		return nil, err
	}
	return r.contents(id)
}

func (r *Repo) contents(id plumbing.Hash) ([]byte, error) {
	if id.IsZero() {
		return nil, nil
	}
	blob, err := object.GetBlob(r.store, id)
	if err != nil {
		return nil, err
	}
	reader, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	data, err := io.ReadAll(reader)
	return append([]byte{}, data...), err
}

// Fits reports whether a commit that [Repo.Branch] made is in this clone, and
// merges into the checked-out commit with e as its whole effect on the file.
func (r *Repo) Fits(commit string, e Edit) (bool, error) {
	id := plumbing.NewHash(commit)
	if !r.Holds(commit) {
		return false, nil
	}
	fork, err := r.forkOf(r.head.Hash(), id)
	if err != nil || fork.IsZero() {
		return false, err
	}
	theirs, err1 := r.blobAt(id, e.File)
	was, err2 := r.blobAt(fork, e.File)
	is, err3 := r.blobAt(r.head.Hash(), e.File)
	return theirs == blobID(e.After) && was == is, errors.Join(err1, err2, err3)
}

// MergeOf makes the commit that merges another, whose change is e, into the
// checked-out one. No branch moves.
func (r *Repo) MergeOf(commit string, e Edit, by Author, message string) (string, error) {
	id, _, err := r.commitFiles(policy.Files{e.File: e.After}, by, message, r.head.Hash(), plumbing.NewHash(commit))
	return id.String(), err
}

// Uncommitted returns those of a policy's files that differ from the commit that
// is checked out in dir. One that only the commit has is nil. It returns none
// if there is no repository to read, and makes none.
func Uncommitted(dir string, files policy.Files) policy.Files {
	r := newRepo(dir)
	head, err := storer.ResolveReference(r.store, plumbing.HEAD)
	if err != nil {
		return nil
	}
	r.head = head
	changes, _ := r.uncommitted(files)
	return changes
}

func (r *Repo) uncommitted(files policy.Files) (policy.Files, error) {
	committed, err := filesAt(r.store, r.head.Hash())
	if err != nil {
		return nil, err
	}
	changes := policy.Files{}
	for file, data := range files {
		if committed[file].id != blobID(data) {
			changes[file] = data
		}
	}
	for file := range committed {
		if files[file] == nil && policy.ValidFile(file) {
			changes[file] = nil
		}
	}
	return changes, nil
}

// CommitAll commits those of a policy's files that differ from the checked-out
// commit, and are still the working files.
func (r *Repo) CommitAll(files policy.Files) error {
	changes, err := r.uncommitted(files)
	maps.DeleteFunc(changes, func(file string, data []byte) bool {
		working, err := ReadFile(r.dir, file)
		return err != nil || !policy.Same(working, data)
	})
	if err != nil || len(changes) == 0 {
		return err
	}
	if err := r.idle(); err != nil {
		return err
	}
	tip, versions, err := r.commitFiles(changes, office, "Record edits made by hand", r.head.Hash())
	if err != nil {
		return err
	}
	r.head = plumbing.NewHashReference(r.head.Name(), tip)
	return errors.Join(r.stage(versions), r.setBranch(r.head))
}
