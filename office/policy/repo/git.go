package repo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/index"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/officed/officed/internal/durable"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/policy"
)

// Repo is a policy's git repository as it was when opened: open it again for
// each job, as people run git on it too. It is for one goroutine.
type Repo struct {
	dir   string
	store storage
	// head is the checked-out branch, or HEAD itself if there is none.
	head *plumbing.Reference
	// histories holds the ancestors of the commits that were asked about.
	histories map[plumbing.Hash]map[plumbing.Hash]bool
	// trees holds those that were read.
	trees map[plumbing.Hash]tree
}

// Edit is a change to one file. Nil contents are no file.
type Edit struct {
	File          string
	Before, After []byte
}

// Open opens the repository in dir. If there is none, it commits the working
// files to a new one.
func Open(dir string) (*Repo, error) {
	return open(dir, func() (policy.Files, error) { return Read(dir) })
}

func open(dir string, firstFiles func() (policy.Files, error)) (*Repo, error) {
	r := newRepo(dir)
	if info, err := os.Stat(r.path()); err == nil && !info.IsDir() {
		return nil, fault.New(fault.Unavailable, "the policy is a git submodule or a linked work tree").
			Advise("Make the policy folder a repository of its own.")
	}
	if err := r.checkFormat(); err != nil {
		return nil, err
	}
	head, err := r.store.Reference(plumbing.HEAD)
	if errors.Is(err, plumbing.ErrReferenceNotFound) {
		head = plumbing.NewSymbolicReference(plumbing.HEAD, plumbing.Main)
		err = errors.Join(os.MkdirAll(r.path(), 0o700), r.store.Init(), r.store.SetConfig(config.NewConfig()), r.store.SetReference(head))
	}
	if err != nil {
		return nil, fmt.Errorf("opening the policy's repository: %w", err)
	}
	if r.head = head; head.Type() == plumbing.HashReference {
		return r, nil
	}
	if r.head, err = r.store.Reference(head.Target()); !errors.Is(err, plumbing.ErrReferenceNotFound) {
		return r, err
	}
	files, err := firstFiles()
	if err != nil {
		return nil, err
	}
	first, versions, err := r.commitFiles(files, office, "Start the policy")
	if err != nil {
		return nil, err
	}
	r.head = plumbing.NewHashReference(head.Target(), first)
	return r, errors.Join(r.stage(versions), r.setBranch(r.head))
}

// checkFormat refuses the newer formats of git, which the library would misread.
func (r *Repo) checkFormat() error {
	settings, err := r.store.Config()
	if err != nil {
		return nil //nolint:nilerr // git reads settings that the library cannot, and nothing else here needs them
	}
	extensions := settings.Raw.Section("extensions")
	switch {
	case extensions.Option("refStorage") == "reftable":
		return fault.New(fault.Unavailable, "the policy's repository keeps its branches in a reftable").
			Advise("Run `git refs migrate --ref-format=files` in the policy folder.")
	case extensions.Option("objectFormat") == "sha256":
		return fault.New(fault.Unavailable, "the policy's repository names its objects by SHA-256").
			Advise("Move the policy into one made with `git init --object-format=sha1`.")
	}
	return nil
}

func newRepo(dir string) *Repo {
	r := &Repo{dir: dir, histories: map[plumbing.Hash]map[plumbing.Hash]bool{}, trees: map[plumbing.Hash]tree{}}
	r.store = storage{filesystem.NewStorage(private{osfs.New(r.path())}, cache.NewObjectLRU(4*cache.MiByte))}
	return r
}

func (r *Repo) path(parts ...string) string {
	return filepath.Join(append([]string{r.dir, ".git"}, parts...)...)
}

// setBranch and stage replace their files whole. The library rewrites them in
// place, where a crash would leave them empty.
func (r *Repo) setBranch(ref *plumbing.Reference) error {
	if err := ref.Name().Validate(); err != nil {
		return err
	}
	return durable.WriteFile(r.path(filepath.FromSlash(ref.Name().String())), []byte(ref.Hash().String()+"\n"))
}

// stage gives an entry no size or time, so git compares the contents.
func (r *Repo) stage(files map[string]version) error {
	staged, err := r.staged(files)
	if err != nil {
		return err
	}
	staged.Entries = slices.DeleteFunc(staged.Entries, func(e *index.Entry) bool { _, ok := files[e.Name]; return ok })
	for file, v := range files {
		if !v.id.IsZero() {
			staged.Entries = append(staged.Entries, &index.Entry{Name: file, Hash: v.id, Mode: v.mode})
		}
	}
	return r.writeIndex(staged)
}

