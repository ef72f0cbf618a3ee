package policy

import (
	"path"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// The files and folders of a policy. Paths are relative to it, with forward slashes.
const (
	OfficeFile = "office.yaml"
	AccessFile = "access.yaml"
	AgentsDir  = "agents"
	RolesDir   = "roles"
	SkillsDir  = "skills"
)

// maxSlug is the most characters in a slug.
const maxSlug = 63

// SlugRule says what [ValidSlug] accepts, for error messages.
const SlugRule = "must be 1 to 63 lowercase letters, digits, hyphens or underscores, and start with a letter or digit"

var slugForm = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)

// ValidSlug reports whether s can name an agent, a department, a template or a skill.
func ValidSlug(s string) bool { return slugForm.MatchString(s) }

// Slug derives a slug from a name: "Zoë O'Neil" gives "zoe-oneil". It returns
// "" for a name with no Latin letter or digit.
func Slug(name string) string {
	var slug []byte
	gap := false
	for _, r := range norm.NFKD.String(strings.ToLower(name)) {
		switch r = unicode.ToLower(r); {
		case r >= 'a' && r <= 'z', r >= '0' && r <= '9':
			if gap && len(slug) > 0 {
				slug = append(slug, '-')
			}
			slug, gap = append(slug, byte(r)), false
		case !unicode.Is(unicode.Mn, r) && r != '\'' && r != '’':
			gap = true
		}
	}
	return strings.TrimRight(string(slug[:min(len(slug), maxSlug)]), "-")
}

// DepartmentRule says what [DepartmentName] accepts, for error messages.
const DepartmentRule = "must be 1 to 63 letters, digits, spaces or any of - _ & . and start with a letter or digit"

// Lengths are checked apart, since a counted repeat of a Unicode class compiles to megabytes.
const maxDepartment, maxEmail = 63, 254

var departmentForm = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN _&.-]*$`)

// DepartmentName returns a department as the policy spells it, in lower case,
// and whether the text can name one.
func DepartmentName(text string) (string, bool) {
	name := Catalog.SubjectID(strings.TrimSpace(text))
	return name, utf8.RuneCountInString(name) <= maxDepartment && departmentForm.MatchString(name)
}

// AgentFile is the path of an agent's file.
func AgentFile(slug string) string { return AgentsDir + "/" + slug + ".yaml" }

// templateFile is the path of a role template's file.
func templateFile(id string) string { return RolesDir + "/" + id + ".yaml" }

// SkillFile is the path of a skill's file.
func SkillFile(name string) string { return SkillsDir + "/" + name + ".md" }

// IsFile reports whether a path is meant as policy, even if it is misspelled
// (agents/Ada.yml). Notes, hidden files and editors' leftovers are not.
func IsFile(file string) bool {
	dir, name := path.Split(file)
	if name == "" || strings.ContainsAny(name[:1], ".#~") {
		return false
	}
	ext := strings.ToLower(path.Ext(name))
	switch dir {
	case "":
		return file == OfficeFile || file == AccessFile
	case AgentsDir + "/", RolesDir + "/":
		return ext == ".yaml" || ext == ".yml"
	case SkillsDir + "/":
		return ext == ".md" && name != "README.md"
	}
	return false
}

// Locate splits a file's path into its folder and its name without the extension.
func Locate(file string) (dir, id string) {
	dir, name := path.Split(file)
	return strings.TrimSuffix(dir, "/"), strings.TrimSuffix(name, path.Ext(name))
}

// ValidFile reports whether a path is a correctly spelled policy file.
func ValidFile(file string) bool {
	_, id := Locate(file)
	return file == OfficeFile || file == AccessFile ||
		ValidSlug(id) && (file == AgentFile(id) || file == templateFile(id) || file == SkillFile(id))
}
