package web

import (
	"html/template"
	"strings"
	"sync"
)

// spareRenderers is how many renderers are kept between views.
const spareRenderers = 8

// renderer is a copy of the templates whose functions know the view in hand.
// It is for one goroutine at a time.
type renderer struct {
	templates *template.Template
	*view
}

// parsed holds the templates that renderers are copies of. It is never executed.
var parsed = sync.OnceValues(func() (*template.Template, error) {
	return template.New("").Funcs(new(renderer).funcs()).ParseFS(embedded, "templates/*.html")
})

// render executes a template for the view.
func (v *view) render(name string, data any) (template.HTML, error) {
	var r *renderer
	select {
	case r = <-v.site.renderers:
	default:
		copied, err := v.site.templates.Clone()
		if err != nil {
			return "", err
		}
		r = new(renderer)
		r.templates = copied.Funcs(r.funcs())
	}
	r.view = v
	html, err := r.include(name, data)
	r.view = nil
	select {
	case v.site.renderers <- r:
	default:
	}
	return html, err
}

func (r *renderer) include(name string, data any) (template.HTML, error) {
	var b strings.Builder
	err := r.templates.ExecuteTemplate(&b, name, data)
	return template.HTML(b.String()), err
}
