package meter

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/officed/officed/office/policy"
)

const (
	// overheadTokens covers what a provider adds to a prompt, such as its
	// instructions on using tools.
	overheadTokens = 1000
	// defaultOutput is the allowance of a request that names none.
	defaultOutput = 16_384
	// minOutput is the least to which an allowance is shortened.
	minOutput = 256
	maxOutput = 1_000_000
)

// dialect is what the meter knows of one API's requests. What it does not list
// is refused, since anything new may be billed in a new way.
type dialect struct {
	api  policy.API
	path string
	// limits are the fields that bound the output. The first is the one sent.
	limits []string
	// conversation is the field that holds the messages.
	conversation string
	// harmless fields cost no more than their own tokens.
	harmless []string
	// tools are the types of tool that the caller runs, not the provider.
	tools []string
}

var dialects = []*dialect{
	{
		api: policy.APIAnthropic, path: "/v1/messages", limits: []string{"max_tokens"}, conversation: "messages",
		harmless: strings.Fields("model messages system tools tool_choice stream stop_sequences temperature top_k top_p metadata " +
			"thinking output_config output_format cache_control service_tier inference_geo"),
		tools: []string{"", "custom"},
	},
	{
		api: policy.APIOpenAIChat, path: "/chat/completions", limits: []string{"max_completion_tokens", "max_tokens"}, conversation: "messages",
		harmless: strings.Fields("model messages tools tool_choice parallel_tool_calls stream stream_options stop temperature top_p seed " +
			"frequency_penalty presence_penalty logit_bias logprobs top_logprobs metadata user safety_identifier store " +
			"prompt_cache_key reasoning_effort verbosity response_format"),
		tools: []string{"function", "custom"},
	},
	{
		api: policy.APIOpenAIResponses, path: "/responses", limits: []string{"max_output_tokens"}, conversation: "input",
		harmless: strings.Fields("model input instructions tools tool_choice parallel_tool_calls stream stream_options temperature top_p " +
			"top_logprobs metadata client_metadata user safety_identifier store include prompt_cache_key text truncation"),
		tools: []string{"function", "custom"},
	},
}

// callerRuns reports whether a list holds only tools that the caller runs.
func (d *dialect) callerRuns(tools gjson.Result, depth int) bool {
	return !slices.ContainsFunc(tools.Array(), func(tool gjson.Result) bool {
		switch kind := tool.Get("type").String(); {
		case d.api == policy.APIOpenAIResponses && kind == "namespace":
			return depth > 0 || !d.callerRuns(tool.Get("tools"), depth+1)
		case d.api == policy.APIOpenAIResponses && kind == "tool_search":
			return tool.Get("execution").String() != "client"
		default:
			return kind != "" && !slices.Contains(d.tools, kind)
		}
	})
}

// textual are the types of content that have no more tokens than bytes.
var textual = strings.Fields("text tool_use tool_result thinking redacted_thinking ephemeral function custom refusal message " +
	"input_text output_text reasoning summary_text reasoning_text function_call function_call_output custom_tool_call custom_tool_call_output " +
	"additional_tools tool_search_call tool_search_output reasoning.encrypted")

// lifetimes are those of a cache entry whose price the meter knows.
var lifetimes = []string{"5m", "30m", "1h"}

// terms is what the meter reads of a request.
type terms struct {
	Model, Speed, ServiceTier string
	Stream                    bool
	N                         int
	Thinking                  struct {
		BudgetTokens int `json:"budget_tokens"`
	}
	Reasoning struct {
		Mode string `json:"mode"`
	}
	ContextManagement struct {
		Edits []edit `json:"edits"`
	}
}

type edit struct {
	Type string `json:"type"`
}

