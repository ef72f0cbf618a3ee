package officed_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/officed/officed"
	"github.com/officed/officed/ledger"
	"github.com/officed/officed/office/policy/live"
	"github.com/officed/officed/tools"
	"github.com/officed/officed/tools/kit"
)

const sam = "sam@example.com"

// folders makes offices that all have the same owner.
func folders(t testing.TB, n int) (dirs []string) {
	for i := range n {
		dirs = append(dirs, filepath.Join(t.TempDir(), "office"))
		require.NoError(t, officed.Init(dirs[i], officed.Seed{Name: fmt.Sprint("Office ", i), Owner: sam}))
	}
	return dirs
}

// serveHub serves offices under the path /base.
func serveHub(t *testing.T, cfg officed.Config, dirs ...string) *officed.Hub {
	server := httptest.NewUnstartedServer(nil)
	cfg.URL, cfg.Logger = "http://"+server.Listener.Addr().String()+"/base", slog.New(slog.DiscardHandler)
	hub, err := officed.OpenHub(cfg, dirs...)
	require.NoError(t, err)
	server.Config.Handler = hub
	server.Start()
	t.Cleanup(func() {
		server.Close()
		require.NoError(t, hub.Close())
	})
	return hub
}

// local makes a call as the command does, and returns one field of its result.
func local(t *testing.T, s *officed.Server, tool, args, field string) string {
	result, err := s.Gate.Call(t.Context(), kit.Local("test", sam, ""), tools.ViaCLI, "admin", tool, []byte(args))
	require.NoError(t, err)
	var out map[string]any
	require.NoError(t, json.Unmarshal(result.JSON, &out))
	return fmt.Sprint(out[field])
}

func token(t *testing.T, s *officed.Server, kind string) string {
	return local(t, s, "token_create", fmt.Sprintf(`{"for":%q,"kind":%q,"name":%[2]q}`, sam, kind), "token")
}

func ask(t *testing.T, client *http.Client, method, url, token, body string) (int, string) {
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := client.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return resp.StatusCode, string(text)
}

