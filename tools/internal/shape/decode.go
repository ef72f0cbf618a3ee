package shape

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxFields is how many fields the decoder's bit set can track in one struct.
const maxFields = 64

// A Problem is a broken rule, with the field that breaks it.
type Problem struct{ path, rule string }

func (p *Problem) Error() string {
	if p.path == "" {
		return "arguments " + p.rule
	}
	return strings.TrimPrefix(p.path, ".") + " " + p.rule
}

func broken(format string, args ...any) *Problem { return &Problem{rule: fmt.Sprintf(format, args...)} }

// in places the problem inside the named member.
func (p *Problem) in(name string) *Problem {
	p.path = fmt.Sprintf(".%.64s%s", name, p.path)
	return p
}

// A Binding is a struct to fill, with its shape.
type Binding struct {
	Shape *Shape
	Value reflect.Value
	seen  uint64
}

// Decode fills the structs from one JSON object. Each member goes to every
// struct that has a field of its name, and must go to at least one. No
// arguments at all, or null, stand for an empty object.
func Decode(args []byte, into ...Binding) *Problem {
	raw, p := object(args)
	if p != nil {
		return p
	}
	return decodeStructs(raw, into)
}

// Object returns the one valid JSON object that Decode would read from args.
func Object(args []byte) (jsontext.Value, *Problem) {
	raw, p := object(args)
	if p != nil {
		return nil, p
	}
	return raw, each(raw, func([]byte, jsontext.Value) *Problem { return nil })
}

func object(args []byte) (jsontext.Value, *Problem) {
	raw := jsontext.Value(bytes.TrimSpace(args))
	if len(raw) == 0 || string(raw) == "null" {
		raw = jsontext.Value("{}")
	}
	if raw = unstring(raw); raw.Kind() != '{' {
		return nil, broken("must be a JSON object")
	}
	return raw, nil
}

func decodeStructs(raw jsontext.Value, into []Binding) *Problem {
	p := each(raw, func(name []byte, value jsontext.Value) *Problem {
		known := false
		for i := range into {
			b := &into[i]
			n, ok := b.Shape.find(name)
			known = known || ok
			if !ok || value.Kind() == 'n' {
				continue
			}
			f := b.Shape.fields[n]
			if b.seen&(1<<n) != 0 {
				return broken("is given twice, under two of its names").in(f.name)
			}
			b.seen |= 1 << n
			if p := f.decode(value, b.Value.FieldByIndex(f.index)); p != nil {
				return p.in(f.name)
			}
		}
		if !known {
			return unknownField(into).in(string(name))
		}
		return nil
	})
	for i := 0; p == nil && i < len(into); i++ {
		p = into[i].complete()
	}
	return p
}

// find returns the field that has a name, as its own or else as another.
func (s *Shape) find(name []byte) (int, bool) {
	if n, ok := s.byName[string(name)]; ok {
		return n, true
	}
	n := slices.IndexFunc(s.fields, func(f *field) bool { return slices.Contains(f.also, string(name)) })
	return n, n >= 0
}

func unknownField(into []Binding) *Problem {
	var names []string
	for _, b := range into {
		for _, f := range b.Shape.fields {
			if !slices.Contains(names, f.name) {
				names = append(names, f.name)
			}
		}
	}
	if names == nil {
		return broken("is not a field; there are none")
	}
	return broken("is not a field; the fields are %s", strings.Join(names, ", "))
}

// complete deals with the fields that were not given.
func (b *Binding) complete() *Problem {
	for n, f := range b.Shape.fields {
		switch {
		case b.seen&(1<<n) != 0:
		case f.required:
			return broken("is required").in(f.name)
		case f.fallback != nil:
			if p := f.decode(f.fallback, b.Value.FieldByIndex(f.index)); p != nil {
				return p.in(f.name)
			}
		}
	}
	return nil
}

