package scalebench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/repo"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/admin"
	"github.com/officed/officed/tools/kit"
)

// Requests go straight to the office's handler: a network would add the same to both offices, and flatter each ratio.

func (o *office) offers(s step, via tools.Via) bool {
	table, name, _ := strings.Cut(s.verb, ".")
	info, _ := o.Gate.Tool(table, name)
	return slices.Contains(info.Interfaces, via)
}

// reply keeps only the start of a long body, such as a ledger's export.
type reply struct{ *httptest.ResponseRecorder }

func (r reply) Write(p []byte) (int, error) {
	if r.Body.Len() > 8<<20 {
		return len(p), nil
	}
	return r.ResponseRecorder.Write(p)
}

func (o *office) send(r *http.Request) reply {
	w := reply{httptest.NewRecorder()}
	o.ServeHTTP(w, r)
	return w
}

func (o *office) post(path, token string, body []byte) *http.Request {
	r := httptest.NewRequest(http.MethodPost, o.Office.URL+path, bytes.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Content-Type", "application/json")
	return r
}

// failure reads the JSON form of a refusal.
func failure(text []byte) error {
	var body struct {
		Error struct {
			Code    tools.Code `json:"code"`
			Message string     `json:"message"`
		} `json:"error"`
	}
	if json.Unmarshal(text, &body) != nil {
		return fmt.Errorf("%.400s", text)
	}
	return &tools.Error{Code: body.Error.Code, Message: body.Error.Message}
}

// resultIn cuts a result out of a reply without parsing it, as that would be timed.
func resultIn(body []byte, before string) ([]byte, bool) {
	_, rest, found := bytes.Cut(body, []byte(before+`{"result":`))
	return rest, found
}

func (o *office) overAPI(c call) action {
	path := "/api/v1/" + c.Table + "/" + c.Name
	r := o.post(path, c.token, c.args)
	if c.Uploads {
		r = o.post(path, c.token, c.upload())
		r.Header.Set(tools.HeaderArguments, string(c.args))
	}
	return func() ([]byte, error) {
		w := o.send(r)
		if w.Code != http.StatusOK {
			return nil, failure(w.Body.Bytes())
		}
		result, _ := resultIn(w.Body.Bytes(), "") // a download has none
		return result, nil
	}
}

func (o *office) overMCP(c call) action {
	message := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, c.Name, c.args)
	r := o.post(strings.TrimSuffix("/mcp/"+c.Table, "/agent"), c.token, message)
	r.Header.Set("Accept", "application/json, text/event-stream")
	r.Header.Set("Mcp-Protocol-Version", "2025-11-25")
	return func() ([]byte, error) {
		body := o.send(r).Body.Bytes()
		if result, ok := resultIn(body, `"structuredContent":`); ok {
			return result, nil
		}
		if _, rest, ok := bytes.Cut(body, []byte(`"text":`)); ok {
			if text, err := jsontext.NewDecoder(bytes.NewReader(rest)).ReadToken(); err == nil {
				body = []byte(text.String())
			}
		}
		return nil, failure(body)
	}
}

// browser is a sign-in, which is throttled after some hundreds of views.
type browser struct {
	cookies []*http.Cookie
	views   int
}

var errForbiddenPage = errors.New("the page is forbidden")

func (o *office) cookiesOf(email string) ([]*http.Cookie, error) {
	b := o.cookies[email]
	if b.views%400 == 0 {
		link, err := o.Gate.Call(context.Background(), kit.Local("bench", email, ""), tools.ViaCLI, admin.Name, "login_link", fmt.Appendf(nil, `{"email":%q}`, email))
		if err != nil {
			return nil, err
		}
		b.cookies = o.send(httptest.NewRequest(http.MethodPost, link.Value.(admin.LoginLink).URL, nil)).Result().Cookies()
	}
	b.views++
	o.cookies[email] = b
	return b.cookies, nil
}

// signedIn returns the caller behind the forms of a person's browser.
func (o *office) signedIn(email string) (*tools.Caller, error) {
	cookies, err := o.cookiesOf(email)
	for _, c := range cookies {
		if person, id, err := o.Office.SignIn.Identify(context.Background(), c.Value); err == nil {
			return &tools.Caller{Actor: person.Actor(), Account: string(person.ID), Credential: id, Kind: "web"}, nil
		}
	}
	return nil, errors.Join(err, errors.New("the browser is not signed in"))
}

func (o *office) view(email, path string) (action, error) {
	cookies, err := o.cookiesOf(email)
	if err != nil {
		return nil, err
	}
	r := httptest.NewRequest(http.MethodGet, o.Office.URL+path, nil)
	r.Header.Set("Accept", "text/html")
	for _, c := range cookies {
		r.AddCookie(c)
	}
	return func() ([]byte, error) {
		switch status := o.send(r).Code; status {
		case http.StatusOK:
			return nil, nil
		case http.StatusForbidden:
			return nil, errForbiddenPage
		default:
			return nil, fmt.Errorf("the status is %d", status)
		}
	}, nil
}

// edit saves a change to a policy file as an editor would. Its action lasts until that is in force.
func (o *office) edit(fields string) (action, error) {
	var change struct {
		File string `json:"file"`
		Old  string `json:"old"`
		New  string `json:"new"`
	}
	args, err := arguments(fields)
	if err == nil {
		err = json.Unmarshal(args, &change)
	}
	if err != nil {
		return nil, err
	}
	dir := o.Office.Policy.Dir()
	text, err := os.ReadFile(filepath.Join(dir, change.File))
	if err != nil || !bytes.Contains(text, []byte(change.Old)) {
		return nil, errors.Join(err, errors.New("the old text is not there"))
	}
	err = repo.WriteFile(dir, change.File, bytes.Replace(text, []byte(change.Old), []byte(change.New), 1))
	return func() ([]byte, error) { return nil, o.load(change.File) }, err
}

func (o *office) load(file string) error {
	if err := o.Office.Policy.Change(context.Background(), file, func() error { return nil }); err != nil || len(o.Office.Policy.Problems()) == 0 {
		return err
	}
	return o.Office.Policy.Problems()
}

// configure puts a new office.yaml in force.
func (o *office) configure(text string) error {
	if err := repo.WriteFile(o.Office.Policy.Dir(), policy.OfficeFile, []byte(text)); err != nil {
		return err
	}
	return o.load(policy.OfficeFile)
}
