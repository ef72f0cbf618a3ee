package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/officed/officed/internal/schema"
	"github.com/officed/officed/internal/yamlfile"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/client"
)

// remoteTool is what the command knows of a tool.
type remoteTool struct {
	table, name, title, description string
	read, uploads, downloads        bool
	input                           jsontext.Value
}

// remoteOffice is the office that the environment names, as far as it is known.
type remoteOffice struct {
	client *client.Client
	tools  []remoteTool
	// table is the token's, or "" if it is not known.
	table string
	// unreached says why no call can be made.
	unreached error
}

// discover asks the office for the token's table. Unless this program declares
// the wanted tool in that table, it also asks for the office's own declarations.
func (a *app) discover(ctx context.Context, patience time.Duration, wanted string) (*remoteOffice, error) {
	infos, err := a.config.Describe()
	if err != nil {
		return nil, err
	}
	o := new(remoteOffice)
	for _, t := range infos {
		if slices.Contains(t.Interfaces, tools.ViaAPI) {
			o.tools = append(o.tools, remoteTool{t.Table, t.Name, t.Title, t.Description, t.Kind == tools.KindRead, t.Uploads, t.Downloads, t.InputSchema})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	o.unreached = o.ask(ctx, wanted)
	return o, nil
}

func (o *remoteOffice) ask(ctx context.Context, wanted string) (err error) {
	cfg := client.Config{URL: os.Getenv("OFFICED_URL"), Token: os.Getenv("OFFICED_TOKEN")}
	if cfg.URL == "" {
		return usage("set OFFICED_URL to the office's address, and OFFICED_TOKEN to your token")
	}
	if o.client, err = client.New(cfg); err != nil {
		return usage("OFFICED_URL or OFFICED_TOKEN: %v", err)
	}
	if cfg.Token == "" {
		err = usage("set OFFICED_TOKEN to your token, or to an invitation's proof")
	} else if o.table, err = o.client.Table(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(o.usable(), named(wanted)) {
		return err
	}
	document, fetchErr := o.client.OpenAPI(ctx)
	if fetchErr == nil {
		fetchErr = o.readOpenAPI(document)
	}
	if err != nil {
		return err
	}
	return fetchErr
}

func named(name string) func(remoteTool) bool {
	return func(t remoteTool) bool { return t.name == name || t.name == strings.ReplaceAll(name, "-", "_") }
}

// usable returns the tools of the token's table, or all if that is not known.
func (o *remoteOffice) usable() []remoteTool {
	return slices.DeleteFunc(slices.Clone(o.tools), func(t remoteTool) bool { return o.table != "" && t.table != o.table })
}

// find returns the tools that a command line may mean: one, once the table is known.
func (o *remoteOffice) find(args []string) ([]remoteTool, error) {
	name := args[0]
	matches := slices.DeleteFunc(slices.Clone(o.tools), func(t remoteTool) bool { return !named(name)(t) })
	var tables []string
	for _, t := range matches {
		if t.table == o.table {
			return []remoteTool{t}, nil
		}
		tables = append(tables, t.table)
	}
	switch {
	case len(matches) > 0 && (o.table == "" || slices.ContainsFunc(args, isHelp)):
		o.unreached = o.orWrongKind(name, tables)
		return matches, nil
	case len(matches) > 0:
		return nil, o.orWrongKind(name, tables)
	case o.client != nil && o.unreached != nil:
		return nil, o.unreached
	case o.table != "" && slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--"+optionArgs) }):
		// The tools that one caller alone has are in no document.
		return []remoteTool{{table: o.table, name: name, input: jsontext.Value(`{}`)}}, nil
	}
	var names []string
	for _, t := range o.usable() {
		names = append(names, t.name)
	}
	return nil, usage("unknown tool %q%s", name, yamlfile.Suggest(name, names))
}

// orWrongKind says why a tool of other tables than the token's cannot be called.
func (o *remoteOffice) orWrongKind(name string, tables []string) error {
	if o.unreached != nil {
		return o.unreached
	}
	return usage("%s takes a token of the kind %s, and OFFICED_TOKEN is of the kind %s", name, strings.Join(tables, " or "), o.table)
}

// mediaTypes is the content of a request or a parameter in an OpenAPI document.
type mediaTypes struct {
	Content map[string]struct {
		Schema jsontext.Value `json:"schema"`
	} `json:"content"`
}

func (o *remoteOffice) readOpenAPI(raw []byte) error {
	var document struct {
		Paths map[string]struct {
			Post *struct {
				Summary     string                `json:"summary"`
				Description string                `json:"description"`
				Kind        tools.Kind            `json:"x-kind"`
				Parameters  []mediaTypes          `json:"parameters"`
				Body        mediaTypes            `json:"requestBody"`
				Responses   map[string]mediaTypes `json:"responses"`
			} `json:"post"`
		} `json:"paths"`
	}
	if err := json.Unmarshal(raw, &document); err != nil {
		return fmt.Errorf("the office's OpenAPI document: %w", err)
	}
	o.tools = nil
	for _, path := range slices.Sorted(maps.Keys(document.Paths)) {
		op := document.Paths[path].Post
		if op == nil {
			continue
		}
		t := remoteTool{title: op.Summary, description: op.Description, read: op.Kind == tools.KindRead, uploads: len(op.Parameters) > 0}
		t.table, t.name, _ = strings.Cut(strings.TrimPrefix(path, "/"), "/")
		_, t.downloads = op.Responses["200"].Content["application/octet-stream"]
		if t.uploads {
			op.Body = op.Parameters[0]
		}
		t.input = op.Body.Content["application/json"].Schema
		o.tools = append(o.tools, t)
	}
	return nil
}

// field is an input of a tool, or a member of one, as a flag.
type field struct {
	*schema.Schema
	// path is the field's own name, after those of the objects that hold it.
	path     []string
	required bool
}

// flag returns the field's flag in kebab case, without its dashes.
func (f field) flag() string {
	parts := make([]string, len(f.path))
	for i, name := range f.path {
		parts[i] = strings.Join(schema.Words(name), "-")
	}
	return strings.Join(parts, ".")
}

func (f field) spelling() string { return strings.Join(f.path, ".") }

func (t remoteTool) fields() ([]field, error) {
	input, err := schema.Parse(t.input)
	if err != nil {
		return nil, fmt.Errorf("the schema of %s: %w", t.name, err)
	}
	return fieldsOf(input, nil), nil
}

func fieldsOf(object *schema.Schema, path []string) (fields []field) {
	for _, p := range object.Properties {
		f := field{p.Schema, append(slices.Clone(path), p.Name), path == nil && slices.Contains(object.Required, p.Name)}
		fields = append(append(fields, f), fieldsOf(p.Schema, f.path)...)
	}
	return fields
}
