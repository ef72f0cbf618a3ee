package tools

import (
	"errors"
	"reflect"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/tools/internal/shape"
)

// extras returns those of a caller's own tools whose names are wanted.
func (e *engine[V, T]) extras(v V, in *table, wanted func(name string) bool) ([]*tool, error) {
	if e.table.Extra == nil {
		return nil, nil
	}
	decls, err := e.table.Extra(v)
	if err != nil {
		return nil, err
	}
	var tools []*tool
	seen := map[string]bool{}
	for _, d := range decls {
		h := d.declare()
		if !wanted(h.Name) {
			continue
		}
		err := e.bind(h)
		if !validExtraName.MatchString(h.Name) || in.byName[h.Name] != nil || seen[h.Name] {
			err = errors.New("its name is taken or not valid")
		}
		if err != nil {
			e.logger.Warn("a caller's extra tool is left out", "table", in.name, "tool", h.Name, "error", err)
			continue
		}
		tools, seen[h.Name] = append(tools, &h.tool), true
	}
	return tools, nil
}

func (e *engine[V, T]) findExtra(c *call, in *table, name string) (found *tool, err error) {
	err = e.view(c.lasting, &c.Request, func(v V) error {
		tools, err := e.extras(v, in, func(other string) bool { return other == name })
		if len(tools) > 0 {
			found = tools[0]
		}
		return err
	})
	return found, err
}

// decodeRaw is decode for a tool that takes its arguments as they come.
func (c *call) decodeRaw(args []byte) error {
	raw, p := shape.Object(args)
	if p != nil {
		return Errorf(Invalid, "%v", p).Because("arguments")
	}
	c.in.Value = reflect.ValueOf(&raw).Elem()
	for i, dst := range []*any{&c.Common, &c.CommonWrite} {
		if in := c.tool.inputs[i+1]; in.typ != nil {
			*dst = reflect.Zero(in.typ).Interface()
		}
	}
	return nil
}

func (c *call) canonical() (jsontext.Value, error) {
	if c.tool.raw {
		return shape.Canonical(*c.input().(*jsontext.Value))
	}
	return c.in.Shape.Canonical(c.in.Value)
}
