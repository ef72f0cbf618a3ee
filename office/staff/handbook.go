package staff

import (
	"slices"
	"strings"

	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/memory"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// Page is one part of an agent's handbook.
type Page struct {
	// Path is documents/<kind>.md, or lies under skills/ or scripts/.
	Path string
	// Heading is set on the pages that every run is told.
	Heading string
	// Text reads the page.
	Text func() string
}

// Handbook returns an agent's documents, the skills that it has, and then its
// other custom files. The files of a skill that was taken away are left out.
func Handbook(v *session.View, a session.Agent) (pages []Page) {
	e := employeeOf(a)
	for _, kind := range Kinds() {
		if content := e.Text(Latest(v, e.ID, kind)); content != "" {
			pages = append(pages, Page{"documents/" + string(kind) + ".md", headings[kind], func() string { return content }})
		}
	}
	l := Skills(v, e)
	custom := map[string]Page{}
	var others []Page
	for _, f := range l.files {
		page := Page{Path: f.Path, Text: func() string { return f.Content(v) }}
		inRemoved := func(skill string) bool { return strings.HasPrefix(strings.ToLower(f.Path), "skills/"+skill+"/") }
		if name := f.Skill(); name != "" {
			custom[name] = page
		} else if !slices.ContainsFunc(l.Removed, inRemoved) {
			others = append(others, page)
		}
	}
	for _, name := range l.Effective {
		page, ok := custom[name]
		if !ok {
			content, _ := v.Policy.Skill(name)
			page = Page{Path: policy.SkillFile(name), Text: func() string { return content }}
		}
		page.Heading = "Skill: " + name
		pages = append(pages, page)
	}
	return append(pages, others...)
}

// Brief returns all that an agent's run is told of its work, whatever its
// runtime: documents, skills, the paths of its other files, and active memory.
func Brief(v *session.View, a session.Agent) (sections []runs.Section) {
	var paths strings.Builder
	for _, page := range Handbook(v, a) {
		if page.Heading == "" {
			paths.WriteString("\n- " + page.Path)
		} else {
			sections = append(sections, runs.Section{Heading: page.Heading, Text: text.Markdown(page.Text())})
		}
	}
	if paths.Len() > 0 {
		sections = append(sections, runs.Section{Heading: "Your scripts and references", Text: "Read one with handbook_read.\n" + paths.String()})
	}
	return append(sections, memory.Sections(v, a.Account.ID)...)
}
