package coding

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
)

const (
	// BoxPrefix starts the names of routines' tokens among the office's secrets.
	BoxPrefix = "coding/"

	fireTimeout   = 30 * time.Second
	maxAnswer     = 64 << 10
	maxSessionURL = 2048
)

func (c *Connection) tokenName() string { return BoxPrefix + string(c.ID) }

var (
	// triggerForm also takes the whole address that the routine's page shows.
	triggerForm = regexp.MustCompile(`^(?:https://\S+/routines/)?(trig_[\w-]{1,100})(?:/fire)?$`)
	tokenForm   = regexp.MustCompile(`^[!-~]+$`)
)

// RoutineSpec describes a routine to connect. Label and Repo may be empty.
type RoutineSpec struct{ TriggerID, Token, Label, Repo string }

// ConnectRoutine stores a routine's token, which cannot be tried without firing
// it. If the routine is connected already, mayReplace says whether that
// connection is the caller's to give a new token.
func (d *Desk) ConnectRoutine(tx *session.Tx, spec RoutineSpec, mayReplace func(*Connection) error) (c *Connection, err error) {
	trigger, token := triggerForm.FindStringSubmatch(strings.TrimSpace(spec.TriggerID)), strings.TrimSpace(spec.Token)
	switch {
	case trigger == nil:
		return nil, fault.New(fault.Invalid, "triggerId: must be the routine's id, which starts with trig_, or the address of its API trigger")
	case !tokenForm.MatchString(token):
		return nil, fault.New(fault.Invalid, "triggerToken: must be one word of printable ASCII")
	case strings.Contains(spec.Label, token) || strings.Contains(spec.Repo, token):
		return nil, fault.New(fault.Invalid, "triggerToken: must not be in the label or the repository's name, which are shown")
	}
	c = &Connection{Kind: Routine, Label: text.VisibleLine(spec.Label), TriggerID: trigger[1]}
	if spec.Repo != "" {
		if c.Repo, err = readRepo(tx.View, spec.Repo); err != nil {
			return nil, err
		}
	}
	if old, ok := active.Find(tx, c.subject()); ok {
		if err := mayReplace(old); err != nil {
			return nil, err
		} else if c.Repo == "" {
			c.Repo = old.Repo
		}
	}
	if err := connect(tx, c); err != nil {
		return nil, err
	}
	d.with.Secrets.Put(tx.Store, c.tokenName(), token)
	return c, nil
}

// Shot is one firing of a routine. Its session is stored as uncertain before it
// is fired, so that a crash leaves it so, and counted.
type Shot struct {
	session    *Session
	turn       *turn
	client     *http.Client
	url, token string
	text       string

	// refusal is set if the routine is known not to have started.
	refusal *fault.Error
}

func (d *Desk) aim(tx *session.Tx, s *Session, c *Connection, task string, t *turn) (*Shot, error) {
	token, err := d.with.Secrets.Get(tx, c.tokenName())
	if errors.Is(err, secrets.ErrUnreadable) {
		return nil, fault.New(fault.Unavailable, "the routine's token: %v", err)
	} else if err != nil {
		return nil, err
	}
	tx.Outside()
	s.Outcome, s.Reason = Uncertain, "No answer to the firing was recorded. "+lookFirst
	save(tx, s, "started")
	client := tx.Network().Client()
	if d.with.Transport != nil {
		client.Transport = d.with.Transport
	}
	return &Shot{
		session: s, turn: t, client: client, token: token,
		url:  strings.TrimSuffix(tx.Policy.Office.Providers["anthropic"].BaseURL, "/v1") + "/v1/claude_code/routines/" + c.TriggerID + "/fire",
		text: fmt.Sprintf("Agent: %s\nSession: %s\nTask:\n%s", tx.Me.Handle, s.ID, task),
	}, nil
}

const lookFirst = "The routine may be running, and is not fired again: have a person look at its sessions first."

// Fire sends the one request, and fails only if the routine is known not to
// have started. Either way, call [Shot.Record] next.
func (s *Shot) Fire(ctx context.Context) error {
	if s.fire(ctx); s.refusal != nil {
		return s.refusal.Because("routine")
	}
	return nil
}

func (s *Shot) fire(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, fireTimeout)
	defer cancel()
	// A transport that reports no attempt to connect may have sent anything.
	var tried, connected atomic.Bool
	resp, err := s.send(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { tried.Store(true) }, GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	if err != nil {
		if s.session.Reason = "Anthropic did not answer. " + lookFirst; tried.Load() && !connected.Load() {
			s.refusal = fault.New(fault.Unavailable, "Anthropic cannot be reached, so the routine was not fired").Advise("Try again later.")
		}
		return
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxAnswer)) // a part holds no URL, and leaves it uncertain
	url := gjson.GetBytes(body, "claude_code_session_url").Str
	switch status := resp.StatusCode; {
	case status/100 == 2 && policy.IsWebURL(url) && len(url) <= maxSessionURL && !strings.Contains(url, s.token):
		s.session.Outcome, s.session.Reason, s.session.URL = Fired, "", url
	case status/100 == 4 && status != http.StatusRequestTimeout:
		s.refusal = refusalOf(status)
	default:
		s.session.Reason = fmt.Sprintf("Anthropic answered %d, and named no session. %s", status, lookFirst)
	}
}

func (s *Shot) send(ctx context.Context) (*http.Response, error) {
	body, err := json.Marshal(map[string]string{"text": s.text})
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{
		"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/json"}, "User-Agent": {"officed"},
		"Anthropic-Version": {"2023-06-01"}, "Anthropic-Beta": {"experimental-cc-routine-2026-04-01"},
	}
	return s.client.Do(req)
}

// refusalOf leaves Anthropic's own words out, since they may repeat the token.
func refusalOf(status int) *fault.Error {
	switch status {
	case http.StatusTooManyRequests:
		return fault.New(fault.Limit, "the routine or its account is at Anthropic's limit, so it was not fired").Advise("Try again later.")
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return fault.New(fault.Unavailable, "Anthropic does not accept the routine's id and token (%d), so it was not fired", status).
			Advise("Ask an admin to connect it again, with a new token.")
	}
	return fault.New(fault.Conflict, "Anthropic refused to fire the routine (%d)", status).Advise("Ask an admin whether the routine is paused.")
}

// Record stores the outcome. A firing that was refused gives its turn back.
func (s *Shot) Record(tx *session.Tx) {
	if s.session.Ended = tx.Now(); s.refusal != nil {
		s.session.Outcome, s.session.Reason = Failed, s.refusal.Message
		turns.Delete(tx.Store, s.turn.key())
	}
	save(tx, s.session, string(s.session.Outcome))
}
