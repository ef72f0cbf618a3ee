package gateway

import (
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The bounds of one tool's schema, once its references are written out.
const (
	maxSchemaDepth = 12
	maxSchemaNodes = 2000
	maxSchemaBytes = 64 << 10
)

type object = map[string]any

var (
	jsonTypes = []any{"string", "number", "integer", "boolean", "array", "object"}
	// argumentName is what every model provider accepts.
	argumentName = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	errLarge     = errors.New("its schema is too large")
)

// portableSchema rewrites a tool's input schema so that every client accepts it:
// a plain object at the root, one type for each value, items for each array, and
// no references or boolean schemas. It may allow more than the original, against
// which the server still checks each call.
func portableSchema(original any) (jsontext.Value, error) {
	w := &rewriter{root: original, open: []string{"#"}}
	s := w.rewrite(original, 0)
	if w.nodes > maxSchemaNodes {
		return nil, errLarge
	}
	choices, _ := s["anyOf"].([]any)
	for _, choice := range choices {
		merge(s, object{"properties": choice.(object)["properties"]})
	}
	properties, required := asObject(s["properties"]), asList(s["required"])
	for name := range properties {
		if argumentName.MatchString(name) {
			continue
		} else if slices.Contains(required, any(name)) {
			return nil, errors.New("it needs an argument whose name models do not accept")
		}
		delete(properties, name)
	}
	root := object{"type": "object", "properties": properties}
	if len(required) > 0 {
		root["required"] = required
	}
	if more, ok := s["additionalProperties"].(object); ok {
		root["additionalProperties"] = more
	}
	schema, err := json.Marshal(root, json.Deterministic(true))
	if len(schema) > maxSchemaBytes {
		return nil, errLarge
	}
	return schema, err
}

type rewriter struct {
	root  any
	open  []string // the references that are being written out
	nodes int
}

func (w *rewriter) rewrite(node any, depth int) object {
	in, out := asObject(node), object{}
	if w.nodes++; w.nodes > maxSchemaNodes || depth > maxSchemaDepth {
		return out
	}
	copyPlain(out, in)
	w.children(out, in, depth)
	if ref, ok := in["$ref"].(string); ok {
		merge(out, w.follow(ref, depth))
	}
	for _, part := range asList(in["allOf"]) {
		merge(out, w.rewrite(part, depth+1))
	}
	var choices []any
	for _, choice := range slices.Concat(asList(in["anyOf"]), asList(in["oneOf"])) {
		if choice != false && asObject(choice)["type"] != "null" {
			choices = append(choices, w.rewrite(choice, depth+1))
		}
	}
	if len(choices) == 0 {
		choices = typeChoices(in["type"])
	}
	if len(choices) == 1 {
		merge(out, choices[0].(object))
	} else if len(choices) > 1 {
		out["anyOf"] = choices
	}
	return complete(out)
}

// copyPlain copies the keywords that hold no schema, where they are well formed.
func copyPlain(out, in object) {
	for keyword, value := range in {
		_, isText := value.(string)
		number, isNumber := value.(float64)
		switch keyword {
		case "description", "title", "format", "pattern":
			copyIf(isText, out, keyword, value)
		case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
			copyIf(isNumber, out, keyword, value)
		case "minLength", "maxLength", "minItems", "maxItems":
			copyIf(isNumber && number >= 0, out, keyword, value)
		case "default":
			copyIf(value != nil, out, keyword, value)
		case "const":
			copyIf(value != nil && in["enum"] == nil, out, "enum", []any{value})
		case "enum":
			values := slices.DeleteFunc(slices.Clone(asList(value)), func(v any) bool { return v == nil })
			copyIf(len(values) > 0, out, keyword, values)
		case "type":
			copyIf(isText && slices.Contains(jsonTypes, value), out, keyword, value)
		case "required":
			merge(out, object{keyword: value})
		}
	}
}

func copyIf(ok bool, out object, keyword string, value any) {
	if ok {
		out[keyword] = value
	}
}

func (w *rewriter) children(out, in object, depth int) {
	properties := object{}
	for name, schema := range asObject(in["properties"]) {
		if schema != false {
			properties[name] = w.rewrite(schema, depth+1)
		}
	}
	copyIf(len(properties) > 0, out, "properties", properties)
	for _, keyword := range []string{"items", "additionalProperties"} {
		if schema, ok := in[keyword].(object); ok {
			out[keyword] = w.rewrite(schema, depth+1)
		}
	}
}

// follow writes out a reference within the schema. One that leads back into
// itself stands for any object, and one that leads elsewhere for any value.
func (w *rewriter) follow(ref string, depth int) object {
	pointer, local := strings.CutPrefix(ref, "#")
	pointer, err := url.PathUnescape(pointer)
	if !local || err != nil {
		return nil
	} else if slices.Contains(w.open, ref) {
		return object{"type": "object"}
	}
	target := w.root
	for name := range jsontext.Pointer(pointer).Tokens() {
		target = asObject(target)[name]
	}
	w.open = append(w.open, ref)
	defer func() { w.open = w.open[:len(w.open)-1] }()
	return w.rewrite(target, depth+1)
}

// typeChoices turns a list of types into a schema for each.
func typeChoices(types any) (choices []any) {
	for _, name := range jsonTypes {
		if slices.Contains(asList(types), name) {
			choices = append(choices, complete(object{"type": name}))
		}
	}
	return choices
}

// merge adds to a schema what another says and it does not.
func merge(into, from object) {
	for keyword, value := range from {
		switch keyword {
		case "properties":
			all := maps.Clone(asObject(value))
			maps.Copy(all, asObject(into[keyword]))
			into[keyword] = all
		case "required":
			all := asList(into[keyword])
			for _, name := range asList(value) {
				if _, isText := name.(string); isText && len(all) < maxSchemaNodes && !slices.Contains(all, name) {
					all = append(all, name)
				}
			}
			copyIf(len(all) > 0, into, keyword, all)
		default:
			copyIf(into[keyword] == nil, into, keyword, value)
		}
	}
}

// complete adds what some clients insist on.
func complete(s object) object {
	copyIf(s["type"] == nil && s["properties"] != nil, s, "type", "object")
	copyIf(s["type"] == "array" && s["items"] == nil, s, "items", object{})
	return s
}

func asObject(v any) object {
	if o, ok := v.(object); ok {
		return o
	}
	return object{}
}

func asList(v any) []any {
	list, _ := v.([]any)
	return list
}
