package coding_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/officed/officed"
	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/office/officetest"
	"github.com/officed/officed/office/policy"
)

const (
	token = "sk-ant-oat01-made-up-for-this-test"
	fired = `{"type":"routine_fire","claude_code_session_id":"session_1","claude_code_session_url":"https://claude.example/code/session_1"}`
)

// routines is an office whose autonomous agent far may fire one routine.
type routines struct {
	*officetest.Office
	owner, far officetest.Client
	connection string
}

func newRoutines(t *testing.T, baseURL string, transport http.RoundTripper) routines {
	o := officetest.New(t, officetest.Options{Config: officed.Config{ModelTransport: transport}, Files: map[string]string{
		"office.yaml":     "name: Acme\nproviders:\n  anthropic: {base_url: \"" + baseURL + "\"}\n",
		"agents/far.yaml": officetest.Agent("Far", "sales", policy.RuntimeExternal) + "autonomy: autonomous\n",
	}})
	r := routines{Office: o, owner: o.As(officetest.Owner), far: o.As("far")}
	r.owner.Must("set_agent_cloud_coding", args{"agentId": "far", "provider": "claude-code", "enabled": true})
	r.connection = r.owner.Must("connect_cloud_agent", args{"triggerId": "trig_01", "triggerToken": token + "\r\n", "repo": "acme/api"}).Text("id")
	return r
}

func served(t *testing.T, anthropic http.HandlerFunc) (_ routines, _ *httptest.Server, hits *atomic.Int32) {
	hits = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { hits.Add(1); anthropic(w, r) }))
	t.Cleanup(server.Close)
	return newRoutines(t, server.URL+"/v1", nil), server, hits
}

func (r routines) turnsUsed() any {
	return r.owner.Must("get_workspace_coding_limits", nil).At("turnsUsed")
}

func TestARoutineIsFiredOnceAndItsTokenIsNeverShown(t *testing.T) {
	t.Parallel()
	o, _, hits := served(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, []string{"POST /v1/claude_code/routines/trig_01/fire", "Bearer " + token, "2023-06-01"},
			[]string{r.Method + " " + r.URL.Path, r.Header.Get("Authorization"), r.Header.Get("Anthropic-Version")})
		assert.Contains(t, gjson.GetBytes(body, "text").Str, "Task:\nMend it")
		_, _ = io.WriteString(w, fired)
	})
	ask := args{"task": "Mend it", "operationId": "one"}
	first := o.far.Must("coding_start", ask)
	assert.Equal(t, []string{"fired", "https://claude.example/code/session_1"}, []string{first.Text("status"), first.Text("url")})
	o.Restart()
	assert.Equal(t, first.JSON, o.far.Must("coding_start", ask).JSON)
	assert.Equal(t, first.JSON, o.far.Must("coding_status", args{"sessionId": first.Text("sessionId")}).JSON)
	o.far.Refused(fault.Conflict, "coding_cancel", args{"sessionId": first.Text("sessionId")})
	o.far.Refused(fault.Conflict, "coding_start", args{"task": "x", "sessionId": first.Text("sessionId")})
	o.far.Refused(fault.Invalid, "coding_start", args{"task": "Use " + token})
	assert.EqualValues(t, 1, hits.Load())

	o.owner.Must("set_agent_cloud_coding", args{"agentId": "ext", "provider": "claude-code", "enabled": true})
	waits := o.As("ext").Refused(fault.ApprovalRequired, "coding_start", ask)
	assert.EqualValues(t, 1, o.turnsUsed())
	o.owner.Must("approval_decide", args{"id": waits.ApprovalID, "approve": true})
	o.As("ext").Must("notifications_wait", nil)
	assert.Equal(t, []any{int32(2), 2.0}, []any{hits.Load(), o.turnsUsed()})

	stored := o.Stored()
	assert.NotContains(t, string(stored), token)
}

func TestOnlyARefusalGivesTheTurnBack(t *testing.T) {
	t.Parallel()
	var status atomic.Int32
	o, server, hits := served(t, func(w http.ResponseWriter, _ *http.Request) {
		if status.Load() == 0 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Location", "/elsewhere")
		http.Error(w, token, int(status.Load()))
	})
	for i, answer := range []int32{200, 0, 307, 500, 503} {
		status.Store(answer)
		ask := args{"task": "x", "operationId": string(rune('a' + i))}
		for range 2 {
			assert.Equal(t, "uncertain", o.far.Must("coding_start", ask).Text("status"), answer)
		}
	}
	assert.EqualValues(t, 5, hits.Load())
	for answer, code := range map[int32]fault.Code{400: fault.Conflict, 401: fault.Unavailable, 429: fault.Limit} {
		status.Store(answer)
		refusal := o.far.Refused(code, "coding_start", args{"task": "x"})
		assert.Equal(t, fault.NotApplied, refusal.Outcome)
		assert.NotContains(t, refusal.Message, token)
	}
	server.Close()
	closed := o.far.Must("coding_list", nil)
	assert.Equal(t, "failed", closed.Text("items.0.status"))
	assert.EqualValues(t, 5, o.turnsUsed())
}