type scanner struct {
	src  bytes.Buffer
	dec  jsontext.Decoder
	name []byte
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// each visits the members of an object or the items of an array, and checks
// their syntax, their UTF-8 and that no name repeats.
func each(raw jsontext.Value, visit func(name []byte, value jsontext.Value) *Problem) *Problem {
	s := scanners.Get().(*scanner)
	s.src = *bytes.NewBuffer(raw)
	s.dec.Reset(&s.src)
	defer func() {
		s.src = bytes.Buffer{}
		s.dec.Reset(&s.src)
		scanners.Put(s)
	}()
	if _, err := s.dec.ReadToken(); err != nil {
		return malformed(err)
	}
	for k := s.dec.PeekKind(); k != '}' && k != ']'; k = s.dec.PeekKind() {
		value, err := s.dec.ReadValue()
		if err == nil && raw.Kind() == '{' {
			s.name, _ = jsontext.AppendUnquote(s.name[:0], value)
			value, err = s.dec.ReadValue()
		}
		if err != nil {
			return malformed(err)
		}
		if p := visit(s.name, value); p != nil {
			return p
		}
	}
	if _, err := s.dec.ReadToken(); err != nil {
		return malformed(err)
	}
	if _, err := s.dec.ReadToken(); !errors.Is(err, io.EOF) {
		return broken("must be one JSON value, with nothing after it")
	}
	return nil
}

func malformed(err error) *Problem {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return broken("must be valid JSON: %v", err)
	}
	p := broken("must be valid JSON: %v", syntax.Err)
	if errors.Is(err, jsontext.ErrDuplicateName) {
		p = broken("is given twice")
	}
	names := slices.Collect(syntax.JSONPointer.Tokens())
	for _, name := range slices.Backward(names[:min(len(names), 8)]) {
		p = p.in(name)
	}
	return p
}

// unstring returns the JSON inside a string, since clients send booleans,
// numbers, arrays and objects that way. Any other value is returned as it is.
func unstring(raw jsontext.Value) jsontext.Value {
	if raw.Kind() != '"' {
		return raw
	}
	inner, err := jsontext.AppendUnquote(nil, raw)
	if err != nil || !jsontext.Value(inner).IsValid() {
		return raw
	}
	return bytes.TrimSpace(inner)
}

// decode sets dst from raw, which is valid JSON.
func (s *Shape) decode(raw jsontext.Value, dst reflect.Value) *Problem {
	if dst.Kind() == reflect.Pointer {
		dst.Set(reflect.New(s.typ))
		dst = dst.Elem()
	}
	if s.lone && raw.Kind() == '"' && unstring(raw).Kind() != '[' {
		raw = slices.Concat([]byte("["), raw, []byte("]"))
	}
	if s.literal && raw.Kind() == '"' && s.json != typeString {
		return broken("must be a literal JSON %s, not a string", s.json)
	} else if s.json != typeString {
		raw = unstring(raw)
	}
	switch k := raw.Kind(); {
	case s.json == typeString && k == '"':
		return s.decodeString(raw, dst)
	case (s.json == typeInteger || s.json == typeNumber) && k == '0':
		return s.decodeNumber(raw, dst)
	case s.json == typeBoolean && (k == 't' || k == 'f'), s.json == typeObject && k == '{' && s.opaque:
		return s.unmarshal(raw, dst)
	case s.json == typeObject && k == '{' && s.elem == nil:
		return decodeStructs(raw, []Binding{{Shape: s, Value: dst}})
	case s.json == typeObject && k == '{':
		return s.decodeMap(raw, dst)
	case s.json == typeArray && k == '[':
		return s.decodeList(raw, dst)
	}
	return broken("must be %s", expectations[s.json])
}

var expectations = map[string]string{
	typeString: "a string", typeInteger: "a whole number", typeNumber: "a number",
	typeBoolean: "true or false", typeArray: "an array", typeObject: "an object",
}

