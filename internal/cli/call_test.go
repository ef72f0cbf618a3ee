package cli_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/cli"
	"github.com/officed/officed/office/credentials"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/kit"
)

// remote runs the command in process, against one office with one token.
type remote struct {
	t          *testing.T
	url, token string
	stdin      string
}

func (r remote) stream(stdin io.Reader, stdout io.Writer, args ...string) (code int, stderr string) {
	r.t.Setenv("OFFICED_URL", r.url)
	r.t.Setenv("OFFICED_TOKEN", r.token)
	var complaints strings.Builder
	return cli.Run(r.t.Context(), officed.Config{}, args, stdin, stdout, &complaints), complaints.String()
}

func (r remote) run(args ...string) (code int, stdout, stderr string) {
	var out strings.Builder
	code, stderr = r.stream(strings.NewReader(r.stdin), &out, args...)
	return code, out.String(), stderr
}

// call returns the output of a call that has to succeed.
func (r remote) call(args ...string) string {
	r.t.Helper()
	code, stdout, stderr := r.run(append([]string{"call"}, args...)...)
	require.Zero(r.t, code, stderr)
	require.Empty(r.t, stderr)
	return stdout
}

// fails returns the standard error of a call that has to exit with a code.
func (r remote) fails(want int, args ...string) string {
	r.t.Helper()
	code, stdout, stderr := r.run(append([]string{"call"}, args...)...)
	require.Equal(r.t, want, code, "%q: %s", args, stderr)
	require.Empty(r.t, stdout)
	return stderr
}

func (r remote) complete(args ...string) (words []string) {
	_, stdout, _ := r.run(append([]string{"__completeNoDesc", "call"}, args...)...)
	words = strings.Fields(stdout)
	return words[:len(words)-1]
}

type echoed struct {
	Text   string   `json:"someText,omitzero" doc:"Any text."`
	Count  int64    `json:"max_count,omitzero"`
	Sure   *bool    `json:"sure,omitzero"`
	Colors []string `json:"colors,omitzero" enum:"red,green"`
	Points []struct {
		X int `json:"x"`
	} `json:"points,omitzero"`
	Place struct {
		Name   string `json:"name,omitzero"`
		FileID string `json:"fileId,omitzero"`
	} `json:"place,omitzero"`
}

// withEcho serves an office with a tool that the command was not built with.
func withEcho(t *testing.T) (*officetest.Office, remote) {
	echo := kit.Tool[echoed, echoed]{
		Name: "echo", Description: "Returns its input.\x1b[2J", Permission: policy.OfficeRead,
		Read: func(_ *kit.View, in *echoed) (echoed, error) { return *in, nil },
	}
	o := officetest.New(t, officetest.Options{Serve: true, Config: officed.Config{Tools: map[string][]kit.Declaration{"human": {echo}}}})
	return o, remote{t: t, url: o.URL, token: o.Token(credentials.Human, officetest.Owner)}
}

