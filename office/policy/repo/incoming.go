package repo

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/officed/officed/office/policy"
)

// Clash names the files that changed both here and on a remote.
type Clash struct {
	Files []string
	// Committed is false if the changes here are only in the working files or the index.
	Committed bool
}

func (c *Clash) Error() string { return "changed on both sides: " + strings.Join(c.Files, ", ") }

// Incoming is what a remote's commit changes here.
type Incoming struct {
	// Policy is the change to the policy's files. The others, such as a README, are only copied.
	Policy policy.Files

	commit     plumbing.Hash
	ours       map[string]version
	changes    map[string]version
	superseded []Edit
}

// replaces reports whether a version of a file is one that was knowingly replaced.
func (in *Incoming) replaces(file string, id plumbing.Hash) bool {
	return slices.ContainsFunc(in.superseded, func(e Edit) bool { return e.File == file && blobID(e.Before) == id })
}

// Incoming works out how to bring in a commit that the checked-out one does
// not contain. Files merge whole: one that differs on both sides is a [Clash],
// unless ours is the Before of an edit in superseded, which theirs has merged.
// Files that cannot be checked out are [policy.Problems].
func (r *Repo) Incoming(commit string, superseded []Edit) (*Incoming, error) {
	in := &Incoming{Policy: policy.Files{}, commit: plumbing.NewHash(commit), changes: map[string]version{}, superseded: superseded}
	fork, err := r.forkOf(r.head.Hash(), in.commit)
	if err != nil {
		return nil, err
	}
	base, err1 := filesAt(r.store, fork)
	theirs, err2 := filesAt(r.store, in.commit)
	if in.ours, err = filesAt(r.store, r.head.Hash()); errors.Join(err, err1, err2) != nil {
		return nil, errors.Join(err, err1, err2)
	}
	kept, clash := map[string]version{}, &Clash{Committed: true}
	for _, file := range pathsOf(base, in.ours, theirs) {
		switch ours := in.ours[file]; {
		case ours == theirs[file]:
		case ours == base[file], in.replaces(file, ours.id):
			in.changes[file] = theirs[file]
		case theirs[file] == base[file]:
			kept[file] = ours
		case fork.IsZero() && !policy.IsFile(file): // A forge offers to start a repository with a README.
			in.changes[file] = theirs[file]
		default:
			clash.Files = append(clash.Files, file)
		}
	}
	if len(clash.Files) > 0 {
		return nil, clash
	}
	if err := r.readPolicy(in); err != nil {
		return nil, err
	}
	// If the remote has all that was committed here, as after a squash, its history replaces ours.
	if len(kept) > 0 {
		in.commit, err = r.putMerge(in.commit, kept)
	}
	return in, err
}

