package staff

import (
	"iter"
	"regexp"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/perms"
)

// The bounds of one agent's custom files.
const (
	maxFiles = 200
	// maxSkillBytes bounds those that are skills, which every run is told.
	maxSkillBytes = 128 << 10
)

// File is a custom file of one agent, without its content.
type File struct {
	ID      string    `json:"id"`
	Agent   people.ID `json:"agent"`
	Path    string    `json:"path"`
	Version int       `json:"version"`
	Bytes   int       `json:"bytes"`
	Author  people.ID `json:"author,omitzero"`
	Written time.Time `json:"written"`
}

type fileContent struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

// fileKey ignores letter case, as some file systems do.
func fileKey(agent people.ID, path string) string {
	return table.Key(string(agent), strings.ToLower(path))
}

var (
	files        = table.New("staff.files", func(f *File) string { return fileKey(f.Agent, f.Path) })
	fileContents = table.New("staff.contents", func(c *fileContent) string { return c.ID })

	pathForm  = regexp.MustCompile(`^(skills|scripts)(/\w([\w.-]*\w)?){1,5}$`)
	skillPath = regexp.MustCompile(`^skills/([^/]+)(\.md|/skill\.md)$`)
)

// Skill returns the name of the skill that the file is, or "". A skill is
// skills/<name>.md or skills/<name>/SKILL.md.
func (f *File) Skill() string {
	if m := skillPath.FindStringSubmatch(strings.ToLower(f.Path)); m != nil {
		return m[1]
	}
	return ""
}

// Content returns the file's text. It is for the file's agent alone.
func (f *File) Content(r ledger.Reader) string {
	if c, ok := fileContents.Get(r, f.ID); ok {
		return c.Text
	}
	return ""
}

// Files yields an agent's custom files by path.
func Files(r ledger.Reader, agent people.ID, after string) iter.Seq2[string, *File] {
	return files.Scan(r, table.Under(table.Key(string(agent))).From(after))
}

// WriteFile creates or replaces a custom file.
func WriteFile(tx *session.Tx, e Employee, path, content string, expectedVersion *int) (*File, error) {
	if a, ok := tx.AgentByID(e.ID); ok && a.Sandbox.None && !tx.Can(policy.OfficeOwn, perms.At()) {
		return nil, fault.New(fault.Forbidden, "%s runs without a sandbox, so writing its files takes %s, which takes the role %s", a.Slug, policy.OfficeOwn, policy.Owner)
	}
	if !pathForm.MatchString(path) {
		return nil, fault.New(fault.Invalid, "path: must lie under skills/ or scripts/, in at most five names of letters, digits and _ . - that neither start nor end with . or -").
			Advise("Use a path such as skills/refunds.md or scripts/report.py.")
	}
	// A script with a byte order mark or carriage returns would not start.
	content = text.Unix(content)
	f, ok := files.Get(tx, fileKey(e.ID, path))
	if !ok {
		f = &File{ID: table.NewID[string](), Agent: e.ID}
	}
	if err := session.Expect(expectedVersion, f.Version); err != nil || f.Path == path && f.Content(tx) == content {
		return f, err
	}
	f.Path, f.Version, f.Bytes, f.Author, f.Written = path, f.Version+1, len(content), tx.MyID(), tx.Now()
	if err := f.fits(tx); err != nil {
		return nil, err
	}
	files.Put(tx.Store, f)
	fileContents.Put(tx.Store, &fileContent{f.ID, content})
	f.record(tx, e, "agent.file.written")
	return f, nil
}

// fits checks a file against its agent's other files.
func (f *File) fits(r ledger.Reader) error {
	skill, path := f.Skill(), strings.ToLower(f.Path)
	if skill != "" && !policy.ValidSlug(skill) {
		return fault.New(fault.Invalid, "path: a skill's name %s", policy.SlugRule)
	}
	count, skillBytes := 1, f.Bytes
	for _, other := range Files(r, f.Agent, "") {
		switch at := strings.ToLower(other.Path); {
		case other.ID == f.ID:
			continue
		case strings.HasPrefix(at, path+"/"), strings.HasPrefix(path, at+"/"):
			return fault.New(fault.Conflict, "path: with %s, one name would be both a file and a folder", other.Path).Advise("Choose another path.")
		case skill != "" && other.Skill() == skill:
			return fault.New(fault.Conflict, "path: the skill %s is already in %s", skill, other.Path).Advise("Write to that path.")
		case other.Skill() != "":
			skillBytes += other.Bytes
		}
		count++
	}
	switch {
	case count > maxFiles:
		return fault.New(fault.Limit, "an agent has at most %d custom files", maxFiles).Advise("Remove some in its settings.")
	case skill != "" && skillBytes > maxSkillBytes:
		return fault.New(fault.Limit, "an agent's custom skills hold at most %d KiB together, as every run reads them", maxSkillBytes>>10).
			Advise("Move details to files such as skills/%s/reference.md, which the agent reads when it needs them.", skill)
	}
	return nil
}

// RemoveFile deletes a custom file.
func RemoveFile(tx *session.Tx, e Employee, path string) error {
	f, ok := files.Get(tx, fileKey(e.ID, path))
	if !ok {
		return fault.New(fault.NotFound, "path: %s has no such file", e.Slug)
	}
	files.Delete(tx.Store, fileKey(e.ID, path))
	fileContents.Delete(tx.Store, f.ID)
	f.record(tx, e, "agent.file.removed")
	return nil
}

func (f *File) record(tx *session.Tx, e Employee, action string) {
	tx.Record(action, e.inLedger(), struct {
		File    string `json:"file"`
		Version int    `json:"version"`
		Bytes   int    `json:"bytes"`
	}{f.ID, f.Version, f.Bytes})
}
