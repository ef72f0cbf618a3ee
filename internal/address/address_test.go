package address_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/officed/officed/internal/address"
)

func FuzzEmail(f *testing.F) {
	for text, want := range map[string]string{
		"sam@example.com": "sam@example.com", " Sam <Sam+a@Example.COM> ": "Sam+a@example.com", "zoë@example.com": "zoë@example.com",
		"sam": "", "a@b.test, c@d.test": "", `"a b"@example.com`: "", `"a@b"@example.com`: "", "a@[127.0.0.1]": "",
		"a\u200b@example.com": "", "a@example.com\n": "", strings.Repeat("a", 250) + "@example.com": "",
	} {
		got, ok := address.Email(text)
		if assert.Equal(f, want != "", ok, text); ok {
			assert.Equal(f, want, got)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, ok := address.Email(text); ok {
			assert.False(t, strings.ContainsAny(got, "<>\", \t\r\n"), got)
			assert.Equal(t, 1, strings.Count(got, "@"), got)
		}
	})
}

func TestLoopback(t *testing.T) {
	for host, want := range map[string]bool{
		"LocalHost": true, "127.0.0.2": true, "::1": true, "localhost.invalid": false, "127.0.0.1.invalid": false, "192.0.2.1": false, "": false,
	} {
		assert.Equal(t, want, address.Loopback(host), host)
	}
}

func TestAWebURLHasAHostAndNoUser(t *testing.T) {
	for text, want := range map[string][2]bool{
		"https://a.invalid/b": {true, true}, "HTTP://a.invalid": {true, true}, "https://a.invalid/?": {true, false}, "https://a.invalid#b": {true, false},
		"https://sam@a.invalid": {}, "ftp://a.invalid": {}, "https:///b": {}, "a.invalid": {}, "https://a.invalid/\n": {}, "": {},
	} {
		_, web := address.Web(text)
		_, base := address.Base(text)
		assert.Equal(t, want, [2]bool{web, base}, text)
	}
}
