package yamlfile

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Value is one value of a file, or the absence of one. The accessors of an
// absent value return zero values and record nothing.
type Value struct {
	r    *reader
	node *yaml.Node // nil if absent; never an alias
	name string     // what messages call it
	line int
	item bool // it is an item of the list called name
}

// Present reports whether the file has this value, be it empty.
func (v Value) Present() bool { return v.node != nil }

// IsMapping reports whether v is a mapping.
func (v Value) IsMapping() bool { return v.node != nil && v.node.Kind == yaml.MappingNode }

// IsList reports whether v is a list.
func (v Value) IsList() bool { return v.node != nil && v.node.Kind == yaml.SequenceNode }

// Line is the line of v's key, or of v if it has none. For an absent value it
// is that of the mapping that lacks it.
func (v Value) Line() int { return v.line }

// Errorf records a problem on v's line. Pass the file's text through [Quote].
func (v Value) Errorf(format string, args ...any) { v.r.errorf(v.line, format, args...) }

// mustBe records that v is not what it should be.
func (v Value) mustBe(want string) {
	name, got := v.name, "not "+Quote(v.node.Value)
	if v.item {
		name = "each item of " + name
	}
	switch {
	case v.IsMapping():
		got = "not a mapping"
	case v.IsList():
		got = "not a list"
	case v.blank():
		got = "but is empty"
	}
	v.Errorf("%s must be %s, %s", name, want, got)
}

func (v Value) blank() bool {
	return isNull(v.node) || v.node.Kind == yaml.ScalarNode && strings.TrimSpace(v.node.Value) == ""
}

// Scalar returns v's trimmed text if it has some, and otherwise records what
// a present v must be.
func (v Value) Scalar(want string) (string, bool) {
	if v.node == nil {
		return "", false
	}
	if v.node.Kind != yaml.ScalarNode || v.blank() {
		v.mustBe(want)
		return "", false
	}
	return strings.TrimSpace(v.node.Value), true
}

// Text returns a scalar as it was written, so 007 and no stay text. A key with
// no value gives "".
func (v Value) Text() string {
	if v.node == nil || isNull(v.node) {
		return ""
	}
	if v.node.Kind != yaml.ScalarNode {
		v.mustBe("text")
	}
	return v.node.Value
}

// Word returns a scalar without the space around it. An empty one is a problem.
func (v Value) Word() string {
	s, _ := v.Scalar("text")
	return s
}

// OneOf returns the choice that v spells, in any letter case.
func (v Value) OneOf(choices ...string) string {
	s, ok := v.Scalar("one of " + strings.Join(choices, ", "))
	if !ok {
		return ""
	}
	for _, c := range choices {
		if strings.EqualFold(s, c) {
			return c
		}
	}
	v.Errorf("%s cannot be %s%s", v.name, Quote(s), Suggest(s, choices))
	return ""
}

// Bool reads true, yes or on, and false, no or off, in any letter case.
func (v Value) Bool() bool {
	const want = "true or false"
	s, ok := v.Scalar(want)
	switch strings.ToLower(s) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		if ok {
			v.mustBe(want)
		}
	}
	return false
}

// Int reads a whole number in decimal.
func (v Value) Int() int {
	const want = "a whole number"
	s, ok := v.Scalar(want)
	n, err := strconv.Atoi(s)
	if ok && err != nil {
		v.mustBe(want)
		return 0
	}
	return n
}

// List returns a list's items. A key with no value is an empty list.
func (v Value) List() []Value {
	if v.node == nil || isNull(v.node) {
		return nil
	}
	if !v.IsList() {
		v.mustBe("a list such as [a, b]")
		return nil
	}
	items := make([]Value, len(v.node.Content))
	for i, n := range v.node.Content {
		items[i] = Value{r: v.r, node: resolve(n), name: v.name, line: n.Line, item: true}
	}
	return items
}

// Texts returns the [Value.Text] of each item of a list, none of which may be null.
func (v Value) Texts() []string {
	var texts []string
	for _, item := range v.List() {
		if isNull(item.node) {
			item.Errorf("an item of %s is empty or null; put its text in quotes", item.name)
		}
		texts = append(texts, item.Text())
	}
	return texts
}

// Entry is one key of a mapping, with its value.
type Entry struct {
	Key   string
	Value Value
}

// Entries returns a mapping whose keys the file's author chooses, in order and
// with merge keys (<<) applied. A key with no value is an empty mapping.
func (v Value) Entries() []Entry {
	if v.node == nil || isNull(v.node) {
		return nil
	}
	if !v.IsMapping() {
		v.mustBe("a mapping (key: value)")
		return nil
	}
	entries := make([]Entry, 0, len(v.node.Content)/2)
	var merged []Value
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := resolve(pair[0])
		value := Value{r: v.r, node: resolve(pair[1]), name: keyName(key.Value), line: pair[0].Line}
		switch {
		case key.Tag != "!!merge":
			entries = append(entries, Entry{key.Value, value})
		case value.IsList():
			merged = value.List()
		default:
			merged = []Value{value}
		}
	}
	return merge(entries, merged)
}

// merge adds to entries the keys of each source that it lacks so far.
func merge(entries []Entry, sources []Value) []Entry {
	if len(sources) == 0 {
		return entries
	}
	has := map[string]bool{}
	for _, e := range entries {
		has[e.Key] = true
	}
	for _, source := range sources {
		for _, e := range source.Entries() {
			if !has[e.Key] {
				has[e.Key] = true
				entries = append(entries, e)
			}
		}
	}
	return entries
}

// keyName is a key as messages show it: bare, unless it is unsafe to print.
func keyName(key string) string {
	if len(key) > maxQuoted || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return Quote(key)
	}
	return key
}

// Fields is a mapping whose keys are fixed.
type Fields struct {
	of      Value
	entries []Entry
}

// Fields reads a mapping, and records each key that is not among the known.
func (v Value) Fields(known ...string) Fields {
	entries := v.Entries()
	for _, e := range entries {
		if !slices.Contains(known, e.Key) {
			e.Value.Errorf("unknown key %s%s", Quote(e.Key), Suggest(e.Key, known))
		}
	}
	return Fields{v, entries}
}

// Get returns a key's value, which may be absent.
func (f Fields) Get(key string) Value {
	for _, e := range f.entries {
		if e.Key == key {
			return e.Value
		}
	}
	return Value{r: f.of.r, name: key, line: f.of.line}
}

// Require is [Fields.Get] for a key that must be there and have a value. It
// records a problem and returns an absent value otherwise.
func (f Fields) Require(key string) Value {
	v := f.Get(key)
	switch {
	case v.node != nil && v.blank():
		v.Errorf("%s is empty", key)
		v.node = nil
	case v.node == nil && f.of.node != nil && (f.of.IsMapping() || isNull(f.of.node)):
		v.Errorf("%s is missing", key)
	}
	return v
}
