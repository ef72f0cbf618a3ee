package vercel

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/table"
	"github.com/officed/officed/office/connections"
	"github.com/officed/officed/office/session"
)

// CallbackPath is the page to which Vercel sends a person back.
const CallbackPath = "/connections/vercel/callback"

const (
	signInLife    = 10 * time.Minute
	appSecretName = connections.BoxPrefix + "vercel-app"
)

// app is the office's client at Vercel. Its secret goes to URL alone.
type app struct {
	ID  string `json:"id"`
	URL string `json:"url"`
}

var apps = table.New("vercel.app", func(*app) connections.Kind { return Kind })

// SetApp stores the client with which people sign in. An empty id removes it.
func (s *Service) SetApp(tx *session.Tx, id, secret string) error {
	switch id, secret = strings.TrimSpace(id), strings.TrimSpace(secret); {
	case id == "" && secret == "":
		apps.Delete(tx.Store, Kind)
		s.box.Delete(tx.Store, appSecretName)
	case !validName(id):
		return fault.New(fault.Invalid, "client_id: must be the id of an app at Vercel, such as cl_abc123")
	case !tokenShape.MatchString(secret):
		return fault.New(fault.Invalid, "client_secret: must be the app's secret as Vercel shows it, with no spaces")
	default:
		apps.Put(tx.Store, &app{id, tx.Policy.Office.Vercel.BaseURL})
		s.box.Put(tx.Store, appSecretName, secret)
	}
	tx.Record("connection.app_set", "office:"+tx.WorkplaceID(), struct {
		Kind    connections.Kind `json:"kind"`
		Removed bool             `json:"removed"`
	}{Kind, id == ""})
	return nil
}

// AppID returns the id of the client with which people can sign in, or "".
func AppID(v *session.View) string {
	if a, ok := apps.Get(v, Kind); ok && a.URL == v.Policy.Office.Vercel.BaseURL {
		return a.ID
	}
	return ""
}

func (s *Service) config(v *session.View) (*oauth2.Config, error) {
	id, at := AppID(v), v.Policy.Office.Vercel
	if id == "" {
		return nil, fault.New(fault.Conflict, "the office has no Vercel app to sign in with").
			Advise("An owner gives it one on the Connections page. An access token needs none.")
	}
	secret, err := s.box.Get(v, appSecretName)
	return &oauth2.Config{
		ClientID: id, ClientSecret: secret, RedirectURL: s.callback, Scopes: []string{"openid", "profile", "offline_access"},
		// The library's default tries a refused request again in another style, which would spend a code twice.
		Endpoint: oauth2.Endpoint{AuthURL: at.AuthorizeURL, TokenURL: at.BaseURL + "/login/oauth/token", AuthStyle: oauth2.AuthStyleInParams},
	}, err
}

// attempt is a person's latest sign-in, in one browser.
type attempt struct {
	State    string    `json:"state"`
	Verifier string    `json:"verifier"`
	Browser  string    `json:"browser"`
	Expires  time.Time `json:"expires"`
}

func attemptName(v *session.View) string { return "vercel-signin/" + string(v.MyID()) }

// BeginSignIn returns the page at Vercel on which the actor signs in.
func (s *Service) BeginSignIn(tx *session.Tx) (string, error) {
	config, err := s.config(tx.View)
	if err != nil {
		return "", err
	}
	a := attempt{rand.Text(), oauth2.GenerateVerifier(), tx.Credential, tx.Now().Add(signInLife)}
	stored, err := json.Marshal(a)
	s.box.Put(tx.Store, attemptName(tx.View), string(stored))
	return config.AuthCodeURL(a.State, oauth2.S256ChallengeOption(a.Verifier)), err
}

var errSignIn = fault.New(fault.Invalid, "this sign-in was not begun in this browser, was used already or took over ten minutes").
	Advise("Begin it again on the Connections page.")

// BySignIn spends the actor's sign-in, and begins to link the account that its code stands for.
func (s *Service) BySignIn(tx *session.Tx, state, code string) (Proof, error) {
	var a attempt
	stored, err := s.box.Get(tx, attemptName(tx.View))
	if err != nil || json.Unmarshal([]byte(stored), &a) != nil ||
		subtle.ConstantTimeCompare([]byte(state), []byte(a.State)) != 1 || a.Browser != tx.Credential || tx.Now().After(a.Expires) {
		return nil, errSignIn
	} else if code == "" {
		return nil, fault.New(fault.Invalid, "Vercel gave no access, so nothing was linked").Advise("Sign in again, and allow it.")
	}
	s.box.Delete(tx.Store, attemptName(tx.View))
	config, err := s.config(tx.View)
	base := tx.Policy.Office.Vercel.BaseURL
	return func(ctx context.Context) (Link, error) {
		c, err := credential(config.Exchange(s.through(ctx), code, oauth2.VerifierOption(a.Verifier)))
		if errors.Is(err, connections.ErrExpired) {
			return nil, errSignIn
		} else if err != nil {
			return nil, err
		}
		return s.identify(ctx, base, c)
	}, err
}

func (s *Service) renewer(v *session.View) connections.Renew {
	config, missing := s.config(v)
	return func(ctx context.Context, renewal string) (connections.Credential, error) {
		if missing != nil {
			return connections.Credential{}, missing
		}
		return credential(config.TokenSource(s.through(ctx), &oauth2.Token{RefreshToken: renewal}).Token())
	}
}

func (s *Service) through(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, s.http)
}

// credential reads the answer of the token endpoint.
func credential(t *oauth2.Token, err error) (c connections.Credential, _ error) {
	switch refused, answered := errors.AsType[*oauth2.RetrieveError](err); {
	case answered && refused.ErrorCode == "invalid_grant":
		return c, connections.ErrExpired
	case answered:
		return c, fault.New(fault.Unavailable, "Vercel gave no token (status %d)", refused.Response.StatusCode).
			Advise("Try again. If it lasts, an owner checks the app's id and secret on the Connections page.").Because("provider_error")
	case err != nil:
		return c, errUnreachable
	case !tokenShape.MatchString(t.AccessToken):
		return c, errUnreadable
	}
	return connections.Credential{Secret: t.AccessToken, Renewal: t.RefreshToken, Expires: t.Expiry}, nil
}
