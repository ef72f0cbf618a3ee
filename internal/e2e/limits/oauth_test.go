//go:build linux

package limits_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOAuthRequestsHoldSixteenKiB(t *testing.T) {
	const limit = 16 * kib
	o := newOffice(t).serve()
	post := func(path, contentType string, body io.Reader) answer {
		r := o.request("/oauth/"+path, "", body)
		r.Header = http.Header{"Content-Type": {contentType}}
		return send(r)
	}
	const form = "application/x-www-form-urlencoded"
	for path, c := range map[string]struct{ contentType, start, end, under string }{
		"register": {"application/json", `{"redirect_uris":["http://localhost/back"],"client_name":"`, `"}`, "ofd_client_"},
		"token":    {form, "grant_type=refresh_token&client_id=c&refresh_token=", "", "invalid_grant"},
		"revoke":   {form, "token=", "", "{}"},
	} {
		sized := func(size int) answer {
			return post(path, c.contentType, strings.NewReader(c.start+strings.Repeat("a", size-len(c.start+c.end))+c.end))
		}
		atOnce(500, func() { assert.Contains(t, sized(limit).body, c.under, path) })
		assert.Contains(t, sized(limit+1).body, "16 KiB", path)
	}
	// The office hangs up on these, perhaps before its refusal is read.
	for _, path := range []string{"register", "token", "revoke", "authorize"} {
		for contentType, start := range map[string]string{
			"application/json": `{"client_name":"`, form: "a=", "multipart/form-data; boundary=b": "--b\r\nContent-Disposition: form-data; name=a\r\n\r\n",
		} {
			atOnce(20, func() {
				assert.Contains(t, []int{0, http.StatusBadRequest}, post(path, contentType, io.MultiReader(strings.NewReader(start), repeating("a", 1<<30))).status, path)
			})
		}
	}
	assert.Contains(t, post("authorize?state="+strings.Repeat("a", limit), form, nil).body, "16 KiB")
}
