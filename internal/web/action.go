package web

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/stall"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/tools"
)

const (
	maxFormBytes = 2 << 20
	// maxPublicFormBytes bounds the forms that anyone may send.
	maxPublicFormBytes = 16 << 10
	// Forms over smallForm share formRoom, since each takes several times its size.
	smallForm, formRoom = 16 << 10, 4 * maxFormBytes
	maxFlashBytes       = 500
)

// action is what a form does: one call of a tool.
//
// Each field is the argument of its name, unless that starts with "_". An empty
// one is left out. A list takes repeated fields, or items between commas or on
// lines; a time takes a date or a local time, in the office's zone. For a tool
// that takes an upload, the form's last field is the file.
type action struct {
	// Tool is named as "table.tool".
	Tool string
	// Done is the message for success, and Then the path to go to, by default the
	// form's own page. In both, {name} is a member of the result or an argument.
	Done, Then string
	// After, if set, chooses Then and Done from the tool's output.
	After func(out any) (then, done string)
	// Show answers with the form's page in place of a redirect, with the tool's
	// output as (view).Result. It is for a secret that is shown once, or a verdict.
	Show bool
	// KeepEmpty lists the fields that are sent even when empty, to clear a value.
	KeepEmpty []string
	// Filename is the argument that defaults to the name of an uploaded file.
	Filename string
	// Adjust, if set, may change the arguments, given all the fields.
	Adjust func(in args, fields url.Values) error
}

// form registers an action for POST requests to a pattern.
func (s *Site) form(pattern string, a action) {
	tool := s.tool(a.Tool)
	s.mux.HandleFunc("POST "+pattern, func(w http.ResponseWriter, r *http.Request) {
		caller, ok := s.enter(w, r)
		if !ok {
			return
		}
		if size := formSize(r); size > smallForm && !tool.Uploads {
			if s.forms.Acquire(r.Context(), size) != nil {
				return // the browser has left
			}
			defer s.forms.Release(size)
		}
		fields, file, err := readForm(w, r, tool.Uploads)
		var in args
		var result tools.Result
		if err == nil {
			in, err = a.arguments(tool, s.newView(r, caller), fields, file)
		}
		if err == nil {
			result, err = s.call(r, caller, tool, in, file)
		}
		switch back := cmp.Or(fields.Get("_page"), s.pageAbove(r)); {
		case err != nil:
			s.show(w, r, caller, back, newFailedForm(s.explain(err), fields), nil)
		case a.Show:
			s.show(w, r, caller, back, nil, result.Value)
		default:
			then, done := a.outcome(r, in, result)
			s.flash(w, r, text.Cut(done, maxFlashBytes))
			s.redirect(w, cmp.Or(then, back))
		}
	})
}

// pageAbove returns the nearest page at or above the path of a form, for one
// that does not say where it came from.
func (s *Site) pageAbove(r *http.Request) string {
	at := r.URL.Path
	for ; at != "/"; at = path.Dir(at) {
		if _, pattern := s.pages.Handler(&http.Request{Method: http.MethodGet, URL: &url.URL{Path: at}}); pattern != "" {
			break
		}
	}
	return (&url.URL{Path: at}).String()
}

func (a action) arguments(tool signature, v *view, fields url.Values, file *multipart.Part) (args, error) {
	in, err := tool.arguments(v, fields, a.KeepEmpty)
	if err != nil {
		return nil, err
	}
	if file != nil && a.Filename != "" && in[a.Filename] == nil {
		in[a.Filename] = file.FileName()
	}
	if a.Adjust != nil {
		err = a.Adjust(in, fields)
	}
	return in, err
}

