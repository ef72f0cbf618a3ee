package shape

import (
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
	// Large integers stay exact, which RFC 8785 would round.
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

// maxRecorded is the size of the largest value that Recorded copies.
const maxRecorded = 512

// Recorded returns an object of the fields tagged record:"true" that are set,
// or nil if there are none. A large value is replaced by {"bytes": its size}.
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
			if len(raw) > maxRecorded {
				raw, err = json.Marshal(map[string]int{"bytes": len(raw)})
			}
			if err != nil {
				return nil, err
			}
			out, _ = jsontext.AppendQuote(append(out, ','), f.name)
			out = append(append(out, ':'), raw...)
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