func TestAKeyReachesItsOwnOfficeAlone(t *testing.T) {
	hub := serveHub(t, officed.Config{}, folders(t, 3)...)
	const overview = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"office_overview"}}`
	for i, own := range hub.Servers {
		key := token(t, own, "human")
		other := hub.Servers[(i+1)%3]
		before := other.Office.Ledger.Head()
		for _, url := range []string{hub.URL, hub.URL, own.Office.URL} {
			for path, body := range map[string]string{"/mcp/human": overview, "/mcp/human/": overview, "/api/v1/human/office_overview": "{}"} {
				status, text := ask(t, http.DefaultClient, "POST", url+path, key, body)
				assert.Equal(t, http.StatusOK, status, url+path)
				assert.Contains(t, text, fmt.Sprint(`"Office `, i, `"`))
			}
		}
		for _, url := range []string{other.Office.URL + "/mcp/human", hub.URL + "/mcp/platform", hub.URL + "/mcp"} {
			status, _ := ask(t, http.DefaultClient, "POST", url, key, overview)
			assert.Equal(t, http.StatusUnauthorized, status, url)
		}
		status, _ := ask(t, http.DefaultClient, "POST", hub.URL+"/mcp/human", key+"x", overview)
		assert.Equal(t, http.StatusUnauthorized, status)

		local(t, own, "token_revoke", `{"for":"sam@example.com","name":"human"}`, "")
		status, _ = ask(t, http.DefaultClient, "POST", hub.URL+"/mcp/human", key, overview)
		assert.Equal(t, http.StatusUnauthorized, status)
		assert.Equal(t, before.Seq, other.Office.Ledger.Head().Seq)
	}
}

func TestSigningInToOneOfficeGivesNothingInAnotherWithTheSameEmail(t *testing.T) {
	hub := serveHub(t, officed.Config{}, folders(t, 2)...)
	first, second := hub.Servers[0].Office, hub.Servers[1].Office
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	browser := &http.Client{Jar: jar}
	link := local(t, hub.Servers[0], "login_link", `{"email":"sam@example.com"}`, "url")
	require.True(t, strings.HasPrefix(link, hub.URL+"/w/"+first.ID+"/login/"), link)

	status, _ := ask(t, browser, "POST", strings.Replace(link, first.ID, second.ID, 1), "", "")
	assert.Equal(t, http.StatusForbidden, status)
	ask(t, browser, "POST", link, "", "")
	_, page := ask(t, browser, "GET", first.URL+"/account", "", "")
	assert.Contains(t, page, sam)
	_, page = ask(t, browser, "GET", second.URL+"/account", "", "")
	assert.NotContains(t, page, sam)

	for path, want := range map[string]int{"/": 200, "/readyz": 200, "/healthz": 200, "/w/none/": 404, "/agents": 404, "/w/" + first.ID + "/readyz": 200} {
		status, page := ask(t, browser, "GET", hub.URL+path, "", "")
		assert.Equal(t, want, status, path)
		assert.NotRegexp(t, `Office \d|`+first.ID, page, path)
	}
}

func TestAHubRefusesTwoCopiesOfOneOfficeAndLeavesNoneOpen(t *testing.T) {
	dir, twin := folders(t, 1)[0], t.TempDir()
	cfg := officed.Config{NoSocket: true}
	reopen := func() {
		hub, err := officed.OpenHub(cfg, dir)
		require.NoError(t, err)
		require.NoError(t, hub.Close())
	}
	reopen()
	require.NoError(t, os.CopyFS(twin, os.DirFS(dir)))
	_, err := officed.OpenHub(cfg, dir, twin)
	require.ErrorContains(t, err, "it is a copy of the office in "+dir)
	reopen()
}

func TestEachOfficeOfAHubLoadsItsOwnPolicy(t *testing.T) {
	dirs := folders(t, 2)
	hub := serveHub(t, officed.Config{}, dirs...)
	for i, s := range hub.Servers {
		loaded, stop := s.Office.Ledger.Watch(live.Topic)
		require.NoError(t, os.WriteFile(filepath.Join(dirs[i], "policy", "office.yaml"), fmt.Appendf(nil, "name: Renamed %d\n", i), 0o600))
		<-loaded
		stop()
		entries, err := s.Office.Ledger.Query(t.Context(), ledger.Query{Action: "policy.loaded"})
		require.NoError(t, err)
		assert.Len(t, entries, 2)
		_, text := ask(t, http.DefaultClient, "POST", hub.URL+"/api/v1/human/office_overview", token(t, s, "human"), "{}")
		assert.Contains(t, text, fmt.Sprint("Renamed ", i))
	}
}

// BenchmarkIdleOffices gives what the Go runtime holds for each office that a hub
// serves. internal/bench measures the whole process.
func BenchmarkIdleOffices(b *testing.B) {
	const offices = 200
	dirs := folders(b, offices)
	held := func() float64 {
		debug.FreeOSMemory()
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		return float64(m.HeapInuse + m.StackInuse)
	}
	for b.Loop() {
		before, goroutines := held(), runtime.NumGoroutine()
		hub, err := officed.OpenHub(officed.Config{Logger: slog.New(slog.DiscardHandler)}, dirs...)
		require.NoError(b, err)
		b.ReportMetric((held()-before)/offices/1e6, "MB/office")
		b.ReportMetric(float64(runtime.NumGoroutine()-goroutines)/offices, "goroutines/office")
		require.NoError(b, hub.Close())
	}
}

func TestAFloodedOfficeLeavesTheOthersTheirSlots(t *testing.T) {
	hub, err := officed.OpenHub(officed.Config{RateLimit: -1, NoSocket: true}, folders(t, 2)...)
	require.NoError(t, err)
	defer hub.Close()
	post := func(key string, body io.Reader) int {
		r, w := httptest.NewRequest(http.MethodPost, hub.URL+"/api/v1/human/agents_list", body), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer "+key)
		hub.ServeHTTP(w, r)
		return w.Code
	}
	flooded, calm := token(t, hub.Servers[0], "human"), token(t, hub.Servers[1], "human")
	for range 1000 { // all but those kept for other credentials
		body, sender := io.Pipe()
		defer sender.Close()
		go post(flooded, body)
		_, err := io.WriteString(sender, "{") // it returns once the call holds a slot
		require.NoError(t, err)
	}
	assert.Equal(t, http.StatusServiceUnavailable, post(flooded, strings.NewReader("{}")))
	assert.Equal(t, http.StatusOK, post(calm, strings.NewReader("{}")))
}

func TestAnOfficeThatIsShuttingDownOrOutOfDiskIsNotReady(t *testing.T) {
	hub := serveHub(t, officed.Config{}, folders(t, 2)...)
	hub.Servers[1].Drain()
	for url, want := range map[string]int{hub.URL: 503, hub.Servers[0].Office.URL: 200, hub.Servers[1].Office.URL: 503} {
		status, _ := ask(t, http.DefaultClient, "GET", url+"/readyz", "", "")
		assert.Equal(t, want, status, url)
	}
	full := serveHub(t, officed.Config{MinFreeDisk: 1 << 62}, folders(t, 1)...)
	assert.ErrorContains(t, full.Ready(t.Context()), "disk")
}
