// Package vercel links Vercel accounts, and reads their teams, projects and
// preview deployments. It changes nothing there. What Vercel says of a failure
// is never passed on: only the class of its status is.
package vercel

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/text"
	"github.com/officed/officed/office/connections"
	"github.com/officed/officed/office/egress"
	"github.com/officed/officed/office/secrets"
	"github.com/officed/officed/office/session"
)

// Kind is Vercel among the kinds of connected accounts.
const Kind connections.Kind = "vercel"

// The tools that a grant gives an agent.
const (
	ProjectsTool = "vercel_projects"
	PreviewsTool = "vercel_previews"
)

const (
	timeout       = 15 * time.Second
	maxReplyBytes = 16 << 20
	maxNameBytes  = 256
)

// Service is an office's way to Vercel.
type Service struct {
	accounts *connections.Keeper
	box      *secrets.Box
	// callback is where Vercel sends a person back to.
	callback string
	http     *http.Client
}

// New returns the service of an office that people reach at officeURL.
func New(accounts *connections.Keeper, box *secrets.Box, officeURL string, network *egress.Network) *Service {
	client := network.Client()
	client.Timeout = timeout
	return &Service{accounts, box, officeURL + CallbackPath, client}
}

// Client reads as one account. Its methods must not be called inside a transaction.
type Client struct {
	http  *http.Client
	url   string
	token func(context.Context) (string, error)
}

// Open returns a client for a linked account.
func (s *Service) Open(v *session.View, a *connections.Account) (*Client, error) {
	base := v.Policy.Office.Vercel.BaseURL
	if err := a.Usable(base); err != nil {
		return nil, err
	}
	renew := s.renewer(v)
	return &Client{s.http, base, func(ctx context.Context) (string, error) { return s.accounts.Secret(ctx, a.ID, base, renew) }}, nil
}

// Link stores an account that Vercel has vouched for.
type Link func(*session.Tx) (*connections.Account, error)

// Proof asks Vercel whose a credential is, outside any transaction.
type Proof func(context.Context) (Link, error)

var tokenShape = regexp.MustCompile(`^[!-~]{8,}$`)

// ByToken begins to link the account of a personal access token.
func (s *Service) ByToken(v *session.View, token string) (Proof, error) {
	if token = strings.TrimSpace(text.Unix(token)); !tokenShape.MatchString(token) {
		return nil, fault.New(fault.Invalid, "token: must be an access token as Vercel shows it, with no spaces")
	}
	base := v.Policy.Office.Vercel.BaseURL
	return func(ctx context.Context) (Link, error) {
		link, err := s.identify(ctx, base, connections.Credential{Secret: token})
		if fault.Is(err, fault.Forbidden) {
			err = fault.New(fault.Invalid, "token: Vercel does not accept it").Advise("Check that it is whole, and has not expired.")
		}
		return link, err
	}, nil
}

func (s *Service) identify(ctx context.Context, base string, c connections.Credential) (Link, error) {
	var reply struct {
		User struct {
			ID       string `json:"id"`
			Username string `json:"username"`
		} `json:"user"`
	}
	client := Client{s.http, base, func(context.Context) (string, error) { return c.Secret, nil }}
	if err := client.get(ctx, "/v2/user", nil, &reply); err != nil {
		return nil, err
	} else if !validName(reply.User.ID) {
		return nil, errUnreadable
	}
	return func(tx *session.Tx) (*connections.Account, error) {
		return s.accounts.Link(tx, connections.Account{Kind: Kind, Subject: reply.User.ID, Name: line(reply.User.Username), URL: base}, c)
	}, nil
}

var (
	errUnreachable = fault.New(fault.Unavailable, "Vercel could not be reached, or did not answer in time").Because("provider_unreachable")
	errUnreadable  = fault.New(fault.Unavailable, "Vercel's reply was empty, too large or not in the form that it documents").Because("provider_reply")
	errNotFound    = fault.New(fault.NotFound, "Vercel has no such team or project for this account").
			Advise("List the teams and projects again. A team's project needs its teamId.").Because("provider_not_found")
)

func refusal(status int) error {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fault.New(fault.Forbidden, "Vercel refused the connected account (status %d)", status).
			Advise("Its token has ended, or does not cover this team. An admin links it again on the Connections page.").Because("provider_refused")
	case http.StatusNotFound, http.StatusGone:
		return errNotFound
	case http.StatusBadRequest:
		return fault.New(fault.Invalid, "Vercel did not accept the team, project or cursor that was given").Because("provider_invalid")
	case http.StatusTooManyRequests:
		return fault.New(fault.Limit, "Vercel is limiting this account's requests").Advise("Try again in a minute.").Because("provider_limit")
	}
	return fault.New(fault.Unavailable, "Vercel answered with status %d", status).Because("provider_error")
}

// get decodes a reply. Empty values are left out of the query.
func (c *Client) get(ctx context.Context, path string, query map[string]string, into any) error {
	token, err := c.token(ctx)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url+path, nil)
	if err != nil {
		return err
	}
	values := url.Values{}
	for name, value := range query {
		if value != "" {
			values.Set(name, value)
		}
	}
	req.URL.RawQuery = values.Encode()
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Accept": {"application/json"}}
	resp, err := c.http.Do(req)
	if errors.Is(err, egress.ErrNotOffered) {
		return fault.New(fault.Unavailable, "vercel.base_url: %v", egress.ErrNotOffered)
	} else if err != nil {
		return errUnreachable
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return refusal(resp.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes))
	if body, _ = secrets.Redacting(token).JSON(body); err != nil || json.Unmarshal(body, into) != nil {
		return errUnreadable
	}
	return nil
}

var nameShape = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]{0,127}$`)

// validName reports whether a text can be the id or the name of a team or a project.
func validName(s string) bool { return nameShape.MatchString(s) }

// line bounds a text of Vercel's, and keeps it to one line.
func line(s string) string {
	return text.Cut(text.OneLine(text.ForTerminal(s)), maxNameBytes)
}
