package meter

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/officed/officed/internal/httpx"
	"github.com/officed/officed/internal/stall"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/session"
)

// PathPrefix is where an office serves its meter. A provider's name follows.
const PathPrefix = "/models/"

const (
	countPath = "/v1/messages/count_tokens"
	// maxLanes bounds the requests of one run that are in memory at once.
	maxLanes = 16
)

// Serve answers a model request that carries a live run's token in place of a
// provider's key. path is the request's, from [PathPrefix] on.
func (m *Meter) Serve(w http.ResponseWriter, r *http.Request, path string) {
	provider, path, _ := strings.Cut(strings.TrimPrefix(path, PathPrefix), "/")
	path = "/" + path
	run, no := m.authenticate(r)
	if no != nil {
		no.send(w)
		return
	}
	d := dialectAt(path)
	if path == countPath {
		d = dialectAt(strings.TrimSuffix(path, "/count_tokens"))
	}
	if d == nil || r.Method != http.MethodPost {
		(&refusal{status: http.StatusNotFound, kind: "not_found_error", message: errNotCarried.Reason}).send(w)
		return
	}
	if !m.lanes.enter(run) {
		message := fmt.Sprintf("A run may have %d model requests under way at once.", maxLanes)
		(&refusal{status: http.StatusTooManyRequests, kind: "rate_limit_error", message: message, retry: true}).send(w)
		return
	}
	defer m.lanes.leave(run)
	r.Body = stall.Body(w, r.Body)
	release, err := m.waitForRoom(r)
	if err != nil {
		(&refusal{status: http.StatusBadRequest, kind: "invalid_request_error", message: "The request could not be read."}).send(w)
		return
	}
	defer release()
	resp, err := m.forward(r, run, provider, d, path == countPath)
	if err == nil {
		relay(w, resp)
		return
	}
	if r.Context().Err() == nil {
		m.remember(r.Context(), run, err, path == countPath)
	}
	refusalOf(err, d).send(w)
}

// authenticate returns the run whose token a request carries.
func (m *Meter) authenticate(r *http.Request) (id runs.ID, no *refusal) {
	err := m.store.View(r.Context(), func(v *session.View) error {
		run, ok := runs.ByToken(v, cmp.Or(r.Header.Get("X-Api-Key"), httpx.Bearer(r.Header)))
		switch {
		case !ok:
			no = &refusal{status: http.StatusUnauthorized, kind: "authentication_error", message: "The key must be the token of a run that has not ended."}
		case standingOf(v, run.ID).Unpaid >= maxUnpaid:
			no = refusalOf(errTooManyUnpaid, nil)
		default:
			id = run.ID
		}
		return nil
	})
	if err != nil {
		return "", refusalOf(err, nil)
	}
	return id, no
}

func (m *Meter) forward(r *http.Request, run runs.ID, provider string, d *dialect, counting bool) (*http.Response, error) {
	body, err := bodyOf(r)
	if err != nil {
		return nil, &Failure{Stop: stopOf(err)}
	}
	c, err := m.newCall(r, run, provider, d, body)
	if err != nil {
		return nil, err
	}
	if err := m.store.View(r.Context(), c.checkChoice); err != nil {
		return nil, err
	}
	if counting {
		return c.count(r)
	}
	return c.carry(r)
}

// checkChoice holds a run to the models that its agent is given, and to the one
// that it is using, should the policy change under it.
func (c *call) checkChoice(v *session.View) error {
	run, ok := runs.Get(v, c.run)
	if !ok {
		return errRunEnded
	}
	agent, present := v.AgentByID(run.Agent)
	if !present {
		return errRunEnded
	}
	if casting, ok := runs.CastingOf(v, run.Thread); ok {
		agent = casting.Apply(agent)
	}
	asked := c.provider + "/" + c.model
	if asked != run.Model {
		models, stop := modelsOf(v, agent)
		if stop != nil {
			return asOf(run, stop)
		}
		if !slices.ContainsFunc(models, func(m runs.Model) bool { return m.Provider == c.provider && m.ID == c.model }) {
			reason := fmt.Sprintf("The run asked for a model that is not the agent's, which is %s. Ask for that one, or change model in the agent's file.", models[0])
			return &Failure{Stop: asOf(run, &runs.Stop{Reason: reason})}
		}
	}
	if api := v.Policy.Office.Providers[c.provider].API; (api == policy.APIAnthropic) != (c.dialect.api == policy.APIAnthropic) {
		return failure(Rejected, "The provider %s speaks the API %s, and the run used another.", c.provider, api)
	}
	return nil
}

// count asks Anthropic how many tokens a request has, which is free.
func (c *call) count(r *http.Request) (*http.Response, error) {
	var t *ticket
	err := c.store.Update(r.Context(), part, func(tx *session.Tx) error {
		if run, ok := runs.Get(tx, c.run); !ok || !run.Leased(tx.Now()) {
			return errRunEnded
		}
		var stop *runs.Stop
		if t, _, stop = c.quote(tx.View); stop != nil {
			return stop
		}
		s := standingOf(tx, c.run)
		s.Unpaid++
		standings.Put(tx.Store, s)
		tx.Record("model.counted", "run:"+string(c.run), struct {
			Model string `json:"model"`
		}{t.Model})
		return nil
	})
	if err != nil {
		return nil, err
	}
	c.path = countPath
	resp, err := c.post(r.Context(), r.Header, t)
	if err != nil {
		return nil, c.unreachable(err)
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		return nil, c.turnedDown(t, resp)
	}
	resp.Header = only(resp.Header, replyHeaders)
	return resp, nil
}

// relay passes each piece of a reply on as it comes.
func relay(w http.ResponseWriter, resp *http.Response) {
	defer resp.Body.Close()
	maps.Copy(w.Header(), resp.Header)
	w.Header().Set("X-Accel-Buffering", "no")
	w.WriteHeader(resp.StatusCode)
	if _, err := io.Copy(httpx.Flushing(w, w), resp.Body); err != nil {
		panic(http.ErrAbortHandler) // Only a broken connection tells the caller that the reply is not whole.
	}
}

// lanes counts the requests that this process holds for each run.
type lanes struct {
	mu    sync.Mutex
	taken map[runs.ID]int // guarded by mu
}

func (l *lanes) enter(run runs.ID) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.taken[run] == maxLanes {
		return false
	}
	if l.taken == nil {
		l.taken = map[runs.ID]int{}
	}
	l.taken[run]++
	return true
}

func (l *lanes) leave(run runs.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.taken[run]--; l.taken[run] == 0 {
		delete(l.taken, run)
	}
}
