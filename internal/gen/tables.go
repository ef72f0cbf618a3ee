package main

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/officed/officed/internal/schema"
	"github.com/officed/officed/tools"
)

// table has its tools in the order of their names, so that two changes seldom
// meet in a generated file.
type table struct {
	name  string
	tools []tool
}

type tool struct {
	tools.Info
	input, result *schema.Schema
}

// summary is the description without the permission that ends it.
func (t tool) summary() string {
	return strings.TrimSuffix(t.Description, "\n\nRequires: "+string(t.Permission))
}

func tablesOf(infos []tools.Info) (tables []table, _ error) {
	for _, info := range infos {
		input, inputErr := schema.Parse(info.InputSchema)
		output, outputErr := schema.Parse(info.OutputSchema)
		if err := cmp.Or(inputErr, outputErr); err != nil {
			return nil, fmt.Errorf("%s.%s: %w", info.Table, info.Name, err)
		}
		if len(tables) == 0 || tables[len(tables)-1].name != info.Table {
			tables = append(tables, table{name: info.Table})
		}
		last := &tables[len(tables)-1]
		last.tools = append(last.tools, tool{info, input, output.Properties[0].Schema})
	}
	for _, t := range tables {
		slices.SortFunc(t.tools, func(a, b tool) int { return cmp.Compare(a.Name, b.Name) })
	}
	return tables, nil
}

// memberType returns the Go type behind a member of a struct's JSON, or nil.
func memberType(t reflect.Type, name string) reflect.Type {
	if t = indirect(t); t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	var embedded reflect.Type
	for f := range t.Fields() {
		own, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if own == name {
			return f.Type
		}
		if embedded == nil && own == "" && (f.Anonymous || strings.Contains(options, "embed")) {
			embedded = memberType(f.Type, name)
		}
	}
	return embedded
}

func indirect(t reflect.Type) reflect.Type {
	if kindOf(t) == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// elemType returns the type of a slice's or a map's elements, or nil.
func elemType(t reflect.Type) reflect.Type {
	if kind := kindOf(t); kind == reflect.Slice || kind == reflect.Map {
		return t.Elem()
	}
	return nil
}

func kindOf(t reflect.Type) reflect.Kind {
	if t == nil {
		return reflect.Invalid
	}
	return t.Kind()
}