func TestCallReadsFlagsAsTheSchemaSays(t *testing.T) {
	_, r := withEcho(t)
	saved := filepath.Join(t.TempDir(), "place.json")
	require.NoError(t, os.WriteFile(saved, []byte("\uFEFF{\r\n\"name\": \"a\"\r\n}\r\n"), 0o600))
	r.stdin = "two\r\nlines\n"
	for want, flags := range map[string][]string{
		`{"someText":"--help","max_count":3}`:    {"--someText", "--help", "--max_count=3"},
		`{"someText":"@ada [1]","max_count":-3}`: {"--some-text", "@ada [1]", "--max-count", "-3"},
		`{"someText":"12"}`:                      {"--some-text", "12"},
		`{"someText":"two\r\nlines\n"}`:          {"--some-text-file", "-"},
		`{"sure":true}`:                          {"--sure"},
		`{"sure":false}`:                         {"--sure", "false"},
		`{"sure":true,"max_count":1}`:            {"--sure", "--max-count", "1"},
		`{"colors":["red","green","red"]}`:       {"--colors", "red", "--colors", `["green","red"]`},
		`{"colors":[]}`:                          {"--colors", `[]`},
		`{"points":[{"x":1},{"x":2}]}`:           {"--points", `{"x":1}`, "--points", `{"x":2}`},
		`{"place":{"name":"a","fileId":"f"}}`:    {"--place.file-id", "f", "--place-file", saved},
		`{"place":{"fileId":"f"},"sure":false}`:  {"--args-json", `{"sure":false}`, "--place.fileId", "f"},
	} {
		assert.JSONEq(t, want, r.call(append([]string{"echo"}, flags...)...), flags)
	}
	assert.Equal(t, "9007199254740993\n", r.call("echo", "--max-count", "9007199254740993", "--print-field", "max_count"))
	assert.Equal(t, "green", r.call("echo", "--colors", "red", "--colors", "green", "--print-field", "colors.1"))

	code, stdout, stderr := r.run("call", "echo", "--sure", "--print-field", "nothing")
	assert.Equal(t, 1, code)
	assert.JSONEq(t, `{"sure":true}`, stdout, "the result is not lost")
	assert.Contains(t, stderr, "the call succeeded")
}

func TestAWrongCallExitsWithTwoAndIsNotSent(t *testing.T) {
	o, r := withEcho(t)
	for want, args := range map[string][]string{
		"name a tool":                {},
		`did you mean "agent_get"`:   {"agent_gte"},
		`did you mean "--slug"`:      {"agent_get", "--slgu", "ada"},
		"needs --slug, --message":    {"agent_chat"},
		"needs a value":              {"agent_get", "--slug"},
		"is no flag":                 {"agent_get", "ada"},
		"of the kind agent":          {"account_status"},
		"must be a number":           {"echo", "--max-count", "many"},
		"must be true or false":      {"echo", "--sure", "maybe"},
		"must be a JSON object":      {"echo", "--place", "here"},
		"given twice":                {"echo", "--someText", "a", "--some-text", "b"},
		"not UTF-8":                  {"echo", "--some-text", "\xff"},
		"absent.txt":                 {"echo", "--some-text-file", filepath.Join(t.TempDir(), "absent.txt")},
		"only one flag can read":     {"echo", "--some-text-file", "-", "--place-file", "-"},
		"echo has no flag --save-to": {"echo", "--save-to", "file"},
	} {
		assert.Contains(t, r.fails(2, args...), want)
	}
	r.stdin = strings.Repeat("x", 4<<20+1)
	assert.Contains(t, r.fails(2, "echo", "--some-text-file", "-"), "is over")
	assert.Contains(t, remote{t: t}.fails(2, "agents_list"), "OFFICED_URL")
	assert.Contains(t, remote{t: t, url: o.URL}.fails(2, "agents_list"), "OFFICED_TOKEN")
	assert.Empty(t, o.Entries("api"))
}

func TestHelpAndCompletionNeedNoOffice(t *testing.T) {
	r := remote{t: t}
	assert.Regexp(t, `(?s)kind human:.*agent_chat.*kind agent:.*files_text`, r.call("--help"))
	assert.Regexp(t, `(?s)kind human.*--to +string.*kind agent.*--to +list of string.*required; 1 to 20 items`, r.call("mail_send", "--help"))
	assert.Equal(t, []string{"files_text"}, r.complete("files_te"))
	assert.Equal(t, []string{"--target.expected-version"}, r.complete("files_text", "--target.e"))
	assert.Equal(t, []string{"vault", "shared"}, r.complete("files_text", "--target.space", ""))

	stopped := httptest.NewServer(nil)
	stopped.Close()
	r.url, r.token = stopped.URL, "token"
	assert.Contains(t, r.call("agent_get", "--help"), "--slug")
	assert.Regexp(t, `(?s)"unavailable".*"not_applied"`, r.fails(1, "agent_chat", "--slug", "ada", "--message", "Hello"))
}

