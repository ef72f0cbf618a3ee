package repo

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/officed/officed/internal/durable"
	"github.com/officed/officed/office/policy"
)

//go:embed starter
var starter embed.FS

// Seed describes a new policy.
type Seed struct {
	// Name is the office's. It defaults to "Office".
	Name string
	// Owner is the first owner's email. OwnerName defaults to its first part.
	Owner, OwnerName string
	// Files are added to the starter files, or replace them. Nil contents leave one out.
	Files   policy.Files
	Options policy.Options
}

const officeStarter = `name: %q
timezone: UTC           # the day that budgets count
budget_usd_per_day: 50  # for the whole office; 0 allows no spend
two_person: false       # true: not even an admin approves or merges what they set off

# For agents whose own file and template do not say:
# defaults:
#   model: anthropic/claude-haiku-4-5

# A department exists once it has an agent, or is listed here:
# departments:
#   engineering: {budget_usd_per_day: 20}
`

const accessStarter = `# Each role has all that the one before it has: viewer, member, lead, approver, admin, owner.
# An auditor reads the ledger, people and policy, and changes nothing.
# A bare role is office-wide. To narrow one:
#   roles:
#     - {role: lead, department: engineering}
#     - {role: member, agent: ada, until: 2030-06-30}
humans:
  - email: %q
    name: %q
    roles: [owner]
`

// files returns all that a new repository holds.
func (s Seed) files() (policy.Files, error) {
	local, _, _ := strings.Cut(s.Owner, "@")
	files := policy.Files{
		// Go's quoted strings are also YAML's.
		policy.OfficeFile: fmt.Appendf(nil, officeStarter, cmp.Or(s.Name, "Office")),
		policy.AccessFile: fmt.Appendf(nil, accessStarter, s.Owner, cmp.Or(s.OwnerName, local)),
		// Git would remove the folder with its last agent.
		policy.AgentsDir + "/.gitkeep": {},
	}
	err := fs.WalkDir(starter, "starter", func(name string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			files[strings.TrimPrefix(name, "starter/")], err = starter.ReadFile(name)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	maps.Copy(files, s.Files)
	maps.DeleteFunc(files, func(_ string, data []byte) bool { return data == nil })
	checked := maps.Clone(files)
	maps.DeleteFunc(checked, func(file string, _ []byte) bool { return !policy.IsFile(file) && s.Files[file] == nil })
	_, err = policy.Parse(checked, s.Options)
	return files, err
}

// Init makes a git repository with a valid policy and useful role templates. It
// makes all of it or nothing, and fails with [fs.ErrExist] if dir holds anything.
func Init(dir string, s Seed) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s already holds a policy: %w", dir, fs.ErrExist)
	}
	files, err := s.files()
	if err != nil {
		return err
	}
	parent := filepath.Dir(filepath.Clean(dir))
	if err := durable.MkdirAll(parent); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(parent, ".policy-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := errors.Join(durable.Restrict(draft), populate(draft, files)); err != nil {
		return err
	}
	if err := os.Remove(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return durable.Rename(draft, dir)
}

func populate(dir string, files policy.Files) error {
	for _, folder := range Folders {
		if err := os.Mkdir(filepath.Join(dir, folder), 0o700); err != nil {
			return err
		}
	}
	for file, data := range files {
		if err := unforked(func() error { return os.WriteFile(filepath.Join(dir, filepath.FromSlash(file)), data, 0o600) }); err != nil {
			return err
		}
	}
	_, err := open(dir, func() (policy.Files, error) { return files, nil })
	return err
}
