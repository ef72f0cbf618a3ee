package web

import (
	"html/template"
	"runtime"
	"strings"
	"sync"
)

// renderers lends out a few renderers, each made when it is first needed. To
// make one costs as much as many views, and more than there are cores gain nothing.
type renderers struct {
	lent  chan struct{}
	spare chan *renderer
}

func newRenderers() renderers {
	n := 2 * runtime.GOMAXPROCS(0)
	return renderers{make(chan struct{}, n), make(chan *renderer, n)}
}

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
	pool := v.site.renderers
	pool.lent <- struct{}{}
	defer func() { <-pool.lent }()
	var r *renderer
	select {
	case r = <-pool.spare:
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
	pool.spare <- r
	return html, err
}

func (r *renderer) include(name string, data any) (template.HTML, error) {
	var b strings.Builder
	err := r.templates.ExecuteTemplate(&b, name, data)
	return template.HTML(b.String()), err
}
