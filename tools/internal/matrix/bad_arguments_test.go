package matrix_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/admission"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/agent"
)

// tooDeep stands for deepValue, which no encoder would write.
const tooDeep = `"too deep"`

var deepValue = []byte(strings.Repeat(`{"a":`, 20_000) + `1` + strings.Repeat(`}`, 20_000))

// badValues holds JSON texts, by the type that they nearly are. None is a URL or a
// repository's name, so no call leaves this machine.
var badValues = map[string][]string{
	"string": {
		`""`, `" "`, `"\u0000"`, `"a\u0000b"`, `"a\nb: [c"`, `"\r\n"`, `"\u202e\ufeff"`, `"😀"`, `"İ"`, `"."`, `".."`, `"../../a"`, `"/"`, `"-a"`, `"%zz"`, `"*"`, `"null"`, `"@"`,
		`"ada"`, `"owner@example.com"`, `"0"`, `"-1"`, `"99999999999999999999"`, `"0000-00-00"`, `"0001-01-01T00:00:00Z"`, `"9999-12-31T23:59:59-23:59"`,
		`"00000000-0000-7000-8000-000000000000"`, `"\ud800"`,
	},
	"integer": {`0`, `-1`, `1.5`, `2147483648`, `9223372036854775807`, `-9223372036854775808`, `18446744073709551615`, `1e30`},
	"number":  {`0`, `-1`, `1e-300`, `9223372036854.775807`, `1e18`, `1e308`, `1e999`, `"NaN"`},
	"boolean": {`true`, `false`, `"yes"`},
	"array":   {`[]`, `[null]`},
	"object":  {`{}`, `{"":""}`, `{"a\u0000":"\n"}`, tooDeep},
	"":        {`null`, `true`, `7`, `"x"`, `[[]]`, `{"a":1}`},
}

// spoiled returns values for a schema that are each wrong, or extreme, in one place.
func spoiled(schema *jsonschema.Schema, valid any) (values []any) {
	for _, text := range slices.Concat(badValues[schema.Type], badValues[""]) {
		values = append(values, jsontext.Value(text))
	}
	values = append(values, schema.Enum...)
	for _, bound := range []*float64{schema.Minimum, schema.Maximum} {
		if bound != nil {
			values = append(values, *bound)
		}
	}
	switch {
	case schema.Type == "string":
		longest := 40_000
		if schema.MaxLength != nil {
			longest = *schema.MaxLength
		}
		values = append(values, strings.Repeat("a", longest), strings.Repeat("😀", longest), strings.Repeat("\x01", longest))
	case schema.Items != nil:
		item := example(schema.Items, nil)
		values = append(values, []any{item, item}, slices.Repeat([]any{item}, 2000))
		for _, bad := range spoiled(schema.Items, item) {
			values = append(values, []any{bad})
		}
	}
	fields, _ := valid.(args)
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		for _, bad := range spoiled(schema.Properties[name], example(schema.Properties[name], fields[name])) {
			one := args{}
			maps.Copy(one, fields)
			one[name] = bad
			values = append(values, one)
		}
	}
	return values
}

// sampled is how many of a tool's cases the short form tries.
const sampled = 12

func TestBadArgumentsGetAClearAnswerAndChangeNothingWithoutAnEntry(t *testing.T) {
	outside := httptest.NewUnstartedServer(http.NotFoundHandler())
	outside.Config.SetKeepAlivesEnabled(false) // an idle connection would keep a bubble from settling
	outside.Start()
	t.Cleanup(outside.Close)
	all, err := officed.Config{}.Describe()
	require.NoError(t, err)
	require.NotEmpty(t, all)
	if os.Getenv("OFFICED_FULL") == "" {
		synctest.Test(t, func(t *testing.T) {
			p := &pest{t: t, outside: outside.URL}
			for _, tool := range all {
				p.pester(tool, false)
			}
		})
		return
	}
	for _, tool := range all {
		t.Run(tool.Table+"."+tool.Name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { (&pest{t: t, outside: outside.URL}).pester(tool, true) })
		})
	}
}

