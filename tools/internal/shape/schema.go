package shape

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// schema is the part of JSON Schema that MCP clients agree on: one type for
// each value, no references, and no boolean in the place of a property.
type schema struct {
	Type        string         `json:"type,omitzero"`
	AnyOf       []*schema      `json:"anyOf,omitzero"`
	Description string         `json:"description,omitzero"`
	Format      string         `json:"format,omitzero"`
	Enum        []string       `json:"enum,omitzero"`
	Default     jsontext.Value `json:"default,omitzero"`
	Minimum     *float64       `json:"minimum,omitzero"`
	Maximum     *float64       `json:"maximum,omitzero"`
	MinLength   *float64       `json:"minLength,omitzero"`
	MaxLength   *float64       `json:"maxLength,omitzero"`
	MinItems    *float64       `json:"minItems,omitzero"`
	MaxItems    *float64       `json:"maxItems,omitzero"`
	MinKeys     *float64       `json:"minProperties,omitzero"`
	MaxKeys     *float64       `json:"maxProperties,omitzero"`
	Items       *schema        `json:"items,omitzero"`
	Properties  properties     `json:"properties,omitzero"`
	Required    []string       `json:"required,omitzero"`
	Additional  any            `json:"additionalProperties,omitzero"`
}

type property struct {
	name   string
	schema *schema
}

// properties is an object that keeps the order of declaration.
type properties []property

func (ps properties) MarshalJSONTo(enc *jsontext.Encoder) error {
	if err := enc.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, p := range ps {
		if err := enc.WriteToken(jsontext.String(p.name)); err != nil {
			return err
		}
		if err := json.MarshalEncode(enc, p.schema); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndObject)
}

// InputSchema returns the schema of an object with the fields of all the
// structs. Where two have a field of one name, the first describes it.
func InputSchema(structs ...*Shape) (jsontext.Value, error) {
	all := &Shape{json: typeObject, byName: map[string]int{}}
	for _, s := range structs {
		for _, f := range s.fields {
			if !slices.ContainsFunc(all.fields, func(g *field) bool { return g.name == f.name }) {
				all.fields = append(all.fields, f)
			}
		}
	}
	return json.Marshal(all.schema(true))
}

// OutputSchema returns the schema of an object whose member "result" has the
// shape s.
func OutputSchema(s *Shape) (jsontext.Value, error) {
	return json.Marshal(&schema{
		Type:       typeObject,
		Properties: properties{{"result", s.orNull(s.schema(false))}},
		Required:   []string{"result"},
	})
}

func (s *Shape) schema(input bool) *schema {
	out := &schema{Type: s.json, Format: s.format}
	if input {
		s.addRules(out)
	}
	switch {
	case s.elem != nil:
		elem := s.elem.schema(input)
		if !input {
			elem = s.elem.orNull(elem)
		}
		if s.json == typeArray {
			out.Items = elem
		} else {
			out.Additional = elem
		}
	case s.byName != nil:
		s.addProperties(out, input)
	}
	return out
}

// addRules adds the limits on input. Results carry none: a client would
// discard a whole result over one stored value that predates a limit.
func (s *Shape) addRules(out *schema) {
	out.Enum = s.enum
	switch s.json {
	case typeString:
		out.MinLength, out.MaxLength = s.min, s.max
	case typeArray:
		out.MinItems, out.MaxItems = s.min, s.max
	case typeObject:
		out.MinKeys, out.MaxKeys = s.min, s.max
	default:
		out.Minimum, out.Maximum = s.min, s.max
	}
	if s.maxBytes > 0 {
		out.Description = fmt.Sprintf("At most %d bytes of UTF-8.", s.maxBytes)
	}
}

func (s *Shape) addProperties(out *schema, input bool) {
	out.Properties = properties{}
	if input {
		out.Additional = false
	}
	for _, f := range s.fields {
		p, required := f.schema(input), f.required
		if input {
			p.Default = f.fallback
		} else if required = !f.omitted; required {
			p = f.orNull(p)
		}
		p.Description = strings.TrimSpace(f.doc + " " + p.Description)
		out.Properties = append(out.Properties, property{f.name, p})
		if required {
			out.Required = append(out.Required, f.name)
		}
	}
}

// orNull admits the null that a result may hold in the place of a value.
func (s *Shape) orNull(of *schema) *schema {
	if !s.nullable {
		return of
	}
	return &schema{AnyOf: []*schema{of, {Type: "null"}}}
}

// CheckSchema refuses a foreign input schema that would make a client drop
// every tool listed beside it.
func CheckSchema(raw jsontext.Value) error {
	var root struct {
		Type       string                               `json:"type"`
		Properties map[string]map[string]jsontext.Value `json:"properties"`
		OneOf      jsontext.Value                       `json:"oneOf"`
		AnyOf      jsontext.Value                       `json:"anyOf"`
		AllOf      jsontext.Value                       `json:"allOf"`
	}
	if json.Unmarshal(raw, &root) != nil || root.Type != typeObject || root.OneOf != nil || root.AnyOf != nil || root.AllOf != nil {
		return errors.New(`the schema must have the type "object", an object for each property, and no oneOf, anyOf or allOf at its root`)
	}
	return nil
}
