package web

import (
	"cmp"
	"html/template"

	"github.com/officed/officed/internal/text"
)

const (
	// maxShellBytes leaves room for the document around it, within 150 KB.
	maxShellBytes = 140_000
	// leastRoom is the shortest that a text is cut to.
	leastRoom    = 64
	maxLineBytes = 120
)

// shell renders a page within the sidebar and the banners. While that is too
// large it halves the longest texts, unless the viewer has asked for them whole.
func (v *view) shell(name string, data any) (template.HTML, error) {
	for {
		v.longest = 0
		html, err := v.render(name, data)
		if err == nil {
			html, err = v.render("shell", html)
		}
		if err != nil || len(html) <= maxShellBytes || v.longest <= leastRoom || v.Query("whole") != "" {
			return html, err
		}
		v.room = max(v.longest/2, leastRoom)
	}
}

// Cut reports whether the page shows only the start of some text.
func (v *view) Cut() bool { return v.room > 0 }

// fit returns as much of a long text as the page has room for.
func (v *view) fit(s string) string {
	if v.Cut() {
		s = text.Cut(s, v.room)
	}
	v.longest = max(v.longest, len(s))
	return s
}

// preview is the start of a text, for one line.
func (v *view) preview(s string) string {
	return text.Cut(s, min(maxLineBytes, cmp.Or(v.room, maxLineBytes)))
}
