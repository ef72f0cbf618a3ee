package tools

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxProse is where clients cut descriptions and instructions.
	maxProse = 2048
	// UnknownTool stands in entries for any name that the table lacks.
	UnknownTool = "unknown"
)

var (
	validName      = regexp.MustCompile(`^[a-z][a-z0-9_]{0,39}$`)
	validExtraName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
)

// tool is a checked declaration.
type tool struct {
	Info
	access
	// inputs describes the tool's own input, then the table's Common and
	// CommonWrite. Those that do not apply have no shape.
	inputs [3]input
	// raw means that the input is a jsontext.Value, and inputs is not used.
	raw bool
	// small is [Tool.Small].
	small bool
	// run takes a call from its decoded input to its result.
	run func(*call) error
}

func (t *tool) offeredBy(via Via) bool { return slices.Contains(t.Interfaces, via) }

// table is a checked Table.
type table struct {
	name, instructions string
	only               []Via
	tools              []*tool
	byName             map[string]*tool
	// list returns the tools to show to the request's caller.
	list func(*Request) ([]*tool, error)
	// extra, if set, returns the caller's own tool of that name, or nil.
	extra  func(c *call, name string) (*tool, error)
	redact func(jsontext.Value) (jsontext.Value, bool)
}

// compile checks a table and all of its declarations.
func (e *engine[V, T]) compile() (*table, error) {
	decl := &e.table
	t := &table{name: decl.Name, instructions: decl.Instructions, only: decl.Only, redact: decl.Redact, byName: map[string]*tool{}}
	t.list = func(r *Request) ([]*tool, error) { return e.list(r, t) }
	if decl.Extra != nil {
		t.extra = func(c *call, name string) (*tool, error) { return e.findExtra(c, t, name) }
	}
	var commonErr, commonWriteErr error
	e.common, commonErr = describeInput(reflect.TypeOf(decl.Common))
	e.commonWrite, commonWriteErr = describeInput(reflect.TypeOf(decl.CommonWrite))
	errs := []error{commonErr, commonWriteErr, checkName(decl.Name), checkVias(decl.Only)}
	if len(decl.Instructions) > maxProse {
		errs = append(errs, fmt.Errorf("clients cut instructions at %d bytes", maxProse))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("table %q: %w", decl.Name, err)
	}
	for _, d := range decl.Tools {
		h := d.declare()
		err := errors.Join(checkName(h.Name), e.bind(h))
		if err == nil && t.byName[h.Name] != nil {
			err = errors.New("it is declared twice")
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("tool %s.%s: %w", decl.Name, h.Name, err))
		}
		t.tools, t.byName[h.Name] = append(t.tools, &h.tool), &h.tool
	}
	return t, errors.Join(errs...)
}

// bind checks a declaration and completes its tool.
func (e *engine[V, T]) bind(h *handler[V, T]) error {
	h.Table = e.table.Name
	h.Description = requires(h.Description, h.Permission)
	h.Uploads = reflect.PointerTo(h.In).Implements(reflect.TypeFor[uploader]())
	h.Downloads = h.Out.Implements(reflect.TypeFor[downloader]())
	if err := errors.Join(checkVias(h.Interfaces), h.lint()); err != nil {
		return err
	}
	only := h.Interfaces
	h.Interfaces = slices.DeleteFunc(slices.Clone(everyVia), func(via Via) bool {
		return !allows(only, via) || !allows(e.table.Only, via) || (h.Uploads || h.Downloads) && via == ViaMCP || via == ViaGit && len(only) == 0
	})
	if len(h.Interfaces) == 0 {
		return errors.New("no interface can offer it")
	}
	h.Kind, h.run = KindRead, func(c *call) error { return e.read(c, h) }
	h.inputs[1] = e.common
	if h.write != nil || h.effect != nil {
		h.Kind, h.run = KindWrite, func(c *call) error { return e.write(c, h) }
		h.inputs[2] = e.commonWrite
	}
	if h.effect != nil {
		h.Kind = KindEffect
	}
	return h.describe()
}

func (h *handler[V, T]) lint() error {
	bodies := 0
	for _, set := range []bool{h.read != nil, h.detached != nil, h.write != nil, h.effect != nil} {
		if set {
			bodies++
		}
	}
	switch {
	case bodies != 1:
		return errors.New("it needs exactly one of Read, Detached, Write and Effect")
	case h.Name == UnknownTool:
		return errors.New("the name is kept for entries about tools that do not exist")
	case h.Permission == "":
		return errors.New("it needs a Permission")
	case h.Description == requires("", h.Permission):
		return errors.New("it needs a Description")
	case len(h.Description) > maxProse:
		return fmt.Errorf("clients cut descriptions at %d bytes", maxProse)
	case h.find == nil && (h.kind != "" || h.see != ""):
		return errors.New("its Target needs a Find function")
	case h.find != nil && h.kind == "" && !h.public:
		return errors.New("its Target needs a Kind, unless it is Public")
	case h.wait != nil && h.read == nil:
		return errors.New("only a Read can Wait")
	case h.Uploads && h.effect == nil && h.detached == nil:
		return errors.New("only an Effect or a Detached read can take an Upload")
	case h.Downloads && h.detached == nil:
		return errors.New("only a Detached read can give a Download")
	case h.Destructive && h.write == nil && h.effect == nil:
		return errors.New("a read cannot be Destructive")
	}
	return nil
}

// requires ends a description with the permission that the tool takes.
func requires[P ~string](description string, permission P) string {
	return strings.TrimSpace(strings.TrimSpace(description) + "\n\nRequires: " + string(permission))
}

func allows(only []Via, via Via) bool { return len(only) == 0 || slices.Contains(only, via) }

func checkName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("the name must match %s", validName)
	}
	return nil
}

func checkVias(only []Via) error {
	for _, via := range only {
		if !slices.Contains(everyVia, via) {
			return fmt.Errorf("%q is not an interface", via)
		}
	}
	return nil
}
