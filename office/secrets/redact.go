package secrets

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// Mask stands where a secret's value was.
	Mask = "[redacted]"
	// MinBytes is the shortest value that is redacted. A shorter one cannot be
	// told from ordinary text.
	MinBytes = 6
	// minLineBytes is the shortest line of a longer value that is redacted alone.
	minLineBytes = 24
	// maxPlainBytes is the longest value that may also be ordinary text.
	maxPlainBytes = 15
)

var plainWords = regexp.MustCompile(`^((\pL\p{Ll}*|\p{Lu}+|\d+)([ ._/-]|$))+$`)

// plain reports whether a value reads as a few words or numbers, as "postgres" and "us-east-1" do.
func plain(value string) bool { return len(value) <= maxPlainBytes && plainWords.MatchString(value) }

// Redactor removes known values from text: as they are, escaped for JSON or a
// URL, in hexadecimal and in base64. Its zero value knows none. It is safe for
// concurrent use.
type Redactor struct {
	mu     sync.Mutex
	values map[string]string // by name; guarded by mu
	// built is nil from a change until the next use.
	built atomic.Pointer[matcher]
}

type matcher struct {
	values []string
	// replacer is nil if there are no values. distinct leaves out the plain ones.
	replacer, distinct *strings.Replacer
}

// Redacting returns a redactor of some values.
func Redacting(values ...string) *Redactor {
	r := new(Redactor)
	for i, value := range values {
		r.set(strconv.Itoa(i), value)
	}
	return r
}

// set changes the value that has a name. "" forgets it.
func (r *Redactor) set(name, value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.values == nil {
		r.values = map[string]string{}
	}
	if r.values[name] = strings.TrimSpace(value); len(r.values[name]) < MinBytes {
		delete(r.values, name)
	}
	r.built.Store(nil)
}

func (r *Redactor) matcher() *matcher {
	if m := r.built.Load(); m != nil {
		return m
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.built.Load() == nil {
		r.built.Store(newMatcher(slices.Collect(maps.Values(r.values))))
	}
	return r.built.Load()
}

func newMatcher(values []string) *matcher {
	if len(values) == 0 {
		return &matcher{}
	}
	var all []string
	for _, value := range values {
		all = append(all, parts(value)...)
	}
	m := &matcher{values: values, replacer: masking(all)}
	if m.distinct = m.replacer; slices.ContainsFunc(all, plain) {
		m.distinct = masking(slices.DeleteFunc(all, plain))
	}
	return m
}

func masking(values []string) *strings.Replacer {
	var all []string
	for _, value := range values {
		all = append(all, spellings(value)...)
	}
	// Of two that start alike, the replacer takes the one that is listed first.
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, spelling := range slices.Compact(all) {
		pairs = append(pairs, spelling, Mask)
	}
	return strings.NewReplacer(pairs...)
}

// parts returns a value, and what in it is secret alone: the password of a URL,
// and the lines of a key.
func parts(value string) []string {
	all := []string{value}
	if u, err := url.Parse(value); err == nil {
		if password, _ := u.User.Password(); len(password) >= MinBytes {
			all = append(all, password)
		}
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= minLineBytes && line != value && !strings.HasPrefix(line, "-----") {
			all = append(all, line)
		}
	}
	return all
}

var (
	htmlEscapes  = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`)
	slashEscapes = strings.NewReplacer("/", `\/`)
)

func spellings(value string) []string {
	quoted, _ := jsontext.AppendQuote(nil, value) // invalid UTF-8 is replaced, as any encoder would
	escaped, digits := string(quoted[1:len(quoted)-1]), hex.EncodeToString([]byte(value))
	all := []string{
		value, escaped, htmlEscapes.Replace(escaped), slashEscapes.Replace(escaped),
		url.QueryEscape(value), url.PathEscape(value), digits, strings.ToUpper(digits),
	}
	// Within longer base64 a value starts at one of three offsets. The characters
	// at its edges depend on its neighbours, and are left out.
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), value...))
			all = append(all, encoded[(offset*8+5)/6:(offset+len(value))*8/6])
		}
	}
	return all
}

// Text returns s with [Mask] in the place of each value.
func (r *Redactor) Text(s string) string {
	if m := r.matcher(); m.replacer != nil {
		return m.replacer.Replace(s)
	}
	return s
}

// Typed is Text for the only copy of what a person wrote. It leaves a value that
// may be just a word there.
func (r *Redactor) Typed(s string) string {
	if m := r.matcher(); m.distinct != nil {
		return m.distinct.Replace(s)
	}
	return s
}

// Draft is Text for a text that is still growing. It also holds back an end
// that is the beginning of a value.
func (r *Redactor) Draft(s string) string {
	s = r.Text(s)
	keep := len(s)
	for _, value := range r.matcher().values {
		for start := max(0, len(s)-len(value)); start < keep; start++ {
			if strings.HasPrefix(value, s[start:]) {
				keep = start
			}
		}
	}
	return s[:keep]
}

// JSON is Text for the names, strings and numbers of a JSON value, however they
// are escaped. It reports whether it changed anything. What is not JSON is
// treated as text.
func (r *Redactor) JSON(value jsontext.Value) (jsontext.Value, bool) {
	if r.matcher().replacer == nil {
		return value, false
	}
	plain := r.Text(string(value))
	if plain == string(value) && bytes.IndexByte(value, '\\') < 0 {
		return value, false
	}
	var out jsontext.Value
	var copied int64
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for first := true; first || decoder.StackDepth() > 0; first = false {
		if kind := decoder.PeekKind(); kind != '"' && kind != '0' {
			if _, err := decoder.ReadToken(); err != nil {
				return jsontext.Value(plain), plain != string(value)
			}
			continue
		}
		raw, err := decoder.ReadValue()
		if err != nil {
			return jsontext.Value(plain), plain != string(value)
		}
		if clean, changed := r.scalar(raw); changed {
			end := decoder.InputOffset()
			out, _ = jsontext.AppendQuote(append(out, value[copied:end-int64(len(raw))]...), clean) // it is valid UTF-8, or made so
			copied = end
		}
	}
	if out == nil {
		return value, false
	}
	return append(out, value[copied:]...), true
}

// scalar redacts the text of a JSON string or number.
func (r *Redactor) scalar(raw jsontext.Value) (clean string, changed bool) {
	text := []byte(raw)
	if raw.Kind() == '"' {
		text, _ = jsontext.AppendUnquote(nil, raw) // invalid UTF-8 is replaced
	}
	clean = r.Text(string(text))
	return clean, clean != string(text)
}
