package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/admin"
)

// view is one rendering of one page for one person.
type view struct {
	// Title names the page in the browser's tab.
	Title string
	// Section is the path of the sidebar's current item. It defaults to the
	// first part of the page's own.
	Section string
	// Me is the viewer, and Inbox what waits for them. Inbox is read after the page.
	Me    admin.Me
	Inbox admin.Inbox
	// Now is the time of the view. It stands still while the page is live.
	Now  time.Time
	Zone *time.Location
	// Result is the output of a form whose action has Show.
	Result any

	site    *Site
	caller  tools.Caller
	request *http.Request
	call    func(table, tool string, args []byte) (tools.Result, error)
	err     error
	// seed gives each form of the view its operation id.
	seed   uuid.UUID
	failed *failedForm
	topics []string
	// signals are closed when something that has no topic changes.
	signals []<-chan struct{}
	// room is the most bytes of one text, or 0 for all. longest is the most that one took.
	room, longest int
}

// args are the arguments of a call. Empty strings are left out.
type args map[string]any

// Param returns a wildcard of the page's pattern.
func (v *view) Param(name string) string { return v.request.PathValue(name) }

// Query returns a value from the page's query.
func (v *view) Query(name string) string { return v.request.URL.Query().Get(name) }

// Watch keeps the page up to date with ledger topics. [ledger.TopicEntries]
// stands for any change, at most once a second.
func (v *view) Watch(topics ...string) { v.topics = append(v.topics, topics...) }

// Fail makes an error the page, unless one is already.
func (v *view) Fail(err error) { v.err = cmp.Or(v.err, err) }

// Can reports whether the viewer holds a permission on some scope. It decides
// what to offer; the gate decides what happens.
func (v *view) Can(p perms.Permission) bool {
	_, ok := v.held(p)
	return ok
}

// CanOn is Can for one agent, or with no slug and department for the whole office.
func (v *view) CanOn(p perms.Permission, slug, department string) bool {
	held, _ := v.held(p)
	return held.OfficeWide || slices.Contains(held.Agents, slug) || slices.Contains(held.Departments, department)
}

func (v *view) held(p perms.Permission) (admin.MyPermission, bool) {
	for _, held := range v.Me.Permissions {
		if held.Name == p {
			return held, true
		}
	}
	return admin.MyPermission{}, false
}

// read calls a tool, named as "table.tool". If that fails, so does the page.
func read[Out any](v *view, tool string, in args) Out {
	out, err := ask[Out](v, tool, in)
	v.Fail(err)
	return out
}

// try is read for a part that the page can do without. It reports false if the
// viewer may not see the part, or it does not exist.
func try[Out any](v *view, tool string, in args) (Out, bool) {
	out, err := ask[Out](v, tool, in)
	if !fault.Is(err, fault.Forbidden) && !fault.Is(err, fault.NotFound) {
		v.Fail(err)
	}
	return out, err == nil
}

// ask is read for a page that shows the error itself.
func ask[Out any](v *view, tool string, in args) (out Out, err error) {
	if v.err != nil {
		return out, v.err
	}
	encoded, err := in.encode()
	if err != nil {
		return out, err
	}
	table, name, _ := strings.Cut(tool, ".")
	result, err := v.call(table, name, encoded)
	if err != nil {
		return out, err
	}
	return result.Value.(Out), nil
}

func (in args) encode() ([]byte, error) {
	given := make(args, len(in))
	for name, value := range in {
		if value != "" {
			given[name] = value
		}
	}
	return encode(given)
}

func encode(in args) ([]byte, error) {
	encoded, err := json.Marshal(in, json.Deterministic(true))
	if err != nil {
		return nil, fault.New(fault.Invalid, "the request holds text that is not UTF-8")
	}
	return encoded, nil
}

// newView reads who the viewer is. That read is no part of the view's entry,
// which is named for the first read of the page itself.
func (s *Site) newView(r *http.Request, caller tools.Caller) *view {
	v := &view{site: s, caller: caller, request: r, Now: time.Now(), Zone: time.UTC, seed: uuid.New()}
	v.call = func(table, tool string, args []byte) (tools.Result, error) {
		return s.gate.ReadUnrecorded(r.Context(), caller, table, tool, args)
	}
	v.Me = read[admin.Me](v, "admin.me", nil)
	v.Zone = zone(v.Me.Timezone)
	return v
}

// zones holds each time zone that has been read from disk, by name.
var zones sync.Map

func zone(name string) *time.Location {
	if known, ok := zones.Load(name); ok {
		return known.(*time.Location)
	}
	loaded, err := time.LoadLocation(name)
	if err != nil {
		return time.UTC
	}
	zones.Store(name, loaded)
	return loaded
}

// here returns the page's path and query, with some of the query's names and
// values replaced. An empty value removes its name.
func (v *view) here(pairs ...string) string {
	query := v.request.URL.Query()
	for i := 0; i+1 < len(pairs); i += 2 {
		if query.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return (&url.URL{Path: v.request.URL.Path, RawQuery: query.Encode()}).String()
}