// pest calls tools in a world whose every commit it sees.
type pest struct {
	t       *testing.T
	outside string
	*world
	store *watchedStore
}

func (p *pest) open() {
	p.world = newWorldIn(p.t, func(dir string) (ledger.Store, error) {
		file, err := ledger.OpenFileStore(filepath.Join(dir, "office.db"))
		p.store = &watchedStore{Store: file}
		return p.store, err
	})
	p.WritePolicy("office.yaml", fmt.Sprintf("name: Matrix\ndefaults: {runtime: demo}\nvercel: {base_url: %q}\nproviders: {anthropic: {api: anthropic, base_url: %[1]q}, openai: {api: openai-responses, base_url: %[1]q}}\n", p.outside))
	p.WritePolicy("agents/ada.yaml", officetest.Agent("Ada", p.near.department, policy.RuntimeDemo)+"autonomy: unrestricted\n")
	require.Empty(p.t, p.Office.Office.Policy.Problems())
	p.Gate.Drain() // so that no call waits
}

// pester tries a sample of a tool's cases, or all of them. For all, it opens a new
// world whenever a call has used its target up, or the rest would only be not_found.
func (p *pest) pester(tool tools.Info, all bool) {
	if p.world == nil {
		p.open()
	}
	tool.TargetKind = firstKind(tool)
	var schema jsonschema.Schema
	require.NoError(p.t, json.Unmarshal(tool.InputSchema, &schema))
	build := func() []any {
		valid := p.near.arguments(p.t, tool)
		maps.Copy(valid, fitting[tool.Name])
		return append(spoiled(&schema, valid), valid)
	}
	cases := build()
	order := rand.New(rand.NewPCG(1, uint64(len(cases)))).Perm(len(cases))
	if !all {
		order = order[:min(sampled, len(order))]
	}
	codes, renewals := map[tools.Code]int{}, 0
	for _, i := range order {
		code := p.try(tool, cases[i])
		if spent := codes[""] > 0 && (code == tools.NotFound || code == tools.Conflict); code == tools.Unauthenticated || all && spent && renewals < maxRenewals {
			p.open()
			cases, codes[""], renewals = build(), 0, renewals+1
			code = p.try(tool, cases[i])
			require.NotEqual(p.t, tools.Unauthenticated, code)
		}
		codes[code]++
	}
	if all && codes[""] == 0 && renewals == 0 {
		p.t.Logf("no call of %s.%s succeeded: %v", tool.Table, tool.Name, codes)
	}
}

// maxRenewals bounds the worlds that one tool gets.
const maxRenewals = 8

// try makes a call, and checks its answer, its entry and all that it wrote.
func (p *pest) try(tool tools.Info, in any) tools.Code {
	t, o, handle := p.t, p.Office.Office, officetest.Owner
	if tool.Table == agent.Name {
		handle = p.near.slug
	}
	caller, err := admission.Authority{Office: o}.Authenticate(t.Context(), tool.Table, p.Token(credentials.Kind(tool.Table), handle))
	if err != nil {
		return tools.Unauthenticated
	}
	raw, err := json.Marshal(in, jsontext.AllowInvalidUTF8(true))
	require.NoError(t, err)
	raw = bytes.ReplaceAll(raw, []byte(tooDeep), deepValue)
	what := fmt.Sprintf("%s.%s %.300s", tool.Table, tool.Name, raw)

	synctest.Wait()
	p.store.take()
	via, before := tool.Interfaces[0], o.Ledger.Head().Seq
	result, err := p.Gate.Upload(t.Context(), caller, via, tool.Table, tool.Name, raw, strings.NewReader("x"), 1)
	if content := result.Download.Content; content != nil {
		require.NoError(t, content.Close())
	}
	synctest.Wait()
	f := &tools.Error{}
	if err != nil {
		require.ErrorAs(t, err, &f, what)
		assert.NotEqual(t, tools.Internal, f.Code, what)
		assert.Less(t, len(f.Message), 4096, "it repeats a long argument: %s", what)
	}

	require.Greater(t, o.Ledger.Head().Seq, before, "no entry: %s", what)
	added, err := o.Ledger.Query(t.Context(), ledger.Query{Action: fmt.Sprintf("%s.%s.%s", via, tool.Table, tool.Name), Limit: 1})
	require.NoError(t, err)
	require.Len(t, added, 1, what)
	assert.Contains(t, string(added[0].Data), result.RequestID, what)
	assert.Contains(t, string(added[0].Data), fmt.Sprintf(`"ok":%t`, f.Code == ""), what)

	// An effect may fail after its intent is stored, and a call that waits for approval is stored.
	mayChange := tool.Kind == tools.KindEffect && o.Ledger.Head().Seq > before+1 || tool.Kind != tools.KindRead && (f.Code == "" || f.Code == tools.ApprovalRequired)
	for _, c := range p.store.take() {
		if !c.entry && (!mayChange || !slices.Contains(inSteps, tool.Name)) {
			assert.Subset(t, bookkeeping, c.spaces, "a change without an entry: %s", what)
		} else if !mayChange {
			assert.Subset(t, bookkeeping, c.spaces, "a change by a read or a refusal: %s", what)
		}
	}
	return f.Code
}

