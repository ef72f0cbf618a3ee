package model

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/officed/officed/office/runs"
)

// loadTool is the runtime's own tool, on offer in a run that is lean.
const loadTool = "load_tools"

// obvious drops the rules that no model needs telling, and the gate holds anyway.
var obvious = strings.NewReplacer(`"minLength":1,`, "", `,"additionalProperties":false`, "")

// trimmed returns tools without what a model would pay for and never use, above
// all the optional arguments that guard a remote caller's retries. A call from
// here is never lost, and a model that made up the same operation id twice would
// have its second write ignored.
func trimmed(tools []runs.Tool) ([]runs.Tool, error) {
	for i, t := range tools {
		if strings.Contains(t.Name, "__") { // another server's tool, whose arguments are its own
			continue
		}
		var err error
		if tools[i].InputSchema, err = trimmedSchema(t.InputSchema); err != nil {
			return nil, err
		}
		if end := strings.LastIndex(t.Description, "\n\nRequires: "); end > 0 {
			tools[i].Description = t.Description[:end]
		}
	}
	return tools, nil
}

// trimmedSchemas remembers the results of trimmedSchema, which all runs share
// and none changes. It holds one for each tool that the program declares.
var trimmedSchemas sync.Map

func trimmedSchema(declared []byte) ([]byte, error) {
	schema := string(declared)
	if known, ok := trimmedSchemas.Load(schema); ok {
		return known.([]byte), nil
	}
	guards := []string{"workplaceId"}
	if gjson.Get(schema, "properties.operationId").Exists() {
		guards = append(guards, "operationId", "expiresAt")
	}
	for _, name := range guards {
		if gjson.Get(schema, `required.#(=="`+name+`")`).Exists() {
			continue
		}
		var err error
		if schema, err = sjson.Delete(schema, "properties."+name); err != nil {
			return nil, err
		}
	}
	short := []byte(obvious.Replace(schema))
	trimmedSchemas.Store(string(declared), short)
	return short, nil
}

const grammarRule = `"(?:maxLength|maxItems|pattern)":(?:[\d.e+]+|"(?:[^"\\]|\\.)*")`

var (
	// laterRule and firstRule match such a member of a compact schema, with its comma.
	laterRule = regexp.MustCompile(`,` + grammarRule)
	firstRule = regexp.MustCompile(`\{` + grammarRule + `,?`)
)

// dropGrammarRules frees tools of the rules that llama.cpp, and the servers built
// on it, compile into a grammar. One long field, or a pattern that it cannot read,
// would have it refuse every request. The gate, or the tool's server, still checks them.
func dropGrammarRules(tools []runs.Tool) {
	for i, t := range tools {
		tools[i].InputSchema = firstRule.ReplaceAll(laterRule.ReplaceAll(t.InputSchema, nil), []byte("{"))
	}
}

// goLean swaps the tools' definitions, which are most of a short prompt, for
// their names and a way to load each. It reports false if that was done before.
func (l *loop) goLean() bool {
	if l.lean() || len(l.tools) == 0 {
		return false
	}
	names := make([]string, len(l.tools))
	for i, t := range l.tools {
		names[i] = t.Name
	}
	l.shelved, l.tools = l.tools, []runs.Tool{{
		Name:        loadTool,
		Description: "Makes tools ready to call. Each costs budget, so load only those you need. You have: " + strings.Join(names, " "),
		InputSchema: []byte(`{"type":"object","properties":{"names":{"type":"array","items":{"type":"string"}}},"required":["names"]}`),
	}}
	l.forgetNative()
	return true
}

func (l *loop) lean() bool { return l.shelved != nil }

// load carries out a call to [loadTool].
func (l *loop) load(c call) result {
	var in struct {
		Names []string `json:"names"`
	}
	if json.Unmarshal([]byte(c.args), &in) != nil || len(in.Names) == 0 {
		return result{c.id, "names: must be a list of the tools to load.", true}
	}
	var unknown []string
	for _, name := range in.Names {
		named := func(t runs.Tool) bool { return t.Name == name }
		if i := slices.IndexFunc(l.shelved, named); i < 0 {
			unknown = append(unknown, name)
		} else if !slices.ContainsFunc(l.tools, named) {
			l.tools = append(l.tools, l.shelved[i])
		}
	}
	if len(unknown) > 0 {
		return result{c.id, "You have no tool named " + strings.Join(unknown, ", ") + ". Any others are loaded.", true}
	}
	return result{id: c.id, text: "Loaded."}
}
