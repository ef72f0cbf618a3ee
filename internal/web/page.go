package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/perms/tokens"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/admin"
)

// page is a template and the reads that fill it.
type page struct {
	name string
	load func(*view) any
}

var missingPage = page{"missing", func(v *view) any {
	v.Fail(fault.New(fault.NotFound, "there is no page at this address"))
	return nil
}}

// page registers a page for those who are signed in. name is that of its
// template, and stands in the view's entry.
func (s *Site) page(pattern, name string, load func(*view) any) {
	if s.templates.Lookup(name) == nil {
		s.faults = append(s.faults, fmt.Errorf("the page %s has no template %q", pattern, name))
	}
	s.patterns = append(s.patterns, pattern)
	s.pages.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		found := w.(*match)
		found.page, found.request = page{name, load}, r
	})
}

// Pages returns the patterns of the pages for those who are signed in.
func (s *Site) Pages() []string { return s.patterns }

// match is what the mux of pages writes to.
type match struct {
	page    page
	request *http.Request
}

func (*match) Header() http.Header         { return http.Header{} }
func (*match) Write(b []byte) (int, error) { return len(b), nil }
func (*match) WriteHeader(int)             {}

// locate returns the page at an address, and r as a request for it.
func (s *Site) locate(r *http.Request, address string) (page, *http.Request) {
	r = r.WithContext(r.Context())
	r.URL, _ = url.Parse(localPath(address)) // it has just been parsed
	found := match{missingPage, r}
	s.pages.ServeHTTP(&found, r)
	return found.page, found.request
}

func (s *Site) servePage(w http.ResponseWriter, r *http.Request) {
	// Only a browser is told in HTML that a page is missing: MCP clients take that for a call to OAuth.
	_, pattern := s.pages.Handler(r)
	if !acceptsHTML(r) || pattern == "" && !asksForHTML(r) || r.Method != http.MethodGet && r.Method != http.MethodHead {
		tools.NotFoundHandler().ServeHTTP(w, r)
	} else if caller, ok := s.enter(w, r); ok {
		s.remember(w, r)
		s.show(w, r, caller, r.URL.RequestURI(), nil, nil)
	}
}

var errTooFast = fault.New(fault.Limit, "this browser is sending requests too fast").Advise("Wait a moment, then try again.").Because("rate_limit")

// enter returns whose browser a request comes from, or answers it.
func (s *Site) enter(w http.ResponseWriter, r *http.Request) (tools.Caller, bool) {
	caller, err := s.identify(r)
	if err == nil && s.requests.Take(caller.Credential) > 0 {
		err = errTooFast
	}
	if err != nil {
		s.refuse(w, r, err)
	}
	return caller, err == nil
}

func (s *Site) identify(r *http.Request) (tools.Caller, error) {
	person, id, err := s.office.SignIn.Identify(r.Context(), cookie(r, s.cookie))
	if err != nil {
		return tools.Caller{}, err
	}
	return tools.Caller{Actor: person.Actor(), Account: string(person.ID), Credential: id, Kind: "web"}, nil
}

// show records a view of the page at an address, and sends it.
func (s *Site) show(w http.ResponseWriter, r *http.Request, caller tools.Caller, address string, failed *failedForm, result any) {
	p, located := s.locate(r, address)
	v := s.newView(located, caller)
	v.failed, v.Result = failed, result
	var doc document
	status := http.StatusOK
	// Rendering is most of a view's cost, so it is done within the view's turn at the gate.
	if err := s.gate.Page(r.Context(), caller, p.name, func(reads *tools.Page) error {
		v.call = reads.Call
		data, err := v.load(p)
		if err != nil {
			return err
		} else if v.err != nil {
			shown := s.explain(v.err)
			status, v.Title, p.name, data = shown.Status, shown.Heading, "error", shown
		}
		doc.Shell, err = v.shell(p.name, data)
		return err
	}); err != nil {
		s.refuse(w, r, err)
		return
	}
	doc.Flash = s.takeFlash(w, r)
	if failed != nil {
		if status = failed.Status; !failed.shown {
			doc.Problem = failed.Text()
		}
	}
	if v.err == nil && result == nil {
		doc.Live = s.liveURL(v, doc.Shell)
	}
	s.send(w, v, status, doc)
}

