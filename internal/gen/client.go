package main

import (
	"cmp"
	"fmt"
	"go/format"
	"go/token"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/officed/officed/internal/schema"
	"github.com/officed/officed/tools"
)

// clientFile is one table's part of tools/client. Its types are copies, since a
// program that named the declarations' own would link the office.
type clientFile struct {
	table string
	// types holds each struct's fields, and docs what it is, by its name.
	types, docs map[string]string
}

// place is where in a tool a value stands.
type place struct {
	input bool
	// name is what to call its type if it has no name of its own.
	name, doc string
}

func clientSource(t table) ([]byte, error) {
	prefix := goName(t.name)
	f := &clientFile{table: t.name, types: map[string]string{}, docs: map[string]string{}}
	var body strings.Builder
	fmt.Fprintf(&body, "// %[1]sTools are the tools that a token of the kind %[2]q can call.\ntype %[1]sTools struct{ c *Client }\n\n", prefix, t.name)
	fmt.Fprintf(&body, "// %[1]s returns the tools of the table %[2]q.\nfunc (c *Client) %[1]s() %[1]sTools { return %[1]sTools{c} }\n", prefix, t.name)
	f.types[prefix+"Tools"] = "taken"
	for _, tool := range t.tools {
		body.WriteString(f.method(tool))
	}
	for _, name := range slices.Sorted(maps.Keys(f.docs)) {
		fmt.Fprintf(&body, "\n// %s is %s.\ntype %s struct%s\n", name, f.docs[name], name, f.types[name])
	}
	var imports strings.Builder
	for _, use := range [][2]string{
		{"context.Context", `"context"`}, {" io.Read", `"io"`}, {"time.Time", `"time"`},
		{"jsontext.Value", "\n" + `"github.com/go-json-experiment/json/jsontext"`},
	} {
		if strings.Contains(body.String(), use[0]) {
			imports.WriteString(use[1] + "\n")
		}
	}
	return format.Source(fmt.Appendf(nil, "// %s\n\npackage client\n\nimport (\n%s)\n\n%s", notice, &imports, &body))
}

func (f *clientFile) method(t tool) string {
	name, owner := goName(t.Name), goName(t.Table)
	in := f.goType(t.input, t.In, place{true, owner + name + "Input", "the input of " + t.Name}, false)
	out := f.goType(t.result, t.Out, place{false, owner + name + "Result", "the result of " + t.Name}, true)
	params, results, helper := "in "+in, out, "invoke"
	request := fmt.Sprintf("Table: %q, Tool: %q, Args: in", t.Table, t.Name)
	doc := name + " calls " + t.Name + ". " + t.summary()
	if t.Uploads {
		params, request, helper = params+", content io.Reader", request+", Content: content", "upload"
	}
	if t.Downloads {
		results, helper, doc = out+", io.ReadCloser", "download", doc+" Close the stream."
	}
	if t.Kind == tools.KindRead {
		request += ", Read: true"
	}
	return fmt.Sprintf("\n%s\n//\n// Requires: %s\nfunc (t %sTools) %s(ctx context.Context, %s) (%s, error) {\nreturn %s[%s](ctx, t.c, Request{%s})\n}\n",
		comment(doc), t.Permission, owner, name, params, results, helper, out, request)
}

// goType returns the client's type for a schema, whose declared type t may be
// nil. With borrow, a struct takes the name that it was declared with.
func (f *clientFile) goType(s *schema.Schema, t reflect.Type, at place, borrow bool) string {
	t = indirect(t)
	switch {
	case s.Format == "date-time":
		return "time.Time"
	case s.Type == schema.String && kindOf(t) == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return "[]byte"
	case s.Type == schema.String:
		return "string"
	case s.Type == schema.Boolean:
		return "bool"
	case s.Type == schema.Number:
		return "float64"
	case s.Type == schema.Integer && (kindOf(t) == reflect.Int || kindOf(t) == reflect.Uint64):
		return t.Kind().String()
	case s.Type == schema.Integer:
		return "int64"
	case s.Type == schema.Array:
		return "[]" + f.goType(s.Items, elemType(t), place{at.input, at.name + "Item", "an item of " + at.doc}, true)
	case s.Properties != nil:
		return f.declare(s, t, at, borrow)
	case s.Values != nil && s.Values.Type != "":
		return "map[string]" + f.goType(s.Values, elemType(t), place{at.input, at.name + "Value", "a value of " + at.doc}, true)
	}
	return "jsontext.Value"
}

