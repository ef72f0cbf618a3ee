package yamlfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/officed/officed/internal/yamlfile"
)

type sample struct {
	Name, Mode string
	On         bool
	Count      int
	Tags       []string
	Limits     map[string]int
	Until      time.Time
	TagsLine   int
}

func read(text string) (s sample, err error) {
	err = yamlfile.Read("f.yaml", []byte(text), func(root yamlfile.Value) {
		f := root.Fields("name", "mode", "on", "count", "tags", "limits", "until")
		s = sample{
			Name: f.Require("name").Text(), Mode: f.Get("mode").OneOf("fast", "careful"), On: f.Get("on").Bool(),
			Count: f.Get("count").Int(), Tags: f.Get("tags").Texts(),
			Until: f.Get("until").Deadline(), TagsLine: f.Get("tags").Line(), Limits: map[string]int{},
		}
		for _, e := range f.Get("limits").Entries() {
			s.Limits[e.Key] = e.Value.Int()
		}
	})
	return s, err
}

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "name: Zoë\nmode: fast\non: true\ncount: 10\ntags: [007, no]\nlimits: {a: 1, b: 2}\n"
	want := sample{"Zoë", "fast", true, 10, []string{"007", "no"}, map[string]int{"a": 1, "b": 2}, time.Time{}, 5}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"clean":            clean,
		"CRLF":             crlf,
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":              "\ufeff" + crlf,
		"UTF-16LE":         utf16(t, unicode.LittleEndian, crlf),
		"UTF-16BE":         utf16(t, unicode.BigEndian, clean),
		"no last newline":  strings.TrimSpace(clean),
		"empty document":   clean + "---\n# nothing more\n",
		"other spellings":  strings.NewReplacer("fast", "FAST", "true", "Yes", "10", "010").Replace(clean),
		"merge keys":       strings.Replace(clean, "{a: 1, b: 2}", "{<<: [&x {a: 1, b: 9}, {a: 8}, *x], b: 2}", 1),
		"trailing spacing": strings.ReplaceAll(clean, "\n", " \t\n") + "\n\n",
	} {
		got, err := read(text)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestEachMistakeIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "1: name is missing",
		"name:":                     "1: name is empty",
		"- a":                       "1: the file must be a mapping (key: value), not a list",
		"name: [a]":                 "1: name must be text, not a list",
		"name: a\nmdoe: fast":       `2: unknown key "mdoe"; did you mean "mode"?`,
		"name: a\nMode: fast":       `2: unknown key "Mode"; did you mean "mode"?`,
		"name: a\n\"\\e[2Jzzz\": 1": `2: unknown key "\x1b[2Jzzz"; use one of: name, mode, on, count, tags, limits, until`,
		"name: a\n\nname: b":        `3: the key "name" is already on line 1`,
		"name: a\n[k]: b":           "2: a key must be plain text",
		"name: a\n---\nname: b":     "2: a second document starts here; remove the --- line and keep one",
		"name: !include x":          `1: the tag "!include" is not supported; put text that starts with ! in quotes`,
		"name: a\nmode: karefol":    `2: mode cannot be "karefol"; did you mean "careful"?`,
		"name: a\non: maybe":        `2: on must be true or false, not "maybe"`,
		"name: a\non:":              "2: on must be true or false, but is empty",
		"name: a\ncount: 1.5":       `2: count must be a whole number, not "1.5"`,
		"name: a\ntags: x":          `2: tags must be a list such as [a, b], not "x"`,
		"name: a\ntags:\n- x\n- {}": "4: each item of tags must be text, not a mapping",
		"name: a\nuntil:":           "2: until must be a day such as 2027-06-30, but is empty",
		"name: &a [*a]":             "1: values are nested more than 32 deep",
	} {
		_, err := read(text)
		assert.EqualError(t, err, "f.yaml:"+want, text)
	}
}