// load makes the page's reads, and then those of the frame around it. Its
// error is that of the frame; the page's own is in v.err.
func (v *view) load(p page) (data any, err error) {
	if v.err != nil {
		return nil, v.err
	}
	data = p.load(v)
	own := v.err
	v.err = nil
	v.Inbox, err = ask[admin.Inbox](v, "admin.inbox", args{"limit": 0})
	v.err = own
	return data, err
}

// document is what the template of that name is given.
type document struct {
	Shell          template.HTML
	Flash, Problem string
	// Live is where the page's updates come from.
	Live string
}

func (s *Site) send(w http.ResponseWriter, v *view, status int, doc document) {
	html, err := v.render("document", doc)
	if err != nil {
		http.Error(w, s.explain(err).Text(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, string(html)) // a browser that has left needs nothing more
}

// plain sends a template on a card with no sidebar, for someone who need not
// be signed in. If failure is not nil, the form that r sent shows it.
func (s *Site) plain(w http.ResponseWriter, r *http.Request, title, name string, data any, failure error) {
	v := &view{site: s, request: r, Title: title, Now: time.Now(), Zone: time.UTC}
	status := http.StatusOK
	if failure != nil {
		v.failed = newFailedForm(s.explain(failure), r.PostForm)
		status = v.failed.Status
	}
	doc := document{Flash: s.takeFlash(w, r)}
	body, err := v.render(name, data)
	if err == nil {
		doc.Shell, err = v.render("plain", body)
	}
	if err != nil {
		http.Error(w, s.explain(err).Text(), http.StatusInternalServerError)
		return
	}
	s.send(w, v, status, doc)
}

// refuse answers with an error, or leads to the sign-in if that is what is missing.
func (s *Site) refuse(w http.ResponseWriter, r *http.Request, err error) {
	if f, ok := errors.AsType[*fault.Error](err); ok && (f == errTooFast || f.Reason == "full") {
		// Under a flood, to render each refusal would take all the time that shedding saves.
		shown := s.explain(f)
		w.Header().Set("Retry-After", "1")
		http.Error(w, shown.Text(), shown.Status)
	} else if !fault.Is(err, fault.Unauthenticated) {
		shown := s.explain(err)
		s.plain(w, r, shown.Heading, "error", shown, err)
	} else if strings.HasPrefix(tools.Bearer(r.Header), tokens.Prefix) { // another token may be a proxy's
		w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
		http.Error(w, "A token opens no page. Sign in, or use it at the endpoint of its kind.", http.StatusUnauthorized)
	} else if r.Method == http.MethodGet && r.URL.Path != "/" {
		s.redirect(w, "/login?next="+url.QueryEscape(r.URL.RequestURI()))
	} else {
		s.redirect(w, "/login")
	}
}

// problem is an error as a page shows it.
type problem struct {
	Status                   int
	Heading, Message, Advice string
}

// Text returns the message and the advice as sentences.
func (p problem) Text() string { return sentence(p.Message) + p.Advice }

var headings = map[fault.Code]problem{
	fault.Invalid:         {Status: http.StatusUnprocessableEntity, Heading: "That did not work"},
	fault.NotFound:        {Status: http.StatusNotFound, Heading: "Not found"},
	fault.Forbidden:       {Status: http.StatusForbidden, Heading: "You do not have access"},
	fault.Conflict:        {Status: http.StatusConflict, Heading: "That did not work"},
	fault.Limit:           {Status: http.StatusTooManyRequests, Heading: "Over a limit"},
	fault.Unavailable:     {Status: http.StatusServiceUnavailable, Heading: "Not available just now"},
	fault.Unauthenticated: {Status: http.StatusForbidden, Heading: "You are signed out"},
}

// explain logs an error that is not meant for the viewer, and hides its text.
func (s *Site) explain(err error) problem {
	f, ok := errors.AsType[*fault.Error](err)
	if errors.Is(err, context.Canceled) && !ok { // nobody will read this
		f = fault.New(fault.Unavailable, "the browser left before the reply")
	} else if !ok {
		s.log.Error("a page failed", "error", err)
		f = fault.New(fault.Internal, "the server failed, and its log says why")
		if errors.Is(err, ledger.ErrUnavailable) {
			f = fault.New(fault.Unavailable, "the office cannot reach its store; try again shortly")
		}
	}
	p := cmp.Or(headings[f.Code], problem{Status: http.StatusInternalServerError, Heading: "Something went wrong"})
	p.Message = f.Message
	if f.Recovery != fault.New(f.Code, "").Recovery { // the usual advice speaks to programs
		p.Advice = " " + f.Recovery
	}
	return p
}
