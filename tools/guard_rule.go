package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/yosida95/uritemplate/v3"

	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/internal/shape"
)

// Rule is what a guard asks of those who use a tool, a resource or a prompt.
type Rule struct {
	Permission perms.Permission
	// Target finds where the permission is checked. Nil takes a grant that has
	// no scope.
	Target func(context.Context, Arguments) (Target, error)
	// ReadOnly says that a tool changes nothing. Any other tool is recorded
	// before it runs as well as after. Resources and prompts are always reads.
	ReadOnly bool
	// Record lists the arguments to copy into the entries of a permitted call.
	Record []string
}

// Arguments are those of a tool or a prompt, or the variables of a resource's
// URI template.
type Arguments map[string]jsontext.Value

// Text returns an argument that is a string or a number, or "" if it is absent
// or null. It fails if another argument has the same name but for letter case,
// "_" and "-", since the tool's own decoder might take that one instead.
func (a Arguments) Text(name string) (string, error) {
	for other := range a {
		if other != name && strings.EqualFold(separators.Replace(other), separators.Replace(name)) {
			return "", Errorf(Invalid, "%s must be spelled exactly so, and given once", name).Because("arguments")
		}
	}
	switch raw := a[name]; raw.Kind() {
	case 0, 'n':
		return "", nil
	case '0':
		return string(raw), nil
	case '"':
		text, err := jsontext.AppendUnquote(nil, raw)
		return string(text), err
	}
	return "", Errorf(Invalid, "%s must be a string", name).Because("arguments")
}

var separators = strings.NewReplacer("_", "", "-", "")

// ByArgument is the Target of a rule whose scope, of the given kind, is named
// by an argument. A call without that argument takes a grant that has no scope,
// since the guard cannot know what the tool does by default.
func ByArgument(kind, name string) func(context.Context, Arguments) (Target, error) {
	return func(_ context.Context, args Arguments) (Target, error) {
		id, err := args.Text(name)
		if id == "" {
			return Target{}, err
		}
		return Target{ID: kind + ":" + id, In: perms.At(perms.Scope{Kind: kind, ID: id})}, nil
	}
}

// OnSomeScope is the Target of a rule for a tool that filters its own results.
func OnSomeScope(context.Context, Arguments) (Target, error) {
	return Target{In: perms.Anywhere()}, nil
}

func (r Rule) access(kind string) *access {
	return &access{permission: r.Permission, kind: kind, public: true, unscoped: r.Target == nil}
}

func parseArguments(raw []byte) (Arguments, error) {
	// The server gets these bytes as they are, so nothing is coerced here.
	if raw = bytes.TrimSpace(raw); len(raw) == 0 {
		return nil, nil
	}
	var args Arguments
	if json.Unmarshal(raw, &args) != nil {
		return nil, Errorf(Invalid, "arguments must be one JSON object, in UTF-8, with no name given twice").Because("arguments")
	}
	return args, nil
}

func textArguments(values map[string]string) Arguments {
	args := make(Arguments, len(values))
	for name, value := range values {
		args[name], _ = jsontext.AppendQuote(nil, value) // invalid UTF-8 is replaced
	}
	return args
}

// recorded returns the arguments that the rule allow-lists, or nil.
func (r Rule) recorded(args Arguments) (jsontext.Value, error) {
	kept := Arguments{}
	for _, name := range r.Record {
		if value, ok := args[name]; ok {
			kept[name] = shape.Bounded(value)
		}
	}
	if len(kept) == 0 {
		return nil, nil
	}
	return json.Marshal(kept, resultOptions)
}

// A use is a rule applied to some arguments.
type use struct {
	Rule
	// kind is "tool", "resource" or "prompt", and name is the rule's key.
	kind, name string
	args       Arguments
}

// check finds the target, and returns it with the refusal, if any.
func (u use) check(ctx context.Context, s subject) (t Target, err error) {
	if u.Target != nil {
		if t, err = u.Target(ctx, u.args); err != nil {
			t = Target{}
		}
	}
	return t, u.access(u.kind).check(s, t, err)
}

func lookup(rules map[string]Rule, kind, name string, args Arguments) []use {
	if rule, ok := rules[name]; ok {
		return []use{{rule, kind, name, args}}
	}
	return nil
}

type template struct {
	*uritemplate.Template
	rule Rule
}

// maxURI bounds the work of matching templates.
const maxURI = 8 << 10

// resourceUses returns the rule for exactly that URI, or else the rule of each
// template that matches it. The server may pick any of those, so all must permit.
func (g *Guard) resourceUses(uri string) []use {
	if len(uri) > maxURI {
		return nil
	}
	if uses := lookup(g.cfg.Resources, "resource", uri, nil); uses != nil {
		return uses
	}
	var uses []use
	for _, t := range g.templates {
		if t.Regexp().MatchString(uri) {
			variables := map[string]string{}
			for name, value := range t.Match(uri) {
				variables[name] = strings.Join(value.V, ",")
			}
			uses = append(uses, use{t.rule, "resource", t.Raw(), textArguments(variables)})
		}
	}
	return uses
}

// compileRules checks the rules, and copies them so that they cannot change.
func (g *Guard) compileRules() error {
	var errs []error
	for _, rules := range []*map[string]Rule{&g.cfg.Tools, &g.cfg.Resources, &g.cfg.Prompts} {
		*rules = maps.Clone(*rules)
		for _, name := range slices.Sorted(maps.Keys(*rules)) {
			if (*rules)[name].Permission == "" {
				errs = append(errs, fmt.Errorf("the rule for %q needs a Permission", name))
			}
		}
	}
	for _, uri := range slices.Sorted(maps.Keys(g.cfg.Resources)) {
		if !strings.Contains(uri, "{") {
			continue
		}
		t, err := uritemplate.New(uri)
		if err != nil {
			errs = append(errs, fmt.Errorf("the URI template %q: %w", uri, err))
		}
		g.templates = append(g.templates, template{t, g.cfg.Resources[uri]})
	}
	return errors.Join(errs...)
}
