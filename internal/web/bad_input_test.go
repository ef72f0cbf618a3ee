package web_test

import (
	"fmt"
	"html"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/officetest"
)

// badTexts holds no address, so no form reaches past this machine.
var badTexts = []string{
	"", " ", "x", "\x00", "\xff\xfe", "a\r\nb", "-1", "0", "1e999", "99999999999999999999", "0000-00-00", "9999-12-31T23:59", "../..", "%zz", "//", "[", `{"a":`,
	"<zz>", strings.Repeat("😀", 4000), strings.Repeat(",a", 3000),
}

// queryNames are read by some page, though no form of it names them.
var queryNames = strings.Fields("cursor before after q search status step role agent department on can version days next limit folder view tab section id to")

var (
	formTag   = regexp.MustCompile(`(?s)<form ([^>]*)>(.*?)</form>`)
	formPath  = regexp.MustCompile(`action="([^"]*)"`)
	fieldName = regexp.MustCompile(`<(?:input|select|textarea|button)[^>]* name="([^"]+)"(?:[^>]* value="([^"]*)")?`)
)

// probe is a request with one bad value.
type probe struct {
	method, path string
	fields       url.Values
}

// probesOf spoils each field of each form of a page, its query, and the end of its path.
func probesOf(page, body string, seen map[string]bool) (probes []probe) {
	spoil := func(method, path string, valid url.Values, name string) {
		if key := method + path + " " + name; !seen[key] {
			seen[key] = true
			for _, bad := range badTexts {
				fields, _ := url.ParseQuery(valid.Encode())
				fields.Set(name, bad)
				probes = append(probes, probe{method, path, fields})
			}
		}
	}
	path, query, _ := strings.Cut(page, "?")
	asked, _ := url.ParseQuery(query)
	for _, name := range queryNames {
		spoil(http.MethodGet, path, asked, name)
	}
	for _, bad := range badTexts {
		probes = append(probes, probe{http.MethodGet, path[:strings.LastIndex(path, "/")+1] + url.PathEscape(bad), nil})
	}
	for _, form := range formTag.FindAllStringSubmatch(body, -1) {
		method, action, valid := http.MethodGet, path, url.Values{}
		if strings.Contains(form[1], `method="post"`) {
			method = http.MethodPost
		}
		if m := formPath.FindStringSubmatch(form[1]); m != nil {
			action = html.UnescapeString(m[1])
		}
		fields := fieldName.FindAllStringSubmatch(form[2], -1)
		for _, field := range fields {
			valid.Set(field[1], html.UnescapeString(field[2]))
		}
		for _, field := range fields {
			spoil(method, action, valid, field[1])
		}
	}
	return probes
}

func TestBadFormsAndQueriesGetAPageThatSaysSo(t *testing.T) {
	t.Parallel()
	outside := httptest.NewServer(http.NotFoundHandler())
	defer outside.Close()
	o := crowded(t, 4, 4, 2)
	o.WritePolicy("office.yaml", fmt.Sprintf("name: Bad\nvercel: {base_url: %q}\nproviders:\n"+
		"  anthropic: {api: anthropic, base_url: %[1]q}\n  openai: {api: openai-responses, base_url: %[1]q}\n", outside.URL))
	require.Empty(t, o.Office.Office.Policy.Problems())
	v, seen := visitAs(t, o.Office, officetest.Owner), map[string]bool{}
	var probes []probe
	for _, page := range everyPage {
		probes = append(probes, probesOf(o.path(page), v.get(o.path(page)).Body.String(), seen)...)
	}
	require.True(t, seen["POST/tasks/new title"] || seen["POST/tasks title"], "the forms were not found")
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(probes), func(i, j int) { probes[i], probes[j] = probes[j], probes[i] })
	if os.Getenv("OFFICED_FULL") == "" {
		probes = probes[:600]
	}
	statuses := map[int]int{}
	for _, p := range probes {
		send := func() *httptest.ResponseRecorder {
			if p.method == http.MethodPost {
				return v.post(p.path, p.fields)
			}
			return v.get(p.path + "?" + p.fields.Encode())
		}
		w := send()
		if w.Code == http.StatusTooManyRequests || strings.HasPrefix(w.Header().Get("Location"), "/login") {
			v = visitAs(t, o.Office, officetest.Owner)
			w = send()
		}
		statuses[w.Code]++
		what := fmt.Sprintf("%s %.100s %.300s", p.method, p.path, p.fields.Encode())
		assert.NotEqual(t, http.StatusInternalServerError, w.Code, what)
		assert.False(t, strings.Contains(w.Body.String(), "<zz>"), "markup is not escaped: %s", what)
		assert.Less(t, w.Body.Len(), 4<<20, what)
	}
	t.Log(statuses)
	assert.Positive(t, statuses[http.StatusUnprocessableEntity])
}
