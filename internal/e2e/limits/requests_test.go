//go:build linux

package limits_test

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (o *office) form(path, cookie string, body io.Reader) answer {
	r := o.request(path, "", body)
	r.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Cookie": {cookie}}
	return send(r)
}

func (o *office) signIn() (cookie string) {
	r := o.request(strings.TrimPrefix(o.Run("login-link", "--for", owner), o.process.URL), "", nil)
	resp, err := http.DefaultTransport.RoundTrip(r)
	require.NoError(o.t, err)
	defer resp.Body.Close()
	require.NotEmpty(o.t, resp.Cookies())
	for _, c := range resp.Cookies() {
		cookie += c.Name + "=" + c.Value + "; "
	}
	return cookie
}

func withMeta(values int) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"agents_list","_meta":{"a":[` + strings.Repeat("{},", values) + `{}]}}}`
}

const listTools = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`

func batchOf(n int, message string) string {
	var messages []string
	for i := range n {
		messages = append(messages, strings.Replace(message, `"id":1`, `"id":`+encode(i), 1))
	}
	return "[" + strings.Join(messages, ",") + "]"
}

func (o *office) upload(name string, size int64) answer {
	r := o.request("/api/v1/agent/files_upload", "agent", repeating("a", size))
	r.ContentLength = size
	r.Header.Set("Expect", "100-continue")
	r.Header.Set("Officed-Arguments", encode(args{"target": args{"name": name}}))
	return send(r)
}

func TestARequestFarOverALimitIsRefusedInLittleMemory(t *testing.T) {
	o := newOffice(t).serve()
	cookie := o.signIn()
	before := o.peak()
	longHeader := o.request("/api/v1/human/agents_list", "human", nil)
	longHeader.Header.Set("X-Long", strings.Repeat("a", 100*kib))
	for want, a := range map[string]answer{
		"over 4194304 bytes":     send(o.request("/api/v1/human/agents_list", "human", repeating(" ", 400*mib))),
		"body is over 4194304":   send(o.request("/mcp/human", "human", repeating(" ", 400*mib))),
		"over 250000 JSON":       o.rpc("human", withMeta(1_300_000)),
		"max depth":              o.api("human/agents_list", `{"cursor":`+strings.Repeat("[", 3*mib)),
		"at most 100 messages":   o.rpc("human", batchOf(10_000, listTools)),
		"Header Fields Too Larg": send(longHeader),
		"over 16 KiB":            o.form("/login", "", repeating("a", 200*kib)),
		"over 2 MiB":             o.form("/account/password", cookie, repeating("a", 2*mib+100*kib)),
		"2 GiB":                  o.upload("huge", 200<<30),
	} {
		assert.NotEqual(t, http.StatusOK, a.status, want)
		assert.Contains(t, a.body, want)
	}
	assert.Less(t, o.peak()-before, 64)
}

func TestTheLargestUploadIsStreamed(t *testing.T) {
	o := newOffice(t).serve()
	before := o.peak()
	stored := o.upload("large", 2<<30)
	require.Empty(t, stored.failure())
	assert.Empty(t, o.api("agent/files_download", encode(args{"fileId": stored.get("result.fileId").String()})).failure())
	assert.Less(t, o.peak()-before, 64)
}

func TestManyLargeRequestsAtOnceAreServedOrShed(t *testing.T) {
	o := newOffice(t).serve()
	cookie := o.signIn()
	text := encode(args{"target": args{"name": "f"}, "text": strings.Repeat("\x01", 262_144)})
	file := encode(args{"fileId": o.api("agent/files_text", text).get("result.fileId").String()})
	padded, meta := `{"limit":1`+strings.Repeat(" ", 4*mib-200)+"}", withMeta(249_900)
	message, smallMeta := toolCall("agents_list", padded), withMeta(20_000)
	for _, c := range []struct {
		name    string
		callers int
		served  int
		call    func() answer
	}{
		{"API bodies", 64, http.StatusOK, func() answer { return o.api("human/agents_list", padded) }},
		{"MCP bodies", 64, http.StatusOK, func() answer { return o.rpc("human", message) }},
		{"many values", 32, http.StatusOK, func() answer { return o.rpc("human", meta) }},
		{"small bodies of many values", 300, http.StatusOK, func() answer { return o.rpc("human", smallMeta) }},
		{"large replies", 200, http.StatusOK, func() answer { return o.mcp("agent/files_get", file) }},
		{"lists of tools", 400, http.StatusOK, func() answer { return o.rpc("platform", listTools) }},
		{"batches of lists", 10, http.StatusOK, func() answer { return o.rpc("platform", batchOf(100, listTools)) }},
		{"batches of large replies", 4, http.StatusOK, func() answer { return o.rpc("agent", batchOf(100, toolCall("files_get", file))) }},
		{"forms", 200, http.StatusUnprocessableEntity, func() answer {
			return o.form("/account/password", cookie, strings.NewReader("password="+strings.Repeat("a", 2*mib-100)))
		}},
	} {
		var mu sync.Mutex
		var callers sync.WaitGroup
		statuses := map[int]int{}
		for range c.callers {
			callers.Go(func() {
				a := c.call()
				mu.Lock()
				defer mu.Unlock()
				statuses[a.status]++
			})
		}
		callers.Wait()
		t.Logf("%s: %v, peak %d MiB", c.name, statuses, o.peak())
		assert.Positive(t, statuses[c.served], c.name)
		assert.Equal(t, c.callers, statuses[c.served]+statuses[http.StatusServiceUnavailable], c.name)
	}
	assert.Empty(t, o.rpc("human", meta).failure(), "all the room is free again")
}
