package web_test

import (
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/admin"
	"github.com/officed/officed/tools/kit"
)

// visitor is a browser with no script. It uses no network.
type visitor struct {
	t       testing.TB
	office  *officetest.Office
	cookies map[string]*http.Cookie
}

func newVisitor(t testing.TB, o *officetest.Office) *visitor {
	return &visitor{t, o, map[string]*http.Cookie{}}
}

func linkFor(t testing.TB, o *officetest.Office, email string) string {
	made, err := o.Gate.Call(t.Context(), kit.Local("test", email, ""), tools.ViaCLI, admin.Name, "login_link", []byte(`{"email":"`+email+`"}`))
	require.NoError(t, err)
	return strings.TrimPrefix(made.Value.(admin.LoginLink).URL, o.Office.URL)
}

func visitAs(t testing.TB, o *officetest.Office, email string) *visitor {
	v := newVisitor(t, o)
	require.Equal(t, http.StatusSeeOther, v.post(linkFor(t, o, email), nil).Code)
	return v
}

func (v *visitor) request(method, path string, fields url.Values) *http.Request {
	r := httptest.NewRequestWithContext(v.t.Context(), method, v.office.Office.URL+path, strings.NewReader(fields.Encode()))
	r.Header.Set("Accept", "text/html")
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, c := range v.cookies {
		r.AddCookie(c)
	}
	return r
}

func (v *visitor) send(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	v.office.ServeHTTP(w, r)
	for _, line := range w.Header()["Set-Cookie"] {
		c, err := http.ParseSetCookie(line)
		require.NoError(v.t, err)
		if v.cookies[c.Name] = c; c.MaxAge < 0 {
			delete(v.cookies, c.Name)
		}
	}
	return w
}

func (v *visitor) get(path string) *httptest.ResponseRecorder {
	return v.send(v.request(http.MethodGet, path, nil))
}

func (v *visitor) post(path string, fields url.Values) *httptest.ResponseRecorder {
	return v.send(v.request(http.MethodPost, path, fields))
}

// signedIn reports whether the visitor's cookie opens a page.
func (v *visitor) signedIn() bool { return v.get("/account").Code == http.StatusOK }

var hiddenField = regexp.MustCompile(`<input type="hidden" name="([^"]+)" value="([^"]*)">`)

// filled returns the hidden fields of a page's form, with names and values added.
func (v *visitor) filled(page, action string, pairs ...string) url.Values {
	_, form, found := strings.Cut(v.get(page).Body.String(), action+`" class=`)
	require.True(v.t, found, "%s has no form %s", page, action)
	form, _, _ = strings.Cut(form, "</form>")
	fields := url.Values{}
	for _, m := range hiddenField.FindAllStringSubmatch(form, -1) {
		fields.Set(m[1], html.UnescapeString(m[2]))
	}
	for i := 0; i < len(pairs); i += 2 {
		fields.Set(pairs[i], pairs[i+1])
	}
	return fields
}

func (v *visitor) submit(page, action string, pairs ...string) *httptest.ResponseRecorder {
	return v.post(action, v.filled(page, action, pairs...))
}
