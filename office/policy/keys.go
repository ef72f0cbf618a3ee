package policy

import (
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/internal/yamlfile"
	"github.com/officed/officed/office/money"
)

// Limits on text, in characters.
const (
	maxName    = 100
	maxCharter = 20_000
)

type value = yamlfile.Value

// keys says how to read each key that a mapping may have into a T. Any other
// key is a problem, so a table lists only keys that have an effect.
type keys[T any] map[string]func(into *T, v value)

// mapping reads mappings with fixed keys.
type mapping[T any] struct {
	keys     keys[T]
	names    []string
	required []string
}

func newMapping[T any](k keys[T], required ...string) mapping[T] {
	return mapping[T]{k, slices.Sorted(maps.Keys(k)), required}
}

func (m mapping[T]) read(into *T, v value) yamlfile.Fields {
	fields := v.Fields(m.names...)
	for _, name := range m.names {
		get := fields.Get
		if slices.Contains(m.required, name) {
			get = fields.Require
		}
		if field := get(name); field.Present() {
			m.keys[name](into, field)
		}
	}
	return fields
}

// with adds to k the keys of a part of T.
func with[T, Part any](k keys[T], of keys[Part], part func(*T) *Part) keys[T] {
	for name, read := range of {
		k[name] = func(into *T, v value) { read(part(into), v) }
	}
	return k
}

// NameRule says what [ValidName] accepts, for error messages.
const NameRule = "must be one line of 1 to 100 characters, with no control characters"

// ValidName reports whether a text can stand as a name in a line of its own.
func ValidName(s string) bool {
	return strings.TrimSpace(s) != "" && utf8.ValidString(s) && utf8.RuneCountInString(s) <= maxName && !strings.ContainsFunc(s, text.BreaksLine)
}

// checked returns a value's text as clean spells it, and records the rule if
// clean refuses it.
func checked(v value, what, rule string, clean func(string) (string, bool)) string {
	text := v.Word()
	if text == "" {
		return ""
	}
	cleaned, ok := clean(text)
	if !ok {
		v.Errorf("%s %s, not %s", what, rule, yamlfile.Quote(text))
		return ""
	}
	return cleaned
}

func readName(v value) string {
	return checked(v, "a name", NameRule, func(s string) (string, bool) { return s, ValidName(s) })
}

func cleanSlug(s string) (string, bool) {
	s = Catalog.SubjectID(s)
	return s, ValidSlug(s)
}

func readSlug(v value, what string) string { return checked(v, what, SlugRule, cleanSlug) }

// readSet reads a list, and drops what it repeats.
func readSet[T comparable](v value, read func(item value) T) (set []T) {
	const maxItems = 1000
	items := v.List()
	if len(items) > maxItems {
		v.Errorf("a list can have at most %d items", maxItems)
		return set
	}
	for _, item := range items {
		var zero T
		if x := read(item); x != zero && !slices.Contains(set, x) {
			set = append(set, x)
		}
	}
	return set
}

func readMoney(v value) money.USD {
	text, _ := v.Scalar("a number of dollars")
	amount, err := money.Parse(text)
	switch {
	case text == "":
	case err != nil:
		v.Errorf("%s %v", yamlfile.Quote(text), err)
	case amount < 0:
		v.Errorf("an amount cannot be negative; 0 allows no spend")
	}
	return amount
}

// readCount reads a whole number above zero.
func readCount(v value) int {
	n := v.Int()
	if text := strings.TrimSpace(v.Text()); n < 0 || n == 0 && text != "" && strings.Trim(text, "+-0") == "" {
		v.Errorf("%s must be at least 1", text)
	}
	return n
}

// readDuration reads a length of time above zero.
func readDuration(v value) time.Duration {
	text, _ := v.Scalar("a length of time")
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if text != "" && (err != nil || d <= 0) {
		v.Errorf("%s is not a length of time such as 90s, 30m or 2h", yamlfile.Quote(text))
	}
	return d
}

func readCharter(v value) string {
	text := strings.TrimSpace(v.Text())
	if utf8.RuneCountInString(text) > maxCharter {
		v.Errorf("a charter can have at most %d characters; move the rest to a skill", maxCharter)
	}
	return text
}
