package tools

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/perms/tokens"
)

// ScopeRead among a token's scopes makes its holder read-only to a [Guard].
const ScopeRead = "read"

// GuardConfig is what a guard is made from. Ledger and Check are needed.
type GuardConfig struct {
	Ledger *ledger.Ledger
	// Check decides for a caller's Account. The Check method of a policy file
	// in perms/file fits.
	Check func(subject string, p perms.Permission, t perms.Target) perms.Decision
	// Tools and Prompts hold a rule for each name, and Resources one for each
	// URI or URI template. Whatever has no rule is hidden and refused.
	Tools, Resources, Prompts map[string]Rule
	// Name is the middle part of each action, mcp.<name>.<tool>, and a part of
	// the tokens' kind, mcp.<name>. It defaults to "server".
	Name string

	// Authenticate names the holder of a bearer token for [Guard.Handler]. Nil
	// accepts the live tokens in the ledger that are of the guard's kind.
	Authenticate func(ctx context.Context, secret string) (Caller, error)
	// Caller names the caller of a request that did not come through Handler.
	// Nil takes the UserID that the SDK's auth.RequireBearerToken supplies, and
	// refuses a request that has none. Over stdio, use [As].
	Caller func(context.Context, mcp.Request) (Caller, error)

	// These are as in [Config]. The first three apply to Handler.
	URL         string
	RateLimit   float64
	MaxInFlight int
	Logger      *slog.Logger
	Observe     func(Observation)
}

// As makes every request that of one subject, as when one person starts the
// server over stdio.
func As(subject string) func(context.Context, mcp.Request) (Caller, error) {
	return func(context.Context, mcp.Request) (Caller, error) { return Caller{Account: subject}, nil }
}

// Guard checks and records all that is asked of an existing go-sdk server.
type Guard struct {
	*door
	cfg       GuardConfig
	server    *mcp.Server
	templates []template
	usage     *tokens.Usage
}

// NewGuard guards server from now on, over every transport. Add any other
// receiving middleware first: what is added later runs outside the guard.
func NewGuard(server *mcp.Server, cfg GuardConfig) (*Guard, error) {
	if server == nil || cfg.Ledger == nil || cfg.Check == nil {
		return nil, errors.New("a guard needs a server, a Ledger and a Check")
	}
	cfg.Name = cmp.Or(cfg.Name, "server")
	g := &Guard{cfg: cfg, server: server, usage: tokens.NewUsage(cfg.Ledger)}
	if err := errors.Join(checkName(cfg.Name), g.compileRules()); err != nil {
		return nil, err
	}
	var err error
	g.door, err = newDoor(doorConfig{
		ledger: cfg.Ledger, logger: cfg.Logger, observe: cfg.Observe,
		url: cfg.URL, rateLimit: cfg.RateLimit, maxInFlight: cfg.MaxInFlight,
		authenticate: g.authenticate, admit: func(context.Context, Caller) error { return nil },
		target: "server:" + cfg.Name, closed: g.usage.Close,
	})
	if err != nil {
		return nil, err
	}
	server.AddReceivingMiddleware(g.middleware)
	return g, nil
}

// Handler serves the server over stateless Streamable HTTP with JSON replies,
// with bearer tokens and all the protections of [Gate.MCP].
func (g *Guard) Handler() http.Handler { return newStreamable(g.door, g.cfg.Name, g.server) }

func (g *Guard) tokenKind() string { return "mcp." + g.cfg.Name }

// Mint makes a token that [Guard.Handler] accepts, and returns its secret. With
// scopes it is narrower than its subject: [ScopeRead] allows only what is
// ReadOnly, and any others are the only permissions that it may use.
func (g *Guard) Mint(ctx context.Context, subject, name string, scopes ...string) (secret string, err error) {
	err = g.ledger.Update(ctx, func(tx *ledger.Tx) (err error) {
		spec := tokens.Spec{Owner: subject, Subject: actorOf(subject), Kind: g.tokenKind(), Name: name, Scopes: scopes}
		secret, _, err = tokens.Mint(tx, tokens.By{Actor: actorGuard}, spec)
		return err
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// Revoke ends the subject's token of that name.
func (g *Guard) Revoke(ctx context.Context, subject, name string) error {
	return g.ledger.Update(ctx, func(tx *ledger.Tx) error {
		t, ok := tokens.Named(tx, subject, name)
		if !ok {
			return Errorf(NotFound, "%s has no token named %q", subject, name)
		}
		tokens.Revoke(tx, tokens.By{Actor: actorGuard}, t)
		return nil
	})
}

const actorGuard = "system:guard"

var (
	errBadToken = Errorf(Unauthenticated, "the token is unknown, expired or revoked").Because("dead_token")
	errNoCaller = Errorf(Unauthenticated, "the request names no caller").Because("no_caller")
)

func (g *Guard) authenticate(ctx context.Context, _, secret string) (caller Caller, err error) {
	if g.cfg.Authenticate != nil {
		return named(g.cfg.Authenticate(ctx, secret))
	}
	err = g.ledger.View(ctx, func(r ledger.Reader) error {
		t, ok := tokens.Lookup(r, secret)
		if !ok {
			return errBadToken
		}
		caller = Caller{
			Actor: actorOf(t.Subject), Account: t.Owner, Credential: t.ID, Kind: t.Kind,
			ReadOnly: slices.Contains(t.Scopes, ScopeRead),
			Scopes:   slices.DeleteFunc(t.Scopes, func(s string) bool { return s == ScopeRead }),
		}
		if t.Kind != g.tokenKind() || !t.Live(r.Now()) {
			return errBadToken
		}
		g.usage.Touch(t.ID)
		return nil
	})
	return caller, err
}

// callerOf names the caller of a request that did not come through Handler.
func (g *Guard) callerOf(ctx context.Context, req mcp.Request) (Caller, error) {
	if g.cfg.Caller != nil {
		return named(g.cfg.Caller(ctx, req))
	}
	if extra := req.GetExtra(); extra != nil && extra.TokenInfo != nil {
		return named(Caller{Account: extra.TokenInfo.UserID}, nil)
	}
	return Caller{}, errNoCaller
}

// named completes a caller that an embedder's function returned.
func named(caller Caller, err error) (Caller, error) {
	if caller.Account == "" {
		return caller, cmp.Or(err, error(errNoCaller))
	}
	caller.Actor = cmp.Or(caller.Actor, actorOf(caller.Account))
	return caller, err
}

// actorOf gives a subject the form of an actor, <kind>:<id>.
func actorOf(subject string) string {
	if strings.Contains(subject, ":") {
		return subject
	}
	return "human:" + subject
}

type callerKey struct{}

// CallerFrom returns the caller to a handler behind a [Guard].
func CallerFrom(ctx context.Context) (Caller, bool) {
	caller, ok := ctx.Value(callerKey{}).(Caller)
	return caller, ok
}

// subject is a guard's Session.
type subject struct {
	caller Caller
	check  func(string, perms.Permission, perms.Target) perms.Decision
}

func (s subject) Permit(p perms.Permission, t perms.Target) error {
	if len(s.caller.Scopes) > 0 && !slices.Contains(s.caller.Scopes, string(p)) {
		return Errorf(Forbidden, "this credential's scopes do not include %s", p).Advise("Use a credential that has that scope.").Because("scope")
	}
	if d := s.check(s.caller.Account, p, t); !d.Allowed {
		return Errorf(Forbidden, "you need %s", cmp.Or(d.Needs(), string(p)))
	}
	return nil
}