func TestHelpAndCompletionFollowTheOfficeAndTheToken(t *testing.T) {
	_, r := withEcho(t)
	assert.NotContains(t, r.call("--help"), "files_text")
	assert.NotContains(t, r.call("mail_send", "--help"), "kind agent")
	assert.Contains(t, r.call("files_text", "--help"), "kind agent")
	assert.Equal(t, []string{"echo"}, r.complete("ec"))
	assert.Equal(t, []string{"red", "green"}, r.complete("echo", "--colors", ""))
}

func TestServerTextCannotDriveTheTerminal(t *testing.T) {
	_, r := withEcho(t)
	printed := r.call("echo", "--some-text", "é\x1b[2J\u009b\u202e\x7f")
	assert.Contains(t, printed, `"é\u001b[2J\u009b\u202e\u007f"`)
	assert.NotContains(t, r.call("echo", "--help"), "\x1b")
}

func TestTheTokensKindPicksAmongToolsOfOneName(t *testing.T) {
	o, person := withEcho(t)
	agent := remote{t: t, url: o.URL, token: o.Token(credentials.Agent, "ext")}
	person.call("mail_send", "--to", "ext", "--subject", "One", "--body", "Hello")
	agent.call("mail-send", "--to", "far", "--subject", "Two", "--body", "Hello")
	o.Restart() // which records any refusals that were counted
	var calls []string
	for _, entry := range o.Entries("") {
		if strings.HasPrefix(entry.Action, "api.") || strings.Contains(entry.Action, "refus") {
			calls = append(calls, entry.Action)
		}
	}
	assert.Equal(t, []string{"api.human.mail_send", "api.agent.mail_send"}, calls)
}

func TestCallStreamsInConstantMemory(t *testing.T) {
	const size = 96 << 20
	o := officetest.New(t, officetest.Options{Serve: true})
	r := remote{t: t, url: o.URL, token: o.Token(credentials.Agent, "ext")}
	sent, received := sha256.New(), sha256.New()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	var id strings.Builder
	content := io.TeeReader(io.LimitReader(rand.NewChaCha8([32]byte{}), size), sent)
	code, stderr := r.stream(content, &id, "call", "files_upload", "--target.name", "big", "--upload-from", "-", "--print-field", "fileId")
	require.Zero(t, code, stderr)
	code, stderr = r.stream(nil, received, "call", "files_download", "--file-id", id.String())
	require.Zero(t, code, stderr)
	runtime.ReadMemStats(&after)
	assert.Equal(t, sent.Sum(nil), received.Sum(nil))
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size/2))
}

func TestADownloadReplacesAFileOnlyWhenItIsWhole(t *testing.T) {
	o := officetest.New(t, officetest.Options{Serve: true})
	r := remote{t: t, url: o.URL, token: o.Token(credentials.Agent, "ext")}
	dir := t.TempDir()
	path := filepath.Join(dir, "notes")
	holds := func(want string) {
		t.Helper()
		content, readErr := os.ReadFile(path)
		entries, listErr := os.ReadDir(dir)
		require.NoError(t, cmp.Or(readErr, listErr))
		assert.Equal(t, want, string(content))
		assert.Len(t, entries, 1)
	}
	require.NoError(t, os.WriteFile(path, []byte("uploaded"), 0o600))
	id := r.call("files_upload", "--target.name", "notes", "--upload-from", path, "--print-field", "fileId")
	require.NoError(t, os.WriteFile(path, []byte("edited"), 0o600))

	assert.Contains(t, r.fails(1, "files_download", "--file-id", "absent", "--save-to", path), "not_found")
	cutting := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodGet {
			o.ServeHTTP(w, req)
			return
		}
		w.Header().Set("Officed-Result", "{}")
		w.Header().Set("Content-Length", "8")
		fmt.Fprint(w, "upl")
	}))
	defer cutting.Close()
	assert.Contains(t, remote{t: t, url: cutting.URL, token: r.token}.fails(1, "files_download", "--file-id", id, "--save-to", path), "was not written")
	holds("edited")

	assert.Contains(t, r.call("files_download", "--file-id", id, "--save-to", path), `"name": "notes"`)
	holds("uploaded")
}
