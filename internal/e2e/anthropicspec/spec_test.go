// Package anthropicspec_test checks the model runtime's requests against the
// OpenAPI description that Anthropic ships inside its Go SDK.
package anthropicspec_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/officetest/modeltest"
)

// messagesSchema returns the schema of the body of POST /v1/messages.
func messagesSchema(t *testing.T) *jsonschema.Schema {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/anthropics/anthropic-sdk-go/v2").Output()
	require.NoError(t, err)
	packed, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "scripts", "mock-spec.json.gz"))
	require.NoError(t, err)
	text, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	description, err := jsonschema.UnmarshalJSON(text)
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	// Go spells a pattern's \u2028 as \x{2028}.
	codePoint := regexp.MustCompile(`\\u([0-9A-Fa-f]{4})`)
	compiler.UseRegexpEngine(func(pattern string) (jsonschema.Regexp, error) {
		return regexp.Compile(codePoint.ReplaceAllString(pattern, `\x{$1}`))
	})
	require.NoError(t, compiler.AddResource("urn:anthropic", description))
	schema, err := compiler.Compile("urn:anthropic#/paths/~1v1~1messages/post/requestBody/content/application~1json/schema")
	require.NoError(t, err)
	return schema
}

func TestRequestsMatchAnthropicsDescription(t *testing.T) {
	server := modeltest.New(t, modeltest.InTurn(
		modeltest.Reply{Reasoning: "opaque", Text: "Let me look.", Calls: []modeltest.Call{{Name: "mail_list"}, {Name: "mail_read", Args: `{"messageId": "none"}`}}},
		modeltest.Calling("files_text", `{"target": `),
		modeltest.Calling("files_text", `{"target": {"name": "note.md"}, "text": "Hi"}`),
		modeltest.Calling("approval_request", `{"kind": "action", "title": "Pay"}`),
		modeltest.Reply{Text: "Done."},
	))
	o := server.Office(officetest.Options{})
	for range 2 {
		sent := o.As(officetest.Owner).Must("agent_chat", officetest.Args{"slug": "ada", "message": "Work"})
		require.Equal(t, "Done.", o.Wait(sent.Text("run_id")).At("reply"))
	}

	schema := messagesSchema(t)
	validate := func(body string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(body))
		require.NoError(t, err)
		return schema.Validate(value)
	}
	require.Len(t, server.Requests(), 6)
	for _, req := range server.Requests() {
		require.NoError(t, validate(string(req.Body)))
		require.NotEmpty(t, req.Header.Get("Anthropic-Version"))
	}
	body := string(server.Requests()[1].Body)
	require.Error(t, validate(strings.Replace(body, `"tool_use_id"`, `"tool_id"`, 1)), "the check has to be able to fail")

	// The description takes any object as a tool's schema, but the API wants JSON Schema 2020-12.
	for _, tool := range gjson.Get(body, "tools").Array() {
		input, err := jsonschema.UnmarshalJSON(strings.NewReader(tool.Get("input_schema").Raw))
		require.NoError(t, err)
		compiler := jsonschema.NewCompiler()
		require.NoError(t, compiler.AddResource("urn:tool", input))
		_, err = compiler.Compile("urn:tool")
		require.NoError(t, err, tool.Get("name"))
	}
}
