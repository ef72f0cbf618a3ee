package shape

import (
	"fmt"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Canonical encodes a decoded struct so that equal values give equal bytes,
// however the caller spelled them, and so that decoding gives the value back.
func (s *Shape) Canonical(v reflect.Value) (jsontext.Value, error) {
	raw, err := json.Marshal(s.plain(v))
	if err != nil {
		return nil, err
	}
	return Canonical(raw)
}

// Canonical respells JSON as RFC 8785 does, except that large integers stay exact.
func Canonical(raw jsontext.Value) (jsontext.Value, error) {
	return jsontext.AppendFormat(nil, raw, jsontext.ReorderRawObjects(true), jsontext.CanonicalizeRawFloats(true))
}

// plain returns v with its structs as maps of the fields that were set.
func (s *Shape) plain(v reflect.Value) any {
	v = reflect.Indirect(v)
	switch {
	case s.byName != nil:
		members := make(map[string]any, len(s.fields))
		for _, f := range s.fields {
			if fv := v.FieldByIndex(f.index); f.isSet(fv) {
				members[f.name] = f.plain(fv)
			}
		}
		return members
	case s.elem == nil:
		return v.Interface()
	case s.json == typeArray:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = s.elem.plain(v.Index(i))
		}
		return items
	}
	members := make(map[string]any, v.Len())
	for key, elem := range v.Seq2() {
		members[key.String()] = s.elem.plain(elem)
	}
	return members
}

func (f *field) isSet(v reflect.Value) bool { return f.required || f.fallback != nil || !v.IsZero() }

// maxRecorded is the size of the largest value that is copied into an entry.
const maxRecorded = 512

// Bounded returns a small value as it is, and {"bytes": its size} for any other.
func Bounded(value jsontext.Value) jsontext.Value {
	if len(value) > maxRecorded {
		return fmt.Appendf(nil, `{"bytes":%d}`, len(value))
	}
	return value
}

// Recorded returns an object of the fields tagged record:"true" that are set,
// or nil if there are none. Each value is [Bounded].
func Recorded(from ...Binding) (jsontext.Value, error) {
	var out jsontext.Value
	for i, b := range from {
		for _, f := range b.Shape.fields {
			if !f.record || declared(from[:i], f.name) {
				continue
			}
			v := b.Value.FieldByIndex(f.index)
			if !f.isSet(v) {
				continue
			}
			raw, err := json.Marshal(f.plain(v), json.Deterministic(true))
			if err != nil {
				return nil, err
			}
			out, _ = jsontext.AppendQuote(append(out, ','), f.name)
			out = append(append(out, ':'), Bounded(raw)...)
		}
	}
	if out != nil {
		out[0] = '{'
		out = append(out, '}')
	}
	return out, nil
}

func declared(in []Binding, name string) bool {
	for _, b := range in {
		if _, ok := b.Shape.byName[name]; ok {
			return true
		}
	}
	return false
}
