package web

import (
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"
)

const operationField = "operation_id"

// failedForm is a form that was sent and refused.
type failedForm struct {
	problem
	fields url.Values
	// field is the one that the message starts with, if any, and rule the rest.
	field, rule string
	shown       bool
}

func newFailedForm(p problem, fields url.Values) *failedForm {
	f := &failedForm{problem: p, fields: fields}
	if end := strings.IndexAny(p.Message, ": ["); end > 0 && fields.Has(p.Message[:end]) {
		f.field = p.Message[:end]
		_, f.rule, _ = strings.Cut(p.Message, " ")
	}
	return f
}

// form renders one form of a page. After a failure it holds what was typed,
// and shows the error by its field.
//
// Open, Button and the fields take options, as names and values in turn:
//
//	Open      class, confirm (a question), upload
//	Button    class, confirm, icon, label (for a screen reader)
//	fields    value, hint, placeholder, required, autofocus, class
//	Input     type, autocomplete, list, min, max, step
//	Textarea  rows, submit (Enter sends the form)
//	Select, Radios, Checks  options: a list of strings, or from the function options
type form struct {
	r      *renderer
	action string
	hidden []option
}

// option is one choice of a Select, Radios or Checks.
type option struct {
	Value, Label, Hint string
	Chosen             bool
}

func options(pairs ...any) (all []option) {
	for pair := range slices.Chunk(texts(pairs), 2) {
		all = append(all, option{Value: pair[0], Label: pair[len(pair)-1]})
	}
	return all
}

// With adds a hidden field.
func (f form) With(name string, value any) form {
	f.hidden = append(slices.Clip(f.hidden), option{Label: name, Value: fmt.Sprint(value)})
	return f
}

// ID tells the form from the others on its page. It outlasts a change of the
// version that the form expects, and so does what has been typed.
func (f form) ID() string {
	lasting := slices.DeleteFunc(slices.Clone(f.hidden), func(h option) bool { return strings.HasPrefix(h.Label, "expected") })
	return "f" + digest(fmt.Sprint(f.action, lasting))
}

// Failed reports whether this form was sent and refused.
func (f form) Failed() bool { return f.r.failed != nil && f.r.failed.fields.Get("_form") == f.ID() }

// Value returns what was typed in a field, or else a default.
func (f form) Value(name string, fallback any) string {
	if f.Failed() {
		return f.r.failed.fields.Get(name)
	} else if fallback == nil {
		return ""
	}
	return fmt.Sprint(fallback)
}

// Error returns what is wrong with a field, or with no name with the whole form.
func (f form) Error(name string) string {
	if !f.Failed() {
		return ""
	}
	failed := f.r.failed
	field := failed.field
	if slices.ContainsFunc(f.hidden, func(h option) bool { return h.Label == field }) {
		field = ""
	}
	if name != field {
		return ""
	}
	if failed.shown = true; field == "" {
		return failed.Text()
	}
	if strings.HasPrefix(failed.rule, "is ") || strings.HasPrefix(failed.rule, "must ") {
		return "This " + failed.rule + "." + failed.Advice
	}
	return sentence(failed.rule) + failed.Advice
}

// Open starts the form. The template ends it with </form>.
func (f form) Open(opts ...any) (template.HTML, error) {
	d := f.head(opts)
	d["error"] = f.Error("")
	return f.r.include("form-open", d)
}

// Button is a whole form that is one button.
func (f form) Button(text string, opts ...any) (template.HTML, error) {
	d := f.head(opts)
	d["text"] = text
	return f.r.include("form-button", d)
}

func (f form) head(opts []any) map[string]any {
	d, id := dict(opts...), f.ID()
	d["id"], d["action"], d["failed"] = id, f.r.site.base+f.action, f.Failed()
	d["hidden"] = f.With("_form", id).With("_page", f.r.here()).With(operationField, uuid.NewSHA1(f.r.seed, []byte(id))).hidden
	return d
}

// Input is a field of one line. A password is never sent back.
func (f form) Input(name, label string, opts ...any) (template.HTML, error) {
	return f.field("input", name, label, opts)
}

// Textarea is a field of many lines.
func (f form) Textarea(name, label string, opts ...any) (template.HTML, error) {
	return f.field("textarea", name, label, opts)
}

// Select is a drop-down list.
func (f form) Select(name, label string, opts ...any) (template.HTML, error) {
	return f.field("select", name, label, opts)
}

// Radios offers one choice among a few.
func (f form) Radios(name, label string, opts ...any) (template.HTML, error) {
	return f.field("choices", name, label, append(opts, "type", "radio"))
}

// Checks offers any number of choices. Its value is a list of strings.
func (f form) Checks(name, label string, opts ...any) (template.HTML, error) {
	return f.field("choices", name, label, append(opts, "type", "checkbox"))
}

// Checkbox sends true or false.
func (f form) Checkbox(name, label string, opts ...any) (template.HTML, error) {
	return f.field("checkbox", name, label, opts)
}

func (f form) field(kind, name, label string, opts []any) (template.HTML, error) {
	d := dict(opts...)
	chosen, isList := d["value"].([]string)
	if f.Failed() {
		chosen = f.r.failed.fields[name]
	} else if !isList {
		chosen = []string{f.Value(name, d["value"])}
	}
	offered, _ := d["options"].([]option)
	offered = slices.Clone(offered)
	plain, _ := d["options"].([]string)
	for _, value := range plain {
		offered = append(offered, option{Value: value, Label: value})
	}
	for i := range offered {
		offered[i].Chosen = slices.Contains(chosen, offered[i].Value)
	}
	d["options"], d["checked"], d["value"] = offered, slices.Contains(chosen, "true"), f.Value(name, d["value"])
	d["id"], d["name"], d["label"], d["error"] = f.ID()+"-"+name, name, label, f.Error(name)
	if d["type"] == "password" {
		d["value"] = ""
	}
	return f.r.include("field-"+kind, d)
}
