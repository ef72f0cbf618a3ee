// Package files keeps each agent's vault and the shared folders: files with
// their revisions, folders, the trash, and the content behind them.
//
// Every function that takes an id checks that the actor may reach it, and
// answers for what is hidden as for what does not exist. The one check left to
// the caller is an agent's capability files.write, which an approval may waive.
package files

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// The limits on files and folders.
const (
	// MaxText is the most bytes that are written or read as text.
	MaxText = 262_144
	// maxSize is the most bytes in one revision.
	maxSize = 2 << 30
	// maxName is the most bytes in a name.
	maxName = 255
	// maxDepth is how deep folders nest.
	maxDepth = 32
	// maxTree is the most items in a folder, at any depth, that one call
	// trashes or moves to another space.
	maxTree = 10_000
)

// ID identifies a file or a folder.
type ID string

// Kind tells files from folders.
type Kind string

// The kinds of item.
const (
	File   Kind = "file"
	Folder Kind = "folder"
)

// Space is one tree of folders: [Shared], or an agent's [Vault].
type Space string

// Shared is the space that the whole office uses.
const Shared Space = "shared"

// Vault returns an agent's private space.
func Vault(agent people.ID) Space { return Space(agent) }

// Owner returns the agent whose vault s is, or "" for [Shared].
func (s Space) Owner() people.ID {
	if s == Shared {
		return ""
	}
	return people.ID(s)
}

// Item is a file or a folder.
type Item struct {
	ID    ID    `json:"id"`
	Kind  Kind  `json:"kind"`
	Space Space `json:"space"`
	// Parent is empty at the top of a space.
	Parent  ID        `json:"parent,omitzero"`
	Name    string    `json:"name"`
	Creator people.ID `json:"creator,omitzero"`
	Created time.Time `json:"created"`
	// Renamer gave it its name, unless its Creator did.
	Renamer people.ID `json:"renamer,omitzero"`
	// For are the people behind its last write in a vault, or behind all those in Thread.
	For []people.ID `json:"for,omitempty"`
	// Thread is set while it has only been written by runs in that one.
	Thread session.Thread `json:"thread,omitzero"`
	// Current is a file's newest revision.
	Current Revision `json:"current,omitzero"`
	// Trash is set on what was trashed, and on all that it held.
	Trash *Trashing `json:"trash,omitzero"`
}

// Trashing says how an item came to be in the trash.
type Trashing struct {
	// Root is the item itself, or the folder with which it was trashed.
	Root ID        `json:"root"`
	At   time.Time `json:"at"`
	// Until is when the item is deleted for good.
	Until time.Time `json:"until"`
}

// Target names the item as the ledger does.
func (it *Item) Target() string { return string(it.Kind) + ":" + string(it.ID) }

func (it *Item) isTrashRoot() bool { return it.Trash != nil && it.Trash.Root == it.ID }

var (
	items = table.New("files", func(it *Item) ID { return it.ID })
	// byFolder keeps a trashed folder's contents, but frees its own name.
	byFolder = items.Index("folder", func(it *Item) []string {
		if it.isTrashRoot() {
			return nil
		}
		return []string{kindKey(it.Space, it.Parent, it.Kind) + table.Key(nameKey(it.Name))}
	})
	bySpace = items.Index("space", func(it *Item) []string {
		if it.Kind != File || it.Trash != nil {
			return nil
		}
		return table.One(string(it.Space))
	})
	inTrash = items.Index("trash", func(it *Item) []string {
		if !it.isTrashRoot() {
			return nil
		}
		return table.One(string(it.Space), table.Time(it.Trash.At))
	})
)

func folderKey(s Space, parent ID) string { return table.Key(string(s), string(parent)) }

// kindKey sorts a folder's folders before its files.
func kindKey(s Space, parent ID, kind Kind) string {
	if kind == Folder {
		return folderKey(s, parent) + "0"
	}
	return folderKey(s, parent) + "1"
}

// CanRead reports whether the actor may read in a space.
func CanRead(v *session.View, s Space) bool {
	switch {
	case v.IsAgent():
		return (s == Shared || s == Vault(v.Me.ID)) && v.Can(policy.CapFilesRead, perms.At())
	case s == Shared:
		return v.Can(policy.FilesRead, perms.Anywhere())
	}
	return v.Can(policy.RunTranscriptRead, v.TargetOf(s.Owner()))
}

// shown reports whether the actor may read an item in a space that it can read.
// Of its vault, a run has its own thread's work, and what it [session.View.MayRepeat].
func (it *Item) shown(v *session.View) bool {
	return it.Space == Shared || it.ofThread(v) || v.MayRepeat(it.For...)
}