func (s *Shape) unmarshal(raw jsontext.Value, dst reflect.Value) *Problem {
	err := json.Unmarshal(raw, dst.Addr().Interface())
	if err == nil {
		return nil
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok && semantic.Err != nil {
		err = semantic.Err
	}
	return broken("is not valid: %.200v", err)
}

func (s *Shape) decodeString(raw jsontext.Value, dst reflect.Value) *Problem {
	text := []byte(raw[1 : len(raw)-1])
	if bytes.IndexByte(text, '\\') >= 0 {
		text, _ = jsontext.AppendUnquote(nil, raw)
	}
	if s.maxBytes > 0 && len(text) > s.maxBytes {
		return broken("must have at most %d bytes, and has %d", s.maxBytes, len(text))
	}
	if p := s.checkSize(utf8.RuneCount(text), "character"); p != nil {
		return p
	}
	if s.enum != nil && !slices.Contains(s.enum, string(text)) {
		return broken("must be one of %s", strings.Join(s.enum, ", "))
	}
	switch {
	case s.format == "date-time":
		return decodeTime(string(text), dst)
	case s.opaque:
		return s.unmarshal(raw, dst)
	}
	dst.SetString(string(text))
	return nil
}

// decodeTime reads the forms of ISO 8601 that name a zone, and so one instant.
func decodeTime(text string, dst reflect.Value) *Problem {
	for _, clock := range []string{"2006-01-02T15:04:05", "2006-01-02 15:04:05", "2006-01-02T15:04", "20060102T150405"} {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07"} {
			t, err := time.Parse(clock+zone, text)
			if err != nil {
				continue
			}
			// Parse lets through an offset that JSON cannot hold.
			if _, err := t.MarshalText(); err == nil {
				dst.Set(reflect.ValueOf(t))
				return nil
			}
		}
	}
	return broken("must be a time with its zone, such as 2027-01-31T09:00:00Z")
}

func (s *Shape) checkSize(n int, unit string) *Problem {
	switch {
	case s.min != nil && n == 0 && *s.min == 1:
		return broken("must not be empty")
	case s.min != nil && float64(n) < *s.min:
		return broken("must have at least %s %ss, and has %d", decimal(*s.min), unit, n)
	case s.max != nil && float64(n) > *s.max:
		return broken("must have at most %s %ss", decimal(*s.max), unit)
	}
	return nil
}

func decimal(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

func (s *Shape) decodeNumber(raw jsontext.Value, dst reflect.Value) *Problem {
	n, err := strconv.ParseFloat(string(raw), 64)
	switch {
	case s.min != nil && n < *s.min:
		return broken("must be at least %s", decimal(*s.min))
	case s.max != nil && n > *s.max:
		return broken("must be at most %s", decimal(*s.max))
	case err != nil:
		return broken("is out of range")
	case s.json == typeInteger && n != math.Trunc(n):
		return broken("must be a whole number")
	case n < 0 && dst.CanUint():
		return broken("must be at least 0")
	}
	if s.json == typeInteger && math.Abs(n) < 1<<53 && bytes.ContainsAny(raw, ".eE") {
		raw = strconv.AppendInt(nil, int64(n), 10) // 5.0 is an integer in JSON Schema
	}
	p := s.unmarshal(raw, dst)
	if p != nil && !s.opaque {
		return broken("is out of range")
	}
	return p
}

func (s *Shape) decodeList(raw jsontext.Value, dst reflect.Value) *Problem {
	dst.Set(reflect.MakeSlice(s.typ, 0, 0))
	p := each(raw, func(_ []byte, item jsontext.Value) *Problem {
		i := dst.Len()
		if s.max != nil && float64(i) >= *s.max {
			return s.checkSize(i+1, "item")
		}
		dst.Grow(1)
		dst.SetLen(i + 1)
		p := s.elem.decode(item, dst.Index(i))
		if p != nil {
			p.path = fmt.Sprintf("[%d]%s", i, p.path)
		}
		return p
	})
	if p != nil {
		return p
	}
	return s.checkSize(dst.Len(), "item")
}

func (s *Shape) decodeMap(raw jsontext.Value, dst reflect.Value) *Problem {
	dst.Set(reflect.MakeMap(s.typ))
	p := each(raw, func(name []byte, value jsontext.Value) *Problem {
		elem := reflect.New(s.typ.Elem()).Elem()
		if p := s.elem.decode(value, elem); p != nil {
			return p.in(string(name))
		}
		dst.SetMapIndex(reflect.ValueOf(string(name)).Convert(s.typ.Key()), elem)
		return nil
	})
	if p != nil {
		return p
	}
	return s.checkSize(dst.Len(), "key")
}