func TestASyntaxErrorIsPlacedOnTheLineOfTheMistake(t *testing.T) {
	const above = "name: a\ntags:\n  - k: [1,\n      2]\n  - k: 3\n"
	for mistake, hint := range map[string]string{
		" - k: 4":          "did not find expected",
		"   k: 4":          "did not find expected",
		"  - k: [4":        "',' or ']'",
		"  - k: \"4":       "end of stream",
		"\t- k: 4":         "indent with spaces",
		"  - k: *nobody":   "unknown anchor",
		"  - k: Zo\xeb":    "save the file as UTF-8",
		"```":              "remove the ``` lines",
		"\u00a0 - k: a: b": "line 6 has a no-break space",
		"  - k: a: b":      "mapping values are not allowed",
	} {
		texts := []string{above + mistake + "\n  - k: 5\nmode: fast\n"}
		if !strings.Contains(mistake, "\xeb") {
			texts = append(texts, utf16(t, unicode.LittleEndian, strings.ReplaceAll(texts[0], "\n", "\r\n")))
		}
		for _, text := range texts {
			_, err := read(text)
			assert.ErrorContains(t, err, "f.yaml:6: not valid YAML", mistake)
			assert.ErrorContains(t, err, hint)
		}
	}
}

func TestProblemsAreListedInOrderAndBounded(t *testing.T) {
	_, err := read("on: 2\nzzzzzz: 1\nname: []")
	var problems yamlfile.Problems
	require.ErrorAs(t, err, &problems)
	require.Len(t, problems, 3)
	assert.Equal(t, []int{1, 2, 3}, []int{problems[0].Line, problems[1].Line, problems[2].Line})

	_, err = read("name: a\ntags:\n" + strings.Repeat("- []\n", 500))
	require.ErrorAs(t, err, &problems)
	require.Len(t, problems, 51)
	assert.Equal(t, "f.yaml: there are more problems than these", problems[50].String())
}

func TestLimits(t *testing.T) {
	bomb := "a0: &a0 [x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	_, err := read(bomb)
	assert.ErrorContains(t, err, "aliases make the file too large")

	_, err = read("name: " + strings.Repeat("[", 40) + strings.Repeat("]", 40))
	assert.ErrorContains(t, err, "nested more than 32 deep")

	for _, item := range []string{"- a\n", "-\r", "a,", "? a\n", "a: b\n"} {
		_, err = read(strings.Repeat(item, 1_000_001))
		assert.EqualError(t, err, "f.yaml: the file has more than 1,000,000 keys and items")
	}

	path := filepath.Join(t.TempDir(), "huge.yaml")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	require.NoError(t, os.Truncate(path, 2*yamlfile.MaxSize))
	data, err := yamlfile.Load(path)
	require.NoError(t, err)
	assert.Equal(t, yamlfile.MaxSize+1, len(data))
	assert.EqualError(t, yamlfile.Read("f.yaml", data, nil), "f.yaml: the file is larger than 32 MiB")

	_, err = yamlfile.Load(t.TempDir())
	assert.ErrorContains(t, err, "not a regular file")
}

func TestDeadlines(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2027-07-01T00:00:00Z": {"2027-06-30", "2027-6-30", "2027/06/30", "2027.06.30", "20270630", "30 Jun 2027", "June 30, 2027", "30-JUN-2027"},
		"2027-06-30T15:00:00Z": {
			"2027-06-30T15:00:00Z", "2027-06-30t17:00:00.000+02:00", "2027-06-30 15:00", "2027-06-30 10:00:00 -05", "2027-06-30 15:00:00 UTC",
		},
	} {
		for _, text := range spellings {
			got, err := yamlfile.ParseDeadline(text)
			require.NoError(t, err, text)
			assert.Equal(t, want, got.Format(time.RFC3339), text)
		}
	}
	for text, want := range map[string]string{
		"01/02/2027":           "which number is the month",
		"1.2.27":               "which number is the month",
		"2027-02-30":           "is not a day",
		"2027-06-30 15:00 CST": "is not a day",
		"tomorrow":             "is not a day",
		"0001-01-01T00:00:00Z": "between the years",
		"0000-12-31":           "between the years",
	} {
		_, err := yamlfile.ParseDeadline(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("name: &n a\ntags: [*n, b]\nlimits: {<<: {a: 1}, b: 2}\nuntil: 2027-06-30\non: no\n")
	f.Add("\xff\xfen\x00:\x00 \x00[\x00")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := read(text)
		if err == nil {
			require.NotEmpty(t, strings.TrimSpace(s.Name))
			return
		}
		var problems yamlfile.Problems
		require.ErrorAs(t, err, &problems)
		for _, p := range problems {
			require.False(t, strings.ContainsAny(p.Message, "\n\r\x1b"), "%q", p.Message)
		}
	})
}
