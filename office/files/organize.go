package files

import (
	"cmp"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/session"
)

// Place is a folder, or the top of a space. With both set, they must agree.
type Place struct {
	Space  Space
	Folder ID
}

// Or returns p, or the top of s if p names nothing.
func (p Place) Or(s Space) Place { return cmp.Or(p, Place{Space: s}) }

// resolve checks that the actor may read a place, and returns it with its
// space and the folders from the top down to it.
func (p Place) resolve(v *session.View) (Place, []*Item, error) {
	if p.Folder == "" {
		if p.Space == "" || !CanRead(v, p.Space) {
			return p, nil, missing("space").Because("hidden")
		}
		return p, nil, nil
	}
	folder, err := findKind(v, p.Folder, Folder)
	switch {
	case err != nil:
		return p, nil, err
	case p.Space != "" && p.Space != folder.Space:
		return p, nil, fault.New(fault.Invalid, "the folder is not in the space that was given").Advise("Give the folder alone.")
	}
	return Place{folder.Space, folder.ID}, append(Ancestors(v, folder), folder), folder.live()
}

// put gives an item a name and a place, if the actor may write there and it
// fits. It stores nothing, and returns how many folders are then above the item.
func put(tx *session.Tx, it *Item, name string, to Place) (depth int, err error) {
	if err := checkName(name); err != nil {
		return 0, err
	}
	to, above, err := to.resolve(tx.View)
	if err != nil {
		return 0, err
	}
	if err := MayWrite(tx.View, to.Space); err != nil {
		return 0, err
	}
	for _, folder := range above {
		if folder.ID == it.ID {
			return 0, fault.New(fault.Invalid, "a folder cannot be moved into itself, or into a folder that it holds")
		}
	}
	key := table.Key(nameKey(name))
	for _, kind := range []Kind{Folder, File} {
		if other, taken := byFolder.Find(tx, kindKey(to.Space, to.Folder, kind)+key); taken && other.ID != it.ID {
			return 0, nameTaken(tx.View, other)
		}
	}
	if len(above) > 0 {
		above[len(above)-1].pin(tx)
	}
	if it.Name != "" && it.Name != name {
		it.Renamer = tx.MyID()
	}
	it.Name, it.Space, it.Parent = name, to.Space, to.Folder
	return len(above), nil
}

func nameTaken(v *session.View, by *Item) error {
	if !by.shown(v) {
		return fault.New(fault.Conflict, "the name is taken there, by what was written for someone else").Advise("Choose another name.")
	}
	taken := fault.New(fault.Conflict, "the %s %s already has this name there", by.Kind, by.ID)
	if by.Kind == File {
		return taken.Advise("Choose another name, or update that file, which is at version %d.", by.Current.Version)
	}
	return taken.Advise("Choose another name, or use that folder.")
}

func newItem(v *session.View, kind Kind) *Item {
	return &Item{ID: table.NewID[ID](), Kind: kind, Creator: v.MyID(), Created: v.Now()}
}

var errDepth = fault.New(fault.Limit, "folders nest at most %d deep", maxDepth).Advise("Choose a place nearer the top.")

// CreateFolder makes an empty folder.
func CreateFolder(tx *session.Tx, name string, in Place) (*Item, error) {
	it := newItem(tx.View, Folder)
	depth, err := put(tx, it, name, in)
	if err != nil {
		return nil, err
	}
	if depth >= maxDepth {
		return nil, errDepth
	}
	it.written(tx.View, true)
	items.Put(tx.Store, it)
	record(tx, it, "created", 0)
	return it, nil
}

// Organize renames an item, moves it, or both. An empty name or place stays as
// it is. A folder takes along all that it holds, and a file its revisions.
func Organize(tx *session.Tx, id ID, name string, to Place) (*Item, error) {
	if name == "" && to == (Place{}) {
		return nil, fault.New(fault.Invalid, "give a new name, a new place or both")
	}
	it, err := Get(tx.View, id)
	if err != nil {
		return nil, err
	}
	if err := it.changeable(tx); err != nil {
		return nil, err
	}
	held, err := relocate(tx, it, cmp.Or(name, it.Name), cmp.Or(to, Place{it.Space, it.Parent}))
	if err != nil {
		return nil, err
	}
	record(tx, it, "organized", held)
	return it, nil
}

// relocate stores an item at a place, outside the trash. It returns how many
// items within it had to change too.
func relocate(tx *session.Tx, it *Item, name string, to Place) (int, error) {
	was := *it
	depth, err := put(tx, it, name, to)
	if err != nil {
		return 0, err
	}
	rewrite := was.Space != it.Space || was.Trash != nil
	var held []*Item
	if it.Kind == Folder && (rewrite || depth > len(Ancestors(tx, &was))) {
		var height int
		if held, height, err = within(tx.View, &was, rewrite); err != nil {
			return 0, err
		}
		if depth+height > maxDepth {
			return 0, errDepth
		}
	}
	if !rewrite {
		held = nil
	}
	for _, moved := range append(held, it) {
		if moved.Space, moved.Trash = it.Space, nil; was.Space != it.Space {
			moved.written(tx.View, true)
		}
		items.Put(tx.Store, moved)
	}
	return len(held), nil
}

// within returns the folders that an item holds at any depth, and on request
// the files. height counts the levels of folders, the item's own included.
func within(v *session.View, root *Item, files bool) (held []*Item, height int, err error) {
	level := []*Item{root}
	for ; root.Kind == Folder && len(level) > 0; height++ {
		var next []*Item
		for _, folder := range level {
			prefix := kindKey(folder.Space, folder.ID, Folder)
			if files {
				prefix = folderKey(folder.Space, folder.ID)
			}
			for _, it := range byFolder.Scan(v, table.Under(prefix)) {
				if files && !it.shown(v) {
					return nil, 0, fault.New(fault.Conflict, "the folder also holds what was written for someone else").Advise("Do this to the items that you can see.")
				}
				if held = append(held, it); len(held) > maxTree {
					return nil, 0, fault.New(fault.Limit, "the folder holds more than %d items", maxTree).Advise("Do this to what it holds, a part at a time.")
				}
				if it.Kind == Folder {
					next = append(next, it)
				}
			}
		}
		level = next
	}
	return held, height, nil
}
