package secrets_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	stdjson "encoding/json"
	"errors"
	"log/slog"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/office/secrets"
)

const awkward = `pl"an/ted <&> välue+1`

func TestAValueIsRedactedInEachSpelling(t *testing.T) {
	r := secrets.Redacting(awkward + "\n")
	quoted, err := stdjson.Marshal(awkward)
	require.NoError(t, err)
	for _, spelling := range []string{
		awkward, string(quoted[1 : len(quoted)-1]), url.QueryEscape(awkward), url.PathEscape(awkward), hex.EncodeToString([]byte(awkward)),
	} {
		assert.Equal(t, "a [redacted] b", r.Text("a "+spelling+" b"))
	}
	for _, before := range []string{"", "u:", "user:", "use:"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(before + awkward + "!"))
		assert.Regexp(t, `^.{0,8}\[redacted\].{0,6}$`, r.Text(encoded))
	}
}

func TestTheLongestValueAndTheSecretPartsOfOneAreRedacted(t *testing.T) {
	line := strings.Repeat("Ab3", 20)
	r := secrets.Redacting("abcdefg", "abcdefg-and-more", "short", "postgres://app:pa%24sword@db/app", "-----BEGIN OPENSSH PRIVATE KEY-----\n"+line+"\n-----END-----")
	assert.Equal(t, "[redacted], short", r.Text("abcdefg-and-more, short"))
	assert.Equal(t, "wrong password [redacted] for app", r.Text("wrong password pa$sword for app"))
	assert.Equal(t, "> [redacted]", r.Text("> "+line))
}

func TestWhatAPersonTypesKeepsAValueThatMayBeAWord(t *testing.T) {
	words, keys := []string{"postgres", "Frankfurt", "us-east-1", "ACME_PROD", "Köln Süd", "123456"}, []string{"hunter2", "xKqzPwLm", "pa$sword", "correct-horse-battery"}
	r := secrets.Redacting(append(append([]string{"postgres://app:secret@db/app"}, words...), keys...)...)
	for _, word := range append(words, "secret") {
		assert.Equal(t, word, r.Typed(word))
		assert.Equal(t, secrets.Mask, r.Text(word))
	}
	for _, key := range append(keys, "postgres://app:secret@db/app") {
		assert.Equal(t, secrets.Mask, r.Typed(key))
	}
}

func TestADraftNeverShowsTheStartOfAValue(t *testing.T) {
	r, whole := secrets.Redacting("hunter2!"), "It is hunter2! Hush."
	for n := range len(whole) + 1 {
		assert.True(t, strings.HasPrefix("It is [redacted] Hush.", r.Draft(whole[:n])), r.Draft(whole[:n]))
	}
	assert.Equal(t, "It is [redacted] Hush.", r.Draft(whole))
}

func TestJSONIsRedactedHoweverItIsEscaped(t *testing.T) {
	r := secrets.Redacting("hunter2", "12345678", "nothing")
	for in, want := range map[string]string{
		`{"a": "x \u0068unter2", "b": [1.50, true]}`: `{"a": "x [redacted]", "b": [1.50, true]}`,
		`{"hunter2":12345678}`:                       `{"[redacted]":"[redacted]"}`,
		`"hunter2"`:                                  `"[redacted]"`,
		`{"a":"line\nothing"}`:                       `{"a":"line\nothing"}`,
		`{"broken": hunter2`:                         `{"broken": [redacted]`,
	} {
		out, changed := r.JSON(jsontext.Value(in))
		assert.Equal(t, want, string(out))
		assert.Equal(t, in != want, changed, in)
	}
}

func FuzzRedactedJSONStaysJSON(f *testing.F) {
	f.Add(`{"a":["x hunter2\n",12345678e1,{"\u0068unter2":null}]}`)
	r := secrets.Redacting("hunter2", "12345678", `a","b":"c`)
	f.Fuzz(func(t *testing.T, in string) {
		out, _ := r.JSON(jsontext.Value(in))
		if jsontext.Value(in).IsValid() {
			require.True(t, out.IsValid(jsontext.AllowDuplicateNames(true)), "%s", out)
			require.NotContains(t, string(out), "hunter2")
		}
	})
}

func TestALogHoldsNoValue(t *testing.T) {
	var out bytes.Buffer
	log := secrets.Redacting("hunter2").Logger(slog.New(slog.NewJSONHandler(&out, nil)))
	log.With("with", "hunter2").WithGroup("g").Error("saw hunter2", "error", errors.New("bad hunter2"), "raw", []byte("hunter2"), slog.Group("in", "deep", "hunter2"), "n", 7)
	assert.Equal(t, 5, strings.Count(out.String(), secrets.Mask), out.String())
	assert.Contains(t, out.String(), `"n":7`)
}

func BenchmarkRedactAPageAmongAThousandSecrets(b *testing.B) {
	values := make([]string, 1000)
	for i := range values {
		values[i] = base64.StdEncoding.EncodeToString([]byte{byte(i), byte(i >> 8), 29: 1})
	}
	r, page := secrets.Redacting(values...), jsontext.Value(`"`+strings.Repeat(`The quick brown fox jumps.\n`, 1000)+`"`)
	r.Text("")
	b.SetBytes(int64(len(page)))
	for b.Loop() {
		r.JSON(page)
	}
}
