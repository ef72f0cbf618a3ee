package officetest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/session"
	"github.com/officed/officed/tools"
)

// Args are a call's arguments.
type Args = map[string]any

// Token returns a token of a kind for an email or a slug: the same one each
// time, and not narrowed.
func (o *Office) Token(kind credentials.Kind, handle string) string {
	o.t.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	key := [2]string{string(kind), handle}
	if o.secrets[key] == "" {
		require.NoError(o.t, o.Office.Store.Update(o.t.Context(), "test", func(tx *session.Tx) (err error) {
			owner, ok := tx.Account(handle)
			if !ok {
				return fmt.Errorf("%s is not in the office", handle)
			}
			spec := credentials.Spec{Kind: kind, Name: "test " + string(kind)}
			if kind == credentials.Platform {
				spec.Scopes = []string{credentials.ScopeWorkspaceRead, credentials.ScopeWorkspaceWrite, credentials.ScopeSecretsWrite}
			}
			o.secrets[key], _, err = credentials.Mint(tx, owner, spec)
			return err
		}))
	}
	return o.secrets[key]
}

// Client calls tools in process, as one person or agent.
type Client struct {
	office *Office
	handle string
}

// As returns a client for an email or a slug.
func (o *Office) As(handle string) Client { return Client{o, handle} }

// Call calls a tool, with a token of the table that has it, over the first
// interface that offers it. args is nil, [Args] or a struct. A refusal is a
// [*tools.Error].
func (c Client) Call(tool string, args any) (Result, error) {
	o := c.office
	o.t.Helper()
	info := c.find(tool)
	caller, err := admission.Authority{Office: o.Office}.Authenticate(o.t.Context(), info.Table, o.Token(credentials.Kind(info.Table), c.handle))
	if err != nil {
		return Result{}, err
	}
	raw, err := json.Marshal(args)
	require.NoError(o.t, err)
	result, err := o.Gate.Call(o.t.Context(), caller, info.Interfaces[0], info.Table, tool, raw)
	if err != nil {
		return Result{}, err
	}
	r := Result{Result: result, t: o.t}
	require.NoError(o.t, json.Unmarshal(result.JSON, &r.tree))
	return r, nil
}

// find returns a tool of the client's tables, or the first table for an unknown one.
func (c Client) find(tool string) tools.Info {
	tables := []string{"agent"}
	if strings.Contains(c.handle, "@") {
		tables = slices.DeleteFunc(c.office.Gate.Tables(), func(table string) bool { return table == "agent" })
	}
	for _, table := range tables {
		if info, ok := c.office.Gate.Tool(table, tool); ok {
			return info
		}
	}
	return tools.Info{Table: tables[0], Interfaces: []tools.Via{tools.ViaMCP}}
}

// Must is [Client.Call] for a call that has to succeed.
func (c Client) Must(tool string, args any) Result {
	c.office.t.Helper()
	r, err := c.Call(tool, args)
	require.NoError(c.office.t, err, "%s as %s", tool, c.handle)
	return r
}

// All follows the nextCursor of a list to its end, and returns one field of each
// of its items.
func (c Client) All(tool string, args Args, field string) (values []any) {
	c.office.t.Helper()
	in := Args{}
	maps.Copy(in, args)
	for {
		page := c.Must(tool, in)
		values = append(values, page.Each("items", field)...)
		if in["cursor"] = page.At("nextCursor"); in["cursor"] == nil {
			return values
		}
	}
}

// Refused is [Client.Call] for a call that has to fail with a code.
func (c Client) Refused(code tools.Code, tool string, args any) *tools.Error {
	t := c.office.t
	t.Helper()
	_, err := c.Call(tool, args)
	var refusal *tools.Error
	require.ErrorAs(t, err, &refusal, "%s as %s", tool, c.handle)
	require.Equal(t, code, refusal.Code, "%s as %s: %s", tool, c.handle, refusal.Message)
	return refusal
}

// Wait returns what run_get shows [Owner] once a run has ended.
func (o *Office) Wait(run string) Result {
	o.t.Helper()
	r := o.As(Owner).Must("run_get", Args{"id": run, "wait_seconds": 50})
	require.NotContains(o.t, []string{"queued", "running"}, r.Text("status"))
	return r
}

// Result is a call's result. Its Value is the tool's own output type.
type Result struct {
	tools.Result
	t    testing.TB
	tree any
}

// At returns the JSON value at a path such as "runs.0.id", or nil.
func (r Result) At(path string) any {
	value := r.tree
	for step := range strings.SplitSeq(path, ".") {
		switch v := value.(type) {
		case map[string]any:
			value = v[step]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i >= len(v) {
				return nil
			}
			value = v[i]
		default:
			return nil
		}
	}
	return value
}

// Text returns the string at a path. The test fails if there is none.
func (r Result) Text(path string) string {
	r.t.Helper()
	text, ok := r.At(path).(string)
	require.True(r.t, ok, "no string at %s in %s", path, r.JSON)
	return text
}

// Each returns one field of each item of the list at a path. The test fails if
// there is no list.
func (r Result) Each(path, field string) []any {
	r.t.Helper()
	items, ok := r.At(path).([]any)
	require.True(r.t, ok, "no list at %s in %s", path, r.JSON)
	values := make([]any, len(items))
	for i, item := range items {
		values[i] = Result{tree: item}.At(field)
	}
	return values
}