func pathsOf(trees ...map[string]version) (paths []string) {
	for _, files := range trees {
		paths = slices.AppendSeq(paths, maps.Keys(files))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (r *Repo) readPolicy(in *Incoming) (err error) {
	var problems policy.Problems
	for _, file := range pathsOf(in.changes) {
		switch v := in.changes[file]; {
		case !filepath.IsLocal(file) || !fs.ValidPath(file) || strings.ContainsRune(file, '\\') || slices.Contains(strings.Split(strings.ToLower(file), "/"), ".git"):
			problems = append(problems, policy.Problem{File: policy.Printable(file), Message: "is not a name that the policy folder can hold"})
		case !policy.IsFile(file):
		case !v.id.IsZero() && !v.plain():
			problems = append(problems, policy.Problem{File: policy.Printable(file), Message: "must be a plain file, not a link or a folder"})
		default:
			if in.Policy[file], err = r.contents(v.id); err != nil {
				return err
			}
		}
	}
	return problems.Err()
}

func (v version) plain() bool { return v.mode.IsRegular() || v.mode == filemode.Executable }

// putMerge stores the merge of theirs into the checked-out commit.
func (r *Repo) putMerge(theirs plumbing.Hash, kept map[string]version) (plumbing.Hash, error) {
	c, err := object.GetCommit(r.store, theirs)
	if err != nil {
		return theirs, err
	}
	tree, err := r.putTree(c.TreeHash, kept)
	if err != nil {
		return theirs, err
	}
	return put(r.store, &object.Commit{
		Author: office.signature(), Committer: office.signature(), Message: "Merge the forge's commits\n",
		TreeHash: tree, ParentHashes: []plumbing.Hash{r.head.Hash(), theirs},
	})
}

// Check returns a [Clash] or a conflict if [Repo.Apply] would lose someone's work.
// A file as one of the remote's earlier commits has it is nobody's work: a pull
// that was cut off left it, or another replica's.
func (r *Repo) Check(in *Incoming, earlier ...string) error {
	if err := r.idle(); err != nil {
		return err
	}
	staged, err := r.store.Index()
	if err != nil {
		return err
	}
	known := []map[string]version{in.ours, in.changes}
	for _, commit := range earlier {
		if r.Holds(commit) {
			files, err := filesAt(r.store, plumbing.NewHash(commit))
			if err != nil {
				return err
			}
			known = append(known, files)
		}
	}
	inIndex, clash := map[string]plumbing.Hash{}, &Clash{}
	for _, e := range staged.Entries {
		inIndex[e.Name] = e.Hash
	}
	for _, file := range pathsOf(in.changes) {
		safe := func(id plumbing.Hash) bool {
			return in.replaces(file, id) || slices.ContainsFunc(known, func(files map[string]version) bool { return files[file].id == id })
		}
		working, err := r.working(file)
		// What is not a plain file is never checked out.
		unwritten := working.IsZero() && !in.ours[file].plain()
		if id, ok := inIndex[file]; err != nil || !safe(working) && !unwritten || ok && !safe(id) {
			clash.Files = append(clash.Files, file)
		}
	}
	if len(clash.Files) > 0 {
		return clash
	}
	return nil
}

// working returns the hash of any working file, or zero if there is none.
func (r *Repo) working(file string) (plumbing.Hash, error) {
	if policy.IsFile(file) {
		data, err := ReadFile(r.dir, file)
		return blobID(data), err
	}
	name := filepath.Join(r.dir, filepath.FromSlash(file))
	// A folder in the way makes the write fail, unless the same commit empties it.
	if info, err := os.Lstat(name); err != nil || info.IsDir() {
		return plumbing.ZeroHash, nil
	}
	data, err := os.ReadFile(name)
	return blobID(data), err
}

// Apply changes the working files, and then the index and the branch. After a
// crash in between, the same commit is incoming again.
func (r *Repo) Apply(in *Incoming) error {
	root, err := os.OpenRoot(r.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	files := pathsOf(in.changes)
	slices.SortStableFunc(files, func(a, b string) int { return cmp.Compare(in.turn(a), in.turn(b)) })
	for _, file := range files {
		if data, ok := in.Policy[file]; ok && policy.ValidFile(file) {
			err = WriteFile(r.dir, file, data)
		} else {
			err = r.checkOut(root, file, in.changes[file])
		}
		if err != nil {
			return err
		}
	}
	if err := r.stage(in.changes); err != nil {
		return err
	}
	r.head = plumbing.NewHashReference(r.head.Name(), in.commit)
	return r.setBranch(r.head)
}

// turn orders the writes. What the policy's files refer to is there before
// them and goes after them, so that a crash is likely to leave them valid.
func (in *Incoming) turn(file string) int {
	gone := in.changes[file].id.IsZero()
	dir, _ := policy.Locate(file)
	order := slices.Index([]string{policy.SkillsDir, policy.RolesDir, "", policy.AgentsDir}, dir)
	switch {
	case !policy.IsFile(file) && gone:
		return -2
	case !policy.IsFile(file):
		return -1
	case gone:
		return 10 - order
	}
	return order
}

// checkOut writes a file that is not the policy's. Links and submodules are left out.
func (r *Repo) checkOut(root *os.Root, file string, v version) error {
	if !v.plain() {
		if err := root.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for dir := path.Dir(file); dir != "." && !slices.Contains(Folders, dir) && root.Remove(dir) == nil; {
			dir = path.Dir(dir)
		}
		return nil
	}
	data, err := r.contents(v.id)
	if err != nil {
		return err
	}
	const draft = ".git/officed-checkout"
	mode := fs.FileMode(0o600)
	if v.mode == filemode.Executable {
		mode = 0o700
	}
	if err := errors.Join(root.MkdirAll(path.Dir(file), 0o700), root.WriteFile(draft, data, mode), root.Chmod(draft, mode)); err != nil {
		return err
	}
	return root.Rename(draft, file)
}