// declare adds a struct, unless the same one is there, and returns its name.
func (f *clientFile) declare(s *schema.Schema, t reflect.Type, at place, borrow bool) string {
	own := at
	if borrow && t != nil && token.IsIdentifier(t.Name()) {
		own.name, own.doc = f.borrowedName(t, at.input), "a result, or a part of one"
		if at.input {
			own.doc = "a part of an input"
		}
	}
	fields := f.fields(s, t, own)
	for f.types[own.name] != "" && f.types[own.name] != fields {
		own, at.name = at, at.name+"X"
	}
	if f.types[own.name] == "" {
		f.types[own.name], f.docs[own.name] = fields, own.doc
	}
	return own.name
}

// toolsPath begins the path of each table, and of what the tables share.
var toolsPath = reflect.TypeFor[tools.Info]().PkgPath() + "/"

// borrowedName names a struct after its table, and after its feature if it comes from one.
func (f *clientFile) borrowedName(t reflect.Type, input bool) string {
	name := goName(f.table)
	if !strings.HasPrefix(t.PkgPath(), toolsPath) {
		name += goName(path.Base(t.PkgPath()))
	}
	name += strings.ToUpper(t.Name()[:1]) + t.Name()[1:]
	if input {
		return strings.TrimSuffix(name, "Input") + "Arg"
	}
	return name
}

func (f *clientFile) fields(s *schema.Schema, t reflect.Type, at place) string {
	if len(s.Properties) == 0 {
		return "{}"
	}
	var out strings.Builder
	for _, p := range s.Properties {
		name, declared, required := goName(p.Name), memberType(t, p.Name), slices.Contains(s.Required, p.Name)
		typ := f.goType(p.Schema, declared, place{at.input, at.name + name, p.Name + " in " + at.doc}, true)
		optional := at.input && !required && hidesZero(p.Schema)
		if (optional || kindOf(declared) == reflect.Pointer) && (!at.input || !required) {
			typ = "*" + typ
		}
		tag, doc := p.Name, p.Schema.Help(at.input && required)
		if !required {
			tag += ",omitzero"
		}
		if doc != "" {
			out.WriteString(comment(doc) + "\n")
		}
		fmt.Fprintf(&out, "%s %s `json:%q`\n", name, typ, tag)
	}
	return " {\n" + out.String() + "}"
}

// hidesZero reports whether zero is a valid value that differs from the default,
// and so could not be sent by a field that is left out while zero.
func hidesZero(s *schema.Schema) bool {
	least := cmp.Or(s.Minimum, s.MinLength)
	switch string(s.Default) {
	case "", `""`, "0", "false":
		return false
	}
	return s.Type != schema.Array && s.Enum == nil && (least == nil || *least <= 0)
}

func comment(text string) string { return "// " + strings.Join(strings.Fields(text), " ") }

var initialisms = map[string]string{
	"id": "ID", "ids": "IDs", "url": "URL", "urls": "URLs", "usd": "USD", "api": "API", "mcp": "MCP", "ok": "OK",
	"sha256": "SHA256", "smtp": "SMTP", "json": "JSON", "http": "HTTP", "cc": "CC", "oauth": "OAuth",
}

func goName(name string) string {
	var out strings.Builder
	for _, word := range schema.Words(name) {
		out.WriteString(cmp.Or(initialisms[word], strings.ToUpper(word[:1])+word[1:]))
	}
	if !token.IsExported(out.String()) {
		return "X" + out.String()
	}
	return out.String()
}