func (it *Item) ofThread(v *session.View) bool {
	return it.Thread != session.Thread{} && it.Thread == v.Thread
}

// written notes for whom the actor writes an item. first means that it is new to its space.
func (it *Item) written(v *session.View, first bool) {
	switch {
	case it.Space == Shared:
		it.For, it.Thread = nil, session.Thread{}
	case first:
		it.For, it.Thread = v.Behind(), v.Thread
	case it.ofThread(v):
		it.For = slices.Compact(slices.Sorted(slices.Values(slices.Concat(it.For, v.Behind()))))
	default:
		it.For, it.Thread = v.Behind(), session.Thread{}
	}
}

// MayWrite says what it takes to write in a space that the actor can read.
func MayWrite(v *session.View, s Space) error {
	switch {
	case v.IsAgent() && s == Shared:
		return v.Permit(policy.CapFilesShare, perms.At())
	case v.IsAgent():
		return nil
	case s == Shared:
		return v.Permit(policy.FilesWrite, perms.Anywhere())
	}
	return v.Permit(policy.FilesWrite, v.TargetOf(s.Owner()))
}

func missing(what string) *fault.Error {
	return fault.New(fault.NotFound, "no such %s, or you may not see it", what)
}

// Get returns a file or folder that the actor may read, also from the trash.
func Get(v *session.View, id ID) (*Item, error) { return find(v, id, "file or folder") }

// Hidden reports whether an item exists that the actor may not read.
func Hidden(v *session.View, id ID) bool {
	it, ok := items.Get(v, id)
	return ok && (!CanRead(v, it.Space) || !it.shown(v))
}

func getFile(v *session.View, id ID) (*Item, error) { return findKind(v, id, File) }

func find(v *session.View, id ID, what string) (*Item, error) {
	it, ok := items.Get(v, id)
	switch {
	case !ok:
		return nil, missing(what).Because("absent")
	case !CanRead(v, it.Space) || !it.shown(v):
		return nil, missing(what).Because("hidden")
	}
	return it, nil
}

func findKind(v *session.View, id ID, kind Kind) (*Item, error) {
	it, err := find(v, id, string(kind))
	if err == nil && it.Kind != kind {
		return nil, fault.New(fault.Invalid, "%s is a %s, and this takes a %s", id, it.Kind, kind)
	}
	return it, err
}

func (it *Item) live() error {
	if it.Trash != nil {
		return fault.New(fault.Conflict, "the %s is in the trash", it.Kind).Advise("Restore %s from the trash first.", it.Trash.Root)
	}
	return nil
}

// changeable checks that the actor may change an item that is not in the trash.
func (it *Item) changeable(tx *session.Tx) error {
	if err := MayWrite(tx.View, it.Space); err != nil {
		return err
	}
	it.pin(tx)
	return it.live()
}

// pin holds a call that waits for approval to the item's version and space.
func (it *Item) pin(tx *session.Tx) {
	state := "in a vault"
	if it.Space == Shared {
		state = "in the shared folders"
	}
	if it.Kind == File {
		state = fmt.Sprintf("version %d, %s", it.Current.Version, state)
	}
	tx.Pin(it.Target(), fmt.Sprintf("%q, %s", Path(tx.View, it), state))
}

// Ancestors returns the folders above an item, from the top down. For an item
// in the trash they stop at a folder that has since left its space.
func Ancestors(r ledger.Reader, it *Item) []*Item {
	var above []*Item
	for at := it; at.Parent != ""; {
		parent, ok := items.Get(r, at.Parent)
		if !ok || parent.Space != it.Space {
			break
		}
		above, at = append(above, parent), parent
	}
	slices.Reverse(above)
	return above
}

// Path spells where an item is within its space, such as "/plans/q3.md".
// A folder that is hidden from the actor is an ellipsis.
func Path(v *session.View, it *Item) string {
	var path strings.Builder
	for _, folder := range Ancestors(v, it) {
		if folder.shown(v) {
			path.WriteString("/" + folder.Name)
		} else {
			path.WriteString("/…")
		}
	}
	return path.String() + "/" + it.Name
}

// change is the data of this package's entries.
type change struct {
	Space   Space `json:"space"`
	Folder  ID    `json:"folder,omitzero"`
	Version int   `json:"version,omitzero"`
	Bytes   int64 `json:"bytes,omitzero"`
	// Items counts what a folder held.
	Items int `json:"items,omitzero"`
}

func record(tx *session.Tx, it *Item, verb string, held int) {
	tx.Record(string(it.Kind)+"."+verb, it.Target(), change{it.Space, it.Parent, it.Current.Version, it.Current.Size, held})
}