// bookkeeping lists the spaces that may change with no entry.
var bookkeeping = []string{"files.holds", "files.used", "files.inline", "files.contents", "files.contents/unsettled", "timers", "timers/due", "backup.commands", "backup.commands/due"}

// inSteps lists the tools that record their intent, and then work through the store in commits of their own.
var inSteps = []string{"person_erase", "secrets_rekey"}

// fitting has arguments for the tools that refuse the world's plain ones, so
// that a bad value beside them gets as far as a good one would.
var fitting = map[string]args{
	"model_key_set":            {"provider": "anthropic", "key": "a-key-of-some-length"},
	"set_model_provider_key":   {"provider": "anthropic", "key": "a-key-of-some-length"},
	"policy_propose":           {"file": "skills/new.md", "text": "Take care."},
	"policy_file":              {"file": "office.yaml"},
	"policy_explain":           {"permission": "agent.chat"},
	"person_add":               {"email": "new@example.com"},
	"invitations_create_human": {"email": "new@example.com"},
	"set_agent_role":           {"roleId": "bare"},
	"window_request":           {"capability": "deploy"},
	"save_onboarding_brief":    {"expectedRevision": 0},
	"save_onboarding_draft":    {"expectedVersion": 0},
	"create_scheduled_job":     {"cron": "0 9 * * *"},
	"set_workspace_secret":     {"value": "a value of some length"},
	"secret_set":               {"value": "a value of some length"},
	"write_agent_file":         {"path": "scripts/a.sh"},
}

// watchedStore notes what each commit writes, whatever the ledger believes of it.
type watchedStore struct {
	ledger.Store
	mu      sync.Mutex
	commits []commit
}

type commit struct {
	entry bool
	// spaces are those of the state.
	spaces []string
}

func (s *watchedStore) take() (commits []commit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	commits, s.commits = s.commits, nil
	return commits
}

func (s *watchedStore) Write(ctx context.Context) (ledger.Batch, error) {
	b, err := s.Store.Write(ctx)
	return watchedBatch{b, s}, err
}

type watchedBatch struct {
	ledger.Batch
	store *watchedStore
}

func (b watchedBatch) Commit(writes []ledger.Write, topics []string) error {
	c := commit{spaces: []string{}}
	for _, w := range writes {
		if c.entry = c.entry || w.Space == "$entries"; !strings.HasPrefix(w.Space, "$") && !slices.Contains(c.spaces, w.Space) {
			c.spaces = append(c.spaces, w.Space)
		}
	}
	b.store.mu.Lock()
	b.store.commits = append(b.store.commits, c)
	b.store.mu.Unlock()
	return b.Batch.Commit(writes, topics)
}
