//go:build linux

package limits_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// The dearest encodings: twelve bytes for a character, and six for a byte.
const character, oneByte = `\ud83d\ude00`, `\u003c`

// texts has a call for each stated limit on a text, with $ in its place. # is a number that never repeats.
var texts = []struct {
	tool, arguments, unit string
	limit                 int
}{
	{"human/agent_chat", `{"slug":"ada","message":"$"}`, character, 8000},
	{"human/mail_send", `{"to":"ada","subject":"$","body":"b"}`, character, 200},
	{"human/mail_send", `{"to":"ada","subject":"s","body":"$"}`, character, 50_000},
	{"human/hire_propose", `{"role":"engineer","name":"$","slug":"h#","department":"eng"}`, character, 100},
	{"human/hire_propose", `{"role":"engineer","name":"n#","department":"eng","reason":"$"}`, character, 2000},
	{"agent/mail_send", `{"to":["ada"],"subject":"s","body":"$"}`, character, 50_000},
	{"agent/files_text", `{"target":{"name":"f#"},"text":"$"}`, `\u0001`, 262_144},
	{"agent/files_text", `{"target":{"name":"$"},"text":"t"}`, "#", 255},
	{"agent/profile_update", `{"status":"$"}`, character, 140},
	{"agent/profile_update", `{"about":"$"}`, character, 2000},
	{"agent/feedback_send", `{"message":"$"}`, character, 8000},
	{"agent/chat_create", `{"members":["ada"],"title":"$"}`, character, 200},
	{"agent/memory_write", `{"title":"t#","content":"$"}`, oneByte, 16 * kib},
	{"agent/memory_write", `{"title":"$","content":"c#"}`, character, 200},
	{"agent/memory_write", `{"title":"t#","content":"c","source":"$"}`, character, 500},
	{"agent/approval_request", `{"title":"t#","details":"$"}`, character, 8000},
	{"agent/approval_request", `{"kind":"question","title":"t#","choices":["no","$"]}`, character, 200},
	{"platform/create_task", `{"title":"$"}`, character, 200},
	{"platform/create_task", `{"title":"t","agentId":"ada","description":"$"}`, character, 20_000},
	{"platform/create_task", `{"title":"t","acceptanceCriteria":["$"]}`, oneByte, 2000},
	{"platform/create_task", `{"title":"t","labels":["$"]}`, character, 40},
	{"platform/create_scheduled_job", `{"agentId":"ada","cron":"0 0 1 1 *","name":"j#","prompt":"$"}`, character, 8000},
	{"platform/set_workspace_secret", `{"name":"S#","value":"$"}`, `\u003e`, 16 * kib},
	{"platform/write_agent_config", `{"agentId":"ada","kind":"voice","content":"$"}`, character, 20_000},
	{"platform/write_agent_config", `{"agentId":"ada","kind":"charter","content":"$"}`, character, 20_000},
	{"platform/write_agent_file", `{"agentId":"ada","path":"scripts/s#","content":"$"}`, oneByte, 48 * kib},
	{"admin/policy_propose", `{"file":"skills/s#.md","text":"$"}`, character, 200_000},
}

func TestEachTextIsTakenAtItsLimitAndRefusedPastIt(t *testing.T) {
	o, n := newOffice(t).serve(), 0
	for _, c := range texts {
		for via, call := range map[string]func(tool, arguments string) answer{"api": o.api, "mcp": o.mcp} {
			if via == "mcp" && strings.HasPrefix(c.tool, "admin/") {
				continue
			}
			with := func(unit string, count int) string {
				n++
				text := strings.Repeat(strings.Replace(unit, "#", via[:1], 1), count)
				return call(c.tool, strings.NewReplacer("$", text, "#", strconv.Itoa(n)).Replace(c.arguments)).failure()
			}
			assert.Empty(t, with(c.unit, c.limit), "%s %v", via, c)
			named := fmt.Sprintf(`\b(%d|%d,%03d|%d KiB)\b`, c.limit, c.limit/1000, c.limit%1000, c.limit/kib)
			assert.Regexp(t, named, with(c.unit, c.limit+1), "%s %v", via, c)
			assert.Regexp(t, named+"|over 4194304 bytes", with("a", 100*c.limit), "%s %v", via, c)
		}
	}
}

func TestEachLimitInASchemaIsNamedWhenPassed(t *testing.T) {
	o, tried := newOffice(t).serve(), 0
	resp, err := http.Get(o.process.URL + "/api/v1/openapi.json")
	require.NoError(t, err)
	defer resp.Body.Close()
	raw, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	document := gjson.ParseBytes(raw)
	for path, operation := range document.Get("paths").Map() {
		schema := operation.Get("post.requestBody.content.application/json.schema")
		if ref := schema.Get(`\$ref`).String(); ref != "" {
			schema = document.Get("components.schemas").Map()[ref[strings.LastIndex(ref, "/")+1:]]
		}
		if table, _, _ := strings.Cut(path[1:], "/"); o.tokens[table] == "" {
			continue
		}
		for name, field := range schema.Get("properties").Map() {
			var value any
			limit := int(field.Get("maxLength").Int())
			if limit > 0 {
				value = strings.Repeat("a", min(100*limit, 3*mib))
			} else if limit = int(field.Get("maxItems").Int()); limit > 0 && field.Get("items.type").Str == "string" && !field.Get("items.enum").Exists() {
				value = slices.Repeat([]string{"a"}, 100*limit)
			} else {
				continue
			}
			tried++
			assert.Contains(t, o.api(path[1:], encode(args{name: value})).failure(), fmt.Sprintf("%s must have at most %d ", name, limit), path)
		}
	}
	t.Logf("%d fields", tried)
	assert.Greater(t, tried, 300)
}

func TestEachCountIsReachedAndThenRefused(t *testing.T) {
	o := newOffice(t).serve()
	parent := o.must("platform/create_task", args{"title": "parent"}).Get("taskId").String()
	folder := args{"name": "f"}
	for _, c := range []struct {
		tool  string
		limit int
		in    func(i string, last answer) args
	}{
		{"agent/feedback_send", 50, func(i string, _ answer) args { return args{"message": i} }},
		{"agent/approval_request", 100, func(i string, _ answer) args { return args{"title": i} }},
		{"agent/memory_write", 500, func(i string, _ answer) args { return args{"title": i, "content": i} }},
		{"platform/create_task", 500, func(i string, _ answer) args { return args{"title": i, "parentId": parent} }},
		{"platform/write_agent_file", 200, func(i string, _ answer) args { return args{"agentId": "ada", "path": "scripts/" + i, "content": i} }},
		{"platform/set_workspace_secret", 2000, func(i string, _ answer) args { return args{"name": "S" + i, "value": "hidden-" + i} }},
		{"agent/files_folders_create", 32, func(_ string, last answer) args {
			if id := last.get("result.folderId"); id.Exists() {
				folder["parentId"] = id.String()
			}
			return folder
		}},
	} {
		var last answer
		for i := range c.limit {
			last = o.api(c.tool, encode(c.in(strconv.Itoa(i), last)))
			require.Empty(t, last.failure(), "%s %d", c.tool, i)
		}
		assert.Contains(t, strings.ReplaceAll(o.api(c.tool, encode(c.in("more", last))).failure(), ",", ""), strconv.Itoa(c.limit), c.tool)
	}
}