func (s *Site) call(r *http.Request, caller tools.Caller, tool signature, in args, file *multipart.Part) (tools.Result, error) {
	encoded, err := encode(in)
	if err != nil {
		return tools.Result{}, err
	} else if file != nil {
		return s.gate.Upload(r.Context(), caller, tools.ViaWeb, tool.Table, tool.Name, encoded, file, -1)
	}
	return s.gate.Call(r.Context(), caller, tools.ViaWeb, tool.Table, tool.Name, encoded)
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

func (a action) outcome(r *http.Request, in args, result tools.Result) (then, done string) {
	if a.After != nil {
		return a.After(result.Value)
	}
	var out args
	_ = json.Unmarshal(result.JSON, &out) // a result that is no object has no members
	value := func(mark string) string {
		name := strings.Trim(mark, "{}")
		for _, from := range []args{out, in} {
			if found, ok := from[name]; ok {
				return fmt.Sprint(found)
			}
		}
		return r.PathValue(name)
	}
	escaped := func(mark string) string { return strings.ReplaceAll(url.QueryEscape(value(mark)), "+", "%20") }
	return placeholder.ReplaceAllStringFunc(a.Then, escaped), placeholder.ReplaceAllStringFunc(a.Done, value)
}

var (
	errForm       = fault.New(fault.Invalid, "the form could not be read, or holds over %d MiB of text", maxFormBytes>>20)
	errPublicForm = fault.New(fault.Invalid, "the form could not be read, or holds over %d KiB of text", maxPublicFormBytes>>10)
	errUploadForm = fault.New(fault.Invalid, "the form could not be read, or holds over %d KiB of text before its file", smallForm>>10)
)

// formSize is the most that will be read of a form.
func formSize(r *http.Request) int64 {
	if r.ContentLength < 0 {
		return maxFormBytes
	}
	return min(r.ContentLength, maxFormBytes)
}

// readForm returns a form's fields and, of an upload, the file that follows them.
func readForm(w http.ResponseWriter, r *http.Request, upload bool) (url.Values, *multipart.Part, error) {
	if !upload {
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		if r.ParseForm() != nil {
			return nil, nil, errForm
		}
		return r.PostForm, nil, nil
	}
	r.Body = stall.Body(w, r.Body)
	parts, err := r.MultipartReader()
	if err != nil {
		return nil, nil, errUploadForm
	}
	const partCost = 128
	fields := url.Values{}
	for room := smallForm; room > 0; {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return fields, nil, fault.New(fault.Invalid, "choose a file")
		} else if err != nil {
			break
		} else if part.FileName() != "" {
			return fields, part, nil
		}
		value, err := io.ReadAll(io.LimitReader(part, int64(room)))
		if err != nil {
			break
		}
		fields.Add(part.FormName(), string(value))
		room -= len(value) + partCost
	}
	return fields, nil, errUploadForm
}

// download registers a GET that answers with a tool's stream, as an attachment.
// The pattern's wildcards and the query are the arguments.
func (s *Site) download(pattern, name string) {
	tool := s.tool(name)
	if tool.Kind != tools.KindRead {
		s.faults = append(s.faults, fmt.Errorf("the download %s would call %s, which is not a read", pattern, name))
	}
	s.mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
		caller, ok := s.enter(w, r)
		if !ok {
			return
		}
		var result tools.Result
		in, err := tool.arguments(s.newView(r, caller), r.URL.Query(), nil)
		if err == nil {
			result, err = s.call(r, caller, tool, in, nil)
		}
		if err != nil {
			s.refuse(w, r, err)
			return
		}
		sendAttachment(w, result.Download)
	})
}

func sendAttachment(w http.ResponseWriter, d tools.Download) {
	defer d.Content.Close()
	h := w.Header()
	h.Set("Content-Type", "application/octet-stream")
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": cmp.Or(d.Filename, "download")}))
	if d.Length > 0 {
		h.Set("Content-Length", strconv.FormatInt(d.Length, 10))
	}
	if _, err := io.Copy(w, d.Content); err != nil {
		panic(http.ErrAbortHandler) // or a part would pass for the whole
	}
}