// read decodes only the small fields, so that a long conversation is passed over once less.
func (t *terms) read(fields map[string]jsontext.Value) error {
	for name, into := range map[string]any{
		"model": &t.Model, "speed": &t.Speed, "service_tier": &t.ServiceTier, "stream": &t.Stream, "n": &t.N,
		"thinking": &t.Thinking, "reasoning": &t.Reasoning, "context_management": &t.ContextManagement,
	} {
		if value, ok := fields[name]; ok {
			if err := json.Unmarshal(value, into); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	if t.Model == "" {
		return errors.New("it names no model")
	}
	return nil
}

// allows reports whether a field that is not always harmless is so here.
func (t *terms) allows(field string) bool {
	switch field {
	case "n":
		return t.N == 1
	case "speed":
		return t.Speed == "standard"
	case "service_tier":
		return slices.Contains([]string{"auto", "default", "flex"}, t.ServiceTier)
	case "reasoning":
		return t.Reasoning.Mode == "" || t.Reasoning.Mode == "standard"
	case "context_management":
		return !slices.ContainsFunc(t.ContextManagement.Edits, func(e edit) bool { return !strings.HasPrefix(e.Type, "clear_") })
	}
	return false
}

// request is a model request whose cost has a ceiling.
type request struct {
	model string
	// rest is the body without the field that limits the output.
	rest       []byte
	limitField string
	// most is the output allowance that was asked for, and least the
	// shortest that is still of use.
	most, least int
	ceiling
	// opaque says that it holds content, such as an image, whose tokens only
	// the model's window bounds.
	opaque bool
}

// body returns the request with an output allowance.
func (r *request) body(output int) []byte {
	return slices.Concat(fmt.Appendf(nil, "{%q:%d,", r.limitField, output), r.rest[1:])
}

// unbounded names a field whose cost has no ceiling.
type unbounded string

func (u unbounded) Error() string { return "the field " + string(u) + " has no highest cost" }

// parse reads a request for OpenAI or another provider. The body is encoded
// afresh, so the provider cannot read it in another way than the meter did.
func (d *dialect) parse(toOpenAI bool, body []byte) (*request, error) {
	var (
		fields map[string]jsontext.Value
		t      terms
	)
	if err := json.Unmarshal(body, &fields); err != nil {
		return nil, err
	}
	if err := t.read(fields); err != nil {
		return nil, err
	}
	r := &request{model: t.Model, limitField: d.limits[0]}
	if err := r.takeLimit(d, fields, &t); err != nil {
		return nil, err
	}
	for name, value := range fields {
		if value.Kind() != 'n' && !slices.Contains(d.harmless, name) && !t.allows(name) {
			return nil, unbounded(name)
		}
	}
	if !d.callerRuns(gjson.ParseBytes(fields["tools"]), 0) {
		return nil, unbounded("tools")
	}
	r.pin(d, toOpenAI, fields, &t)
	var err error
	if r.rest, err = json.Marshal(fields, json.Deterministic(true)); err != nil {
		return nil, err
	}
	// A token covers at least one byte, of the text or of its normal form.
	r.prompt = overheadTokens + max(len(r.rest), len(norm.NFKC.Bytes(r.rest)))
	r.hour, r.regional = bytes.Contains(r.rest, []byte(`"ttl":`)), d.api == policy.APIAnthropic
	r.opaque, err = d.inspect(fields[d.conversation])
	return r, err
}

func (r *request) takeLimit(d *dialect, fields map[string]jsontext.Value, t *terms) error {
	for _, name := range d.limits {
		if value, ok := fields[name]; ok && value.Kind() != 'n' {
			if err := json.Unmarshal(value, &r.most); err != nil || r.most < 1 || r.most > maxOutput {
				return fmt.Errorf("%s must be a whole number from 1 to %d", name, maxOutput)
			}
		}
		delete(fields, name)
	}
	if r.most == 0 {
		r.most = defaultOutput
	}
	// The allowance has to stay above a fixed budget for thinking.
	r.least = min(r.most, minOutput+min(max(t.Thinking.BudgetTokens, 0), maxOutput))
	return nil
}

// pin sets the fields whose defaults would hide or raise the cost.
func (r *request) pin(d *dialect, toOpenAI bool, fields map[string]jsontext.Value, t *terms) {
	switch d.api {
	case policy.APIAnthropic:
		return
	case policy.APIOpenAIChat:
		if t.Stream {
			fields["stream_options"] = jsontext.Value(`{"include_usage":true}`)
		}
		if !toOpenAI {
			r.limitField = "max_tokens" // Some compatible servers ignore the newer name.
		}
	case policy.APIOpenAIResponses:
		fields["store"] = jsontext.Value("false") // Or a later request could name this one in place of its tokens.
	}
	if toOpenAI && t.ServiceTier != "flex" {
		fields["service_tier"] = jsontext.Value(`"default"`) // A project's own default may be a dearer tier.
	}
}

// inspect reports whether a valid conversation has content that is not text. It
// fails for one that asks the provider for more than a reply at its usual rates.
func (d *dialect) inspect(conversation jsontext.Value) (opaque bool, err error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(conversation))
	// An item with neither a type nor a role stands for one that the provider has stored.
	for described := false; ; {
		token, err := dec.ReadToken()
		if err != nil {
			return opaque, nil //nolint:nilerr // A valid text has only its end to fail at.
		}
		if token.Kind() == '}' && dec.StackDepth() == 1 {
			opaque, described = opaque || !described, false
		}
		if kind, length := dec.StackIndex(dec.StackDepth()); kind != '{' || length%2 == 0 {
			continue
		}
		name := token.String()
		described = described || dec.StackDepth() == 2 && (name == "type" || name == "role")
		switch name {
		case "input", "arguments": // A tool's arguments are text, whatever their shape.
			err = dec.SkipValue()
		case "tools":
			if tools, err := dec.ReadValue(); err != nil || !d.callerRuns(gjson.ParseBytes(tools), 0) {
				return false, unbounded(d.conversation + ".tools")
			}
		case "ttl":
			if token, err = dec.ReadToken(); err == nil && token.Kind() != 'n' && !slices.Contains(lifetimes, token.String()) {
				return false, unbounded(d.conversation + ".ttl")
			}
		case "type":
			if token, err = dec.ReadToken(); err == nil && (token.String() == "tool_definition" || token.String() == "compaction_trigger") {
				return false, unbounded(d.conversation + "." + token.String())
			}
			opaque = opaque || !slices.Contains(textual, token.String())
		}
		if err != nil {
			return false, err
		}
	}
}
