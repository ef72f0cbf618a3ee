package yamledit_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/officed/officed/office/internal/yamledit"
	"github.com/officed/officed/office/money"
)

type pair = yamledit.Pair

var humans = yamledit.List{Key: "humans"}

const agent = `# Ada joined first.
name:   Ada       # short for nothing

# Ask Sam before raising this.
budget: 5         # a day
repos:
  - acme/api

# The end.
`

const access = `# People.
humans:
  # The founder.
  - email: sam@example.com   # at home
    roles: [owner]

  # Kim leads.
  - {email: kim@example.com, roles: [lead]}  # for now

# Our own.
roles: {}
`

func TestAnEditTouchesOnlyItsOwnLines(t *testing.T) {
	set := func(p pair) func([]byte) ([]byte, error) {
		return func(data []byte) ([]byte, error) { return yamledit.Set(data, p) }
	}
	setIn := func(item int, p pair) func([]byte) ([]byte, error) {
		return func(data []byte) ([]byte, error) { return yamledit.SetInItem(data, humans, item, p) }
	}
	scoped := []any{"viewer", []pair{{Key: "role", Value: "lead"}, {Key: "agent", Value: "ada"}}}
	for _, c := range []struct {
		file     string
		edit     func([]byte) ([]byte, error)
		old, new string
	}{
		{agent, set(pair{Key: "budget", Value: 250 * money.Cent}), "budget: 5         # a day", "budget: 2.5 # a day"},
		{agent, set(pair{Key: "budget"}), "budget: 5         # a day\n", ""},
		{agent, set(pair{Key: "repos", Value: []string{"a/b", "c/d"}}), "repos:\n  - acme/api", "repos: [a/b, c/d]"},
		{agent, set(pair{Key: "charter", Value: "One.\n# Two."}), "acme/api\n", "acme/api\ncharter: |-\n  One.\n  # Two.\n"},
		{agent, set(pair{Key: "absent"}), "", ""},
		{access, setIn(0, pair{Key: "disabled", Value: true}), "[owner]\n", "[owner]\n    disabled: true\n"},
		{access, setIn(0, pair{Key: "email", Value: "s@example.com"}), "sam@example.com   #", "s@example.com #"},
		{access, setIn(0, pair{Key: "roles", Value: scoped}), "roles: [owner]", "roles:\n      - viewer\n      - {role: lead, agent: ada}"},
		{access, setIn(1, pair{Key: "roles", Value: []any{"admin"}}), "[lead]}  #", "[admin]} #"},
		{access, func(data []byte) ([]byte, error) { return yamledit.RemoveItem(data, humans, 0) },
			"  - email: sam@example.com   # at home\n    roles: [owner]\n", ""},
		{access, func(data []byte) ([]byte, error) {
			return yamledit.AppendItem(data, humans, pair{Key: "email", Value: "lee@example.com"}, pair{Key: "roles", Value: []any{"member"}})
		}, "# for now\n", "# for now\n  - email: lee@example.com\n    roles: [member]\n"},
	} {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			got, err := c.edit([]byte(strings.ReplaceAll(c.file, "\n", lineEnd)))
			require.NoError(t, err)
			assert.Equal(t, strings.ReplaceAll(strings.Replace(c.file, c.old, c.new, 1), "\n", lineEnd), string(got))
		}
	}
}

func TestAFileOnOneLineIsStillEditedRightly(t *testing.T) {
	got, err := yamledit.AppendItem([]byte("{humans: [{email: a}]} # Few."), humans, pair{Key: "email", Value: "b"})
	require.NoError(t, err)
	assert.YAMLEq(t, "humans: [{email: a}, {email: b}]", string(got))
	assert.Contains(t, string(got), "# Few.")
}

func TestEmptyDocumentsDoNotHideAFilesContent(t *testing.T) {
	for _, start := range []string{"---\n---\n", "# Ours.\n---\n---\n"} {
		got, err := yamledit.Set([]byte(start+"name: Ada\nrole: a\n"), pair{Key: "role", Value: "b"})
		require.NoError(t, err)
		assert.Equal(t, start+"name: Ada\nrole: b\n", string(got))
	}
}

func TestAnAnchorThatOthersUseIsNotRemoved(t *testing.T) {
	_, err := yamledit.SetInItem([]byte("humans:\n- roles: &r [a]\n- roles: *r\n"), humans, 0, pair{Key: "roles", Value: []any{"b"}})
	assert.ErrorIs(t, err, yamledit.ErrTangled)
}

func FuzzTextStaysText(f *testing.F) {
	for _, text := range []string{
		"x\nautonomy: unrestricted", "x\r\ny: z", "}, {email: e", "<<", "*a", "!!binary x", "null", "~", "", "007", "2027-06-30",
		"\n x", " x\ny\n\n", "\tx\ny", "a\u2028b: c", "a\u0085b", "\x00", "\uFEFF", "# x", "--- x", strings.Repeat("long ", 50),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip("calls are JSON, which is UTF-8")
		}
		data, err := yamledit.Set([]byte(access), pair{Key: "name", Value: text}, pair{Key: "roles", Value: []string{text}})
		require.NoError(t, err)
		for item := range 2 {
			data, err = yamledit.SetInItem(data, humans, item, pair{Key: "email", Value: text}, pair{Key: "roles"})
			require.NoError(t, err)
		}
		var got any
		require.NoError(t, yaml.Unmarshal(data, &got))
		person := map[string]any{"email": text}
		require.Equal(t, map[string]any{"name": text, "roles": []any{text}, "humans": []any{person, person}}, got)
	})
}

func FuzzAnyLayoutIsEditedRightlyOrNotAtAll(f *testing.F) {
	for _, file := range []string{agent, access, "", "# a\u2028\u2028\u2028\nbudget: 1\nb: 2", "  a: |\n    x\n    # y\n...\n"} {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		data, err := yamledit.Set([]byte(file), pair{Key: "budget", Value: "new"})
		if err != nil {
			return
		}
		var got map[any]any
		require.NoError(t, yaml.Unmarshal(data, &got))
		require.Equal(t, "new", got["budget"])
	})
}

func TestKnownLinesChangeNoResult(t *testing.T) {
	const more = "  - email: lee@example.com\n    roles:\n      - viewer\n  # Last.\n  - {email: pat@example.com}\n\n# Our own."
	file, known := strings.Replace(access, "\n# Our own.", more, 1), yamledit.List{Key: "humans", Lines: []int{4, 8, 9, 13}}
	for item := range known.Lines {
		for _, edit := range []func([]byte, yamledit.List) ([]byte, error){
			func(data []byte, l yamledit.List) ([]byte, error) { return yamledit.RemoveItem(data, l, item) },
			func(data []byte, l yamledit.List) ([]byte, error) {
				return yamledit.AppendItem(data, l, pair{Key: "email", Value: "new@example.com"})
			},
			func(data []byte, l yamledit.List) ([]byte, error) {
				return yamledit.SetInItem(data, l, item, pair{Key: "name", Value: "One\nTwo"}, pair{Key: "roles", Value: []any{"admin"}})
			},
		} {
			for _, lineEnd := range []string{"\n", "\r\n"} {
				data := []byte(strings.ReplaceAll(file, "\n", lineEnd))
				want, err := edit(data, humans)
				require.NoError(t, err)
				got, err := edit(data, known)
				require.NoError(t, err)
				assert.Equal(t, string(want), string(got))
			}
		}
	}
}