// Branch commits an edit to a branch that starts at the checked-out commit, and
// returns the commit. Edits to that file that are not yet committed get a
// commit of their own on the branch, so that the last one shows e alone.
func (r *Repo) Branch(name string, e Edit, by Author, message string) (commit string, err error) {
	tip := r.head.Hash()
	committed, err := r.blobAt(tip, e.File)
	if err == nil && committed != blobID(e.Before) {
		tip, _, err = r.commitFiles(policy.Files{e.File: e.Before}, office, "Record edits made by hand to "+e.File, tip)
	}
	if err != nil {
		return "", err
	}
	if tip, _, err = r.commitFiles(policy.Files{e.File: e.After}, by, message, tip); err != nil {
		return "", err
	}
	return tip.String(), r.setBranch(plumbing.NewHashReference(plumbing.NewBranchReferenceName(name), tip))
}

// Tip returns a branch's commit, or "" if there is no such branch.
func (r *Repo) Tip(branch string) (string, error) {
	ref, err := r.store.Reference(plumbing.NewBranchReferenceName(branch))
	if errors.Is(err, plumbing.ErrReferenceNotFound) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return ref.Hash().String(), nil
}

// Drop removes a branch, unless it is checked out or has moved on from a commit.
func (r *Repo) Drop(branch, commit string) error {
	name := plumbing.NewBranchReferenceName(branch)
	if tip, err := r.Tip(branch); err != nil || tip != commit || name == r.head.Name() {
		return err
	}
	return r.store.RemoveReference(name)
}

// Busy is the reason of a conflict with someone's work in the policy folder.
const Busy = "busy"

func busy(format string, args ...any) error {
	return fault.New(fault.Conflict, format, args...).Advise("Finish that in the policy folder, then merge again.").Because(Busy)
}

// idle returns a conflict unless the checked-out branch may be moved.
func (r *Repo) idle() error {
	if !r.head.Name().IsBranch() {
		return busy("the policy's repository has no branch checked out")
	}
	for _, marker := range []string{"index.lock", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"} {
		if _, err := os.Stat(r.path(marker)); err == nil {
			return busy("git is in the middle of something in the policy's repository (.git/%s)", marker)
		}
	}
	return nil
}

// Ready returns a conflict if making and committing e would lose someone's work.
func (r *Repo) Ready(e Edit) error {
	if err := r.idle(); err != nil {
		return err
	}
	if working, err := ReadFile(r.dir, e.File); err != nil || !policy.Same(working, e.Before) {
		return busy("%s has edits that are not in force, which merging would overwrite", e.File)
	}
	committed, err := r.blobAt(r.head.Hash(), e.File)
	if err != nil {
		return err
	}
	staged, err := r.staged(map[string]version{e.File: {}})
	if err != nil {
		return err
	}
	if entry, err := staged.Entry(e.File); err == nil && entry.Hash != committed && entry.Hash != blobID(e.Before) {
		return busy("%s has staged edits, which merging would overwrite", e.File)
	}
	return nil
}

// Commit records an edit that was made to the working file as the merge of a
// commit, and leaves all other files as they are. It may be repeated.
func (r *Repo) Commit(e Edit, merged string, by Author, message string) (commit string, err error) {
	changes, err := r.putFiles(policy.Files{e.File: e.After})
	if err != nil {
		return "", err
	}
	tip := r.head.Hash()
	committed, err := r.blobAt(tip, e.File)
	if err != nil {
		return "", err
	}
	parents := []plumbing.Hash{tip}
	if id := plumbing.NewHash(merged); r.store.HasEncodedObject(id) == nil {
		parents = append(parents, id)
	}
	// Removing a file that was never committed changes nothing, yet only the branch has its contents.
	if committed != changes[e.File].id || e.After == nil && !r.hasParent(tip, merged) {
		if tip, err = r.putCommit(changes, by, message, parents...); err != nil {
			return "", err
		}
		r.head = plumbing.NewHashReference(r.head.Name(), tip)
		if err := r.setBranch(r.head); err != nil {
			return "", err
		}
	}
	return tip.String(), r.stage(changes)
}

func (r *Repo) hasParent(commit plumbing.Hash, parent string) bool {
	c, err := object.GetCommit(r.store, commit)
	return err == nil && slices.Contains(c.ParentHashes, plumbing.NewHash(parent))
}
