package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/officed/officed/office/people"
)

// Area is a part of an agent's folders.
type Area string

// Everything is all of an agent's working folders and homes.
const Everything Area = ""

// InWork is a folder within the working folder of the [Overseers].
func InWork(name string) Area { return Area(path.Join(workDir, name)) }

// Holds reports whether an area of an agent's exists on this machine.
func (h *Host) Holds(agent people.ID, a Area) bool {
	return h.inAgent(agent, a, func(root *os.Root, name string) error {
		_, err := root.Lstat(name)
		return err
	}) == nil
}

// Discard deletes an area of an agent's on this machine.
func (h *Host) Discard(agent people.ID, a Area) error {
	return h.inAgent(agent, a, func(root *os.Root, name string) error {
		if root.RemoveAll(name) == nil {
			return nil
		}
		// Some tools make their caches read-only.
		_ = fs.WalkDir(root.FS(), name, func(name string, d fs.DirEntry, err error) error {
			if err == nil && d.IsDir() {
				_ = root.Chmod(name, 0o700)
			}
			return nil
		})
		return root.RemoveAll(name)
	})
}

// inAgent gives do an area's name within a root from which the agent's links cannot lead to another's files.
func (h *Host) inAgent(agent people.ID, a Area, do func(*os.Root, string) error) error {
	dir, name := h.agentDir(agent), string(a)
	if a == Everything {
		dir, name = h.agentDir(""), string(agent)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	return errors.Join(do(root, name), root.Close())
}