func TestARoutineThatCannotBeReachedWasNotFired(t *testing.T) {
	t.Parallel()
	o, server, _ := served(t, nil)
	server.Close()
	assert.Equal(t, fault.NotApplied, o.far.Refused(fault.Unavailable, "coding_start", args{"task": "x"}).Outcome)
	assert.EqualValues(t, 0, o.turnsUsed())
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestACrashDuringAFiringLeavesItUncertainAndCountedForADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var o routines
		var hits int
		crashed := filepath.Join(t.TempDir(), "crashed")
		o = newRoutines(t, "http://127.0.0.1", transport(func(*http.Request) (*http.Response, error) {
			// The folder as it is now is what a crash would leave.
			if hits++; hits == 1 {
				assert.Equal(t, "firing", o.far.Must("coding_list", nil).Text("items.0.status"))
				synctest.Wait()
				assert.NoError(t, os.CopyFS(crashed, os.DirFS(o.Dir)))
			}
			return nil, errors.New("lost")
		}))
		o.owner.Must("set_workspace_coding_limits", args{"turnsPerDay": 1})
		ask := args{"task": "x", "operationId": "one"}
		o.far.Must("coding_start", ask)
		o.Restart(func(c *officed.Config) { c.Dir = crashed })

		assert.Equal(t, fault.Uncertain, o.far.Refused(fault.Unavailable, "coding_start", ask).Outcome)
		time.Sleep(24*time.Hour - time.Second)
		assert.Equal(t, "uncertain", o.far.Must("coding_list", nil).Text("items.0.status"))
		o.far.Refused(fault.Limit, "coding_start", args{"task": "y"})
		assert.Equal(t, 1, hits)
		time.Sleep(time.Second)
		o.far.Must("coding_start", args{"task": "y"})
		assert.EqualValues(t, 1, o.turnsUsed())
	})
}

func TestOnlyTheConnectionThatMadeARoutineRevokesItAndItsRecordStays(t *testing.T) {
	t.Parallel()
	o, _, hits := served(t, nil)
	admin, revoke := o.As(officetest.Admin), args{"connectionId": o.connection}
	again := args{"triggerId": "https://api.example/v1/claude_code/routines/trig_01/fire", "triggerToken": token + "2"}
	admin.Refused(fault.Forbidden, "update_cloud_agent_connection", revoke)
	admin.Refused(fault.Forbidden, "connect_cloud_agent", again)
	assert.Equal(t, o.connection, o.owner.Must("connect_cloud_agent", again).Text("id"))
	for _, bad := range []args{{"triggerId": "trig_1/../x", "triggerToken": token}, {"triggerId": "trig_1", "triggerToken": "a\nb"}} {
		admin.Refused(fault.Invalid, "connect_cloud_agent", bad)
	}
	admin.Refused(fault.NotFound, "update_cloud_agent_connection", args{"connectionId": "none"})

	for range 2 {
		assert.Equal(t, "revoked", o.owner.Must("update_cloud_agent_connection", revoke).Text("status"))
	}
	kept := o.As(officetest.Member).Must("list_cloud_agent_connections", nil)
	assert.Equal(t, []string{"trig_01", "acme/api", officetest.Owner}, []string{kept.Text("items.0.triggerId"), kept.Text("items.0.repo"), kept.Text("items.0.revokedBy")})
	assert.NotContains(t, string(kept.JSON), token)
	o.far.Refused(fault.Conflict, "coding_start", args{"task": "x", "connectionId": o.connection})
	assert.Len(t, o.Entries("coding.revoked"), 1)
	assert.Zero(t, hits.Load())

	made := o.owner.Must("connect_cloud_agent", again).Text("id")
	admin.Must("coding_connection_revoke", args{"id": made})
	o.far.Refused(fault.NotFound, "coding_start", args{"task": "x"})
}

func TestTheLimitOfTurnsHoldsForCallsAtOnce(t *testing.T) {
	t.Parallel()
	o, _, hits := served(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, fired) })
	o.owner.Must("set_workspace_coding_limits", args{"turnsPerDay": 3})
	var calls sync.WaitGroup
	for range 12 {
		calls.Go(func() {
			if _, err := o.far.Call("coding_start", args{"task": "x"}); err != nil {
				assert.True(t, fault.Is(err, fault.Limit), err)
			}
		})
	}
	calls.Wait()
	assert.Equal(t, []any{int32(3), 3.0}, []any{hits.Load(), o.turnsUsed()})
}
