package web_test

import (
	"bytes"
	"html"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"
)

var anyTag = regexp.MustCompile(`<[^>]*>`)

// wording returns what an answer says, without its markup.
func wording(w *httptest.ResponseRecorder) string {
	return strings.Join(strings.Fields(html.UnescapeString(anyTag.ReplaceAllString(w.Body.String(), " "))), " ")
}

// reads returns the words of a page that has to open.
func (v *visitor) reads(path string) string {
	v.t.Helper()
	w := v.get(path)
	require.Equal(v.t, http.StatusOK, w.Code, "%s: %s", path, wording(w))
	return wording(w)
}

// led returns where a form that had to succeed leads.
func (v *visitor) led(w *httptest.ResponseRecorder) string {
	v.t.Helper()
	require.Equal(v.t, http.StatusSeeOther, w.Code, wording(w))
	return w.Header().Get("Location")
}

// does sends a form that has to succeed, and returns where it leads.
func (v *visitor) does(page, action string, pairs ...string) string {
	v.t.Helper()
	return v.led(v.submit(page, action, pairs...))
}

// link returns where the first link with a text leads.
func (v *visitor) link(page, text string) string {
	v.t.Helper()
	m := regexp.MustCompile(`href="([^"]+)"[^>]*>` + regexp.QuoteMeta(text) + `<`).FindStringSubmatch(v.get(page).Body.String())
	require.NotNil(v.t, m, "%s has no link %q", page, text)
	return html.UnescapeString(m[1])
}

func (v *visitor) upload(page, action, name, content string) *httptest.ResponseRecorder {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for field, values := range v.filled(page, action) {
		require.NoError(v.t, form.WriteField(field, values[0]))
	}
	file, err := form.CreateFormFile("_file", name)
	require.NoError(v.t, err)
	_, err = io.WriteString(file, content)
	require.NoError(v.t, err)
	require.NoError(v.t, form.Close())
	r := v.request(http.MethodPost, action, nil)
	r.Body, r.ContentLength = io.NopCloser(&body), int64(body.Len())
	r.Header.Set("Content-Type", form.FormDataContentType())
	return v.send(r)
}
