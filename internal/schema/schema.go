// Package schema reads the JSON Schemas of tools, for the command's flags, the
// reference and the Go client.
package schema

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Type is a JSON Schema type. The zero Type is any value.
type Type string

// The types.
const (
	String  Type = "string"
	Integer Type = "integer"
	Number  Type = "number"
	Boolean Type = "boolean"
	Array   Type = "array"
	Object  Type = "object"
)

// UnmarshalJSON reads a choice of types as any value.
func (t *Type) UnmarshalJSON(raw []byte) error {
	if jsontext.Value(raw).Kind() != '"' {
		return nil
	}
	return json.Unmarshal(raw, (*string)(t))
}

// Schema is the part of JSON Schema that the gate writes.
type Schema struct {
	Type        Type           `json:"type"`
	Description string         `json:"description"`
	Format      string         `json:"format"`
	Enum        []any          `json:"enum"`
	Default     jsontext.Value `json:"default"`
	Minimum     *float64       `json:"minimum"`
	Maximum     *float64       `json:"maximum"`
	MinLength   *float64       `json:"minLength"`
	MaxLength   *float64       `json:"maxLength"`
	MinItems    *float64       `json:"minItems"`
	MaxItems    *float64       `json:"maxItems"`
	MinKeys     *float64       `json:"minProperties"`
	MaxKeys     *float64       `json:"maxProperties"`
	AnyOf       []*Schema      `json:"anyOf"`
	// Items is never nil for an array.
	Items *Schema `json:"items"`
	// Properties is nil for an object whose members are not declared.
	Properties Properties `json:"properties"`
	Required   []string   `json:"required"`
	// Values describes the members of an object that is a map.
	Values *Schema `json:"additionalProperties"`
}

// Parse reads a schema.
func Parse(raw []byte) (*Schema, error) {
	s := new(Schema)
	return s, json.Unmarshal(raw, s)
}

// UnmarshalJSONFrom reads "this or null" as this, and a boolean schema as any value.
func (s *Schema) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '{' {
		return dec.SkipValue()
	}
	type plain Schema
	if err := json.UnmarshalDecode(dec, (*plain)(s)); err != nil {
		return err
	}
	if of := s.AnyOf; len(of) == 2 && of[0] != nil && of[1] != nil && of[1].Type == "null" {
		of[0].Description = cmp.Or(s.Description, of[0].Description)
		*s = *of[0]
	}
	if s.Type == Array && s.Items == nil {
		s.Items = new(Schema)
	}
	return nil
}

// Property is a member of an object.
type Property struct {
	Name   string
	Schema *Schema
}

// Properties keeps the order of declaration.
type Properties []Property

// UnmarshalJSONFrom reads an object.
func (ps *Properties) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if open, err := dec.ReadToken(); err != nil || open.Kind() != '{' {
		return cmp.Or(err, errors.New("properties must be an object"))
	}
	for *ps = (Properties{}); dec.PeekKind() != '}'; {
		p := Property{Schema: new(Schema)}
		if err := cmp.Or(json.UnmarshalDecode(dec, &p.Name), json.UnmarshalDecode(dec, p.Schema)); err != nil {
			return err
		}
		*ps = append(*ps, p)
	}
	_, err := dec.ReadToken()
	return err
}

// Kind names the type for people, such as "list of string".
func (s *Schema) Kind() string {
	switch {
	case s.Type == Array:
		return "list of " + s.Items.Kind()
	case s.Format == "date-time":
		return "time"
	}
	return cmp.Or(string(s.Type), "JSON")
}

// Choices returns the strings that the value, or each of its items, may be.
func (s *Schema) Choices() []string {
	if s.Type == Array {
		return s.Items.Choices()
	}
	var choices []string
	for _, value := range s.Enum {
		if text, ok := value.(string); ok {
			choices = append(choices, text)
		}
	}
	return choices
}

// Explain gives the limits, choices and default for people.
func (s *Schema) Explain(required bool) string {
	var rules []string
	if required {
		rules = append(rules, "required")
	}
	for _, r := range []struct {
		least, most *float64
		unit        string
	}{{s.Minimum, s.Maximum, ""}, {s.MinLength, s.MaxLength, " characters"}, {s.MinItems, s.MaxItems, " items"}, {s.MinKeys, s.MaxKeys, " members"}} {
		switch {
		case r.least != nil && r.most != nil:
			rules = append(rules, number(r.least)+" to "+number(r.most)+r.unit)
		case r.least != nil && *r.least == 1 && r.unit != "":
			rules = append(rules, "not empty")
		case r.least != nil:
			rules = append(rules, "at least "+number(r.least)+r.unit)
		case r.most != nil:
			rules = append(rules, "at most "+number(r.most)+r.unit)
		}
	}
	if choices := s.Choices(); len(choices) > 0 {
		rules = append(rules, "one of "+strings.Join(choices, ", "))
	}
	if s.Default != nil {
		rules = append(rules, "default "+string(s.Default))
	}
	return strings.Join(rules, "; ")
}

// Help is the description, followed by what [Schema.Explain] gives.
func (s *Schema) Help(required bool) string {
	if rules := s.Explain(required); rules != "" {
		return strings.TrimSpace(s.Description + " (" + rules + ")")
	}
	return s.Description
}

func number(n *float64) string { return strconv.FormatFloat(*n, 'f', -1, 64) }

// Words splits a name in snake_case, kebab-case or camelCase into lower-case words.
func Words(name string) []string {
	var spaced strings.Builder
	last := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && !unicode.IsUpper(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
